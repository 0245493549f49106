//! The quantum least-squares SVM of Rebentrost, Mohseni and Lloyd.

use ndarray::{Array2, ArrayView2, Zip};
use qmal_core::{Classifier, Context, Dataset, Diagnostics, Features, Model, Predictions, Result};
use qmal_learn::svm::{Kernel, LsSvm, LsSvmModel};
use serde::{Deserialize, Serialize};

use super::Hhl;
use crate::measurement::{check_shots, sampled_share};
use crate::{AmplitudeKernel, AnyKernel};

/// Tuning leaves out larger values of C: each doubling adds a clock qubit, and doubles the time.
const LARGEST_TUNED_C: f64 = 4.0;

/// An [`LsSvm`] whose system is solved by running [`Hhl`], once for each right side.
///
/// A row is classified by the overlap of the state `|b, alpha>` with its query state
/// `(1, K(x_1, x), K(x_2, x), ...)`. Tuning scores its grid with the direct solution, and only the
/// final fit runs the circuit.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Classifier, Context, Dataset, Model};
/// use qmal_quantum::HhlSvm;
///
/// let data = Dataset::labelled(array![[0., 0.], [0., 1.], [3., 0.], [3., 1.]], [0, 0, 1, 1])?;
/// let context = Context::default();
/// let model = HhlSvm::default().fit(&data, &context)?;
/// assert!(model.fidelity() > 0.99);
/// assert_eq!(model.predict(data.features(), &context)?.labels(), data.labels());
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HhlSvm<K = AnyKernel> {
    /// The kernel, C, and the most rows: 1,023 by default, which ten qubits hold.
    pub machine: LsSvm<K>,
    /// The width of the clock.
    pub solver: Hhl,
    /// The shots of the Hadamard test that estimates each overlap. `None` takes it exactly.
    pub shots: Option<u64>,
}

/// A fitted [`HhlSvm`].
#[derive(Clone, Debug, PartialEq)]
pub struct HhlSvmModel<K = AnyKernel> {
    pub(crate) machine: LsSvmModel<K>,
    pub(crate) shots: Option<u64>,
    pub(crate) qubits: usize,
    pub(crate) clock_qubits: usize,
    pub(crate) condition_number: f64,
    pub(crate) success_probability: f64,
    pub(crate) fidelity: f64,
    /// The shots at which the error of a typical margin is a fifth of the ideal margin, which is 1.
    pub(crate) shots_to_resolve: f64,
}

impl Default for HhlSvm {
    fn default() -> Self {
        Self::new(AmplitudeKernel.into())
    }
}

impl<K: Kernel> HhlSvm<K> {
    /// This kernel with the default settings.
    pub fn new(kernel: K) -> Self {
        let machine = LsSvm { max_rows: 1023, ..LsSvm::new(kernel) };
        Self { machine, solver: Hhl::default(), shots: None }
    }
}

impl<K: Kernel> Classifier for HhlSvm<K> {
    type Model = HhlSvmModel<K>;

    fn name(&self) -> String {
        "hhl-svm".to_owned()
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Self::Model> {
        self.check(data, context)?;
        let system = self.machine.system(data, context)?;
        let solver = self.solver.prepare(system.matrix(), context)?;
        let mut solutions = Array2::zeros(system.right_sides().dim());
        let (mut success_probability, mut fidelity) = (1_f64, 1_f64);
        let task = context.task("HHL: classes", solutions.ncols());
        for (mut column, side) in
            solutions.columns_mut().into_iter().zip(system.right_sides().columns())
        {
            let found = solver.solve(&side.to_vec(), context)?;
            column
                .iter_mut()
                .zip(&found.state)
                .for_each(|(x, amplitude)| *x = found.norm * amplitude.re);
            success_probability = success_probability.min(found.success_probability);
            fidelity = fidelity.min(found.fidelity);
            task.advance(1)?;
        }
        // Each row of the matrix is a training row's query, times the root of its weight.
        let query_square = system.matrix().pow2().sum() / system.matrix().row(0).pow2().sum();
        let state_square = solutions.pow2().sum() / solutions.ncols() as f64;
        Ok(HhlSvmModel {
            shots_to_resolve: (25.0 * query_square * state_square).ceil(),
            machine: system.model(solutions)?,
            shots: self.shots,
            qubits: solver.qubit_count(),
            clock_qubits: solver.clock_qubits(),
            condition_number: solver.condition_number(),
            success_probability,
            fidelity,
        })
    }

    fn candidates(&self, data: &Dataset) -> Vec<Self> {
        let is_affordable =
            |machine: &LsSvm<K>| self.machine.c.is_some() || machine.c <= Some(LARGEST_TUNED_C);
        let machines = self.machine.candidates(data).into_iter().filter(is_affordable);
        machines.map(|machine| Self { machine, ..*self }).collect()
    }

    fn predict_grid(
        candidates: &[Self],
        training: &Dataset,
        validation: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        let machines: Vec<_> =
            candidates.iter().map(|candidate| candidate.machine.clone()).collect();
        LsSvm::predict_grid(&machines, training, validation, context)
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        self.shots.map_or(Ok(()), check_shots)?;
        self.machine.check(data, context)
    }
}

impl<K: Kernel> HhlSvmModel<K> {
    /// The machine whose solutions are the circuit's states, times their norms.
    pub fn machine(&self) -> &LsSvmModel<K> {
        &self.machine
    }

    /// The same model with its kernel as another type, such as [`AnyKernel`].
    pub fn convert<L: From<K>>(self) -> HhlSvmModel<L> {
        HhlSvmModel {
            machine: self.machine.convert(),
            shots: self.shots,
            qubits: self.qubits,
            clock_qubits: self.clock_qubits,
            condition_number: self.condition_number,
            success_probability: self.success_probability,
            fidelity: self.fidelity,
            shots_to_resolve: self.shots_to_resolve,
        }
    }

    /// The width of the clock.
    pub fn clock_qubits(&self) -> usize {
        self.clock_qubits
    }

    /// The chance that a run passes the post-selection; the least, if there were several.
    pub fn success_probability(&self) -> f64 {
        self.success_probability
    }

    /// The squared overlap of the state with the direct solution; the least, if there were several.
    pub fn fidelity(&self) -> f64 {
        self.fidelity
    }
}

impl<K: Kernel> Model for HhlSvmModel<K> {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        let Some(shots) = self.shots else { return self.machine.predict(features, context) };
        check_shots(shots)?;
        // A margin is an overlap times two lengths, and the test's ancilla is 0 with probability
        // (1 + overlap) / 2.
        let hadamard_test = |rows: &Features,
                             queries: ArrayView2<'_, f64>,
                             mut margins: Array2<f64>| {
            let query_lengths = queries.pow2().sum_axis(ndarray::Axis(1)).sqrt();
            let state_lengths = self.machine.solutions().pow2().sum_axis(ndarray::Axis(0)).sqrt();
            Zip::indexed(&mut margins).for_each(|(row, side), margin| {
                let lengths = (query_lengths[row] * state_lengths[side]).max(f64::MIN_POSITIVE);
                let seed = rows.row(row).seed(context.seed()).nth(side);
                let zeros = sampled_share((1.0 + *margin / lengths) / 2.0, shots, seed);
                *margin = (2.0 * zeros - 1.0) * lengths;
            });
            Ok(margins)
        };
        Ok(self.machine.decide(self.machine.margins(features, context, hadamard_test)?.view()))
    }

    fn diagnostics(&self) -> Diagnostics {
        let facts = (self.machine.diagnostics())
            .with("hhl_qubits", self.qubits)
            .with("clock_qubits", self.clock_qubits)
            .with("condition_number", self.condition_number)
            .with("success_probability", self.success_probability)
            .with("fidelity", self.fidelity)
            .with("shots_to_resolve", self.shots_to_resolve);
        let facts = self
            .shots
            .into_iter()
            .fold(facts, |facts, shots| facts.with("overlap_shots", shots as usize));
        match self.shots {
            _ if self.fidelity < 0.9 => {
                facts.with("warning", "the clock is too narrow to solve this system")
            }
            Some(shots) if (shots as f64) < self.shots_to_resolve => {
                facts.with("warning", "the shots are too few to resolve the overlaps")
            }
            _ => facts,
        }
    }

    fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
        self.machine.examine(training, context)
    }
}
