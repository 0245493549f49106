//! The few gates of the ready-made circuits, at any width, for a statevector or a chain.

use qmal_core::Result;
use qmal_sim::circuit::{self, OneQubit};
use qmal_sim::mps::{Source, Step};
use qmal_sim::{Circuit, Parameter, Pauli, PauliString};

/// An `angle` is the index of a parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Gate {
    H(usize),
    Rotation { axis: Pauli, qubit: usize, angle: usize },
    Rzz { qubits: [usize; 2], angle: usize },
    Cx(usize, usize),
    Cz(usize, usize),
}

impl Gate {
    /// The gate that equals `operation` up to a global phase, if there is one.
    pub(crate) fn of(operation: &circuit::Operation) -> Option<Self> {
        if !operation.controls.are_closed() {
            return None;
        }
        let angle = || {
            let angle = operation.gate.angle().filter(|angle| angle.offset() == 0.0)?;
            if let [(Parameter(index), 1.0)] = *angle.terms() { Some(index) } else { None }
        };
        Some(match (&operation.gate, &Vec::from_iter(operation.qubits())[..]) {
            (circuit::Gate::OneQubit(OneQubit::H, _), &[qubit]) => Self::H(qubit),
            (circuit::Gate::OneQubit(OneQubit::X, _), &[control, target]) => {
                Self::Cx(control, target)
            }
            (circuit::Gate::OneQubit(OneQubit::Z, _), &[control, target]) => {
                Self::Cz(control, target)
            }
            (circuit::Gate::Phase(_), &[qubit]) => {
                Self::Rotation { axis: Pauli::Z, qubit, angle: angle()? }
            }
            (circuit::Gate::Rotation(string, _), &[qubit]) if operation.controls.is_empty() => {
                Self::Rotation { axis: string.get(qubit), qubit, angle: angle()? }
            }
            (circuit::Gate::Rotation(string, _), &[first, second])
                if string.is_diagonal() && operation.controls.is_empty() =>
            {
                Self::Rzz { qubits: [first, second], angle: angle()? }
            }
            _ => return None,
        })
    }

    /// As in [`Template::without_entanglement`](qmal_sim::Template::without_entanglement).
    pub(crate) fn without_entanglement(self) -> Option<Self> {
        match self {
            Self::Cx(..) | Self::Cz(..) => None,
            Self::Rzz { qubits: [first, second], angle } => {
                Some(Self::Rotation { axis: Pauli::Z, qubit: first.max(second), angle })
            }
            _ => Some(self),
        }
    }

    /// The same for a matrix-product state, which finds each angle at its `source`.
    pub(crate) fn steps(self, source: impl Fn(usize) -> Source) -> Vec<Step> {
        match self {
            Self::H(qubit) => vec![Step::H(qubit)],
            Self::Rotation { axis, qubit, angle } => {
                vec![Step::Rotate(vec![(qubit, axis)], source(angle))]
            }
            Self::Rzz { qubits, angle } => {
                vec![Step::Rotate(qubits.map(|qubit| (qubit, Pauli::Z)).into(), source(angle))]
            }
            Self::Cx(control, target) => vec![Step::Cx(control, target)],
            Self::Cz(control, target) => {
                vec![Step::H(target), Step::Cx(control, target), Step::H(target)]
            }
        }
    }
}

/// Fails past the width of a [`Circuit`].
pub(crate) fn circuit_of(qubits: usize, gates: impl IntoIterator<Item = Gate>) -> Result<Circuit> {
    let mut circuit = Circuit::new(qubits);
    for gate in gates {
        circuit.instructions()?;
        match gate {
            Gate::H(qubit) => circuit.h(qubit),
            Gate::Rotation { axis, qubit, angle } => {
                circuit.rotate(Parameter(angle), PauliString::new([(qubit, axis)])?)
            }
            Gate::Rzz { qubits: [first, second], angle } => {
                circuit.rzz(Parameter(angle), first, second)
            }
            Gate::Cx(control, target) => circuit.cx(control, target),
            Gate::Cz(control, target) => circuit.cz(control, target),
        };
    }
    Ok(circuit)
}
