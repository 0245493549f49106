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
mod trajectory;
mod transfer;

use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2, aview1};

pub use self::model::{GateNoise, NoiseModel, ReadoutError, Relaxation, UniformNoise};
use self::transfer::Transfer;
use crate::circuit::{Operation, check_values};
use crate::{Circuit, Context, Counts, Error, Result};

/// A circuit with the noise that follows each gate, and the errors of its final measurements.
///
/// Qubits that no gate or measurement touches cost nothing, and idle ones get no noise.
#[derive(Clone, Debug)]
pub struct NoisyCircuit {
    qubit_count: usize,
    parameter_count: usize,
    gates: Vec<(Operation, GateNoise)>,
    /// The measured qubits, with their errors and their classical bits, which ascend.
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

    /// Adds noise to a circuit that measures only at its end. If it has no measurement, every
    /// qubit is measured. A gate may act on up to three qubits, controls included.
    pub fn new(circuit: &Circuit, noise: &dyn NoiseModel) -> Result<Self> {
        let unitary = circuit.unitary_part()?;
        let (measurements, bit_count) = circuit.final_measurements()?;
        let (qubits, bits): (Vec<_>, Vec<_>) = measurements.into_iter().unzip();
        let touched = unitary.operations()?.flat_map(Operation::qubits);
        let active = Vec::from_iter(std::collections::BTreeSet::from_iter(
            touched.chain(qubits.iter().copied()),
        ));
        let rank = |qubit| active.partition_point(|&other| other < qubit);
        let ranks: Vec<_> = (0..circuit.qubit_count()).map(rank).collect();

        let gates = unitary.operations()?.filter(|operation| operation.qubits().next().is_some());
        let gates = gates.map(|operation| {
            let after = noise.after(operation)?;
            after.check(operation)?;
            Ok((operation.moved(&ranks), after))
        });
        let readout: Vec<_> = qubits.iter().map(|&qubit| noise.readout(qubit)).collect();
        readout.iter().try_for_each(ReadoutError::check)?;
        Ok(Self {
            qubit_count: active.len(),
            parameter_count: circuit.parameter_count(),
            gates: gates.collect::<Result<_>>()?,
            measured: qubits.iter().map(|&qubit| ranks[qubit]).collect(),
            readout,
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
    /// the `k`th lowest of the classical bits that are written. It costs O(gates x 4^qubits).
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
        density::probabilities(self, values, context)
    }

    /// The classical bits after each of `shots` runs: drawn from the exact probabilities up to
    /// [`MAX_EXACT_QUBITS`](Self::MAX_EXACT_QUBITS), and past that [one by one](Self::trajectories).
    pub fn sample(&self, values: &[f64], shots: u64, context: &Context) -> Result<Counts> {
        if self.qubit_count.max(self.measured.len()) > Self::MAX_EXACT_QUBITS {
            return self.trajectories(values, shots, context);
        }
        let probabilities = self.probabilities(values, context)?;
        Ok(self.as_bits(Counts::draw(&probabilities, shots, context.seed())?))
    }

    /// Runs each shot on a statevector of its own, on which every error happens at random.
    /// It costs O(shots x gates x 2^qubits), and the counts have the exact distribution.
    pub fn trajectories(&self, values: &[f64], shots: u64, context: &Context) -> Result<Counts> {
        check_values(self.parameter_count, values)?;
        if shots == 0 {
            return Err(Error::NoShots);
        }
        Ok(self.as_bits(trajectory::sample(self, values, shots, context)?))
    }

    fn as_bits(&self, counts: Counts) -> Counts {
        counts.moved(self.bit_count, &self.bits)
    }
}
