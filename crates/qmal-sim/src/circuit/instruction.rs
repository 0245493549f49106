//! The steps of a circuit: gates, and what is not unitary.

use std::ops::Range;

use super::{Gate, Operation};
use crate::{Circuit, Error, Result, bits};

/// One step of a [`Circuit`].
#[derive(Clone, Debug, PartialEq)]
pub enum Instruction {
    /// A gate with its controls.
    Gate(Operation),
    /// Measures a qubit in the Z basis.
    Measure {
        /// The qubit, which collapses.
        qubit: usize,
        /// The classical bit that receives the outcome.
        bit: usize,
    },
    /// Returns a qubit to 0.
    Reset(usize),
    /// A mark across the qubits of this mask, which changes no result.
    Barrier(u64),
    /// An instruction that runs only if the condition holds.
    If(Condition, Box<Instruction>),
}

/// A test of consecutive classical bits, read as a number whose lowest bit comes first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// The bits that are read.
    pub bits: Range<usize>,
    /// The number that they must spell.
    pub value: u64,
}

impl Condition {
    /// Whether it holds when classical bit `k` is bit `k` of `memory`.
    pub fn holds(&self, memory: u64) -> bool {
        let shifted = if self.bits.start < 64 { memory >> self.bits.start } else { 0 };
        shifted & bits::lowest(self.bits.len()) == self.value
    }
}

impl Instruction {
    /// Its conditions, and what runs if they all hold.
    pub(crate) fn split(&self) -> (Vec<&Condition>, &Self) {
        let (mut conditions, mut body) = (Vec::new(), self);
        while let Self::If(condition, inner) = body {
            conditions.push(condition);
            body = inner;
        }
        (conditions, body)
    }

    /// The operation of a gate, whether or not it is under a condition.
    pub(crate) fn operation(&self) -> Option<&Operation> {
        match self {
            Self::Gate(operation) => Some(operation),
            Self::If(_, body) => body.operation(),
            _ => None,
        }
    }

    pub(super) fn operation_mut(&mut self) -> Option<&mut Operation> {
        match self {
            Self::Gate(operation) => Some(operation),
            Self::If(_, body) => body.operation_mut(),
            _ => None,
        }
    }

    /// What it is called, if it is neither a gate nor a barrier.
    pub(super) fn non_unitary_kind(&self) -> Option<&'static str> {
        match self {
            Self::Gate(_) | Self::Barrier(_) => None,
            Self::Measure { .. } => Some("measurement"),
            Self::Reset(_) => Some("reset"),
            Self::If(..) => Some("classical condition"),
        }
    }

    /// Checks it against a circuit's width, and returns how many classical bits it needs.
    pub(super) fn check(&self, qubit_count: usize) -> Result<usize> {
        let reaching = |bit: usize| match bit {
            0..Circuit::MAX_BITS => Ok(bit + 1),
            _ => Err(Error::NoSuchBit { bit }),
        };
        match self {
            Self::Gate(operation) => operation.check(qubit_count).and(Ok(0)),
            Self::Measure { qubit, bit } => {
                bits::mask_of([*qubit], qubit_count).and(reaching(*bit))
            }
            Self::Reset(qubit) => bits::mask_of([*qubit], qubit_count).and(Ok(0)),
            Self::Barrier(mask) => bits::mask_of(bits::ones(*mask), qubit_count).and(Ok(0)),
            Self::If(Condition { bits, value }, body) => {
                if bits.is_empty() || *value > bits::lowest(bits.len()) {
                    return Err(Error::Condition { width: bits.len(), value: *value });
                }
                Ok(reaching(bits.end - 1)?.max(body.check(qubit_count)?))
            }
        }
    }

    /// This instruction with qubit `k` moved to `qubits[k]`.
    pub(crate) fn moved(&self, qubits: &[usize]) -> Self {
        match self {
            Self::Gate(operation) => Self::Gate(operation.moved(qubits)),
            Self::Measure { qubit, bit } => Self::Measure { qubit: qubits[*qubit], bit: *bit },
            Self::Reset(qubit) => Self::Reset(qubits[*qubit]),
            Self::Barrier(mask) => Self::Barrier(bits::scatter(*mask, qubits)),
            Self::If(condition, body) => Self::If(condition.clone(), Box::new(body.moved(qubits))),
        }
    }
}

impl From<Operation> for Instruction {
    fn from(operation: Operation) -> Self {
        Self::Gate(operation)
    }
}

impl From<Gate> for Instruction {
    fn from(gate: Gate) -> Self {
        Self::Gate(gate.into())
    }
}
