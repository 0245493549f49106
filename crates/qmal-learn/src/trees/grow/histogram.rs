//! Histograms that pass from a node to its children by subtraction.

use std::sync::Mutex;

use super::column::{Bin, BinList, with_bins};
use super::criterion::Criterion;
use super::table::{Column, Layout, Table};
use super::{PARALLEL_WORK, locked};

/// This many rows stay in the second-level cache while groups of their columns take turns.
const CHUNK: usize = 2048;

/// Builds and recycles the histograms of a table's first `column_count` columns.
pub(super) struct Histograms<'a> {
    table: &'a Table<'a>,
    pub(super) column_count: usize,
    pub(super) cell_count: usize,
    /// The mean number of cells that a row falls in.
    cells_per_row: usize,
    /// The bins of the dense columns, row after row: a small node then reads whole cache lines.
    dense_rows: BinList,
    zeroed: Mutex<Vec<Vec<f64>>>,
}

impl<'a> Histograms<'a> {
    /// The bytes that [`Histograms::new`] takes.
    pub(super) fn bytes(table: &Table<'_>, column_count: usize) -> usize {
        let dense = &table.columns[table.sparse_count..column_count];
        table.nrows() * dense.len() * BinList::bytes_per_bin(most_bins(dense))
    }

    pub(super) fn new(table: &'a Table<'a>, column_count: usize) -> Self {
        let dense = &table.columns[table.sparse_count..column_count];
        Self {
            table,
            column_count,
            cell_count: table.columns[..column_count].last().map_or(0, |last| last.cells.end),
            cells_per_row: table.cells_per_row() - (table.columns.len() - column_count),
            dense_rows: by_row(dense, table.nrows()),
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
    /// the histograms of pending nodes never take more memory than those nodes' rows.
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

    /// Clears the histogram of `rows`, and keeps its memory for reuse.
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
        let width = self.column_count - self.table.sparse_count;
        if width == 0 {
            return;
        }
        let mut samples = Vec::new();
        for rows in rows.chunks(CHUNK) {
            samples.clear();
            let placed = |&row: &u32| (row as usize * width, criterion.sample(row, sign));
            samples.extend(rows.iter().map(placed));
            with_bins!(&self.dense_rows, bins => {
                let done = self.add_dense::<_, _, 8>(criterion, histogram, bins, &samples, 0);
                let done = self.add_dense::<_, _, 3>(criterion, histogram, bins, &samples, done);
                self.add_dense::<_, _, 1>(criterion, histogram, bins, &samples, done);
            });
        }
    }

    /// Sums the dense columns past the first `done` in groups of `N`, whose cells fit the
    /// first-level cache, and returns how many are done then. Each sample has its row's offset.
    #[inline(never)]
    fn add_dense<C: Criterion, B: Bin, const N: usize>(
        &self,
        criterion: &C,
        histogram: &mut [f64],
        dense_rows: &[B],
        samples: &[(usize, C::Sample)],
        mut done: usize,
    ) -> usize {
        let columns = &self.table.columns[self.table.sparse_count + done..self.column_count];
        for group in columns.as_chunks::<N>().0 {
            let first_cells = group.each_ref().map(|column| column.cells.start);
            let bins = &dense_rows[done..];
            for &(offset, sample) in samples {
                for (first_cell, &bin) in first_cells.iter().zip(&bins[offset..offset + N]) {
                    criterion.add(sample, histogram, first_cell + bin.number());
                }
            }
            done += N;
        }
        done
    }
}

pub(super) fn most_bins(columns: &[Column<'_>]) -> usize {
    columns.iter().map(|column| column.ranges.len()).max().unwrap_or(0)
}

/// The bins of `dense` columns, row after row.
fn by_row(dense: &[Column<'_>], rows: usize) -> BinList {
    let width = dense.len();
    let mut list = BinList::filled(0, rows * width, most_bins(dense));
    with_bins!(&mut list, all => {
        for (chunk, first) in all.chunks_mut(CHUNK * width.max(1)).zip((0..).step_by(CHUNK)) {
            for (at, column) in dense.iter().enumerate() {
                let Layout::Dense(list) = column.layout else { continue };
                with_bins!(list, bins => for (row, bin) in chunk.chunks_exact_mut(width).zip(&bins[first..]) {
                    row[at] = Bin::of(bin.number());
                });
            }
        }
    });
    list
}
