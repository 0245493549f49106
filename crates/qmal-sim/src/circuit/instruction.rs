//! The steps of a circuit: gates, and what is not unitary.

use super::{Condition, Gate, Operation};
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
    /// A mark across these qubits, which changes no result.
    Barrier(Vec<usize>),
    /// One of two lists of instructions, chosen by the classical bits.
    If(Box<Branch>),
}

/// `if` and `else`. The condition is tested once, so an arm may overwrite the bits that it reads.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    /// What is tested.
    pub condition: Condition,
    /// What runs if it holds.
    pub then: Vec<Instruction>,
    /// What runs if it fails.
    pub otherwise: Vec<Instruction>,
}

impl Instruction {
    /// Calls `visit` with this instruction, and then with each one in its arms, at any depth.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        if let Self::If(branch) = self {
            branch.then.iter().chain(&branch.otherwise).for_each(|inner| inner.walk(visit));
        }
    }

    /// The same, to change them.
    pub(crate) fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        visit(self);
        if let Self::If(branch) = self {
            let arms = branch.then.iter_mut().chain(&mut branch.otherwise);
            arms.for_each(|inner| inner.walk_mut(visit));
        }
    }

    /// Calls `visit` with each qubit of its gates, measurements and resets.
    pub(crate) fn for_each_qubit(&self, visit: &mut dyn FnMut(usize)) {
        self.walk(&mut |instruction| match *instruction {
            Self::Gate(ref operation) => operation.qubits().for_each(&mut *visit),
            Self::Measure { qubit, .. } | Self::Reset(qubit) => visit(qubit),
            Self::Barrier(_) | Self::If(_) => {}
        });
    }

    /// The operation of a gate.
    pub(crate) fn operation(&self) -> Option<&Operation> {
        if let Self::Gate(operation) = self { Some(operation) } else { None }
    }

    /// What it is called, if it is neither a gate nor a barrier.
    pub(super) fn non_unitary_kind(&self) -> Option<&'static str> {
        match self {
            Self::Gate(_) | Self::Barrier(_) => None,
            Self::Measure { .. } => Some("measurement"),
            Self::Reset(_) => Some("reset"),
            Self::If(_) => Some("classical condition"),
        }
    }

    /// Checks it against a circuit's width. Returns how many classical bits and parameters it needs.
    pub(super) fn check(&self, qubit_count: usize) -> Result<(usize, usize)> {
        let (mut checked, mut last_bit, mut last_parameter) = (Ok(()), None, None);
        self.walk(&mut |instruction| {
            let result = match instruction {
                Self::Gate(operation) => {
                    let term = operation.gate.angle().and_then(|angle| angle.terms().last());
                    last_parameter = last_parameter.max(term.map(|term| term.0.0));
                    operation.check(qubit_count)
                }
                &Self::Measure { qubit, bit } => {
                    last_bit = last_bit.max(Some(bit));
                    bits::require_distinct([qubit], qubit_count)
                }
                &Self::Reset(qubit) => bits::require_distinct([qubit], qubit_count),
                Self::Barrier(qubits) => {
                    bits::require_distinct(qubits.iter().copied(), qubit_count)
                }
                Self::If(branch) => {
                    branch.condition.for_each_bit(&mut |bit| last_bit = last_bit.max(Some(bit)));
                    Ok(())
                }
            };
            if checked.is_ok() {
                checked = result;
            }
        });
        checked?;
        let count = |last: Option<usize>| last.map_or(0, |last| last.saturating_add(1));
        match last_bit {
            Some(bit @ Circuit::MAX_BITS..) => Err(Error::NoSuchBit { bit }),
            _ => Ok((count(last_bit), count(last_parameter))),
        }
    }

    /// This instruction with qubit `k` moved to `qubits[k]`.
    pub(crate) fn moved(&self, qubits: &[usize]) -> Self {
        self.moved_by(&|qubit| qubits[qubit])
    }

    /// This instruction with qubit `k` moved to `place(k)`.
    pub(crate) fn moved_by(&self, place: &dyn Fn(usize) -> usize) -> Self {
        let arm = |arm: &[Self]| arm.iter().map(|inner| inner.moved_by(place)).collect();
        match self {
            Self::Gate(operation) => Self::Gate(operation.moved_by(place)),
            &Self::Measure { qubit, bit } => Self::Measure { qubit: place(qubit), bit },
            &Self::Reset(qubit) => Self::Reset(place(qubit)),
            Self::Barrier(qubits) => Self::Barrier(qubits.iter().copied().map(place).collect()),
            Self::If(branch) => Self::from(Branch {
                condition: branch.condition.clone(),
                then: arm(&branch.then),
                otherwise: arm(&branch.otherwise),
            }),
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

impl From<Branch> for Instruction {
    fn from(branch: Branch) -> Self {
        Self::If(Box::new(branch))
    }
}
