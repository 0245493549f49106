//! A circuit with measurements, compiled to branch as seldom as it can.

use crate::circuit::{Condition, Gate, Instruction, OneQubit, Operation};
use crate::{Circuit, MemoryBudget, Plan, Real, Result, Statevector, bits};

pub(super) struct Program<T: Real> {
    /// Only the qubits that some measurement depends on are kept.
    pub(super) qubit_count: usize,
    pub(super) bit_count: usize,
    pub(super) steps: Vec<Step<T>>,
    /// The `(qubit, bit)` of each measurement that can wait for the end, in order.
    pub(super) readout: Vec<(usize, usize)>,
}

pub(super) struct Step<T: Real> {
    pub(super) conditions: Vec<Condition>,
    pub(super) action: Action<T>,
}

pub(super) enum Action<T: Real> {
    Gates(Plan<T>),
    Measure { qubit: usize, bit: usize },
    Reset { qubit: usize, flip: Plan<T> },
}

impl<T: Real> Program<T> {
    pub(super) fn compile(circuit: &Circuit, budget: MemoryBudget) -> Result<Self> {
        let instructions = circuit.instructions()?;
        let mut liveness = Liveness::default();
        let mut bit_count = circuit.bit_count();
        if !instructions.iter().any(|step| matches!(step.split().1, Instruction::Measure { .. })) {
            bit_count = circuit.qubit_count();
            liveness.observed = bits::lowest(bit_count);
            liveness.readout = (0..bit_count).map(|qubit| (qubit, qubit)).collect();
        }
        let mut kept: Vec<_> =
            instructions.iter().rev().filter(|step| liveness.keeps(step)).collect();
        kept.reverse();

        let qubit_count = liveness.observed.count_ones() as usize;
        Statevector::<T>::require_fit(qubit_count, budget)?;
        let rank = |qubit| (liveness.observed & bits::lowest(qubit)).count_ones() as usize;
        let ranks: Vec<usize> = (0..circuit.qubit_count()).map(rank).collect();
        let kept: Vec<_> = kept.into_iter().map(|instruction| instruction.moved(&ranks)).collect();
        let plan = |operations: &[&Operation]| {
            Plan::from_operations(
                qubit_count,
                circuit.parameter_count(),
                operations.iter().copied(),
            )
        };
        let steps = kept.chunk_by(share_a_plan).map(|run| {
            let (conditions, body) = run[0].split();
            let action = match *body {
                Instruction::Measure { qubit, bit } => Action::Measure { qubit, bit },
                Instruction::Reset(qubit) => Action::Reset {
                    qubit,
                    flip: plan(&[&Gate::OneQubit(OneQubit::X, qubit).into()])?,
                },
                _ => Action::Gates(plan(&Vec::from_iter(
                    run.iter().filter_map(Instruction::operation),
                ))?),
            };
            Ok(Step { conditions: conditions.into_iter().cloned().collect(), action })
        });
        let readout =
            liveness.readout.iter().rev().map(|&(qubit, bit)| (ranks[qubit], bit)).collect();
        Ok(Self { qubit_count, bit_count, steps: steps.collect::<Result<_>>()?, readout })
    }
}

fn share_a_plan(first: &Instruction, second: &Instruction) -> bool {
    first.operation().and(second.operation()).is_some() && first.split().0 == second.split().0
}

/// What the rest of a circuit needs, gathered from its end. Fields but the last are masks.
#[derive(Default)]
struct Liveness {
    /// The qubits that a later measurement depends on.
    observed: u64,
    /// The qubits whose value a later step may change.
    changed: u64,
    /// The classical bits that a later step tests or writes.
    used: u64,
    readout: Vec<(usize, usize)>,
}

impl Liveness {
    /// Whether `instruction` must run where it stands.
    fn keeps(&mut self, instruction: &Instruction) -> bool {
        let (conditions, body) = instruction.split();
        match *body {
            Instruction::Measure { qubit, bit } => {
                self.observed |= 1 << qubit;
                if conditions.is_empty() && (self.changed >> qubit | self.used >> bit) & 1 == 0 {
                    self.readout.push((qubit, bit));
                    return false;
                }
                self.used |= 1 << bit;
            }
            Instruction::Reset(qubit) if self.observed >> qubit & 1 == 1 => {
                self.changed |= 1 << qubit
            }
            Instruction::Gate(ref operation)
                if bits::of(operation.qubits()) & self.observed != 0 =>
            {
                self.observed |= bits::of(operation.qubits());
                self.changed |= bits::of(operation.gate.targets());
            }
            _ => return false,
        }
        self.used |= bits::of(conditions.iter().flat_map(|condition| condition.bits.clone()));
        true
    }
}
