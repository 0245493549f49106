//! Running a circuit in one call.

mod branches;
mod cone;
mod engine;
mod method;
mod program;
mod vectors;

use std::marker::PhantomData;
use std::num::NonZeroUsize;

use num_complex::Complex64;

use self::cone::light_cone;
pub(crate) use self::engine::State;
pub use self::method::{Method, Truncated, Truncating};
use crate::gradient::{Adjoint, Gradient, ParameterShift};
use crate::mps::Mps;
use crate::{Circuit, Context, Counts, PauliSum, Plan, Real, Result, Seed, Statevector};

/// Runs circuits from `|0...0>`, at the precision `T`, with a seed and a memory budget.
///
/// Qubits without gates cost nothing. The others are held as a statevector or as a
/// [matrix-product state](crate::mps), by the [`Method`]; either way the result is exact.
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
    method: Method,
    max_bond: NonZeroUsize,
    precision: PhantomData<T>,
}

impl Simulator {
    /// The limit on the bond of a matrix-product state, unless another is set. A circuit that needs more
    /// is refused after a time that does not grow with its width.
    pub const MAX_BOND: NonZeroUsize = NonZeroUsize::new(256).unwrap();

    /// An `f64` simulator with this seed, memory budget and observer.
    pub fn new(context: Context) -> Self {
        Self {
            context,
            method: Method::Automatic,
            max_bond: Self::MAX_BOND,
            precision: PhantomData,
        }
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

    /// Sets the precision. `f32` takes half the memory and about half the time. A matrix-product state
    /// is always in `f64`.
    pub fn with_precision<U: Real>(self) -> Simulator<U> {
        let Self { context, method, max_bond, .. } = self;
        Simulator { context, method, max_bond, precision: PhantomData }
    }

    /// Sets how states are held.
    #[must_use]
    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets the limit on the bond of a matrix-product state. A gate costs O(bond^3).
    #[must_use]
    pub fn with_max_bond(self, max_bond: NonZeroUsize) -> Self {
        Self { max_bond, ..self }
    }

    /// The same methods, each with its truncation error. If `truncates`, they use a matrix-product state
    /// unless the method forbids it, and cut a bond down to the limit where they would refuse it.
    ///
    /// ```
    /// # use qmal_sim::{Circuit, Simulator};
    /// let simulator = Simulator::default().with_max_bond(std::num::NonZeroUsize::MIN);
    /// let counts = simulator.truncating(true).sample(Circuit::new(2).ry(0.2, 0).cx(0, 1), &[], 10)?;
    /// assert_eq!(counts.value.get(0b00), 10);
    /// assert!((counts.error - 0.1f64.sin().powi(2)).abs() < 1e-12);
    /// # Ok::<(), qmal_sim::Error>(())
    /// ```
    pub fn truncating(&self, truncates: bool) -> Truncating<'_, T> {
        Truncating { simulator: self, truncates }
    }

    /// The statevector that `circuit` makes at these parameter `values`, whatever the method.
    pub fn state(&self, circuit: &Circuit, values: &[f64]) -> Result<Statevector<T>> {
        let circuit = circuit.unitary_part()?;
        let mut state = self.zero(&circuit)?;
        Plan::new(&circuit)?.run_with(&mut state, values, &self.context)?;
        Ok(state)
    }

    /// The same state as a matrix-product state.
    pub fn mps(&self, circuit: &Circuit, values: &[f64]) -> Result<Mps> {
        self.truncating(false).mps(circuit, values)
    }

    /// `<bra|ket>` for the states of two circuits without parameters, global phases included.
    pub fn overlap(&self, bra: &Circuit, ket: &Circuit) -> Result<Complex64> {
        Ok(self.truncating(false).overlap(bra, ket)?.value)
    }

    /// The exact expectation of `observable`. Gates that cannot reach it are skipped.
    pub fn expectation(
        &self,
        circuit: &Circuit,
        values: &[f64],
        observable: &PauliSum,
    ) -> Result<f64> {
        Ok(self.truncating(false).expectation(circuit, values, observable)?.value)
    }

    /// The classical bits after each of `shots` runs; the qubits, if nothing is measured.
    ///
    /// Final measurements sample one state. At any other measurement or reset the shots split
    /// between the two outcomes, so each distinct history is simulated once. Gates and qubits
    /// that no measurement depends on are skipped.
    pub fn sample(&self, circuit: &Circuit, values: &[f64], shots: u64) -> Result<Counts> {
        Ok(self.truncating(false).sample(circuit, values, shots)?.value)
    }

    /// The expectation and its derivatives, by the [`Adjoint`] method, which holds two statevectors.
    /// Where the method or the memory rules that out, it is the [`shift_gradient`](Self::shift_gradient).
    pub fn gradient(
        &self,
        circuit: &Circuit,
        values: &[f64],
        observable: &PauliSum,
    ) -> Result<Gradient> {
        let (circuit, observable) = light_cone(circuit, observable)?;
        let needed = Statevector::<T>::bytes(circuit.qubit_count()).saturating_mul(2);
        let what = format_args!("an adjoint gradient on {} qubits", circuit.qubit_count());
        match (self.method, self.context.budget().require(what, needed)) {
            (Method::Mps, _) | (Method::Automatic, Err(_)) => {
                return self.shift_gradient(&circuit, values, &observable);
            }
            (_, fits) => fits?,
        }
        let (state, scratch) = (&mut self.zero(&circuit)?, &mut self.zero(&circuit)?);
        Adjoint::new(&circuit)?.gradient(state, scratch, values, &observable, &self.context)
    }

    /// The same by the [`ParameterShift`] rule, which holds one state and takes many runs.
    pub fn shift_gradient(
        &self,
        circuit: &Circuit,
        values: &[f64],
        observable: &PauliSum,
    ) -> Result<Gradient> {
        let (circuit, observable) = light_cone(circuit, observable)?;
        let rule = ParameterShift::new(&circuit)?;
        let mut statevector = match (self.method, self.zero(&circuit)) {
            (Method::Mps, _) | (Method::Automatic, Err(_)) => None,
            (_, state) => Some((state?, Plan::new(rule.circuit())?)),
        };
        let task = self.context.task("shifted runs", rule.run_count() + 1);
        let mut measure = |angles: &[f64]| {
            task.advance(1)?;
            let Some((state, plan)) = &mut statevector else {
                return self.expectation(rule.circuit(), angles, &observable);
            };
            state.reset();
            plan.run(state, angles)?;
            state.expectation(&observable)
        };
        let value = measure(&rule.angles(values)?)?;
        Ok(Gradient { value, derivatives: rule.derivatives(values, |_, angles| measure(angles))? })
    }

    fn zero(&self, circuit: &Circuit) -> Result<Statevector<T>> {
        Statevector::zero(circuit.qubit_count(), self.context.budget())
    }
}
