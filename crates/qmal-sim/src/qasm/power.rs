//! The modifiers `pow` and `inv`.

use std::collections::BTreeSet;
use std::f64::consts::{PI, TAU};

use ndarray::{Array2, array};
use num_complex::Complex64;

use super::MAX_MATRIX_QUBITS;
use super::budget::{Cost, Refusal};
use crate::circuit::{Gate, Operation, Unitary};

/// Jacobi's method takes fewer than ten sweeps on the matrices that are allowed.
const MAX_SWEEPS: usize = 40;
/// An eigenvalue this near to -1 is taken to be on the upper side of the cut.
const CUT_WIDTH: f64 = 1e-10;

/// The product of `operations` to the power of `exponent`, paid for from the budget that is `left`.
pub(super) fn power(
    mut operations: Vec<Operation>,
    exponent: f64,
    left: &mut Cost,
) -> Result<Vec<Operation>, Refusal> {
    if !exponent.is_finite() {
        return Err(Refusal::Other(format!("the exponent of 'pow' is {exponent}")));
    }
    if exponent.fract() != 0.0 {
        return fractional_power(&operations, exponent, left).map(|gate| vec![gate.into()]);
    }
    if let [only] = &mut operations[..]
        && let Some(angle) = only.gate.angle_mut()
    {
        *angle = &*angle * exponent;
        return Ok(operations);
    }
    let (length, repeats) = (operations.len(), exponent.abs() as u64);
    let wires = operations.iter().map(|operation| operation.controls.len()).sum();
    let each = Cost::instructions(length as u64).plus(Cost::wires(wires));
    *left = left.minus(each.times(repeats.saturating_sub(1)).plus(Cost::steps(length + wires)))?;
    if exponent < 0.0 {
        operations = operations.iter().rev().map(Operation::inverse).collect();
    }
    Ok(operations.iter().cycle().take(length * repeats as usize).cloned().collect())
}

/// The principal power: each eigenvalue `e^{i t}`, with `t` in `(-π, π]`, becomes `e^{i t exponent}`.
fn fractional_power(
    operations: &[Operation],
    exponent: f64,
    left: &mut Cost,
) -> Result<Gate, Refusal> {
    let refusal = |need: &str| Refusal::Other(format!("'pow({exponent})' needs a gate {need}"));
    let qubits = Vec::from_iter(BTreeSet::from_iter(operations.iter().flat_map(Operation::qubits)));
    if qubits.len() > MAX_MATRIX_QUBITS {
        return Err(refusal(&format!("on at most {MAX_MATRIX_QUBITS} qubits")));
    }
    let products =
        Cost::steps(1 << (3 * qubits.len())).times((operations.len() + MAX_SWEEPS) as u64);
    *left = left.minus(products.plus(Cost::wires(1 << (2 * qubits.len()))))?;
    let mut matrix = matrix_of(operations, &qubits).ok_or_else(|| refusal("of constant angles"))?;
    let vectors =
        diagonalise(&mut matrix).ok_or_else(|| refusal("whose eigenvalues can be found"))?;
    let phases = matrix.diag().mapv(|eigenvalue| match eigenvalue.arg() {
        phase if phase < CUT_WIDTH - PI => (phase + TAU) * exponent,
        phase => phase * exponent,
    });
    if qubits.is_empty() {
        return Ok(Gate::Phase(phases[0].into()));
    }
    let raised =
        (&vectors * &phases.mapv(Complex64::cis)).dot(&vectors.t().mapv(|entry| entry.conj()));
    Ok(Gate::Matrix(Unitary::row_major(raised), qubits.into()))
}

/// The product of operations on these ascending qubits, unless an angle is symbolic.
pub(super) fn matrix_of(operations: &[Operation], qubits: &[usize]) -> Option<Array2<Complex64>> {
    let size = 1 << qubits.len();
    operations.iter().try_fold(Array2::eye(size), |product, operation| {
        operation.gate.angle().map_or(Some(0.0), |angle| angle.constant())?;
        let local = operation.moved_by(&|qubit| qubits.partition_point(|&other| other < qubit));
        let entry = local.entries();
        Some(
            Array2::from_shape_fn((size, size), |(row, at)| entry(row as u64, at as u64))
                .dot(&product),
        )
    })
}

/// Makes a unitary matrix diagonal, and returns its eigenvectors as columns.
///
/// This is Jacobi's method for normal matrices, whose vectors stay orthogonal where eigenvalues repeat.
fn diagonalise(matrix: &mut Array2<Complex64>) -> Option<Array2<Complex64>> {
    let size = matrix.nrows();
    let mut vectors = Array2::eye(size);
    for _ in 0..MAX_SWEEPS {
        let mut has_turned = false;
        for (p, q) in (0..size).flat_map(|q| (0..q).map(move |p| (p, q))) {
            let Some(turn) = rotation(matrix, p, q) else { continue };
            let mix = |columns: &mut ndarray::ArrayViewMut2<'_, Complex64>, turn: &Array2<_>| {
                for mut row in columns.rows_mut() {
                    [row[p], row[q]] =
                        [0, 1].map(|to| row[p] * turn[[0, to]] + row[q] * turn[[1, to]]);
                }
            };
            mix(&mut vectors.view_mut(), &turn);
            mix(&mut matrix.view_mut(), &turn);
            mix(&mut matrix.view_mut().reversed_axes(), &turn.mapv(|entry| entry.conj()));
            has_turned = true;
        }
        if !has_turned {
            break;
        }
    }
    let mut entries = matrix.indexed_iter();
    entries.all(|((row, column), entry)| row == column || entry.norm() < 1e-12).then_some(vectors)
}

/// The rotation of two axes that moves the most weight of their block onto the diagonal.
fn rotation(matrix: &Array2<Complex64>, p: usize, q: usize) -> Option<Array2<Complex64>> {
    let (gap, upper, lower) =
        ((matrix[[p, p]] - matrix[[q, q]]) / 2.0, matrix[[p, q]], matrix[[q, p]]);
    // Times this phase, the block's Hermitian part is as large as it can be.
    let phase = Complex64::cis(-(gap * gap + upper * lower).arg() / 2.0);
    let (gap, off) = ((phase * gap).re, (phase * lower + (phase * upper).conj()) / 2.0);
    if off.norm() < 1e-15 {
        return None;
    }
    let (sine, cosine) = ((off.norm() / gap).atan() / 2.0).sin_cos();
    let (sine, cosine) = (off / off.norm() * sine, Complex64::from(cosine));
    Some(array![[cosine, -sine.conj()], [sine, cosine]])
}
