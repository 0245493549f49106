//! Histograms that pass from a node to its children by subtraction.

use std::sync::Mutex;

use super::criterion::Criterion;
use super::table::{Column, Layout, Table};
use super::{PARALLEL_WORK, locked};

/// Dense columns are summed this many at a time: their cells then fit the first-level cache.
const GROUP: usize = 4;
/// The samples of this many rows stay in the second-level cache while the groups take turns.
const CHUNK: usize = 8192;

/// Builds and recycles the histograms of a table's first `column_count` columns.
pub(super) struct Histograms<'a> {
    table: &'a Table,
    pub(super) column_count: usize,
    pub(super) cell_count: usize,
    /// The mean number of cells that a row falls in.
    cells_per_row: usize,
    zeroed: Mutex<Vec<Vec<f64>>>,
}

impl<'a> Histograms<'a> {
    pub(super) fn new(table: &'a Table, column_count: usize) -> Self {
        let sparse_cells = table.sparse_rows.cells.len().div_ceil(table.nrows());
        Self {
            table,
            column_count,
            cell_count: table.columns[..column_count].last().map_or(0, |last| last.cells.end),
            cells_per_row: sparse_cells + column_count - table.sparse_count,
            zeroed: Mutex::default(),
        }
    }

    /// The additions that a histogram of these rows takes.
    pub(super) fn work(&self, rows: &[u32]) -> usize {
        rows.len() * self.cells_per_row
    }

    pub(super) fn build(
        &self,
        criterion: &impl Criterion,
        rows: &[u32],
        threads: usize,
    ) -> Vec<f64> {
        let length = self.cell_count * criterion.width();
        if threads > 1 && self.work(rows) > PARALLEL_WORK + 4 * length {
            let (first, second) = rows.split_at(rows.len() / 2);
            let half = |rows| self.build(criterion, rows, threads.div_ceil(2));
            let (mut sum, mut other) = rayon::join(|| half(first), || half(second));
            sum.iter_mut().zip(&mut other).for_each(|(sum, other)| *sum += std::mem::take(other));
            locked(&self.zeroed).push(other);
            return sum;
        }
        let mut histogram = locked(&self.zeroed).pop().unwrap_or_else(|| vec![0.0; length]);
        self.add(criterion, &mut histogram, rows, 1.0);
        histogram
    }

    /// Takes `rows` out of `histogram`.
    ///
    /// If their own histogram is `wanted`, and is the cheaper way to do that, it is returned. So
    /// the histograms that wait for their nodes never outweigh the rows in those nodes.
    pub(super) fn subtract(
        &self,
        criterion: &impl Criterion,
        histogram: &mut [f64],
        rows: &[u32],
        wanted: bool,
        threads: usize,
    ) -> Option<Vec<f64>> {
        if wanted && histogram.len() <= 2 * self.work(rows) {
            let part = self.build(criterion, rows, threads);
            histogram.iter_mut().zip(&part).for_each(|(whole, part)| *whole -= part);
            return Some(part);
        }
        self.add(criterion, histogram, rows, -1.0);
        None
    }

    /// Takes back the histogram of `rows`.
    pub(super) fn recycle(
        &self,
        criterion: &impl Criterion,
        mut histogram: Vec<f64>,
        rows: [&[u32]; 2],
    ) {
        if histogram.len() <= 8 * (self.work(rows[0]) + self.work(rows[1])) {
            histogram.fill(0.0);
        } else {
            rows.iter().for_each(|rows| self.add(criterion, &mut histogram, rows, -1.0));
        }
        locked(&self.zeroed).push(histogram);
    }

    fn add<C: Criterion>(&self, criterion: &C, histogram: &mut [f64], rows: &[u32], sign: f64) {
        if self.table.sparse_count > 0 {
            for &row in rows {
                let sample = criterion.sample(row, sign);
                for &cell in self.table.sparse_rows.row(row as usize) {
                    criterion.add(sample, histogram, cell as usize);
                }
            }
        }
        let dense = &self.table.columns[self.table.sparse_count..self.column_count];
        if dense.is_empty() {
            return;
        }
        let (groups, rest) = dense.as_chunks::<GROUP>();
        let (pairs, rest) = rest.as_chunks::<2>();
        let mut samples = Vec::new();
        for rows in rows.chunks(CHUNK) {
            samples.clear();
            samples.extend(rows.iter().map(|&row| (row, criterion.sample(row, sign))));
            groups.iter().for_each(|group| add_dense(criterion, histogram, group, &samples));
            pairs.iter().for_each(|pair| add_dense(criterion, histogram, pair, &samples));
            for column in rest {
                add_dense(criterion, histogram, std::array::from_ref(column), &samples);
            }
        }
    }
}

#[inline(never)]
fn add_dense<C: Criterion, const N: usize>(
    criterion: &C,
    histogram: &mut [f64],
    columns: &[Column; N],
    samples: &[(u32, C::Sample)],
) {
    let first_cells = columns.each_ref().map(|column| column.cells.start);
    let bins = columns.each_ref().map(|column| match &column.layout {
        Layout::Dense(bins) => bins.as_slice(),
        Layout::Sparse { .. } => unreachable!("sparse columns come before dense ones"),
    });
    // Slices of one length share one bounds check.
    let row_count = bins[0].len();
    let bins = bins.map(|bins| &bins[..row_count]);
    for &(row, sample) in samples {
        for (first_cell, bins) in first_cells.iter().zip(bins) {
            criterion.add(sample, histogram, first_cell + usize::from(bins[row as usize]));
        }
    }
}
