//! A state as a sum of products of two halves, multiplied out a panel at a time.
#![allow(unsafe_code)]

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::lanes::{Complexes, Lanes};
use super::{Planes, SharedPlanes};

/// The rows whose sums are in registers together.
const ROWS: usize = 4;

/// Sets `state[row * 2^cut + column]` to the sum over paths of `high[row][path] * low[path][column]`.
pub(crate) struct OuterJob<'a, T> {
    pub(crate) state: &'a SharedPlanes<'a, T>,
    pub(crate) low: Planes<'a, T>,
    pub(crate) high: &'a [Complex<T>],
    pub(crate) cut: usize,
    /// The first index of the panel.
    pub(crate) base: usize,
    /// Its rows and columns: powers of two, with at least [`ROWS`] rows and one vector of columns.
    pub(crate) size: (usize, usize),
}

/// # Safety
///
/// No other thread may be using this panel of the state.
#[inline(always)]
pub(super) unsafe fn multiply<L: Lanes>(
    lanes: L,
    job: &OuterJob<L::Real>,
    scratch: &mut [L::Real],
) {
    let OuterJob { state, low, high, cut, base, size: (height, width) } = *job;
    let (paths, top, left) = (low.re.len() >> cut, base >> cut, base % (1 << cut));
    assert!(height.is_multiple_of(ROWS) && width.is_multiple_of(L::LANES));
    // The paths of one vector of columns are put side by side.
    let packed: &mut [Complexes<L>] = cast_slice_mut(&mut scratch[..2 * paths * width]);
    for path in 0..paths {
        let start = (path << cut) + left;
        let re: &[L::Vector] = cast_slice(&low.re[start..][..width]);
        let im: &[L::Vector] = cast_slice(&low.im[start..][..width]);
        for vector in 0..width / L::LANES {
            packed[vector * paths + path] = Complex::new(re[vector], im[vector]);
        }
    }
    for row in (top..top + height).step_by(ROWS) {
        let mut factors = [&high[..paths]; ROWS];
        for (offset, factors) in factors.iter_mut().enumerate() {
            *factors = &high[(row + offset) * paths..][..paths];
        }
        for vector in 0..width / L::LANES {
            let mut sums = [Complexes::<L>::zeroed(); ROWS];
            for (path, &value) in packed[vector * paths..][..paths].iter().enumerate() {
                for offset in 0..ROWS {
                    let Complex { re, im } = factors[offset][path];
                    let factor = Complex::new(lanes.splat(re), lanes.splat(im));
                    sums[offset] = lanes.complex_mul_add(factor, value, sums[offset]);
                }
            }
            for (offset, sum) in sums.into_iter().enumerate() {
                // SAFETY: within the panel, by the assertion.
                unsafe { state.write(((row + offset) << cut) + left + vector * L::LANES, sum) };
            }
        }
    }
}
