//! The part of a circuit that an observable depends on.

use crate::circuit::Operation;
use crate::{Circuit, Pauli, PauliString, PauliSum, Result};

/// The gates that can reach `observable`, on their own qubits alone, and the observable on those.
pub(super) fn light_cone(circuit: &Circuit, observable: &PauliSum) -> Result<(Circuit, PauliSum)> {
    let circuit = circuit.unitary_part()?;
    observable.check(circuit.qubit_count())?;
    let mut is_needed = vec![false; circuit.qubit_count()];
    let observed = observable.terms().iter().flat_map(|(_, string)| string.qubits());
    observed.for_each(|qubit| is_needed[qubit] = true);
    let mut is_active = vec![false; circuit.qubit_count()];
    let reaches = |operation: &&Operation| {
        let reaches = operation.qubits().any(|qubit| is_needed[qubit]);
        for qubit in operation.qubits().filter(|_| reaches) {
            (is_needed[qubit], is_active[qubit]) = (true, true);
        }
        reaches
    };
    let gates = Vec::from_iter(circuit.operations()?.rev().filter(reaches));
    let active = Vec::from_iter((0..is_active.len()).filter(|&qubit| is_active[qubit]));
    let rank = |qubit| active.partition_point(|&other| other < qubit);

    let mut cone = Circuit::new(active.len());
    cone.reserve_parameters(circuit.parameter_count());
    gates.into_iter().rev().fold(&mut cone, |cone, gate| cone.push(gate.moved_by(&rank)));
    // A qubit without gates is 0, where Z is 1 and X and Y have the mean 0.
    let terms = observable.terms().iter().filter(|(_, string)| {
        string.factors().all(|(qubit, letter)| is_active[qubit] || letter == Pauli::Z)
    });
    let terms = terms.map(|(weight, string)| {
        let factors = string.factors().filter(|&(qubit, _)| is_active[qubit]);
        Ok((*weight, PauliString::new(factors.map(|(qubit, letter)| (rank(qubit), letter)))?))
    });
    Ok((cone, terms.collect::<Result<_>>()?))
}
