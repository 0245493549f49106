//! What a program of measurements needs of a state, from a statevector and from a matrix-product state.

use crate::circuit::Operation;
use crate::mps::Mps;
use crate::{Context, Counts, Plan, Real, Result, Seed, Statevector};

pub(crate) trait State: Clone + Send {
    /// A run of gates, in the form that it applies.
    type Gates: Sync;

    /// The flag beside the context says whether its observer is told of the progress.
    fn apply(
        &mut self,
        gates: &Self::Gates,
        values: &[f64],
        context: (&Context, bool),
    ) -> Result<()>;
    /// The probabilities that `qubit` is 0 and 1.
    fn chances(&mut self, qubit: usize) -> Result<[f64; 2]>;
    /// Keeps the part in which `qubit` is `value`, which has this `chance`.
    fn collapse(&mut self, qubit: usize, value: bool, chance: f64) -> Result<()>;
    /// Multiplies the parts in which `qubit` is 0 and 1 by these factors, which keep the whole length.
    fn scale(&mut self, qubit: usize, factors: [f64; 2]) -> Result<()>;
    /// Only the qubits that are marked as `read` need be right.
    fn counts(
        &mut self,
        read: &[bool],
        shots: u64,
        seed: Seed,
        context: &Context,
    ) -> Result<Counts>;
    /// Returns to `|0...0>`.
    fn restart(&mut self);
    fn memory(&self) -> u128;
    fn error(&self) -> f64;
}

impl<T: Real> State for Statevector<T> {
    type Gates = Plan<T>;

    fn apply(
        &mut self,
        plan: &Plan<T>,
        values: &[f64],
        (context, reports): (&Context, bool),
    ) -> Result<()> {
        if reports { plan.run_with(self, values, context) } else { plan.run(self, values) }
    }

    fn chances(&mut self, qubit: usize) -> Result<[f64; 2]> {
        self.marginal(&[qubit]).map(|marginal| [marginal[0], marginal[1]])
    }

    fn collapse(&mut self, qubit: usize, value: bool, chance: f64) -> Result<()> {
        self.project(1 << qubit, u64::from(value) << qubit, chance);
        Ok(())
    }

    fn scale(&mut self, qubit: usize, factors: [f64; 2]) -> Result<()> {
        let ((re, im), factors) = (self.planes_mut(), factors.map(T::from_f64));
        for plane in [re, im] {
            for (index, value) in plane.iter_mut().enumerate() {
                *value *= factors[index >> qubit & 1];
            }
        }
        Ok(())
    }

    fn counts(&mut self, _: &[bool], shots: u64, seed: Seed, _: &Context) -> Result<Counts> {
        self.sample(shots, seed)
    }

    fn restart(&mut self) {
        self.reset();
    }

    fn memory(&self) -> u128 {
        Self::bytes(self.qubit_count())
    }

    fn error(&self) -> f64 {
        0.0
    }
}

impl State for Mps {
    type Gates = Vec<Operation>;

    fn apply(
        &mut self,
        gates: &Self::Gates,
        values: &[f64],
        context: (&Context, bool),
    ) -> Result<()> {
        self.run(gates, values, context)
    }

    fn chances(&mut self, qubit: usize) -> Result<[f64; 2]> {
        self.centre_on(qubit)
    }

    fn collapse(&mut self, qubit: usize, value: bool, chance: f64) -> Result<()> {
        self.project(qubit, value, chance)
    }

    fn scale(&mut self, qubit: usize, factors: [f64; 2]) -> Result<()> {
        self.weigh(qubit, factors)
    }

    fn counts(
        &mut self,
        read: &[bool],
        shots: u64,
        seed: Seed,
        context: &Context,
    ) -> Result<Counts> {
        self.settle(&|qubit| read[qubit])?;
        self.draw(&|qubit| read[qubit], shots, seed, context)
    }

    fn restart(&mut self) {
        self.reset();
    }

    fn memory(&self) -> u128 {
        self.bytes()
    }

    fn error(&self) -> f64 {
        self.truncation_error()
    }
}
