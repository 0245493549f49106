//! The projected quantum kernel of Huang et al.

use ndarray::{Array2, Axis};
use qmal_core::{Context, Dataset, Diagnostics, Error, Features, MemoryBudget, Result, ensure};
use qmal_learn::svm::{GramParts, Kernel, Rbf, block_of};
use qmal_sim::PauliString;

use super::cones::{LETTERS, by_cones, cones};
use super::counts::{Counts, Ones};
use super::{Diagnosis, open_scale};
use crate::map::{Encoding, LEAST_QUBITS, MpsMap, Pairwise, Simulator, scale};
use crate::measurement::stacked;
use crate::{FeatureMap, KernelCache, share_out};

/// The most rows from which an open gamma is set.
const SAMPLE: usize = 128;

/// The kernel `exp(-gamma sum_k |rho_k(x) - rho_k(y)|^2)`, where `rho_k` is qubit `k`'s own state
/// after the map. Unlike the fidelity, it does not vanish as qubits are added.
///
/// A row costs O(qubits) if each qubit depends on few others, as on a chain of Z and ZZ terms. Full
/// entanglement on two-valued rows needs only [counts](crate::Method::Counts). Any other row costs a
/// matrix-product state if the map is wide and its bonds stay small, and otherwise a statevector.
///
/// ```
/// use qmal_quantum::{Kernel, ProjectedKernel};
///
/// let rows = ndarray::Array2::<f64>::eye(100).into();
/// let kernel = ProjectedKernel { scale: Some(0.2), gamma: Some(1.0), ..Default::default() };
/// let gram = kernel.gram(&rows, &Default::default())?;
/// assert!(gram[[0, 0]] == 1.0 && gram[[0, 50]] < 1.0);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProjectedKernel {
    /// The feature map.
    pub map: FeatureMap,
    /// The factor on every feature. `None` is open to tuning, on the fidelity kernel's grid.
    pub scale: Option<f64>,
    /// The inverse squared width. `None` is open to tuning, on the RBF kernel's grid. If both are
    /// open they rise together, so that the tuning budget is that of the other kernels.
    pub gamma: Option<f64>,
    /// Tables that are kept from one matrix to the next. Leave it at its default.
    pub cache: KernelCache,
}

impl ProjectedKernel {
    /// For each row, the expectations of X, Y and Z on qubit 0, then on qubit 1, and so on.
    pub fn projections(&self, rows: &Features, context: &Context) -> Result<Features> {
        self.check_rows(rows, context)?;
        let scale = self.scale.unwrap_or_else(|| scale::usual(&self.map, rows));
        require_memory(rows, context)?;
        if let Some(counts) = self.counts(scale, &[rows]) {
            let task = context.task("projecting states", rows.nrows());
            return Ok(counts.projections(rows, context.budget(), &task)?.into());
        }
        self.simulate(scale, rows, context)
    }

    /// [`Self::projections`] of checked rows, without counts.
    fn simulate(&self, scale: f64, rows: &Features, context: &Context) -> Result<Features> {
        let encoding = Encoding::new(&self.map, rows.ncols(), scale)?;
        let distinct = rows.distinct_rows();
        let rows = rows.select_rows(&distinct.first);
        let projections = match encoding.as_paulis().zip(cones(&encoding)) {
            Some((paulis, cones)) => by_cones(paulis, &cones, &rows, context)?,
            None => match mps_map(&encoding, context.budget()) {
                Some(map) => by_mps(&map, &rows, context)?,
                None => by_states(&encoding, &rows, context)?,
            },
        };
        Ok(projections.select(Axis(0), &distinct.group_of).into())
    }

    /// The map at this width, if counts can serve it.
    fn countable(&self, width: usize, scale: f64) -> Option<Pairwise<'_>> {
        Pairwise::of(&self.map, width, scale)
            .filter(|&map| map.is_entangling() && Counts::suit(map))
    }

    fn counts(&self, scale: f64, sides: &[&Features]) -> Option<Counts> {
        Counts::new(self.countable(sides[0].ncols(), scale)?, sides, &self.cache)
    }

    /// The Gram matrix of the rows of all `sides`, if counts serve it and no setting is open.
    fn counted(&self, sides: &[&Features]) -> Option<Counted> {
        let (counts, gamma) = (self.counts(self.scale?, sides)?, self.gamma?);
        Some(Counted {
            ones: counts.ones(sides.iter().flat_map(|side| side.rows())),
            counts,
            gamma,
        })
    }

    /// Refuses a width at which no other method serves.
    fn check_without_counts(&self, width: usize, context: &Context) -> Result<()> {
        let encoding = Encoding::new(&self.map, width, self.scale.unwrap_or(1.0))?;
        let qubits = encoding.qubit_count();
        let fits = context
            .budget()
            .require(format_args!("simulating {qubits} qubits"), Simulator::bytes(&encoding));
        match fits {
            Err(refusal)
                if cones(&encoding).is_none() && mps_map(&encoding, context.budget()).is_none() =>
            {
                Err(Error::TooWide { columns: width, reason: refusal.to_string() })
            }
            _ => Ok(()),
        }
    }

    /// The squared distance of two qubits' states is half that of their expectations.
    fn outer(&self) -> Rbf {
        Rbf { gamma: self.gamma.map(|gamma| gamma / 2.0) }
    }

    /// This kernel at a scale, with each gamma that `choose` finds for some of the rows.
    fn at(
        &self,
        scale: f64,
        rows: &Features,
        choose: fn(&Rbf, &Features) -> Vec<Rbf>,
    ) -> Vec<Self> {
        let scaled = Self { scale: Some(scale), cache: KernelCache::default(), ..self.clone() };
        if self.gamma.is_some() {
            return vec![scaled];
        }
        let count = rows.nrows().min(SAMPLE);
        let sample: Vec<_> = (0..count).map(|at| at * rows.nrows() / count).collect();
        // A fit reports the error, if there is one.
        let projections = scaled.projections(&rows.select_rows(&sample), &Context::default());
        let outers = choose(&self.outer(), &projections.unwrap_or_else(|_| rows.clone()));
        let with =
            |outer: Rbf| Self { gamma: outer.gamma.map(|gamma| 2.0 * gamma), ..scaled.clone() };
        outers.into_iter().map(with).collect()
    }
}

impl Kernel for ProjectedKernel {
    fn svm_name(&self) -> String {
        "projected-qsvm".to_owned()
    }

    fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>> {
        let scale = self.scale.ok_or_else(open_scale)?;
        let both = left.stack(right)?;
        self.check_rows(&both, context)?;
        let sides = [0..left.nrows(), left.nrows()..both.nrows()].map(Vec::from_iter);
        if let Some(counted) = self.counted(&[&both]) {
            return block_of(&counted, &sides[0], &sides[1], context);
        }
        require_memory(&both, context)?;
        // A model's support vectors are on the left of every block.
        let simulate = |rows| self.simulate(scale, rows, context);
        let left = self.cache.projections((&self.map, scale), left, || simulate(left))?;
        self.outer().block(&left, &simulate(right)?, context)
    }

    fn gram(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
        self.check_rows(rows, context)?;
        let all = Vec::from_iter(0..rows.nrows());
        match self.counted(&[rows]) {
            Some(counted) => block_of(&counted, &all, &all, context),
            None => self.outer().gram(&self.projections(rows, context)?, context),
        }
    }

    fn is_cheap_by_row(&self, rows: &Features) -> bool {
        self.counts(self.scale.unwrap_or(1.0), &[rows]).is_some()
    }

    fn is_worth_sharing(&self) -> bool {
        true
    }

    fn on_demand<'a>(&'a self, rows: &Features) -> Box<dyn GramParts + 'a> {
        if let Some(counted) = self.counted(&[rows]) {
            return Box::new(counted);
        }
        Box::new(Parts { kernel: self, rows: rows.clone(), projections: Default::default() })
    }

    fn resolve(&self, rows: &Features) -> Self {
        let scale = self.scale.unwrap_or_else(|| scale::usual(&self.map, rows));
        self.at(scale, rows, |outer, rows| vec![outer.resolve(rows)]).swap_remove(0)
    }

    fn candidates(&self, rows: &Features) -> Vec<Self> {
        if let Some(scale) = self.scale {
            return self.at(scale, rows, Rbf::candidates);
        }
        let in_step = |(step, scale): (usize, f64)| {
            let mut kernels = self.at(scale, rows, Rbf::candidates);
            kernels.swap_remove(step.min(kernels.len() - 1))
        };
        scale::grid(&self.map, rows).into_iter().enumerate().map(in_step).collect()
    }

    fn check(&self, width: usize, context: &Context) -> Result<()> {
        ensure::positive("gamma", self.gamma.unwrap_or(1.0))?;
        match self.countable(width, self.scale.unwrap_or(1.0)) {
            Some(_) => Ok(()),
            None => self.check_without_counts(width, context),
        }
    }

    fn check_rows(&self, rows: &Features, context: &Context) -> Result<()> {
        let (width, scale) = (rows.ncols(), self.scale.unwrap_or(1.0));
        self.check(width, context)?;
        rows.check_complete(width)?;
        match self.countable(width, scale) {
            map @ Some(_) if self.counts(scale, &[rows]).is_none() => (self
                .check_without_counts(width, context))
            .map_err(|refusal| Counts::explain(refusal, map, &[rows])),
            _ => Ok(()),
        }
    }

    fn diagnostics(&self, rows: &Features) -> Diagnostics {
        let name = || match Encoding::new(&self.map, rows.ncols(), 1.0) {
            Ok(map) if cones(&map).is_some() => "chain",
            Ok(map) if mps_map(&map, MemoryBudget::default()).is_some() => "mps",
            _ => "states",
        };
        let method = match self.is_cheap_by_row(rows) {
            true => Counts::diagnostics(),
            false => Diagnostics::default().with("method", name()),
        };
        let facts = self.map.diagnostics(rows.ncols(), self.scale).and(method);
        self.gamma.into_iter().fold(facts, |facts, gamma| facts.with("gamma", gamma))
    }

    fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
        Diagnosis::examine(training, |rows| self.gram(rows, context), context)
    }
}

fn require_memory(rows: &Features, context: &Context) -> Result<()> {
    let bytes = 48 * rows.nrows() as u128 * rows.ncols() as u128;
    Ok(context.budget().require("the qubits' states", bytes)?)
}

/// A Gram matrix from counts.
struct Counted {
    counts: Counts,
    ones: Ones,
    gamma: f64,
}

impl GramParts for Counted {
    fn fill(
        &self,
        rows: &[usize],
        columns: &[usize],
        out: &mut [&mut [f64]],
        context: &Context,
    ) -> Result<()> {
        let task = context.task("quantum kernel", rows.len() * columns.len());
        self.counts.projected(
            self.gamma,
            self.ones.part(rows, columns),
            out,
            context.budget(),
            &task,
        )
    }
}

/// A Gram matrix that does not fit, whose rows are still projected only once.
struct Parts<'a> {
    kernel: &'a ProjectedKernel,
    rows: Features,
    projections: std::sync::OnceLock<Features>,
}

impl GramParts for Parts<'_> {
    fn fill(
        &self,
        rows: &[usize],
        columns: &[usize],
        out: &mut [&mut [f64]],
        context: &Context,
    ) -> Result<()> {
        let projections = match self.projections.get() {
            Some(projections) => projections,
            None => {
                let projections = self.kernel.projections(&self.rows, context)?;
                self.projections.get_or_init(|| projections)
            }
        };
        self.kernel.outer().on_demand(projections).fill(rows, columns, out, context)
    }
}

fn mps_map<'a>(encoding: &'a Encoding<'a>, budget: MemoryBudget) -> Option<MpsMap<'a>> {
    (encoding.qubit_count() >= LEAST_QUBITS).then_some(())?;
    MpsMap::new(encoding, encoding.template(0).ok()?, budget)
}

/// X, Y and Z on each qubit.
fn observables(qubit_count: usize) -> Result<Vec<PauliString>> {
    let factors = (0..qubit_count).flat_map(|qubit| LETTERS.map(|letter| (qubit, letter)));
    factors.map(|factor| Ok(PauliString::new([factor])?)).collect()
}

fn by_mps(map: &MpsMap<'_>, rows: &Features, context: &Context) -> Result<Array2<f64>> {
    let (task, strings) =
        (context.task("projecting states", rows.nrows()), observables(map.bonds.len())?);
    let project = |(): &mut (), row: usize| {
        task.advance(1)?;
        Ok(map.state(rows.row(row))?.expectations(&strings)?)
    };
    stacked(
        &share_out(rows.nrows(), map.bytes() as u128, context.budget(), || Ok(()), project)?,
        strings.len(),
    )
}

fn by_states(encoding: &Encoding<'_>, rows: &Features, context: &Context) -> Result<Array2<f64>> {
    let task = context.task("projecting states", rows.nrows());
    let strings = observables(encoding.qubit_count())?;
    let project = |simulator: &mut Simulator<'_>, row: usize| {
        let state = simulator.run(rows.row(row))?;
        task.advance(1)?;
        let values = strings.iter().map(|string| state.expectation(&string.clone().into()));
        values.collect::<qmal_sim::Result<Vec<_>>>().map_err(Into::into)
    };
    let start = || Simulator::new(encoding, context.budget());
    let projections =
        share_out(rows.nrows(), Simulator::bytes(encoding), context.budget(), start, project)?;
    stacked(&projections, 3 * encoding.qubit_count())
}
