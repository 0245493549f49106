//! Householder's reduction of a symmetric matrix to a tridiagonal one, and the way back.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use qmal_core::{Error, Result};
use qmal_linalg::{Update, multiply, solve};
use qmal_runtime::Task;
use rayon::prelude::*;

use super::Tridiagonal;
use crate::vectorised;

/// The reflections that are undone by one pair of products.
const PANEL: usize = 48;
/// The columns for which one thread undoes them all.
const STRIP: usize = 96;
/// The rows that one thread reduces at a time.
const ROWS_PER_JOB: usize = 128;
/// The partial sums of an inner product, which fill the widest vector.
const LANES: usize = 8;
/// A row whose squares sum to less than this is taken to be reduced already.
const NEGLIGIBLE: f64 = 1e-200;

/// Row `k` is the `v` of the reflection `I - v v'` that cleared it, and is 0 from column `k` on.
pub(super) struct Reflections(Array2<f64>);

/// The change `-(v w' + w v')` that a reflection makes to the rows above its own.
struct Change {
    v: Vec<f64>,
    w: Vec<f64>,
}

impl Reflections {
    /// Reduces the lower triangle of `matrix / unit`, from its last row up. It advances `task` by
    /// the number of entries.
    pub(super) fn new(
        matrix: ArrayView2<'_, f64>,
        unit: f64,
        task: &Task<'_>,
    ) -> Result<(Self, Tridiagonal)> {
        let size = matrix.nrows();
        let mut values = vec![0.0; size * size];
        for (at, row) in values.chunks_mut(size).enumerate() {
            task.advance(0)?;
            row[..=at].iter_mut().zip(matrix.row(at)).for_each(|(to, from)| *to = from / unit);
        }
        let (mut diagonal, mut links) = (vec![0.0; size], vec![0.0; size]);
        // Each change waits for the next reflection, so that the two take one pass over memory.
        let mut waiting = Change { v: vec![0.0; size], w: vec![0.0; size] };
        for last in (0..size).rev() {
            let (above, row) = values[..last * size + last + 1].split_at_mut(last * size);
            waiting.apply(row);
            diagonal[last] = std::mem::take(&mut row[last]);
            let v = &mut row[..last];
            links[last] = turn_into_reflection(v);
            let mut w = waiting.apply_and_multiply(above, size, v, task)?;
            let half = dot(v, &w) / 2.0;
            w.iter_mut().zip(&*v).for_each(|(w, v)| *w -= half * v);
            waiting = Change { v: v.to_vec(), w };
            task.advance(2 * last + 1)?;
        }
        let vectors = Array2::from_shape_vec((size, size), values).map_err(Error::other)?;
        Ok((Self(vectors), Tridiagonal { diagonal, links }))
    }

    /// Undoes the reflections on each column, and advances `task` by the number of entries.
    pub(super) fn undo(&self, mut matrix: ArrayViewMut2<'_, f64>, task: &Task<'_>) -> Result<()> {
        let size = matrix.nrows();
        let panel = |first: usize| {
            task.advance(0)?;
            let end = size.min(first + PANEL);
            let vectors = self.0.slice(s![first..end, ..end]);
            // A run of reflections is `I - V' S V`, where `S` inverts this triangle.
            let mut triangle = product(vectors, vectors.t())?;
            for ((row, column), entry) in triangle.indexed_iter_mut().filter(|(at, _)| at.0 <= at.1)
            {
                *entry = f64::from(row == column);
            }
            let inverse = solve(triangle.view(), Array2::eye(end - first).view());
            Ok((vectors, -inverse.map_err(Error::other)?))
        };
        let panels = (0..size).step_by(PANEL).map(panel).collect::<Result<Vec<_>>>()?;
        matrix.axis_chunks_iter_mut(Axis(1), STRIP).into_par_iter().try_for_each(|mut strip| {
            let mut copy = strip.to_owned();
            for (vectors, mixing) in &panels {
                task.advance(0)?;
                let top = copy.slice_mut(s![..vectors.ncols(), ..]);
                let factors = product(mixing.view(), product(vectors.view(), top.view())?.view())?;
                multiply(top, Update::Add, vectors.t(), factors.view()).map_err(Error::other)?;
            }
            strip.assign(&copy);
            Ok(task.advance(strip.len())?)
        })
    }
}

impl Change {
    /// Changes one row, which ends at the diagonal.
    #[inline(always)]
    fn apply(&self, row: &mut [f64]) {
        let (own_v, own_w) = (self.v[row.len() - 1], self.w[row.len() - 1]);
        for ((value, v), w) in row.iter_mut().zip(&self.v).zip(&self.w) {
            *value -= own_v * w + own_w * v;
        }
    }

    /// Changes the lower triangle of `rows`, each `width` long, and multiplies the result by `vector`.
    fn apply_and_multiply(
        &self,
        rows: &mut [f64],
        width: usize,
        vector: &[f64],
        task: &Task<'_>,
    ) -> Result<Vec<f64>> {
        let job = |(job, rows): (usize, &mut [f64])| {
            task.advance(0)?;
            let mut sums = vec![0.0; job * ROWS_PER_JOB + rows.len() / width];
            vectorised(
                #[inline(always)]
                || {
                    for (at, row) in (job * ROWS_PER_JOB..).zip(rows.chunks_mut(width)) {
                        let (row, own) = (&mut row[..=at], vector[at]);
                        self.apply(row);
                        sums[at] = dot(row, vector);
                        sums[..at]
                            .iter_mut()
                            .zip(&*row)
                            .for_each(|(sum, value)| *sum += own * value);
                    }
                },
            );
            Ok(sums)
        };
        let jobs = rows.par_chunks_mut(ROWS_PER_JOB * width).enumerate().with_max_len(1);
        let mut total = vec![0.0; vector.len()];
        for sums in jobs.map(job).collect::<Result<Vec<_>>>()? {
            total.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        }
        Ok(total)
    }
}

/// Replaces `row` by the reflection that leaves only its last entry, and returns that entry.
fn turn_into_reflection(row: &mut [f64]) -> f64 {
    let squares = dot(row, row);
    let Some(last) = row.last_mut().filter(|_| squares > NEGLIGIBLE) else {
        row.fill(0.0);
        return 0.0;
    };
    let length = squares.sqrt().copysign(*last);
    *last += length;
    let factor = (length * *last).sqrt().recip();
    row.iter_mut().for_each(|value| *value *= factor);
    -length
}

/// Over the length of `left`.
#[inline(always)]
fn dot(left: &[f64], right: &[f64]) -> f64 {
    let (left, right) = (left.as_chunks::<LANES>(), right[..left.len()].as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.0.iter().zip(right.0) {
        (0..LANES).for_each(|lane| sums[lane] += left[lane] * right[lane]);
    }
    sums.into_iter().chain(left.1.iter().zip(right.1).map(|(left, right)| left * right)).sum()
}

fn product(left: ArrayView2<'_, f64>, right: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
    let mut output = Array2::zeros((left.nrows(), right.ncols()));
    multiply(output.view_mut(), Update::Overwrite, left, right).map_err(Error::other)?;
    Ok(output)
}
