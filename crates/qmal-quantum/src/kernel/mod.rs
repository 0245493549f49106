//! The fidelity kernel, and the choice between its two methods.

mod chain;
mod matrix;
mod scale;
mod states;
mod tiles;

use ndarray::Array2;
use qmal_core::{Context, Diagnostics, Error, Features, MemoryBudget, Result, ensure};
use qmal_learn::svm::Kernel;
use serde::{Deserialize, Serialize};

use self::chain::ChainBackend;
use self::matrix::Matrix;
use self::states::StateBackend;
use self::tiles::{Backend, Shape, Tiling};
use crate::FeatureMap;
use crate::map::{Encoding, Simulator};

/// The least work that a width must allow, judged while the rows are not known.
const SMALLEST_FIT: Shape = Shape { rows: 2, columns: None };
/// The work, and its memory, by which the solver is told which method to expect.
const USUAL_FIT: (Shape, MemoryBudget) =
    (Shape { rows: 2000, columns: None }, MemoryBudget::bytes(1 << 30));

/// The kernel `K(x, y) = |<psi(s x)|psi(s y)>|^2` of a [`FeatureMap`], computed exactly.
///
/// [`Kernel::gram`] and [`Kernel::block`] give its matrices for dense or sparse rows. Equal rows
/// are simulated once and give exactly 1. The work is tiled to stay within the memory budget,
/// result included, and the number of threads changes no bit of it.
///
/// ```
/// use ndarray::Array2;
/// use qmal_core::{Context, Features};
/// use qmal_quantum::{FidelityKernel, Kernel};
///
/// let rows = Features::from(Array2::eye(500));
/// let kernel = FidelityKernel { scale: Some(0.1), ..FidelityKernel::default() };
/// let gram = kernel.gram(&rows.select_rows(&[7, 300, 7]), &Context::default())?; // 500 qubits
/// assert!(gram[[0, 2]] == 1.0 && gram[[0, 1]] < 0.9);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FidelityKernel {
    /// The feature map.
    pub map: FeatureMap,
    /// The factor `s` on every feature, which acts as a bandwidth.
    ///
    /// `None` is open to tuning, on a grid that follows the map and the spread of the rows. A plain
    /// fit then takes a scale at which a typical pair of rows has a kernel value near 0.2.
    #[serde(deserialize_with = "scale::deserialize")]
    pub scale: Option<f64>,
    /// How to compute it. This changes only the last digits, and is not saved.
    #[serde(skip)]
    pub method: Method,
}

/// An exact way to compute the [`FidelityKernel`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Whichever is estimated to be quicker for the map and the numbers of rows.
    #[default]
    Automatic,
    /// Statevectors and their matrix product, for any map: O(2^qubits) a pair.
    States,
    /// The [chain contraction](qmal_sim::chain), for Z terms and ZZ terms between neighbours:
    /// O(qubits) a pair.
    Chain,
}

impl FidelityKernel {
    /// The most floating-point operations that one matrix may be estimated to take: about an hour
    /// and a half on two cores. More is [`Error::TooWide`].
    pub const MAX_OPERATIONS: f64 = 1e15;

    /// The back ends that the method allows and the map and `workspace` admit; at least one.
    fn backends<'a>(
        &self,
        encoding: &'a Encoding<'a>,
        workspace: MemoryBudget,
    ) -> Result<Vec<Box<dyn Backend + 'a>>> {
        let chain =
            ChainBackend::new(encoding, workspace).filter(|_| self.method != Method::States);
        let columns = encoding.qubit_count;
        let what = format_args!("simulating {columns} qubits");
        let states = (workspace.require(what, Simulator::bytes(encoding)))
            .map(|()| Box::new(StateBackend::new(encoding, workspace)));
        match (self.method, chain, states) {
            (Method::Chain, None, _) => {
                Err(Error::parameter("the method", "the chain", chain::CONDITION))
            }
            (Method::Automatic, Some(chain), Ok(states)) => Ok(vec![Box::new(chain), states]),
            (_, Some(chain), _) => Ok(vec![Box::new(chain)]),
            (_, None, Ok(states)) => Ok(vec![states]),
            (_, None, Err(refusal)) => Err(Error::TooWide { columns, reason: refusal.to_string() }),
        }
    }

    /// The quickest way to compute a matrix of distinct rows in `workspace`.
    fn plan<'a>(
        &self,
        encoding: &'a Encoding<'a>,
        shape: Shape,
        workspace: MemoryBudget,
    ) -> Result<Tiling<'a>> {
        let too_wide = |reason| Error::TooWide { columns: encoding.qubit_count, reason };
        let tiling =
            Tiling::quickest(self.backends(encoding, workspace)?, shape).ok_or_else(|| {
                too_wide(format!("not even two rows fit the {workspace} left of the memory budget"))
            })?;
        if tiling.operations > Self::MAX_OPERATIONS {
            return Err(too_wide(format!(
                "the kernel of {shape} would take about {:.1e} operations, and the limit is {:.0e}",
                tiling.operations,
                Self::MAX_OPERATIONS
            )));
        }
        Ok(tiling)
    }

    fn encoding(&self, width: usize, scale: f64) -> Result<Encoding<'_>> {
        ensure::positive("the scale", scale)?;
        Encoding::new(&self.map, width, scale)
    }

    /// The method that would be chosen for rows that are not at hand.
    fn method_for(&self, width: usize, shape: Shape, budget: MemoryBudget) -> Result<Method> {
        let encoding = self.encoding(width, self.scale.unwrap_or(1.0))?;
        Ok(self.plan(&encoding, shape, budget)?.method())
    }

    fn matrix(
        &self,
        rows: &Features,
        columns: Option<&Features>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let matrix = Matrix::new(rows, columns)?;
        let encoding = self.encoding(rows.ncols(), self.scale_for(rows))?;
        let tiling = self.plan(&encoding, matrix.shape(), matrix.workspace(context.budget())?)?;
        matrix.compute(&tiling, context)
    }

    fn scale_for(&self, rows: &Features) -> f64 {
        self.scale.unwrap_or_else(|| scale::usual(&self.map, rows))
    }

    fn with_scale(&self, scale: f64) -> Self {
        Self { scale: Some(scale), ..self.clone() }
    }
}

impl Kernel for FidelityKernel {
    fn svm_name(&self) -> String {
        "qsvm".to_owned()
    }

    fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>> {
        self.matrix(left, Some(right), context)
    }

    fn gram(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
        self.matrix(rows, None, context)
    }

    fn is_cheap_by_row(&self, width: usize) -> bool {
        let (shape, budget) = USUAL_FIT;
        matches!(self.method_for(width, shape, budget), Ok(Method::Chain))
    }

    fn resolve(&self, rows: &Features) -> Self {
        self.with_scale(self.scale_for(rows))
    }

    fn candidates(&self, rows: &Features) -> Vec<Self> {
        let scales = self.scale.map_or_else(|| scale::grid(&self.map, rows), |scale| vec![scale]);
        scales.into_iter().map(|scale| self.with_scale(scale)).collect()
    }

    fn check(&self, width: usize, context: &Context) -> Result<()> {
        self.method_for(width, SMALLEST_FIT, context.budget()).map(drop)
    }

    fn diagnostics(&self, width: usize) -> Diagnostics {
        let facts = Diagnostics::default()
            .with("qubits", width)
            .with("map", self.map.paulis.to_string())
            .with("entanglement", self.map.entanglement.to_string())
            .with("repetitions", self.map.repetitions);
        self.scale.into_iter().fold(facts, |facts, scale| facts.with("scale", scale))
    }
}
