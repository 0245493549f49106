//! The part of a circuit that a result depends on.

use crate::circuit::Operation;
use crate::{Circuit, Pauli, PauliString, PauliSum, Result};

/// Which gates a result depends on, found from the end of a circuit.
pub(super) struct Reach {
    /// For each qubit, whether the result depends on it from here on.
    pub(super) is_observed: Vec<bool>,
    /// For each qubit, whether it also depends on phases there, and not just on probabilities.
    is_mixed: Vec<bool>,
}

impl Reach {
    pub(super) fn new(qubit_count: usize) -> Self {
        Self { is_observed: vec![false; qubit_count], is_mixed: vec![false; qubit_count] }
    }

    /// Whether the result depends on `operation`, which comes before all that were asked about so far.
    pub(super) fn includes(&mut self, operation: &Operation) -> bool {
        let (gate, is_mixed) =
            (&operation.gate, operation.qubits().any(|qubit| self.is_mixed[qubit]));
        if !operation.qubits().any(|qubit| self.is_observed[qubit])
            || gate.is_diagonal() && !is_mixed
        {
            return false;
        }
        operation.qubits().for_each(|qubit| self.is_observed[qubit] = true);
        // A phase passes through a permutation as a phase on any of its qubits.
        if gate.is_permutation() {
            operation.qubits().for_each(|qubit| self.is_mixed[qubit] = is_mixed);
        } else if !gate.is_diagonal() {
            gate.targets().for_each(|qubit| self.is_mixed[qubit] = true);
        }
        true
    }
}

/// The gates that can reach `observable`, on their own qubits alone, and the observable on those.
pub(super) fn light_cone(circuit: &Circuit, observable: &PauliSum) -> Result<(Circuit, PauliSum)> {
    let circuit = circuit.unitary_part()?;
    observable.check(circuit.qubit_count())?;
    let mut reach = Reach::new(circuit.qubit_count());
    for (qubit, letter) in observable.terms().iter().flat_map(|(_, string)| string.factors()) {
        reach.is_observed[qubit] = true;
        reach.is_mixed[qubit] |= letter != Pauli::Z;
    }
    let gates = Vec::from_iter(circuit.operations()?.rev().filter(|gate| reach.includes(gate)));
    let mut is_active = vec![false; circuit.qubit_count()];
    gates.iter().flat_map(|gate| gate.qubits()).for_each(|qubit| is_active[qubit] = true);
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
