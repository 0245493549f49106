//! Running a circuit in one call.

mod branches;
mod program;
mod vectors;

use std::marker::PhantomData;

use self::program::Program;
use crate::circuit::check_values;
use crate::gradient::{Adjoint, Gradient, ParameterShift};
use crate::{Circuit, Context, Counts, PauliSum, Plan, Real, Result, Seed, Statevector};

/// Runs circuits from `|0...0>`, at the precision `T`, with a seed and a memory budget.
///
/// Each call plans its circuit anew. To run one circuit at many values, keep a [`Plan`] or an
/// [`Adjoint`]. Every method but [`sample`](Self::sample) ignores final measurements, and refuses
/// a circuit whose state depends on an outcome.
///
/// ```
/// use qmal_sim::{Circuit, Simulator};
///
/// let mut bell = Circuit::new(2);
/// bell.h(0).cx(0, 1).measure_all();
///
/// let simulator = Simulator::default().with_seed(7);
/// assert!((simulator.expectation(&bell, &[], &"XX".parse()?)? - 1.0).abs() < 1e-12);
/// let counts = simulator.with_precision::<f32>().sample(&bell, &[], 1000)?;
/// assert_eq!(counts.get(0b00) + counts.get(0b11), 1000);
/// # Ok::<(), qmal_sim::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Simulator<T: Real = f64> {
    context: Context,
    precision: PhantomData<T>,
}

impl Simulator {
    /// An `f64` simulator with this seed, memory budget and observer.
    pub fn new(context: Context) -> Self {
        Self { context, precision: PhantomData }
    }
}

impl Default for Simulator {
    fn default() -> Self {
        Self::new(Context::default())
    }
}

impl<T: Real> Simulator<T> {
    /// Sets the seed. Equal calls with equal seeds give equal shots.
    #[must_use]
    pub fn with_seed(self, seed: impl Into<Seed>) -> Self {
        Self { context: self.context.with_seed(seed), ..self }
    }

    /// Sets the precision. `f32` takes half the memory and about half the time.
    pub fn with_precision<U: Real>(self) -> Simulator<U> {
        Simulator { context: self.context, precision: PhantomData }
    }

    /// The state that `circuit` makes at these parameter `values`.
    pub fn state(&self, circuit: &Circuit, values: &[f64]) -> Result<Statevector<T>> {
        let circuit = circuit.unitary_part()?;
        let mut state = self.zero(&circuit)?;
        Plan::new(&circuit)?.run_with(&mut state, values, &self.context)?;
        Ok(state)
    }

    /// The exact expectation of `observable` in that state.
    pub fn expectation(
        &self,
        circuit: &Circuit,
        values: &[f64],
        observable: &PauliSum,
    ) -> Result<f64> {
        observable.check(circuit.qubit_count())?;
        self.state(circuit, values)?.expectation(observable)
    }

    /// The classical bits after each of `shots` runs; the qubits, if nothing is measured.
    ///
    /// Final measurements sample one state. At any other measurement or reset the shots split
    /// between the two outcomes, so each distinct history is simulated once. Gates and qubits
    /// that no measurement depends on are skipped.
    pub fn sample(&self, circuit: &Circuit, values: &[f64], shots: u64) -> Result<Counts> {
        circuit.instructions()?;
        check_values(circuit.parameter_count(), values)?;
        let program = Program::new(circuit)?;
        Statevector::<T>::require_fit(program.qubit_count, self.context.budget())?;
        let program = program.compiled(|gates| {
            Plan::<T>::from_operations(program.qubit_count, values.len(), gates)
        })?;
        branches::sample(&program, values, shots, &self.context)
    }

    /// The expectation and its derivatives, by the [`Adjoint`] method. It holds two states.
    pub fn gradient(
        &self,
        circuit: &Circuit,
        values: &[f64],
        observable: &PauliSum,
    ) -> Result<Gradient> {
        let circuit = circuit.unitary_part()?;
        let needed = Statevector::<T>::bytes(circuit.qubit_count()).saturating_mul(2);
        let what = format_args!("an adjoint gradient on {} qubits", circuit.qubit_count());
        self.context.budget().require(what, needed)?;
        let (state, scratch) = (&mut self.zero(&circuit)?, &mut self.zero(&circuit)?);
        Adjoint::new(&circuit)?.gradient(state, scratch, values, observable, &self.context)
    }

    /// The same by the [`ParameterShift`] rule, which holds one state and takes many runs.
    pub fn shift_gradient(
        &self,
        circuit: &Circuit,
        values: &[f64],
        observable: &PauliSum,
    ) -> Result<Gradient> {
        let rule = ParameterShift::new(&*circuit.unitary_part()?)?;
        let mut state = self.zero(circuit)?;
        let plan = Plan::new(rule.circuit())?;
        let task = self.context.task("shifted runs", rule.run_count() + 1);
        let mut measure = |angles: &[f64]| {
            state.reset();
            plan.run(&mut state, angles)?;
            task.advance(1)?;
            state.expectation(observable)
        };
        let value = measure(&rule.angles(values)?)?;
        Ok(Gradient { value, derivatives: rule.derivatives(values, |_, angles| measure(angles))? })
    }

    fn zero(&self, circuit: &Circuit) -> Result<Statevector<T>> {
        Statevector::zero(circuit.qubit_count(), self.context.budget())
    }
}
