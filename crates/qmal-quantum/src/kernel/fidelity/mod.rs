//! The fidelity kernel, and the choice between its methods.

mod accelerator;
mod chain;
mod halves;
mod matrix;
pub(crate) mod measured;
mod product;
mod shortcut;
mod states;
mod tiles;

use ndarray::Array2;
use qmal_core::{Context, Dataset, Diagnostics, Error, Features, MemoryBudget, Result, Seed};
use qmal_learn::svm::{GramParts, Kernel, by_blocks};

pub use self::accelerator::{Accelerator, Usage, accelerate};
use self::accelerator::{Attached, Place};
use self::chain::ChainBackend;
pub use self::chain::ChainEncoding;
use self::halves::HalvesBackend;
use self::matrix::Matrix;
use self::product::MpsBackend;
use self::shortcut::{Shortcut, ShortcutBackend};
use self::states::StateBackend;
use self::tiles::Tiling;
pub use self::tiles::{Backend, Rows, Shape};
use super::counts::{self, Counts};
use super::{Diagnosis, open_scale, repair};
use crate::map::{Encoding, LEAST_QUBITS, Pairwise, Simulator, scale};
use crate::{FeatureMap, KernelCache, Measurement, Method};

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
/// In an [accelerated](accelerate) context, states and the chain are computed on the accelerator.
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
    /// Tables that are kept from one matrix to the next. Leave it at its default.
    pub cache: KernelCache,
}

impl FidelityKernel {
    /// The most floating-point operations that one matrix may be estimated to take: about an hour
    /// and a half on two cores. More is [`Error::TooWide`].
    pub const MAX_OPERATIONS: f64 = 1e15;

    /// The map at this kernel's scale, which must not be open, for rows of one `width`.
    pub fn encoding(&self, width: usize) -> Result<Encoding<'_>> {
        Encoding::new(&self.map, width, self.scale.ok_or_else(open_scale)?)
    }

    /// The values of `rows` against `columns`, or else their Gram matrix, with the tiles computed by
    /// a [`Backend`] of your own. Shots are sampled from its values, and a device is refused.
    pub fn matrix_on(
        &self,
        backend: &dyn Backend,
        rows: &Features,
        columns: Option<&Features>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let (matrix, scale) = (Matrix::new(rows, columns)?, self.scale.ok_or_else(open_scale)?);
        self.measurement.check(self.map.qubit_count(rows.ncols()))?;
        if self.measurement.device.is_some() {
            return Err(Error::other(
                "a back end gives exact values, and cannot simulate a device",
            ));
        }
        let tiling =
            plan(&[backend], (rows.ncols(), matrix.shape()), matrix.workspace(context.budget())?)?;
        self.compute(&matrix, tiling, scale, context)
    }

    fn pairwise(&self, width: usize, scale: f64) -> Option<Pairwise<'_>> {
        Pairwise::of(&self.map, width, scale).filter(|_| self.measurement.device.is_none())
    }

    fn shortcut(&self, scale: f64, sides: &[&Features], shape: Shape) -> Option<Shortcut<'_>> {
        let map = self.pairwise(sides[0].ncols(), scale)?;
        Shortcut::choose(map, (self.method, &self.cache), sides, shape)
    }

    /// The back ends that the method allows and the map and `workspace` admit; at least one.
    fn backends<'a>(
        &self,
        (encoding, columns): (&'a Encoding<'a>, usize),
        workspace: MemoryBudget,
    ) -> Result<Vec<Box<dyn Backend + 'a>>> {
        let allows = |method| self.method == Method::Automatic || self.method == method;
        let mut backends: Vec<Box<dyn Backend + 'a>> = Vec::new();
        if allows(Method::Chain)
            && let Some(chain) = ChainEncoding::new(encoding)
        {
            backends.push(Box::new(ChainBackend(chain, workspace)));
        }
        let qubits = encoding.qubit_count();
        if (self.method == Method::Mps
            || allows(Method::Mps) && backends.is_empty() && qubits >= LEAST_QUBITS)
            && let Some(product) = MpsBackend::new(encoding, workspace)
        {
            backends.push(Box::new(product));
        }
        if allows(Method::Halves)
            && let Some(halves) = HalvesBackend::new(encoding, workspace)
        {
            backends.push(Box::new(halves));
        }
        let fits = workspace
            .require(format_args!("simulating {qubits} qubits"), Simulator::bytes(encoding));
        if allows(Method::States) && fits.is_ok() {
            backends.push(Box::new(StateBackend::new(encoding, workspace)));
        }
        match (self.method, fits) {
            _ if !backends.is_empty() => Ok(backends),
            (Method::Chain, _) => Err(Error::unsuitable(chain::CONDITION)),
            (Method::Halves, _) => Err(Error::unsuitable(halves::CONDITION)),
            (Method::Mps, _) => Err(Error::unsuitable(product::CONDITION)),
            (Method::Automatic | Method::States, Err(refusal)) => {
                Err(Error::TooWide { columns, reason: refusal.to_string() })
            }
            _ => Err(Error::unsuitable(counts::CONDITION)),
        }
    }

    /// Has `work` use the quickest tiling by a method that needs every term of the map.
    fn with_plan<T>(
        &self,
        (width, scale): (usize, f64),
        shape: Shape,
        (workspace, attached): (MemoryBudget, Option<&Attached>),
        work: impl FnOnce(Tiling<'_>) -> Result<T>,
    ) -> Result<T> {
        let encoding = Encoding::new(&self.map, width, scale)?;
        let mut backends = self.backends((&encoding, width), workspace)?;
        let mut places = Vec::new();
        for backend in &mut backends {
            if let Some(attached) = attached {
                let place = attached.replace(backend, (&encoding, shape), workspace)?;
                places.push((backend.method(), place));
            }
        }
        let backends = Vec::from_iter(backends.iter().map(Box::as_ref));
        let tiling = plan(&backends, (width, shape), workspace)?;
        match places.into_iter().find(|&(method, _)| method == tiling.method()) {
            Some((_, place)) => work(tiling.at(place)),
            None => work(tiling),
        }
    }

    /// The method that would be chosen for a matrix of this shape, on rows like these.
    fn method_for(&self, rows: &Features, shape: Shape, budget: MemoryBudget) -> Result<Method> {
        let (width, scale) = (rows.ncols(), self.scale.unwrap_or(1.0));
        match self.shortcut(scale, &[rows], shape) {
            Some(shortcut) => Ok(shortcut.method()),
            None => (self
                .with_plan((width, scale), shape, (budget, None), |tiling| Ok(tiling.method())))
            .map_err(|refusal| Counts::explain(refusal, self.pairwise(width, scale), &[rows])),
        }
    }

    fn matrix(
        &self,
        rows: &Features,
        columns: Option<&Features>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let matrix = Matrix::new(rows, columns)?;
        let (width, scale, shape) = (rows.ncols(), self.scale_for(rows), matrix.shape());
        self.measurement.check(self.map.qubit_count(width))?;
        if let Some(device) = &self.measurement.device {
            let (encoding, on) =
                (Encoding::new(&self.map, width, scale)?, (device, &self.measurement));
            let values = measured::on_device(&encoding, on, rows, columns, context);
            return values.inspect(|_| Place::NOISY.record(shape.pairs(), context));
        }
        let (sides, workspace) = (
            Vec::from_iter([rows].into_iter().chain(columns)),
            matrix.workspace(context.budget())?,
        );
        let compute = |tiling: Tiling<'_>| self.compute(&matrix, tiling, scale, context);
        match self.shortcut(scale, &sides, shape) {
            Some(shortcut) => {
                let place = Place::of_shortcut(shortcut.method());
                let backend = ShortcutBackend(shortcut, workspace);
                compute(plan(&[&backend], (width, shape), workspace)?.at(place))
            }
            None => {
                (self.with_plan((width, scale), shape, (workspace, Attached::to(context)), compute))
                    .map_err(|refusal| {
                        Counts::explain(refusal, self.pairwise(width, scale), &sides)
                    })
            }
        }
    }

    fn compute(
        &self,
        matrix: &Matrix<'_>,
        mut tiling: Tiling<'_>,
        scale: f64,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let sides = matrix.sides();
        // A function of the user's own cannot be told from another.
        if context.checkpoint().is_some() && self.map.phi.is_none() {
            let key = Seed::default().child(&format!("{:?} {scale}", self.map));
            tiling.resume_under(key.nth(sides[0].ncols()));
        }
        let mut values = matrix.compute(&tiling, context)?;
        if let Some(shots) = self.measurement.shots {
            measured::sample(&mut values, sides, shots, context)?;
        }
        Ok(values)
    }

    fn scale_for(&self, rows: &Features) -> f64 {
        self.scale.unwrap_or_else(|| scale::usual(&self.map, rows))
    }

    /// It gets a cache of its own, which then lives as long as the fit or the model that uses it.
    fn with_scale(&self, scale: f64) -> Self {
        Self { scale: Some(scale), cache: KernelCache::default(), ..self.clone() }
    }
}

/// The quickest way for one of `backends` to compute a matrix of distinct rows in `workspace`.
fn plan<'a>(
    backends: &[&'a dyn Backend],
    (width, shape): (usize, Shape),
    workspace: MemoryBudget,
) -> Result<Tiling<'a>> {
    let too_wide = |reason| Error::TooWide { columns: width, reason };
    let tiling = Tiling::quickest(backends, shape).ok_or_else(|| {
        too_wide(format!("not even two rows fit the {workspace} left of the memory budget"))
    })?;
    if tiling.operations > FidelityKernel::MAX_OPERATIONS {
        return Err(too_wide(format!(
            "the kernel of {shape} would take about {:.1e} operations, and the limit is {:.0e}",
            tiling.operations,
            FidelityKernel::MAX_OPERATIONS
        )));
    }
    Ok(tiling)
}

impl Kernel for FidelityKernel {
    fn svm_name(&self) -> String {
        "qsvm".to_owned()
    }

    fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>> {
        self.scale.ok_or_else(open_scale)?;
        self.matrix(left, Some(right), context)
    }

    fn gram(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
        if self.measurement.is_exact() {
            return self.matrix(rows, None, context);
        }
        context.budget().require("repairing a Gram matrix", repair::bytes(rows.nrows()))?;
        repair::nearest_positive_semidefinite_with(
            self.matrix(rows, None, context)?.view(),
            context,
        )
    }

    fn is_cheap_by_row(&self, rows: &Features) -> bool {
        let (shape, budget) = USUAL_FIT;
        self.measurement.is_exact()
            && matches!(self.method_for(rows, shape, budget), Ok(Method::Chain | Method::Counts))
    }

    fn needs_whole_gram(&self, rows: &Features, context: &Context) -> bool {
        let shape = Shape { rows: rows.nrows(), columns: None };
        let has_shortcut = || self.shortcut(self.scale.unwrap_or(1.0), &[rows], shape).is_some();
        !self.is_cheap_by_row(rows) || Attached::to(context).is_some() && !has_shortcut()
    }

    /// A measured Gram matrix is repaired as a whole, so its values depend on all its rows.
    fn is_worth_sharing(&self) -> bool {
        self.measurement.is_exact()
    }

    fn on_demand<'a>(&'a self, rows: &Features) -> Box<dyn GramParts + 'a> {
        let shape = Shape { rows: rows.nrows(), columns: None };
        let scale = self.scale.filter(|_| self.measurement.is_exact());
        let shortcut = scale.and_then(|scale| self.shortcut(scale, &[rows], shape));
        // Blocks report the error, if there is one.
        match shortcut.and_then(|shortcut| shortcut.on_demand(rows).ok()) {
            Some(prepared) => Box::new(prepared),
            None => by_blocks(self, rows),
        }
    }

    fn resolve(&self, rows: &Features) -> Self {
        self.with_scale(self.scale_for(rows))
    }

    fn candidates(&self, rows: &Features) -> Vec<Self> {
        let scales = self.scale.map_or_else(|| scale::grid(&self.map, rows), |scale| vec![scale]);
        scales.into_iter().map(|scale| self.with_scale(scale)).collect()
    }

    fn check(&self, width: usize, context: &Context) -> Result<()> {
        self.measurement.check(self.map.qubit_count(width))?;
        let scale = self.scale.unwrap_or(1.0);
        if self.pairwise(width, scale).is_some_and(|map| Shortcut::may_serve(map, self.method)) {
            return Ok(());
        }
        self.with_plan((width, scale), SMALLEST_FIT, (context.budget(), None), |_| Ok(()))
    }

    fn check_rows(&self, rows: &Features, context: &Context) -> Result<()> {
        self.check(rows.ncols(), context)?;
        if self
            .pairwise(rows.ncols(), 1.0)
            .is_some_and(|map| map.chain().is_none() || self.method == Method::Counts)
        {
            rows.check_complete(rows.ncols())?;
            self.method_for(rows, SMALLEST_FIT, context.budget())?;
        }
        Ok(())
    }

    fn diagnostics(&self, rows: &Features) -> Diagnostics {
        let shape = Shape { rows: rows.nrows().max(2), columns: None };
        let method = match self.method_for(rows, shape, MemoryBudget::default()) {
            _ if self.measurement.device.is_some() => Diagnostics::default(),
            Ok(Method::Counts) => Counts::diagnostics(),
            Ok(Method::Chain) => Diagnostics::default().with("method", "chain"),
            Ok(Method::Halves) => Diagnostics::default().with("method", "halves"),
            Ok(Method::Mps) => Diagnostics::default().with("method", "mps"),
            _ => Diagnostics::default().with("method", "states"),
        };
        self.map
            .diagnostics(rows.ncols(), self.scale)
            .and(method)
            .and(self.measurement.diagnostics())
    }

    fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
        Diagnosis::examine(training, |rows| self.matrix(rows, None, context), context)
    }
}
