//! The projected quantum kernel of Huang et al.

use std::collections::BTreeSet;

use ndarray::{Array2, Axis};
use qmal_core::{Context, Dataset, Diagnostics, Error, Features, Result, ensure};
use qmal_learn::svm::{GramParts, Kernel, Rbf};
use qmal_sim::mps::{Mps, Step};
use qmal_sim::{Pauli, PauliString};
use rayon::prelude::*;

use super::Diagnosis;
use crate::map::{Encoding, Simulator, scale};
use crate::measurement::stacked;
use crate::{FeatureMap, from_simulator, share_out};

const LETTERS: [Pauli; 3] = [Pauli::X, Pauli::Y, Pauli::Z];
/// The most rows from which an open gamma is set.
const SAMPLE: usize = 128;
/// The most qubits that one qubit may depend on, if whole states are to be avoided.
const LARGEST_CONE: usize = 7;

/// The kernel `exp(-gamma sum_k |rho_k(x) - rho_k(y)|^2)`, where `rho_k` is qubit `k`'s own state
/// after the map. Unlike the fidelity, it does not vanish as qubits are added.
///
/// A row costs O(qubits) if each qubit depends on few others, as on a chain of Z and ZZ terms, and
/// otherwise a statevector.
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
}

impl ProjectedKernel {
    /// For each row, the expectations of X, Y and Z on qubit 0, then on qubit 1, and so on.
    pub fn projections(&self, rows: &Features, context: &Context) -> Result<Features> {
        self.check(rows.ncols(), context)?;
        rows.check_complete(rows.ncols())?;
        let scale = self.scale.unwrap_or_else(|| scale::usual(&self.map, rows));
        let encoding = Encoding::new(&self.map, rows.ncols(), scale)?;
        let bytes = 48 * rows.nrows() as u128 * rows.ncols() as u128;
        context.budget().require("the qubits' states", bytes)?;
        let distinct = rows.distinct_rows();
        let rows = rows.select_rows(&distinct.first);
        let projections = match cones(&encoding) {
            Some(cones) => by_cones(&encoding, &cones, &rows, context)?,
            None => by_states(&encoding, &rows, context)?,
        };
        Ok(projections.select(Axis(0), &distinct.group_of).into())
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
        let scaled = Self { scale: Some(scale), ..self.clone() };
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
        let open =
            || Error::parameter("the scale", "open", "given, or resolved on the training rows");
        self.scale.ok_or_else(open)?;
        let both = self.projections(&left.stack(right)?, context)?;
        let sides = [0..left.nrows(), left.nrows()..both.nrows()];
        let [left, right] = sides.map(|rows| both.select_rows(&Vec::from_iter(rows)));
        self.outer().block(&left, &right, context)
    }

    fn gram(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
        self.outer().gram(&self.projections(rows, context)?, context)
    }

    fn is_cheap_by_row(&self, _: usize) -> bool {
        false
    }

    fn on_demand<'a>(&'a self, rows: &Features) -> Box<dyn GramParts + 'a> {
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
        let encoding = Encoding::new(&self.map, width, self.scale.unwrap_or(1.0))?;
        let fits = context
            .budget()
            .require(format_args!("simulating {width} qubits"), Simulator::bytes(&encoding));
        match fits {
            Err(refusal) if cones(&encoding).is_none() => {
                Err(Error::TooWide { columns: width, reason: refusal.to_string() })
            }
            _ => Ok(()),
        }
    }

    fn diagnostics(&self, width: usize) -> Diagnostics {
        let facts = self.map.diagnostics(width, self.scale);
        self.gamma.into_iter().fold(facts, |facts, gamma| facts.with("gamma", gamma))
    }

    fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
        Diagnosis::examine(training, |rows| self.gram(rows, context), context)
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

/// The terms that one qubit's state depends on, in each repetition, and the qubits that they touch.
struct Cone {
    qubits: Vec<usize>,
    terms: Vec<BTreeSet<usize>>,
}

/// Each qubit's cone, if the map is diagonal and they are all small.
fn cones(encoding: &Encoding<'_>) -> Option<Vec<Cone>> {
    let mut terms_on = vec![Vec::new(); encoding.qubit_count];
    for (number, term) in encoding.terms.iter().enumerate() {
        term.qubits.iter().for_each(|&qubit| terms_on[qubit].push(number));
    }
    let cone = |qubit: usize| {
        let (mut qubits, mut terms) = (BTreeSet::from([qubit]), Vec::new());
        for _ in 0..encoding.map.repetitions {
            let touching: BTreeSet<_> =
                qubits.iter().flat_map(|&at| &terms_on[at]).copied().collect();
            qubits.extend(touching.iter().flat_map(|&term| &encoding.terms[term].qubits));
            terms.insert(0, touching);
            (qubits.len() <= LARGEST_CONE).then_some(())?;
        }
        Some(Cone { qubits: qubits.into_iter().collect(), terms })
    };
    encoding.is_diagonal().then(|| (0..encoding.qubit_count).map(cone).collect())?
}

fn by_cones(
    encoding: &Encoding<'_>,
    cones: &[Cone],
    rows: &Features,
    context: &Context,
) -> Result<Array2<f64>> {
    let angles: Vec<Vec<_>> = (0..rows.nrows())
        .into_par_iter()
        .map(|row| encoding.turns(rows.row(row)).collect())
        .collect();
    let mut projections = Array2::zeros((rows.nrows(), 3 * cones.len()));
    for (qubit, cone) in cones.iter().enumerate() {
        // The first repetition has every term that the later ones have.
        let used: Vec<_> = cone.terms[0].iter().copied().collect();
        let place = |qubit: usize| cone.qubits.partition_point(|&other| other < qubit);
        let mut steps = Vec::new();
        for terms in &cone.terms {
            steps.extend((0..cone.qubits.len()).map(Step::H));
            steps.extend(terms.iter().map(|&term| {
                encoding.terms[term].step(used.partition_point(|&other| other < term), place)
            }));
        }
        let own = |row: usize, own: &mut [f64]| {
            own.iter_mut().zip(&used).for_each(|(angle, &term)| *angle = angles[row][term]);
        };
        for (letter, column) in LETTERS.into_iter().zip(3 * qubit..) {
            let steps = [&steps[..], &[Step::Observe(place(qubit), letter)]].concat();
            let values = Mps::new(cone.qubits.len(), steps)
                .and_then(|mps| mps.compile(context.budget()))
                .and_then(|contraction| contraction.expectations(rows.nrows(), &own, &[], context));
            projections
                .column_mut(column)
                .assign(&ndarray::aview1(&values.map_err(from_simulator)?));
        }
    }
    Ok(projections)
}

fn by_states(encoding: &Encoding<'_>, rows: &Features, context: &Context) -> Result<Array2<f64>> {
    let task = context.task("projecting states", rows.nrows());
    let project = |simulator: &mut Simulator<'_>, row: usize| {
        let state = simulator.run(rows.row(row))?;
        task.advance(1)?;
        let factors =
            (0..encoding.qubit_count).flat_map(|qubit| LETTERS.map(|letter| (qubit, letter)));
        let values = factors.map(|factor| state.expectation(&PauliString::new([factor])?.into()));
        values.collect::<qmal_sim::Result<Vec<_>>>().map_err(from_simulator)
    };
    let start = || Simulator::new(encoding, context.budget());
    let projections =
        share_out(rows.nrows(), Simulator::bytes(encoding), context.budget(), start, project)?;
    stacked(&projections, 3 * encoding.qubit_count)
}
