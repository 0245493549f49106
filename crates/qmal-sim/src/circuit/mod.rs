//! Circuits, and the instructions that they are made of.

mod angle;
mod compose;
mod condition;
mod controls;
mod drawing;
pub(crate) mod expression;
mod gates;
mod halves;
mod instruction;
mod one_qubit;
mod operation;
mod routines;
mod template;
mod unitary;

use std::ops::Range;

pub use angle::{Angle, Parameter};
pub use condition::Condition;
pub use controls::Controls;
pub use expression::Expression;
pub use halves::Halves;
pub use instruction::{Branch, Instruction};
pub use one_qubit::OneQubit;
pub use operation::{Gate, Operation};
pub use routines::Part;
pub use template::Template;
pub use unitary::Unitary;

use crate::error::require_finite;
use crate::{Error, Result};

/// A sequence of gates, measurements and resets, whose angles may depend on [`Parameter`]s.
///
/// Calls chain, with Qiskit's names and order of arguments. A faulty call, such as a gate on a
/// qubit that is not there, does not panic: the circuit keeps the first fault, and whatever then
/// reads or runs the circuit returns it.
///
/// ```
/// use qmal_sim::Circuit;
///
/// let mut circuit = Circuit::new(2);
/// let theta = circuit.parameter();
/// circuit.h(0).cx(0, 1).rz(2.0 * theta, 1);
/// assert_eq!(circuit.operations()?.count(), 3);
///
/// circuit.x(7);
/// assert_eq!(
///     circuit.instructions().unwrap_err().to_string(),
///     "instruction 3 of the circuit: there is no qubit 7 among 2 qubits"
/// );
/// # Ok::<(), qmal_sim::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Circuit {
    qubit_count: usize,
    bit_count: usize,
    parameter_count: usize,
    instructions: Vec<Instruction>,
    fault: Option<Error>,
}

impl Circuit {
    /// The most qubits that a circuit can have.
    pub const MAX_QUBITS: usize = 1 << 20;
    /// The most classical bits that a circuit can have.
    pub const MAX_BITS: usize = 1 << 20;

    /// An empty circuit. Classical bits and parameters are added as they are used.
    pub fn new(qubit_count: usize) -> Self {
        let fault =
            (qubit_count > Self::MAX_QUBITS).then_some(Error::TooManyQubits { qubit_count });
        Self { qubit_count, bit_count: 0, parameter_count: 0, instructions: Vec::new(), fault }
    }

    /// The number of qubits.
    pub fn qubit_count(&self) -> usize {
        self.qubit_count
    }

    /// The number of classical bits.
    pub fn bit_count(&self) -> usize {
        self.bit_count
    }

    /// The number of values that the circuit is run with.
    pub fn parameter_count(&self) -> usize {
        self.parameter_count
    }

    /// Adds a parameter.
    pub fn parameter(&mut self) -> Parameter {
        let parameter = Parameter(self.parameter_count);
        self.parameter_count = self.parameter_count.saturating_add(1);
        parameter
    }

    /// The instructions, or the first fault in building them.
    pub fn instructions(&self) -> Result<&[Instruction]> {
        self.fault.clone().map_or(Ok(&self.instructions), Err)
    }

    /// The gates of a unitary circuit, without its barriers.
    ///
    /// Fails if the circuit has a fault, a measurement, a reset or a condition.
    pub fn operations(&self) -> Result<impl DoubleEndedIterator<Item = &Operation> + Clone> {
        let instructions = self.instructions()?;
        for (position, instruction) in instructions.iter().enumerate() {
            if let Some(kind) = instruction.non_unitary_kind() {
                return Err(Error::NotAGate { position, kind });
            }
        }
        Ok(instructions.iter().filter_map(Instruction::operation))
    }

    /// Adds any instruction, operation or gate.
    pub fn push(&mut self, instruction: impl Into<Instruction>) -> &mut Self {
        self.record(|circuit| circuit.try_push(instruction.into()))
    }

    /// Measures `qubit` into the classical `bit`.
    pub fn measure(&mut self, qubit: usize, bit: usize) -> &mut Self {
        self.push(Instruction::Measure { qubit, bit })
    }

    /// Measures each qubit into the classical bit of the same index.
    pub fn measure_all(&mut self) -> &mut Self {
        self.all_qubits().fold(self, |circuit, qubit| circuit.measure(qubit, qubit))
    }

    /// Returns `qubit` to 0.
    pub fn reset(&mut self, qubit: usize) -> &mut Self {
        self.push(Instruction::Reset(qubit))
    }

    /// Adds a barrier across all qubits. It shows in drawings and OpenQASM, and changes no result.
    pub fn barrier(&mut self) -> &mut Self {
        self.push(Instruction::Barrier(self.all_qubits().collect()))
    }

    /// Grows to at least this many qubits and classical bits, both within the limits.
    pub(crate) fn widen(&mut self, qubit_count: usize, bit_count: usize) {
        self.qubit_count = self.qubit_count.max(qubit_count);
        self.bit_count = self.bit_count.max(bit_count);
    }

    /// Grows to at least this many parameters.
    pub(crate) fn reserve_parameters(&mut self, count: usize) {
        self.parameter_count = self.parameter_count.max(count);
    }

    /// The number of instructions.
    pub(crate) fn len(&self) -> usize {
        self.instructions.len()
    }

    /// Takes away the instructions from position `start` on.
    pub(crate) fn split_off(&mut self, start: usize) -> Vec<Instruction> {
        self.instructions.drain(start..).collect()
    }

    fn all_qubits(&self) -> Range<usize> {
        0..self.qubit_count.min(Self::MAX_QUBITS)
    }

    /// Adds an instruction, or says at once why not.
    fn try_push(&mut self, instruction: Instruction) -> Result<()> {
        let (bit_count, parameter_count) = instruction.check(self.qubit_count)?;
        self.widen(0, bit_count);
        self.reserve_parameters(parameter_count);
        self.instructions.push(instruction);
        Ok(())
    }

    /// Runs a building step unless there is a fault already, and keeps its fault.
    fn record(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> &mut Self {
        if self.fault.is_none()
            && let Err(cause) = step(self)
        {
            let position = self.instructions.len();
            self.fault.get_or_insert(Error::Instruction { position, cause: Box::new(cause) });
        }
        self
    }
}

/// Fails unless `values` are `parameter_count` finite numbers.
pub(crate) fn check_values(parameter_count: usize, values: &[f64]) -> Result<()> {
    if values.len() != parameter_count {
        return Err(Error::ParameterCount { expected: parameter_count, found: values.len() });
    }
    values.iter().try_for_each(|&value| require_finite("a parameter's value", value))
}
