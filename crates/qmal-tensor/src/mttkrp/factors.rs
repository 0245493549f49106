//! Matrices laid out for SIMD.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};
use qmal_runtime::Buffer;
use rayon::prelude::*;

use super::Occupied;
use super::kernel::padded_width;
use crate::{HUGE_PAGES_FROM, items_per_thread};

/// A row-major matrix that starts on a cache line, with rows padded to whole SIMD vectors.
pub(crate) struct Rows {
    buffer: Buffer<f64>,
    rank: usize,
    width: usize,
}

impl Rows {
    pub(crate) fn zeros(height: usize, rank: usize) -> Self {
        let width = padded_width(rank);
        let buffer = Buffer::zeroed_with_huge_pages_from(HUGE_PAGES_FROM, height * width);
        Self { buffer, rank, width }
    }

    pub(crate) fn bytes(height: usize, rank: usize) -> u128 {
        height as u128 * (padded_width(rank) * size_of::<f64>()) as u128
    }

    /// Some rows, padding included.
    pub(crate) fn flat(&self, rows: Range<usize>) -> &[f64] {
        &self.buffer[rows.start * self.width..rows.end * self.width]
    }

    pub(crate) fn flat_mut(&mut self, rows: Range<usize>) -> &mut [f64] {
        &mut self.buffer[rows.start * self.width..rows.end * self.width]
    }

    /// Some rows, without their padding.
    pub(crate) fn view(&self, rows: Range<usize>) -> ArrayView2<'_, f64> {
        let padded = ArrayView2::from_shape((rows.len(), self.width), self.flat(rows));
        padded.expect("whole rows").slice_move(s![.., ..self.rank])
    }

    pub(crate) fn view_mut(&mut self, rows: Range<usize>) -> ArrayViewMut2<'_, f64> {
        let rank = self.rank;
        let padded = ArrayViewMut2::from_shape((rows.len(), self.width), self.flat_mut(rows));
        padded.expect("whole rows").slice_move(s![.., ..rank])
    }
}

/// The factors of all modes, stacked, so that one row number finds any factor's row.
pub(crate) struct Factors {
    stack: Rows,
    /// The first row of each mode, and then the end.
    starts: Vec<usize>,
}

impl Factors {
    pub(crate) fn zeros(heights: impl Iterator<Item = usize>, rank: usize) -> Self {
        let starts = running_totals(heights);
        Self { stack: Rows::zeros(starts[starts.len() - 1], rank), starts }
    }

    /// Copies the occupied rows of the whole factors of the modes from `first_mode` on.
    pub(crate) fn load(&mut self, occupied: &Occupied, first_mode: usize, whole: &[Array2<f64>]) {
        for (mode, factor) in (first_mode..).zip(whole) {
            let mut rows = self.view_mut(mode);
            for (mut row, &index) in rows.rows_mut().into_iter().zip(occupied.indices(mode)) {
                row.assign(&factor.row(index as usize));
            }
        }
    }

    pub(crate) fn order(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn rank(&self) -> usize {
        self.stack.rank
    }

    /// The length of a row with its padding.
    pub(crate) fn width(&self) -> usize {
        self.stack.width
    }

    pub(crate) fn height(&self, mode: usize) -> usize {
        self.rows(mode).len()
    }

    /// The rows of all modes, padding included.
    pub(crate) fn stack(&self) -> &[f64] {
        self.stack.flat(0..self.starts[self.order()])
    }

    pub(crate) fn flat(&self, mode: usize) -> &[f64] {
        self.stack.flat(self.rows(mode))
    }

    pub(crate) fn flat_mut(&mut self, mode: usize) -> &mut [f64] {
        self.stack.flat_mut(self.rows(mode))
    }

    pub(crate) fn view(&self, mode: usize) -> ArrayView2<'_, f64> {
        self.stack.view(self.rows(mode))
    }

    pub(crate) fn view_mut(&mut self, mode: usize) -> ArrayViewMut2<'_, f64> {
        self.stack.view_mut(self.rows(mode))
    }

    /// Multiplies each column of one factor by its scale.
    pub(crate) fn scale(&mut self, mode: usize, scales: &[f64]) {
        let width = self.width();
        let rows = self.flat_mut(mode).par_chunks_exact_mut(width);
        rows.with_min_len(items_per_thread(width)).for_each(|row| {
            row.iter_mut().zip(scales).for_each(|(entry, scale)| *entry *= scale);
        });
    }

    fn rows(&self, mode: usize) -> Range<usize> {
        self.starts[mode]..self.starts[mode + 1]
    }
}

/// 0, and then the total after each count.
pub(super) fn running_totals(counts: impl Iterator<Item = usize>) -> Vec<usize> {
    let totals = counts.scan(0, |total, count| {
        *total += count;
        Some(*total)
    });
    std::iter::once(0).chain(totals).collect()
}
