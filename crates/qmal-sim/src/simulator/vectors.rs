//! Inner products and distances of real vectors, by running tests on their amplitude encodings.

use super::Simulator;
use crate::circuit::Part;
use crate::{Circuit, Error, Real, Result};

impl<T: Real> Simulator<T> {
    /// The squared cosine between two vectors, by the [swap test](Circuit::swap_test): exact, or
    /// estimated from `shots`, and then perhaps a little below zero.
    pub fn squared_cosine(&self, a: &[f64], b: &[f64], shots: Option<u64>) -> Result<f64> {
        require_equal_lengths(a, b)?;
        let test =
            Circuit::swap_test(&Circuit::encode_amplitudes(a)?, &Circuit::encode_amplitudes(b)?);
        self.read_ancilla(test, shots)
    }

    /// `a · b`, sign included, by the [Hadamard test](Circuit::hadamard_test). From `shots`, its
    /// standard error is at most `|a| |b| / sqrt(shots)`.
    ///
    /// ```
    /// let simulator = qmal_sim::Simulator::default();
    /// let product = simulator.inner_product(&[1.0, 2.0, 3.0], &[0.0, 1.0, -2.0], None)?;
    /// assert!((product + 4.0).abs() < 1e-12);
    /// # Ok::<(), qmal_sim::Error>(())
    /// ```
    pub fn inner_product(&self, a: &[f64], b: &[f64], shots: Option<u64>) -> Result<f64> {
        require_equal_lengths(a, b)?;
        if length(a) == 0.0 || length(b) == 0.0 {
            return Ok(0.0);
        }
        let (first, second) = (Circuit::encode_amplitudes(a)?, Circuit::encode_amplitudes(b)?);
        let cosine =
            self.read_ancilla(Circuit::hadamard_test(&first, &second, Part::Real), shots)?;
        Ok(length(a) * length(b) * cosine)
    }

    /// `|a - b|`, from the two lengths and the [inner product](Self::inner_product).
    pub fn distance(&self, a: &[f64], b: &[f64], shots: Option<u64>) -> Result<f64> {
        let product = self.inner_product(a, b, shots)?;
        Ok((length(a).powi(2) + length(b).powi(2) - 2.0 * product).max(0.0).sqrt())
    }

    /// The mean of Z on the highest qubit.
    fn read_ancilla(&self, mut test: Circuit, shots: Option<u64>) -> Result<f64> {
        let ancilla = test.qubit_count() - 1;
        let chance_of_one = match shots {
            None => self.state(&test, &[])?.marginal(&[ancilla])?[1],
            Some(shots) => self.sample(test.measure(ancilla, 0), &[], shots)?.frequency(1),
        };
        Ok(1.0 - 2.0 * chance_of_one)
    }
}

fn length(vector: &[f64]) -> f64 {
    vector.iter().fold(0.0, |length, entry| entry.hypot(length))
}

fn require_equal_lengths(a: &[f64], b: &[f64]) -> Result<()> {
    if a.len() == b.len() {
        Ok(())
    } else {
        Err(Error::VectorLengths { first: a.len(), second: b.len() })
    }
}
