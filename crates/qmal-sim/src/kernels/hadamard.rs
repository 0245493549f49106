//! Walsh-Hadamard butterflies on one plane, three qubits to a pass.

use std::array::from_fn;

use bytemuck::{Zeroable, cast_slice_mut};

use super::lanes::Lanes;

#[inline(always)]
pub(super) fn block<L: Lanes>(lanes: L, values: &mut [L::Real], scale: L::Real) {
    let vectors: &mut [L::Vector] = cast_slice_mut(values);
    within_vectors(lanes, vectors, scale);
    let mut stride = 1;
    while stride < vectors.len() {
        stride *= match vectors.len() / stride {
            2 => strided::<L, 2>(lanes, vectors, stride),
            4 | 16 => strided::<L, 4>(lanes, vectors, stride),
            _ => strided::<L, 8>(lanes, vectors, stride),
        };
    }
}

#[inline(always)]
pub(super) fn across<L: Lanes>(lanes: L, rows: &mut [&mut [L::Real]]) {
    let count = rows.len();
    let mut rows = rows.iter_mut().map(|row| cast_slice_mut(row));
    match count {
        2 => columns::<L, 2>(lanes, take_rows(&mut rows)),
        4 => columns::<L, 4>(lanes, take_rows(&mut rows)),
        _ => columns::<L, 8>(lanes, take_rows(&mut rows)),
    }
}

#[inline(always)]
fn take_rows<'a, V, const N: usize>(
    mut rows: impl Iterator<Item = &'a mut [V]>,
) -> [&'a mut [V]; N] {
    from_fn(|_| rows.next().unwrap_or_default())
}

#[inline(always)]
fn within_vectors<L: Lanes>(lanes: L, vectors: &mut [L::Vector], scale: L::Real) {
    let mut steps = [[L::Vector::zeroed(); 2]; 4];
    let steps = &mut steps[..L::LANES.ilog2() as usize];
    for (bit, step) in steps.iter_mut().enumerate() {
        *step = [lanes.signs(1 << bit), lanes.order(|lane| lane ^ 1 << bit)];
    }
    for slot in vectors {
        let mut vector = lanes.mul(*slot, lanes.splat(scale));
        for &[signs, partner] in &*steps {
            vector = lanes.mul_add(signs, vector, lanes.permute(vector, partner));
        }
        *slot = vector;
    }
}

/// Transforms the vectors that lie `stride` apart in groups of `N`, and returns `N`.
#[inline(always)]
fn strided<L: Lanes, const N: usize>(lanes: L, vectors: &mut [L::Vector], stride: usize) -> usize {
    for group in vectors.chunks_exact_mut(N * stride) {
        columns::<L, N>(lanes, take_rows(group.chunks_exact_mut(stride)));
    }
    N
}

#[inline(always)]
fn columns<L: Lanes, const N: usize>(lanes: L, mut rows: [&mut [L::Vector]; N]) {
    for column in 0..rows.iter().map(|row| row.len()).min().unwrap_or(0) {
        let mut values: [L::Vector; N] = from_fn(|row| rows[row][column]);
        for bit in 0..N.ilog2() {
            for low in 0..N {
                let high = low | 1 << bit;
                if high != low {
                    let (a, b) = (values[low], values[high]);
                    (values[low], values[high]) = (lanes.add(a, b), lanes.sub(a, b));
                }
            }
        }
        for (row, value) in rows.iter_mut().zip(values) {
            row[column] = value;
        }
    }
}
