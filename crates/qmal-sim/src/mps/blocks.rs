//! Gates at their values, multiplied out where they share qubits, in the order of a sweep.

use foldhash::{HashMap, HashMapExt};
use num_complex::Complex64;

use super::limits::Account;
use super::matrix::Matrix;
use crate::circuit::{Gate, Operation};
use crate::error::require_finite;
use crate::{Pauli, Result};

/// A gate on more qubits is applied as a sum of products, unless it is a matrix already.
const MAX_DENSE_QUBITS: usize = 3;
/// How many of a qubit's earlier partners, and of its later ones, decide where it is put.
const HORIZON: usize = 4;

pub(super) struct Block {
    pub(super) qubits: Vec<usize>,
    pub(super) action: Action,
    /// For each of `qubits`, the others that it meets shortly before or after, outside this block.
    pub(super) partners: Vec<Vec<usize>>,
}

pub(super) enum Action {
    /// Bit `k` of an index is the `k`th qubit.
    Dense(Matrix),
    /// A sum of terms, each of which is a 2 x 2 matrix on every qubit.
    Sum(Vec<Vec<Matrix>>),
    Swap,
}

pub(super) fn compile<'a>(
    operations: impl IntoIterator<Item = &'a Operation>,
    values: &[f64],
    account: &Account,
) -> Result<Vec<Block>> {
    let (mut blocks, mut latest) = (Vec::<Block>::new(), HashMap::<usize, usize>::new());
    for operation in operations {
        let mut operation = operation.clone();
        if let Some(angle) = operation.gate.angle_mut() {
            *angle = angle.value(values).into();
            require_finite("an angle", angle.offset())?;
        }
        let qubits = Vec::from_iter(operation.qubits());
        let last = qubits.first().and_then(|qubit| latest.get(qubit));
        if let Some(&last) = last.filter(|_| qubits.iter().all(|qubit| latest.get(qubit) == last))
            && let Block { qubits, action: Action::Dense(matrix), .. } = &mut blocks[last]
            && qubits.len() <= MAX_DENSE_QUBITS
        {
            *matrix = dense(&operation, qubits).times(matrix);
            continue;
        }
        let action = match operation.gate {
            Gate::Swap(..) if operation.controls.is_empty() => Action::Swap,
            _ if qubits.len() <= MAX_DENSE_QUBITS => Action::Dense(dense(&operation, &qubits)),
            Gate::Matrix(_, ref targets) if qubits.len() <= 2 * targets.len() => {
                account.require_room(&vec![4; qubits.len()])?;
                Action::Dense(dense(&operation, &qubits))
            }
            _ => Action::Sum(terms(&operation)),
        };
        qubits.iter().for_each(|&qubit| _ = latest.insert(qubit, blocks.len()));
        blocks.push(Block { qubits, action, partners: Vec::new() });
    }
    let mut blocks = in_sweep_order(blocks);
    find_partners(&mut blocks);
    Ok(blocks)
}

/// The matrix of `operation` on `qubits`, which include its own.
fn dense(operation: &Operation, qubits: &[usize]) -> Matrix {
    let local = operation.moved_by(&|qubit| qubits.iter().take_while(|&&at| at != qubit).count());
    let (entry, size) = (local.entries(), 1 << qubits.len());
    Matrix::from_fn(size, size, |row, column| entry(row as u64, column as u64))
}

pub(super) fn pauli_matrix(letter: Pauli) -> Matrix {
    let (zero, one, i) = (Complex64::ZERO, Complex64::ONE, Complex64::I);
    let entries = match letter {
        Pauli::I => [one, zero, zero, one],
        Pauli::X => [zero, one, one, zero],
        Pauli::Y => [zero, -i, i, zero],
        Pauli::Z => [one, zero, zero, -one],
    };
    Matrix { rows: 2, entries: entries.into() }
}

/// The identity, plus the projector on the controls times what the gate differs from the identity by.
fn terms(Operation { gate, controls }: &Operation) -> Vec<Vec<Matrix>> {
    let unit =
        |at: [usize; 2]| Matrix::from_fn(2, 2, |row, column| f64::from([row, column] == at).into());
    let identities = |count| vec![Matrix::identity(2); count];
    let targets = Vec::from_iter(gate.targets());
    let mut differences = Vec::new();
    if let Gate::Rotation(string, angle) = gate {
        let (sin, cos) = (angle.offset() / 2.0).sin_cos();
        let letters = string.factors().map(|(_, letter)| pauli_matrix(letter)).collect();
        differences.push((Complex64::new(0.0, -sin), letters));
        differences.push(((cos - 1.0).into(), identities(targets.len())));
    } else {
        let mut matrix = dense(&gate.clone().into(), &targets);
        let size = matrix.rows;
        matrix.entries.iter_mut().step_by(size + 1).for_each(|entry| *entry -= 1.0);
        if size == 2 {
            differences.push((Complex64::ONE, vec![matrix]));
        } else {
            let entries = matrix.entries.into_iter().enumerate();
            differences.extend(entries.filter(|(_, entry)| *entry != Complex64::ZERO).map(
                |(at, entry)| {
                    let factor = |bit| unit([(at / size) >> bit & 1, (at % size) >> bit & 1]);
                    (entry, (0..targets.len()).map(factor).collect())
                },
            ));
        }
    }
    let term = |(weight, on_targets): (Complex64, Vec<Matrix>)| {
        let projectors = controls.iter().map(|(_, value)| unit([value.into(); 2]));
        let mut term = Vec::from_iter(projectors.chain(on_targets));
        term[0].entries.iter_mut().for_each(|entry| *entry *= weight);
        term
    };
    differences.into_iter().map(term).chain([identities(controls.len() + targets.len())]).collect()
}

/// First all that the lowest qubit depends on, then what the next one adds, and so on. A circuit
/// that is too deep then meets the limit of the bond within a few qubits, however wide it is.
fn in_sweep_order(blocks: Vec<Block>) -> Vec<Block> {
    let (mut lowest, mut keyed) = (HashMap::new(), Vec::with_capacity(blocks.len()));
    for (position, block) in blocks.into_iter().enumerate().rev() {
        let key = block.qubits.iter().map(|qubit| *lowest.get(qubit).unwrap_or(qubit)).min();
        block.qubits.iter().for_each(|&qubit| _ = lowest.insert(qubit, key.unwrap_or(qubit)));
        keyed.push(((key, position), block));
    }
    keyed.sort_unstable_by_key(|&(key, _)| key);
    keyed.into_iter().map(|(_, block)| block).collect()
}

fn find_partners(blocks: &mut [Block]) {
    for backwards in [false, true] {
        let mut met = HashMap::<usize, Vec<usize>>::new();
        for at in 0..blocks.len() {
            let at = if backwards { blocks.len() - 1 - at } else { at };
            let Block { qubits, partners, action } = &mut blocks[at];
            partners.resize(qubits.len(), Vec::new());
            if qubits.len() < 2 || !matches!(action, Action::Dense(_)) {
                continue;
            }
            for (qubit, partners) in qubits.iter().zip(partners) {
                let met = met.entry(*qubit).or_default();
                met.retain(|other| !qubits.contains(other));
                met.drain(..met.len().saturating_sub(HORIZON));
                partners.extend(&*met);
                met.extend(qubits.iter().filter(|&other| other != qubit));
            }
        }
    }
}
