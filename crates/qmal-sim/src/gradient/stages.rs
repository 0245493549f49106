//! Cutting a circuit into the fewest stages, at each of which many gates can be differentiated.

use super::symbolic_angle;
use crate::Pauli;
use crate::circuit::{Gate, OneQubit, Operation};

/// The stages, from the end of the circuit, each with its operations in reverse.
///
/// A symbolic gate commutes with all that follows it in its stage, so its derivative can be read
/// from the states at the stage's end. Gates before the first symbolic one are left out.
pub(super) fn stages<'a>(
    operations: impl Iterator<Item = &'a Operation>,
    qubit_count: usize,
) -> Vec<Vec<&'a Operation>> {
    let operations: Vec<_> =
        operations.skip_while(|operation| symbolic_angle(operation).is_none()).collect();
    let mut stages: Vec<Vec<&Operation>> = Vec::new();
    // For each qubit and basis, the number of stages up to the last that has such an operation.
    let mut depths = vec![[0usize; 4]; qubit_count];
    for operation in operations.into_iter().rev() {
        let blocking = bases(operation).flat_map(|(qubit, basis)| {
            let others = depths[qubit].into_iter().enumerate();
            others.filter(move |&(other, _)| basis == NO_BASIS || other != basis as usize)
        });
        let depth = blocking.map(|(_, depth)| depth).max().unwrap_or(0);
        let stage =
            if symbolic_angle(operation).is_some() { depth } else { depth.saturating_sub(1) };
        for (qubit, basis) in bases(operation) {
            let depth = &mut depths[qubit][basis as usize];
            *depth = (stage + 1).max(*depth);
        }
        if stage == stages.len() {
            stages.push(Vec::new());
        }
        stages[stage].push(operation);
    }
    stages
}

/// Stands for an action on a qubit that commutes with none of X, Y and Z.
const NO_BASIS: Pauli = Pauli::I;

/// The Pauli matrix that an operation commutes with, on each of its qubits. Two operations
/// commute if these agree wherever they meet.
fn bases(operation: &Operation) -> impl Iterator<Item = (usize, Pauli)> + '_ {
    use OneQubit::{I, S, Sdg, Sx, Sxdg, T, Tdg, X, Y, Z};
    let on_targets = operation.gate.targets().map(|qubit| match operation.gate {
        Gate::Rotation(ref string, _) => (qubit, string.get(qubit)),
        Gate::OneQubit(X | Sx | Sxdg, _) => (qubit, Pauli::X),
        Gate::OneQubit(Y, _) => (qubit, Pauli::Y),
        Gate::OneQubit(I | Z | S | Sdg | T | Tdg, _) => (qubit, Pauli::Z),
        _ => (qubit, NO_BASIS),
    });
    operation.controls.qubits().map(|qubit| (qubit, Pauli::Z)).chain(on_targets)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Circuit, Parameter};

    #[test]
    fn the_stages_of_a_layered_circuit_do_not_grow_with_its_width() {
        let (mut circuit, angle) = (Circuit::new(8), Parameter(0));
        for _ in 0..3 {
            (1..8).fold(&mut circuit, |circuit, qubit| circuit.cx(qubit - 1, qubit));
            (0..8).fold(&mut circuit, |circuit, qubit| circuit.ry(angle, qubit).rz(angle, qubit));
            (1..8).fold(&mut circuit, |circuit, qubit| circuit.rzz(angle, qubit - 1, qubit));
        }
        assert!(stages(circuit.operations().unwrap(), 8).len() <= 6);
    }
}
