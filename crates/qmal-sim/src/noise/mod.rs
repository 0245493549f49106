//! Noisy circuits: exact by density matrix for few qubits, and by trajectories beyond.
//!
//! ```
//! use qmal_sim::noise::{NoisyCircuit, UniformNoise};
//! use qmal_sim::{Circuit, Context};
//!
//! let mut bell = Circuit::new(2);
//! bell.h(0).cx(0, 1);
//! let noise = UniformNoise { two_qubit_depolarising: 0.2, ..UniformNoise::default() };
//! let probabilities = NoisyCircuit::new(&bell, &noise)?.probabilities(&[], &Context::default())?;
//! assert!((probabilities[0b01] - 0.05).abs() < 1e-12);
//! # Ok::<(), qmal_sim::Error>(())
//! ```

mod density;
mod model;
mod steps;
mod trajectory;
mod transfer;

use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2, aview1};

pub use self::model::{GateNoise, NoiseModel, ReadoutError, Relaxation, UniformNoise};
use self::steps::Step;
use self::transfer::Transfer;
use crate::circuit::{Instruction, Operation, check_values};
use crate::{Circuit, Context, Counts, Error, Result};

/// A circuit with the noise that follows each gate, and the errors of its measurements.
///
/// Qubits that no gate or measurement touches cost nothing, and waiting ones get no noise.
#[derive(Clone, Debug)]
pub struct NoisyCircuit {
    qubit_count: usize,
    parameter_count: usize,
    gates: Vec<(Operation, GateNoise)>,
    steps: Vec<Step>,
    /// Why there is no density matrix, if the circuit measures along the way.
    dynamic: Option<Error>,
    /// The qubits that are measured at the end, with their errors and their classical bits, which ascend.
    measured: Vec<usize>,
    readout: Vec<ReadoutError>,
    bits: Vec<usize>,
    bit_count: usize,
    /// The gates for the density matrix, once it is asked for.
    transfers: OnceLock<Result<Vec<Transfer>>>,
}

impl NoisyCircuit {
    /// The most qubits for which [`sample`](Self::sample) uses the density matrix.
    pub const MAX_EXACT_QUBITS: usize = 10;

    /// Adds noise to a circuit. If it has no measurement, every qubit is measured at the end. A gate
    /// may act on up to three qubits, controls included.
    pub fn new(circuit: &Circuit, noise: &dyn NoiseModel) -> Result<Self> {
        let (measurements, mut bit_count) = circuit.final_measurements()?;
        let (whole, dynamic) = match circuit.unitary_part() {
            Ok(unitary) => (steps::light_cone(&unitary, &measurements)?, None),
            Err(reason) => {
                let (mut whole, mut measures) = (circuit.clone(), false);
                let mut visit = |step: &_| measures |= matches!(step, Instruction::Measure { .. });
                circuit.instructions()?.iter().for_each(|step| step.walk(&mut visit));
                match measures {
                    true => bit_count = circuit.bit_count(),
                    false => _ = whole.measure_all(),
                }
                (whole, Some(reason))
            }
        };
        let (whole, places) = whole.without_idle_qubits()?;
        let (measured, bits): (Vec<_>, Vec<_>) = whole.final_measurements()?.0.into_iter().unzip();
        let mut gates = Vec::new();
        Ok(Self {
            qubit_count: places.len(),
            parameter_count: circuit.parameter_count(),
            steps: steps::with_noise(whole.instructions()?, &places, noise, &mut gates)?,
            gates,
            dynamic,
            readout: measured.iter().map(|&qubit| noise.readout(places[qubit])).collect(),
            measured,
            bits,
            bit_count,
            transfers: OnceLock::new(),
        })
    }

    /// The error of each measurement, in the order of their classical bits.
    pub fn readout(&self) -> &[ReadoutError] {
        &self.readout
    }

    /// The exact probability of each outcome, readout errors included. Bit `k` of an outcome is
    /// the `k`th lowest of the classical bits that are written. It costs O(gates x 4^qubits), and the
    /// circuit may measure only at its end.
    pub fn probabilities(&self, values: &[f64], context: &Context) -> Result<Vec<f64>> {
        let one_run = aview1(values).insert_axis(ndarray::Axis(0));
        Ok(self.probabilities_at(one_run, context)?.row(0).to_vec())
    }

    /// [`probabilities`](Self::probabilities) for each row of `values`, in parallel and with a
    /// run in each vector lane. The angle of a controlled rotation cannot be a parameter.
    pub fn probabilities_at(
        &self,
        values: ArrayView2<'_, f64>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let check =
            |run: ndarray::ArrayView1<'_, f64>| check_values(self.parameter_count, &run.to_vec());
        values.outer_iter().try_for_each(check)?;
        self.dynamic.clone().map_or(Ok(()), Err)?;
        density::probabilities(self, values, context)
    }

    /// The classical bits after each of `shots` runs: drawn from the exact probabilities up to
    /// [`MAX_EXACT_QUBITS`](Self::MAX_EXACT_QUBITS), and [one by one](Self::trajectories) past that or
    /// if the circuit measures along the way.
    pub fn sample(&self, values: &[f64], shots: u64, context: &Context) -> Result<Counts> {
        if self.dynamic.is_some()
            || self.qubit_count.max(self.measured.len()) > Self::MAX_EXACT_QUBITS
        {
            return self.trajectories(values, shots, context);
        }
        let probabilities = self.probabilities(values, context)?;
        Ok(Counts::draw(&probabilities, shots, context.seed())?.moved(self.bit_count, &self.bits))
    }

    /// Runs each shot on a state of its own, on which every error happens at random.
    /// The counts have the exact distribution. It costs O(shots x gates x 2^qubits) on statevectors, or
    /// O(shots x gates x bond^3) on [matrix-product states](crate::mps) where that is less.
    pub fn trajectories(&self, values: &[f64], shots: u64, context: &Context) -> Result<Counts> {
        check_values(self.parameter_count, values)?;
        if shots == 0 {
            return Err(Error::NoShots);
        }
        trajectory::sample(self, values, shots, context)
    }
}
