//! A circuit's instructions, each with its noise.

use super::{GateNoise, NoiseModel, ReadoutError};
use crate::circuit::{Condition, Instruction, Operation};
use crate::{Circuit, Result};

#[derive(Clone, Debug)]
pub(super) enum Step {
    /// The gate at this position of the circuit's list.
    Gate(usize),
    Measure {
        qubit: usize,
        bit: usize,
        error: ReadoutError,
    },
    Reset(usize),
    /// What runs if the condition holds, and what runs if it fails.
    If(Condition, [Vec<Step>; 2]),
}

/// The steps of `instructions`, whose qubit `k` is qubit `places[k]` of the noise model. Their
/// gates are added to `gates`.
pub(super) fn with_noise(
    instructions: &[Instruction],
    places: &[usize],
    noise: &dyn NoiseModel,
    gates: &mut Vec<(Operation, GateNoise)>,
) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for instruction in instructions {
        steps.push(match *instruction {
            Instruction::Gate(ref gate) if gate.qubits().next().is_some() => {
                let after = noise.after(&gate.moved(places))?;
                after.check(gate)?;
                gates.push((gate.clone(), after));
                Step::Gate(gates.len() - 1)
            }
            Instruction::Gate(_) | Instruction::Barrier(_) => continue,
            Instruction::Measure { qubit, bit } => {
                let error = noise.readout(places[qubit]);
                error.check()?;
                Step::Measure { qubit, bit, error }
            }
            Instruction::Reset(qubit) => Step::Reset(qubit),
            Instruction::If(ref branch) => {
                let mut arm = |arm| with_noise(arm, places, noise, gates);
                Step::If(branch.condition.clone(), [arm(&branch.then)?, arm(&branch.otherwise)?])
            }
        });
    }
    Ok(steps)
}

/// The gates of a `unitary` circuit that these `(qubit, bit)` measurements depend on, and then those.
pub(super) fn light_cone(unitary: &Circuit, measurements: &[(usize, usize)]) -> Result<Circuit> {
    let mut is_needed = vec![false; unitary.qubit_count()];
    measurements.iter().for_each(|&(qubit, _)| is_needed[qubit] = true);
    let is_kept = |gate: &&Operation| {
        let is_kept = gate.qubits().any(|qubit| is_needed[qubit]);
        gate.qubits().for_each(|qubit| is_needed[qubit] |= is_kept);
        is_kept
    };
    let kept = Vec::from_iter(unitary.operations()?.rev().filter(is_kept).cloned());
    let mut cone = Circuit::new(unitary.qubit_count());
    kept.into_iter().rfold(&mut cone, Circuit::push);
    measurements.iter().fold(&mut cone, |cone, &(qubit, bit)| cone.measure(qubit, bit));
    Ok(cone)
}
