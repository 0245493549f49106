//! The fidelity kernel, and the choice between its two methods.

mod chain;
mod matrix;
pub(crate) mod measured;
mod states;
mod tiles;

use ndarray::Array2;
use qmal_core::{Context, Dataset, Diagnostics, Error, Features, MemoryBudget, Result, Seed};
use qmal_learn::svm::Kernel;

use self::chain::ChainBackend;
use self::matrix::Matrix;
use self::states::StateBackend;
use self::tiles::{Backend, Shape, Tiling};
use super::Diagnosis;
use crate::map::{Encoding, Simulator, scale};
use crate::{FeatureMap, Measurement, Method};

/// The least work that a width must allow, judged while the rows are not known.
const SMALLEST_FIT: Shape = Shape { rows: 2, columns: None };
/// The work, and its memory, by which the solver is told which method to expect.
const USUAL_FIT: (Shape, MemoryBudget) =
    (Shape { rows: 2000, columns: None }, MemoryBudget::bytes(1 << 30));

/// The kernel `K(x, y) = |<psi(s x)|psi(s y)>|^2` of a [`FeatureMap`].
///
/// [`Kernel::gram`] and [`Kernel::block`] give its matrices for dense or sparse rows. Equal rows
/// are simulated once and give exactly 1. The work is tiled to stay within the memory budget,
/// result included, and the number of threads changes no bit of it.
///
/// With shots or a device, a value is how often `U(y)^H U(x)` leaves every qubit 0, and a Gram matrix
/// is [repaired](crate::nearest_positive_semidefinite).
///
/// ```
/// use ndarray::Array2;
/// use qmal_core::{Context, Features};
/// use qmal_quantum::{FidelityKernel, Kernel};
///
/// let rows = Features::from(Array2::<f64>::eye(500));
/// let kernel = FidelityKernel { scale: Some(0.1), ..FidelityKernel::default() };
/// let gram = kernel.gram(&rows.select_rows(&[7, 300, 7]), &Context::default())?; // 500 qubits
/// assert!(gram[[0, 2]] == 1.0 && gram[[0, 1]] < 0.9);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FidelityKernel {
    /// The feature map.
    pub map: FeatureMap,
    /// The factor `s` on every feature, which acts as a bandwidth.
    ///
    /// `None` is open to tuning, on a grid that follows the map and the spread of the rows. A plain
    /// fit then takes a scale at which a typical pair of rows has a kernel value near 0.2.
    pub scale: Option<f64>,
    /// How to compute it. This changes only the last digits.
    pub method: Method,
    /// Exactly by default.
    pub measurement: Measurement,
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

    /// The method that would be chosen for rows that are not at hand.
    fn method_for(&self, width: usize, shape: Shape, budget: MemoryBudget) -> Result<Method> {
        let encoding = Encoding::new(&self.map, width, self.scale.unwrap_or(1.0))?;
        Ok(self.plan(&encoding, shape, budget)?.method())
    }

    fn matrix(
        &self,
        rows: &Features,
        columns: Option<&Features>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let matrix = Matrix::new(rows, columns)?;
        let encoding = Encoding::new(&self.map, rows.ncols(), self.scale_for(rows))?;
        self.measurement.check(rows.ncols())?;
        if let Some(device) = &self.measurement.device {
            return measured::on_device(
                &encoding,
                (device, &self.measurement),
                rows,
                columns,
                context,
            );
        }
        let mut tiling =
            self.plan(&encoding, matrix.shape(), matrix.workspace(context.budget())?)?;
        // A function of the user's own cannot be told from another.
        if context.checkpoint().is_some() && self.map.phi.is_none() {
            tiling.resume_under(
                Seed::default()
                    .child(&format!("{:?} {}", self.map, encoding.scale))
                    .nth(rows.ncols()),
            );
        }
        let mut values = matrix.compute(&tiling, context)?;
        if let Some(shots) = self.measurement.shots {
            measured::sample(&mut values, [rows, columns.unwrap_or(rows)], shots, context);
        }
        Ok(values)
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
        let open =
            || Error::parameter("the scale", "open", "given, or resolved on the training rows");
        self.scale.ok_or_else(open)?;
        self.matrix(left, Some(right), context)
    }

    fn gram(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
        if self.measurement.is_exact() {
            return self.matrix(rows, None, context);
        }
        context.budget().require("repairing a Gram matrix", 32 * (rows.nrows() as u128).pow(2))?;
        measured::nearest_positive_semidefinite(self.matrix(rows, None, context)?.view())
    }

    fn is_cheap_by_row(&self, width: usize) -> bool {
        let (shape, budget) = USUAL_FIT;
        self.measurement.is_exact()
            && matches!(self.method_for(width, shape, budget), Ok(Method::Chain))
    }

    fn resolve(&self, rows: &Features) -> Self {
        self.with_scale(self.scale_for(rows))
    }

    fn candidates(&self, rows: &Features) -> Vec<Self> {
        let scales = self.scale.map_or_else(|| scale::grid(&self.map, rows), |scale| vec![scale]);
        scales.into_iter().map(|scale| self.with_scale(scale)).collect()
    }

    fn check(&self, width: usize, context: &Context) -> Result<()> {
        self.measurement.check(width)?;
        self.method_for(width, SMALLEST_FIT, context.budget()).map(drop)
    }

    fn diagnostics(&self, width: usize) -> Diagnostics {
        self.map.diagnostics(width, self.scale).and(self.measurement.diagnostics())
    }

    fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
        Diagnosis::examine(training, |rows| self.matrix(rows, None, context), context)
    }
}
