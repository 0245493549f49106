//! What goes wrong after a gate, and in a measurement.

use serde::{Deserialize, Serialize};

use crate::circuit::Operation;
use crate::{Error, Result};

/// The most qubits of a noisy gate.
const MAX_GATE_QUBITS: usize = 3;

/// The noise of a machine, such as [`UniformNoise`] or a [`Device`](crate::device::Device).
pub trait NoiseModel {
    /// What follows a gate.
    fn after(&self, gate: &Operation) -> Result<GateNoise>;

    /// How a qubit is misread.
    fn readout(&self, qubit: usize) -> ReadoutError;
}

/// Depolarising on all of a gate's qubits jointly, and then the relaxation of each.
#[derive(Clone, Debug, PartialEq)]
pub struct GateNoise {
    /// The `p` of `rho -> (1 - p) rho + p I / 2^k` on the gate's `k` qubits.
    pub depolarising: f64,
    /// One for each of [the gate's qubits](Operation::qubits).
    pub relaxation: Vec<Relaxation>,
}

/// Amplitude damping, and then dephasing, of one qubit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Relaxation {
    /// The chance that a 1 decays to 0.
    pub damping: f64,
    /// The chance of a Z.
    pub dephasing: f64,
}

/// The chances that a measurement reports the wrong bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadoutError {
    /// That of reporting 1 for a 0.
    pub one_for_zero: f64,
    /// That of reporting 0 for a 1.
    pub zero_for_one: f64,
}

/// The same noise after every gate. The default is none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UniformNoise {
    /// The depolarising after a gate on one qubit.
    pub one_qubit_depolarising: f64,
    /// The depolarising after a gate on more.
    pub two_qubit_depolarising: f64,
    /// What then happens to each of the gate's qubits.
    pub relaxation: Relaxation,
    /// The readout error of each qubit; those past the end have none.
    pub readout: Vec<ReadoutError>,
}

impl NoiseModel for UniformNoise {
    fn after(&self, gate: &Operation) -> Result<GateNoise> {
        let count = gate.qubits().count();
        let depolarising =
            if count == 1 { self.one_qubit_depolarising } else { self.two_qubit_depolarising };
        Ok(GateNoise { depolarising, relaxation: vec![self.relaxation; count] })
    }

    fn readout(&self, qubit: usize) -> ReadoutError {
        self.readout.get(qubit).copied().unwrap_or_default()
    }
}

impl GateNoise {
    /// The chance that depolarising applies a Pauli string other than the identity.
    pub(super) fn pauli_error(&self) -> f64 {
        self.depolarising * (1.0 - 0.25f64.powi(self.relaxation.len() as i32))
    }

    pub(super) fn check(&self, gate: &Operation) -> Result<()> {
        let (expected, found) = (gate.qubits().count(), self.relaxation.len());
        if expected > MAX_GATE_QUBITS {
            return Err(Error::Noise {
                reason: format!("a gate has {expected} qubits, and the limit is {MAX_GATE_QUBITS}"),
            });
        }
        if expected != found {
            return Err(Error::QubitCount { expected, found });
        }
        require_chance("the chance of a depolarising error", self.pauli_error())?;
        self.relaxation.iter().try_for_each(|qubit| {
            require_chance("the damping", qubit.damping)?;
            require_chance("the dephasing", qubit.dephasing)
        })
    }
}

impl ReadoutError {
    /// Turns the true probabilities of all outcomes into the reported ones, for this error on `bit`.
    pub fn distort(self, probabilities: &mut [f64], bit: usize) {
        self.move_weight(probabilities, bit, 1.0);
    }

    /// Undoes [`distort`](Self::distort). On sampled frequencies some results may be negative.
    /// A measurement that says nothing of its qubit is left as it is.
    pub fn mitigate(self, frequencies: &mut [f64], bit: usize) {
        let contrast = 1.0 - self.one_for_zero - self.zero_for_one;
        if contrast.abs() > 1e-9 {
            self.move_weight(frequencies, bit, -contrast.recip());
        }
    }

    fn move_weight(self, weights: &mut [f64], bit: usize, factor: f64) {
        for block in weights.chunks_exact_mut(2 << bit) {
            let (zeros, ones) = block.split_at_mut(1 << bit);
            for (zero, one) in zeros.iter_mut().zip(ones) {
                let rising = factor * (self.one_for_zero * *zero - self.zero_for_one * *one);
                (*zero, *one) = (*zero - rising, *one + rising);
            }
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let chances = [self.one_for_zero, self.zero_for_one];
        chances.into_iter().try_for_each(|chance| require_chance("a readout error", chance))
    }
}

fn require_chance(what: &str, value: f64) -> Result<()> {
    if (0.0..=1.0 + 1e-12).contains(&value) {
        return Ok(());
    }
    Err(Error::Noise { reason: format!("{what} is {value}, not between 0 and 1") })
}
