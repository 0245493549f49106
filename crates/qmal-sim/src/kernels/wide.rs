//! A large matrix times a panel of columns of the state: a register-blocked matrix product.
#![allow(unsafe_code)]

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::SharedPlanes;
use super::lanes::{Complexes, Lanes};
use super::program::WideMatrix;
use crate::Real;

/// The rows of the product that are summed in registers together.
const ROWS: usize = 4;

/// Some columns: for each, the amplitudes in which only the targets vary.
pub(crate) struct PanelJob<'a, T> {
    pub(crate) state: &'a SharedPlanes<'a, T>,
    pub(crate) matrix: &'a WideMatrix,
    /// For each row, the bits that the targets add to an index.
    pub(crate) rows: &'a [usize],
    /// For each column, the other bits of an index.
    pub(crate) columns: &'a [usize],
}

/// `scratch` holds the panel, with its columns rounded up to whole vectors.
///
/// # Safety
///
/// No other thread may be using these columns of the state.
#[inline(always)]
pub(super) unsafe fn multiply<L: Lanes>(
    lanes: L,
    job: &PanelJob<L::Real>,
    scratch: &mut [L::Real],
) {
    let PanelJob { state, matrix, rows, columns } = *job;
    let strips = || columns.chunks(L::LANES);
    let panel: &mut [Complexes<L>] = cast_slice_mut(scratch);
    for (strip, vectors) in strips().zip(panel.chunks_mut(rows.len())) {
        for (row, vector) in rows.iter().zip(vectors) {
            *vector = Zeroable::zeroed();
            let numbers = cast_slice_mut(std::slice::from_mut(vector));
            for (lane, column) in strip.iter().enumerate() {
                // SAFETY: in one of the columns.
                let amplitude = unsafe { state.read::<L::Real>(row | column) };
                (numbers[lane], numbers[L::LANES + lane]) = (amplitude.re, amplitude.im);
            }
        }
    }
    let mut block = vec![[Complex::<L::Real>::zeroed(); ROWS]; rows.len()];
    for (first, targets) in (0..).step_by(ROWS).zip(rows.chunks(ROWS)) {
        for row in 0..ROWS {
            for (entries, entry) in block.iter_mut().zip(matrix.unitary.matrix().row(first + row)) {
                entries[row] = Complex::new(Real::from_f64(entry.re), Real::from_f64(entry.im));
            }
        }
        for (strip, vectors) in strips().zip(panel.chunks(rows.len())) {
            for (row, sum) in targets.iter().zip(product(lanes, &block, vectors)) {
                let numbers: &[L::Real] = cast_slice(std::slice::from_ref(&sum));
                for (lane, column) in strip.iter().enumerate() {
                    // SAFETY: in one of the columns.
                    unsafe {
                        state.write(
                            row | column,
                            Complex::new(numbers[lane], numbers[L::LANES + lane]),
                        )
                    };
                }
            }
        }
    }
}

#[inline(always)]
fn product<L: Lanes>(
    lanes: L,
    block: &[[Complex<L::Real>; ROWS]],
    vectors: &[Complexes<L>],
) -> [Complexes<L>; ROWS] {
    let mut sums: [Complexes<L>; ROWS] = Zeroable::zeroed();
    for (entries, &vector) in block.iter().zip(vectors) {
        for (sum, entry) in sums.iter_mut().zip(entries) {
            let entry = Complex::new(lanes.splat(entry.re), lanes.splat(entry.im));
            *sum = lanes.complex_mul_add(entry, vector, *sum);
        }
    }
    sums
}
