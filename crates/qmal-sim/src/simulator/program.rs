//! A circuit with measurements, rewritten to branch as seldom as it can.

use std::mem::take;

use super::cone::Reach;
use crate::circuit::{Branch, Condition, Gate, Instruction, OneQubit, Operation};
use crate::{Circuit, Result};

/// Steps in which each run of gates is a `G`: first its operations, and then what an engine runs.
pub(super) struct Program<G = Vec<Operation>> {
    /// Only the qubits that some measurement depends on are kept.
    pub(super) qubit_count: usize,
    pub(super) bit_count: usize,
    pub(super) steps: Vec<Step<G>>,
    /// The `(qubit, bit)` of each measurement that can wait for the end, in order. It has no qubit
    /// if it always reads 0.
    pub(super) readout: Vec<(Option<usize>, usize)>,
}

pub(super) enum Step<G> {
    Gates(G),
    Measure {
        qubit: usize,
        bit: usize,
    },
    Reset {
        qubit: usize,
        flip: G,
    },
    /// Passes over this many steps, unless there is a condition and it holds.
    Skip {
        count: usize,
        unless: Option<Condition>,
    },
}

impl Program {
    pub(super) fn new(circuit: &Circuit) -> Result<Self> {
        let (instructions, width) = (circuit.instructions()?, circuit.qubit_count());
        let measures = instructions.iter().any(is_measuring);
        let bit_count = if measures { circuit.bit_count() } else { width };
        let mut liveness = Liveness {
            reach: Reach::new(width),
            is_changed: vec![false; width],
            is_used: vec![false; bit_count.max(circuit.bit_count())],
            readout: Vec::new(),
        };
        let active = circuit.active_qubits()?;
        if !measures {
            active.iter().for_each(|&qubit| liveness.reach.is_observed[qubit] = true);
            liveness.readout = active.iter().map(|&qubit| (qubit, qubit)).collect();
        }
        let kept = liveness.kept(instructions, false);

        let mut is_needed = vec![false; width];
        kept.iter().for_each(|step| step.for_each_qubit(&mut |qubit| is_needed[qubit] = true));
        let qubits = Vec::from_iter(active.into_iter().filter(|&qubit| is_needed[qubit]));
        let rank = |qubit| qubits.partition_point(|&other| other < qubit);
        // A qubit that is only measured reads 0, which its bit holds unless something else writes it.
        let (mut readout, mut may_be_set) = (Vec::new(), liveness.is_used);
        for (qubit, bit) in liveness.readout.into_iter().rev() {
            may_be_set[bit] |= is_needed[qubit];
            if may_be_set[bit] {
                readout.push((is_needed[qubit].then(|| rank(qubit)), bit));
            }
        }
        Ok(Self {
            qubit_count: qubits.len(),
            bit_count,
            steps: steps_of(kept.iter().map(|instruction| instruction.moved_by(&rank)).collect()),
            readout,
        })
    }

    pub(super) fn gate_count(&self) -> usize {
        self.steps
            .iter()
            .map(|step| if let Step::Gates(gates) = step { gates.len() } else { 1 })
            .sum()
    }

    /// The same steps, with each run of gates compiled.
    pub(super) fn compiled<G>(
        &self,
        compile: impl Fn(&[Operation]) -> Result<G>,
    ) -> Result<Program<G>> {
        let step = |step: &Step<Vec<Operation>>| {
            Ok(match step {
                Step::Gates(gates) => Step::Gates(compile(gates)?),
                &Step::Measure { qubit, bit } => Step::Measure { qubit, bit },
                Step::Reset { qubit, flip } => Step::Reset { qubit: *qubit, flip: compile(flip)? },
                Step::Skip { count, unless } => {
                    Step::Skip { count: *count, unless: unless.clone() }
                }
            })
        };
        Ok(Program {
            qubit_count: self.qubit_count,
            bit_count: self.bit_count,
            steps: self.steps.iter().map(step).collect::<Result<_>>()?,
            readout: self.readout.clone(),
        })
    }
}

fn is_measuring(instruction: &Instruction) -> bool {
    let mut measures = false;
    instruction.walk(&mut |inner| measures |= matches!(inner, Instruction::Measure { .. }));
    measures
}

/// Joins neighbouring gates, and neighbouring branches on one condition, and lays the arms out in line.
fn steps_of(mut instructions: Vec<Instruction>) -> Vec<Step<Vec<Operation>>> {
    // A measurement may change what the next condition reads.
    let mut may_join = instructions.first().is_some_and(|first| !is_measuring(first));
    instructions.dedup_by(|later, earlier| {
        let next_may_join = !is_measuring(later);
        let joins = match (later, earlier) {
            (Instruction::If(later), Instruction::If(earlier))
                if may_join && later.condition == earlier.condition =>
            {
                earlier.then.append(&mut later.then);
                earlier.otherwise.append(&mut later.otherwise);
                true
            }
            _ => false,
        };
        may_join = next_may_join;
        joins
    });
    let (mut steps, mut gates) = (Vec::new(), Vec::new());
    for instruction in instructions {
        if instruction.operation().is_none() && !gates.is_empty() {
            steps.push(Step::Gates(take(&mut gates)));
        }
        match instruction {
            Instruction::Gate(operation) => gates.push(operation),
            Instruction::Measure { qubit, bit } => steps.push(Step::Measure { qubit, bit }),
            Instruction::Reset(qubit) => {
                let flip = vec![Gate::OneQubit(OneQubit::X, qubit).into()];
                steps.push(Step::Reset { qubit, flip });
            }
            Instruction::Barrier(_) => {}
            Instruction::If(branch) => {
                let (mut then, otherwise) = (steps_of(branch.then), steps_of(branch.otherwise));
                then.push(Step::Skip { count: otherwise.len(), unless: None });
                steps.push(Step::Skip { count: then.len(), unless: Some(branch.condition) });
                steps.extend(then.into_iter().chain(otherwise));
            }
        }
    }
    steps.extend((!gates.is_empty()).then_some(Step::Gates(gates)));
    steps
}

/// What the rest of a circuit needs, gathered from its end.
struct Liveness {
    reach: Reach,
    /// For each qubit, whether a later step may change its value.
    is_changed: Vec<bool>,
    /// For each classical bit, whether a later step tests or writes it.
    is_used: Vec<bool>,
    readout: Vec<(usize, usize)>,
}

impl Liveness {
    /// Those of `instructions` that must run where they stand.
    fn kept(&mut self, instructions: &[Instruction], is_in_branch: bool) -> Vec<Instruction> {
        let kept = instructions.iter().rev().filter_map(|step| self.keep(step, is_in_branch));
        let mut kept = Vec::from_iter(kept);
        kept.reverse();
        kept
    }

    fn keep(&mut self, instruction: &Instruction, is_in_branch: bool) -> Option<Instruction> {
        match *instruction {
            Instruction::Measure { qubit, bit } => {
                self.reach.is_observed[qubit] = true;
                if !(is_in_branch || self.is_changed[qubit] || self.is_used[bit]) {
                    self.readout.push((qubit, bit));
                    return None;
                }
                self.is_used[bit] = true;
            }
            Instruction::Reset(qubit) if self.reach.is_observed[qubit] => {
                self.is_changed[qubit] = true
            }
            Instruction::Gate(ref operation) if self.reach.includes(operation) => {
                operation.gate.targets().for_each(|qubit| self.is_changed[qubit] = true);
            }
            Instruction::If(ref branch) => {
                let otherwise = self.kept(&branch.otherwise, true);
                let then = self.kept(&branch.then, true);
                if then.is_empty() && otherwise.is_empty() {
                    return None;
                }
                branch.condition.for_each_bit(&mut |bit| self.is_used[bit] = true);
                return Some(
                    Branch { condition: branch.condition.clone(), then, otherwise }.into(),
                );
            }
            _ => return None,
        }
        Some(instruction.clone())
    }
}
