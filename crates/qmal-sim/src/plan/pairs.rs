//! Multiplies out a run of constant gates on one pair of qubits, where a matrix is cheaper.

use nalgebra::Matrix4;
use ndarray::Array2;
use num_complex::Complex64;

use crate::bits::{self, deposit, ones};
use crate::circuit::{Gate, OneQubit, Operation, Unitary};

/// From this many rotations, each with its share of phases, a 4 x 4 matrix takes less time.
const DENSE_FROM: u32 = 6;
/// Stands for the run of a gate that is in none.
const NO_RUN: usize = usize::MAX;

/// Gates on one qubit, or on a pair, with no other gate between them on those qubits.
struct Run {
    qubits: u64,
    rotations: u32,
    /// The qubits whose latest rotation would absorb another.
    turning: u64,
    /// The two-qubit run into which this one was merged, or else this run itself.
    whole: usize,
}

/// Hands on `operations` in order, with each dense run as one matrix in place of its first gate on
/// the pair.
pub(super) fn fuse(operations: &[&Operation], mut emit: impl FnMut(&Operation)) {
    let (runs, run_of) = find_runs(operations);
    let dense = |run: usize| {
        runs.get(run).map(|run| run.whole).filter(|&run| runs[run].rotations >= DENSE_FROM)
    };
    let mut products = std::collections::HashMap::new();
    for (operation, run) in
        operations.iter().zip(&run_of).filter_map(|(op, &run)| Some((op, dense(run)?)))
    {
        let (entry, index) =
            (operation.entries(), |at: usize| deposit(at as u64, runs[run].qubits));
        let product = products.entry(run).or_insert_with(Matrix4::<Complex64>::identity);
        *product = Matrix4::from_fn(|row, column| entry(index(row), index(column))) * *product;
    }
    for (operation, &run) in operations.iter().zip(&run_of) {
        if dense(run).is_none() {
            emit(operation);
        } else if let Some(product) = products.remove(&run) {
            let unitary = Unitary::row_major(Array2::from_shape_fn((4, 4), |at| product[at]));
            emit(&Gate::Matrix(unitary, ones(runs[run].qubits).collect()).into());
        }
    }
}

/// The runs, and each operation's.
fn find_runs(operations: &[&Operation]) -> (Vec<Run>, Vec<usize>) {
    let (mut runs, mut latest) = (Vec::<Run>::new(), [NO_RUN; 64]);
    let run_of = operations.iter().map(|operation| {
        let qubits = bits::of(operation.qubits());
        let is_constant = operation.gate.angle().is_none_or(|angle| angle.constant().is_some());
        if !is_constant || !(1..=2).contains(&qubits.count_ones()) {
            ones(qubits).for_each(|qubit| latest[qubit] = NO_RUN);
            return NO_RUN;
        }
        let mut run = latest[qubits.trailing_zeros() as usize];
        if run == NO_RUN || ones(qubits).any(|qubit| latest[qubit] != run) {
            run = runs.len();
            let mut rotations = 0;
            for qubit in ones(qubits) {
                let before = runs.get_mut(std::mem::replace(&mut latest[qubit], run));
                if let Some(single) = before.filter(|before| before.qubits.is_power_of_two()) {
                    (single.whole, rotations) = (run, rotations + single.rotations);
                }
            }
            runs.push(Run { qubits, rotations, turning: 0, whole: run });
        }
        runs[run].add(operation, qubits);
        run
    });
    let run_of = run_of.collect();
    (runs, run_of)
}

impl Run {
    fn add(&mut self, operation: &Operation, qubits: u64) {
        use OneQubit::{I, S, Sdg, T, Tdg, X, Z};
        let rotates = match &operation.gate {
            Gate::OneQubit(I | X | Z | S | Sdg | T | Tdg, _) | Gate::Phase(_) | Gate::Swap(..) => {
                false
            }
            Gate::Rotation(string, _) => string.x_mask() != 0,
            Gate::OneQubit(..) | Gate::Matrix(..) => true,
        };
        if qubits.is_power_of_two() {
            self.rotations += u32::from(rotates && self.turning & qubits == 0);
            self.turning |= if rotates { qubits } else { 0 };
        } else {
            let is_matrix = matches!(operation.gate, Gate::Matrix(..));
            self.rotations += if is_matrix { DENSE_FROM } else { rotates.into() };
            self.turning = 0;
        }
    }
}
