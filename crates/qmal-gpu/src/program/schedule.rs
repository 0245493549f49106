//! Cuts the steps into as few stages as a greedy choice finds.

use std::collections::VecDeque;

use super::CUBE_QUBITS;
use super::lower::Step;

/// Every stage holds the lowest qubits, so that it reads and writes runs of 64 bytes.
const ALWAYS_HELD: u32 = 0b11;
/// The most qubits that one step may flip.
pub(super) const MOST_FLIPS: u32 = CUBE_QUBITS as u32 - ALWAYS_HELD.count_ones();
/// The most work in a stage, in gates. Mesa 22 silently ends the loops of a thread after 65,535
/// rounds in all, and this keeps well below.
const MOST_WORK: usize = 192;
/// The terms of a phase that count as one gate.
const TERMS_PER_GATE: usize = 64;
/// The most steps that a stage passes over, which keeps the search linear.
const MOST_PASSED: usize = 4096;

pub(super) struct Scheduled {
    /// The qubits within a cube.
    pub(super) held: u32,
    pub(super) steps: Vec<Step>,
}

/// At least one stage. A step goes ahead of others only if it commutes with them.
pub(super) fn stages(steps: Vec<Step>, qubits: usize) -> Vec<Scheduled> {
    let (mut left, mut stages) = (VecDeque::from(steps), Vec::new());
    while stages.is_empty() || !left.is_empty() {
        let (mut held, mut steps, mut work) = (ALWAYS_HELD, Vec::new(), 0);
        let (mut passed, mut passed_flips, mut passed_reads) = (Vec::new(), 0, 0);
        while work < MOST_WORK
            && passed.len() < MOST_PASSED
            && let Some(step) = left.pop_front()
        {
            let (flips, reads, gates) = footprint(&step);
            let commutes = flips & (passed_flips | passed_reads) | reads & passed_flips == 0;
            if commutes && (held | flips).count_ones() <= CUBE_QUBITS as u32 {
                (held, work) = (held | flips, work + gates);
                steps.push(step);
            } else {
                (passed_flips, passed_reads) = (passed_flips | flips, passed_reads | reads);
                passed.push(step);
            }
        }
        passed.into_iter().rev().for_each(|step| left.push_front(step));
        let free = (0..qubits).map(|qubit| 1 << qubit).filter(|bit| held & bit == 0);
        let spare: u32 = free.take(CUBE_QUBITS - held.count_ones() as usize).sum();
        stages.push(Scheduled { held: held | spare, steps });
    }
    stages
}

/// The qubits that a step flips, those that it reads, and its work.
fn footprint(step: &Step) -> (u32, u32, usize) {
    match step {
        Step::Hadamard(qubit) => (1 << qubit, 0, 1),
        Step::Phases(terms) => {
            let reads = terms.iter().fold(0, |all, term| all | term.0);
            (0, reads, terms.len().div_ceil(TERMS_PER_GATE))
        }
        Step::Gate(gate) => (gate.flips, gate.signs | gate.controls, 1),
    }
}
