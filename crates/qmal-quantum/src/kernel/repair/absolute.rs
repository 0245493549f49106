//! The absolute value of a symmetric tridiagonal matrix `T`, in O(n^2).
//!
//! `|x|` is the integral of `(2 / pi) Re x / (x - i t)` over `t > 0`. On a logarithmic scale of `t` the
//! trapezoid rule converges exponentially, so `|T|` is a short sum over the inverses `G` of `T - i t`.
//! Each entry of such an inverse is its neighbour times one ratio.

use std::f64::consts::FRAC_2_PI;

use ndarray::Array2;
use qmal_core::{Error, Result};
use qmal_runtime::Task;
use qmal_sim::Complex64;
use rayon::prelude::*;

use super::Tridiagonal;
use crate::vectorised;

/// The step in `ln t`. The rule's error is about `4 exp(-pi^2 / STEP)`, which is 2e-14.
const STEP: f64 = 0.3;
/// The values of `t` that are taken together, each in its own vector lane.
const LANES: usize = 16;
/// The number of such groups. They reach 15 decimal orders to either side of the matrix's norm.
const GROUPS: usize = 15;
/// The rows that one thread takes at a time.
const ROWS_PER_JOB: usize = 16;
/// Added to entries as they fade, so that they never become slow subnormal numbers.
const FLOOR: f64 = 1e-100;

/// The real parts and the imaginary parts of a group.
type Group = [[f64; LANES]; 2];

/// What some values of `t` add to `|T|`, by row.
struct Resolvents {
    /// Their whole share of the diagonal entry.
    diagonal: Vec<f64>,
    /// The weighted `i t G` on the diagonal.
    starts: Vec<Group>,
    /// `G[i, j - 1] / G[i, j]` at column `j`, which is the same in every row `i` from `j` on.
    ratios: Vec<Group>,
}

/// The lower triangle of `(|T| - T) / 2`.
pub(super) fn lacking(matrix: &Tridiagonal, task: &Task<'_>) -> Result<Array2<f64>> {
    let Tridiagonal { diagonal, links } = matrix;
    let size = diagonal.len();
    // The caller's largest entry is 1, so this is near the norm unless that entry was not read.
    let norm = diagonal.iter().chain(links).fold(1.0, |norm: f64, value| norm.max(value.abs()));
    let group = |group: usize| {
        let steps = |lane: usize| (group * LANES + lane) as f64 - (GROUPS * LANES / 2) as f64;
        Resolvents::new(matrix, std::array::from_fn(|lane| norm * (STEP * steps(lane)).exp()))
    };
    let groups = Vec::from_iter((0..GROUPS).map(group));

    let mut values = vec![0.0; size * size];
    values.par_chunks_mut(ROWS_PER_JOB * size).enumerate().try_for_each(|(job, rows)| {
        task.advance(0)?;
        for (at, row) in (job * ROWS_PER_JOB..).zip(rows.chunks_mut(size)) {
            row[at] = -diagonal[at];
            row[at.saturating_sub(1)] -= links[at];
        }
        for group in &groups {
            for (at, row) in (job * ROWS_PER_JOB..).zip(rows.chunks_mut(size)) {
                group.add_to(&mut row[..=at]);
            }
        }
        rows.iter_mut().for_each(|value| *value /= 2.0);
        Result::<()>::Ok(())
    })?;
    Array2::from_shape_vec((size, size), values).map_err(Error::other)
}

impl Resolvents {
    fn new(Tridiagonal { diagonal, links }: &Tridiagonal, heights: [f64; LANES]) -> Self {
        let size = diagonal.len();
        let groups = || vec![Group::default(); size];
        let mut found = Self { diagonal: vec![0.0; size], starts: groups(), ratios: groups() };
        let mut from_below = vec![Complex64::ZERO; size];
        for (lane, t) in heights.into_iter().enumerate() {
            // Elimination from either end. No pivot is nearer to 0 than `t`.
            let (shift, weight) = (Complex64::new(0.0, t), FRAC_2_PI * STEP * t);
            for row in (1..size).rev() {
                from_below[row - 1] =
                    links[row].powi(2) / (diagonal[row] - shift - from_below[row]);
            }
            let mut pivot = Complex64::ONE;
            for row in 0..size {
                let ratio = -links[row] / pivot;
                let from_above = -links[row] * ratio;
                pivot = diagonal[row] - shift - from_above;
                let rest = diagonal[row] - from_above - from_below[row];
                let inverse = weight / (rest - shift);
                found.diagonal[row] += (rest * inverse).re;
                for (to, value) in
                    [(&mut found.starts, shift * inverse), (&mut found.ratios, ratio)]
                {
                    (to[row][0][lane], to[row][1][lane]) = (value.re, value.im);
                }
            }
        }
        found
    }

    /// `row` ends at the diagonal.
    fn add_to(&self, row: &mut [f64]) {
        let at = row.len() - 1;
        row[at] += self.diagonal[at];
        vectorised(
            #[inline(always)]
            || {
                let [mut re, mut im] = self.starts[at];
                for (value, [by_re, by_im]) in row[..at].iter_mut().zip(&self.ratios[1..=at]).rev()
                {
                    for lane in 0..LANES {
                        (re[lane], im[lane]) = (
                            re[lane] * by_re[lane] + (FLOOR - im[lane] * by_im[lane]),
                            re[lane] * by_im[lane] + im[lane] * by_re[lane],
                        );
                    }
                    let quarter = |at: usize| (re[at] + re[at + 4]) + (re[at + 8] + re[at + 12]);
                    *value += (quarter(0) + quarter(2)) + (quarter(1) + quarter(3));
                }
            },
        );
    }
}
