//! Turning calls of gates into the instructions of a circuit.

use super::MAX_TEMPLATE_STEPS;
use super::budget::{Cost, Refusal};
use super::call::Call;
use super::definition::{Body, GateId, Gates};
use super::power::power;
use super::term::Step;
use crate::circuit::{Controls, Instruction, Operation};
use crate::{Angle, Circuit, Expression, Parameter};

/// Where a call's angles and qubits start on the stacks.
type Frame = (usize, usize);

pub(super) struct Expansion {
    /// Each angle that is not constant is a parameter of its own.
    pub(super) circuit: Circuit,
    /// What each parameter stands for.
    pub(super) parameters: Vec<Expression>,
    /// The byte at which each parameter's statement starts.
    pub(super) offsets: Vec<usize>,
    /// The rest of the budget.
    pub(super) left: Cost,
    /// The qubits and angles of the calls that are being expanded, innermost last.
    pub(super) qubits: Vec<usize>,
    angles: Vec<Expression>,
    /// The steps of arithmetic that were copied. Each nested definition can double them.
    copied: usize,
    offset: usize,
    /// The angles of one gate of the library.
    of_gate: Vec<Angle>,
}

impl Expansion {
    pub(super) fn new(budget: Cost) -> Self {
        Self {
            circuit: Circuit::new(0),
            parameters: Vec::new(),
            offsets: Vec::new(),
            left: budget,
            qubits: Vec::new(),
            angles: Vec::new(),
            copied: 0,
            offset: 0,
            of_gate: Vec::new(),
        }
    }

    pub(super) fn spend(&mut self, cost: Cost) -> Result<(), Refusal> {
        self.left.minus(cost).map(|left| self.left = left)
    }

    /// Evaluates the angles of the statement at this byte.
    pub(super) fn start_call(&mut self, steps: &[Step], offset: usize) -> Result<(), Refusal> {
        self.angles.clear();
        self.offset = offset;
        self.evaluate(steps, 0)
    }

    /// The last angle that was evaluated.
    pub(super) fn pop_angle(&mut self) -> Expression {
        self.angles.pop().expect("an operator follows its operands")
    }

    /// Adds a call, whose exponents, angles and qubits the stacks hold from `frame` on.
    pub(super) fn call(
        &mut self,
        gates: &Gates<'_>,
        call: &Call,
        frame: Frame,
    ) -> Result<(), Refusal> {
        let inner = (frame.0 + call.power_count, frame.1 + call.control_count());
        let start = self.circuit.len();
        self.gate(gates, call.gate, inner)?;
        if inner == frame {
            return Ok(());
        }
        let added = self.circuit.split_off(start).into_iter();
        let mut operations = Vec::from_iter(added.filter_map(|instruction| match instruction {
            Instruction::Gate(operation) => Some(operation),
            _ => None,
        }));
        for exponent in self.angles[frame.0..inner.0].iter().rev() {
            let refusal = || Refusal::Other("the exponent of 'pow' cannot be an input".into());
            operations =
                power(operations, exponent.constant().ok_or_else(refusal)?, &mut self.left)?;
        }
        self.spend(Cost::wires(call.control_count()).times(operations.len() as u64))?;
        let values =
            call.controls.iter().flat_map(|&(count, value)| std::iter::repeat_n(value, count));
        let refuse = |error: crate::Error| Refusal::Other(error.to_string());
        let added =
            Controls::of(self.qubits[frame.1..].iter().copied().zip(values)).map_err(refuse)?;
        for Operation { gate, controls } in operations {
            self.circuit.push(Operation { gate, controls: controls.and(&added).map_err(refuse)? });
        }
        Ok(())
    }

    fn gate(&mut self, gates: &Gates<'_>, gate: GateId, frame: Frame) -> Result<(), Refusal> {
        match gates.body(gate) {
            Body::Opaque(name) => {
                return Err(Refusal::Other(format!("{name} is opaque, so it cannot be simulated")));
            }
            &Body::Library { build, phase } => {
                self.prepare_angles(frame.0)?;
                build(&mut self.circuit, &self.of_gate, &self.qubits[frame.1..]);
                if phase != 0.0 {
                    self.circuit.global_phase(phase);
                }
            }
            Body::Calls(calls) => {
                let top = (self.angles.len(), self.qubits.len());
                for (call, positions) in calls {
                    self.evaluate(&call.steps, frame.0)?;
                    for position in positions {
                        self.qubits.push(self.qubits[frame.1 + position]);
                    }
                    self.call(gates, call, top)?;
                    self.angles.truncate(top.0);
                    self.qubits.truncate(top.1);
                }
            }
        }
        Ok(())
    }

    /// Makes a library gate's angles of those from `first` on.
    fn prepare_angles(&mut self, first: usize) -> Result<(), Refusal> {
        self.of_gate.clear();
        for position in first..self.angles.len() {
            let angle = self.copy(position)?;
            self.of_gate.push(match angle.constant() {
                Some(value) => value.into(),
                None => {
                    self.parameters.push(angle);
                    self.offsets.push(self.offset);
                    Parameter(self.parameters.len() - 1).into()
                }
            });
        }
        Ok(())
    }

    /// Pushes the values of `steps`. The enclosing gate's own arguments start at `arguments`.
    fn evaluate(&mut self, steps: &[Step], arguments: usize) -> Result<(), Refusal> {
        for step in steps {
            let value = match *step {
                Step::Value(ref value) => {
                    self.copied += value.len();
                    value.clone()
                }
                Step::Argument(position) => self.copy(arguments + position)?,
                Step::Unary(function) => self.pop_angle().apply(function),
                Step::Binary(operator) => {
                    let right = self.pop_angle();
                    self.pop_angle().join(operator, right)
                }
            };
            self.copied += usize::from(value.constant().is_none());
            self.angles.push(value);
        }
        Ok(())
    }

    #[inline]
    fn copy(&mut self, position: usize) -> Result<Expression, Refusal> {
        self.copied += self.angles[position].len();
        let is_allowed = self.copied <= MAX_TEMPLATE_STEPS;
        is_allowed.then(|| self.angles[position].clone()).ok_or(Refusal::LongAngles)
    }
}
