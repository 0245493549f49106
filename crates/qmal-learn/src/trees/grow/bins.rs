//! Cutting each column into bins of neighbouring values.

use std::cmp::Ordering;

use qmal_core::{Features, SparseMatrix};
use rayon::prelude::*;

/// Dense columns are read this many at a time, so that whole cache lines are used.
const STRIP: usize = 16;

/// A value that is not zero, and its row.
type Entry = (f64, u32);

/// A column that varies, with a bin in place of each value.
pub(super) struct BinnedColumn {
    /// Its place among the features.
    pub(super) feature: usize,
    /// The lowest and the highest value of each bin.
    pub(super) ranges: Vec<[f64; 2]>,
    pub(super) bins: Bins,
}

pub(super) enum Bins {
    /// Each row's bin.
    Dense(Vec<u16>),
    /// The bin of most rows, and each other row with its bin.
    Sparse { common: u16, others: Vec<(u32, u16)> },
}

/// The rows that share a value.
struct Level {
    value: f64,
    weight: f64,
    rows: usize,
}

/// Bins the columns that vary. One with at most `max_bins` distinct values gets a bin for each.
pub(super) fn bin_columns(
    features: &Features,
    weights: &[f64],
    max_bins: usize,
) -> Vec<BinnedColumn> {
    let binner = Binner { weights, total_weight: weights.iter().sum(), max_bins };
    if let Some(matrix) = features.as_sparse() {
        let columns = sparse_columns(matrix).into_par_iter().enumerate();
        return columns.filter_map(|(at, mut entries)| binner.bin(at, &mut entries)).collect();
    }
    let (values, width) = (features.stored_values(), features.ncols());
    let strip = STRIP.min(width.div_ceil(rayon::current_num_threads()));
    let bin_strip = |columns: &mut Vec<Vec<Entry>>, first: usize| {
        let mut lengths = vec![0; strip.min(width - first)];
        for (values, row) in values.chunks_exact(width).zip(0..) {
            for ((column, length), &value) in
                columns.iter_mut().zip(&mut lengths).zip(&values[first..])
            {
                column[*length] = (value, row);
                *length += usize::from(value != 0.0);
            }
        }
        let columns = columns.iter_mut().zip(lengths).zip(first..);
        columns
            .filter_map(|((column, length), at)| binner.bin(at, &mut column[..length]))
            .collect::<Vec<_>>()
    };
    let buffers = || (0..strip).map(|_| vec![(0.0, 0); weights.len()]).collect();
    (0..width).into_par_iter().step_by(strip).map_init(buffers, bin_strip).flatten_iter().collect()
}

fn sparse_columns(matrix: &SparseMatrix) -> Vec<Vec<Entry>> {
    let mut lengths = vec![0; matrix.ncols()];
    matrix.columns().iter().for_each(|&column| lengths[column as usize] += 1);
    let mut columns: Vec<_> = lengths.into_iter().map(Vec::with_capacity).collect();
    for row in 0..matrix.nrows() {
        for (column, value) in matrix.row(row).non_zeros() {
            columns[column].push((value, row as u32));
        }
    }
    columns
}

struct Binner<'a> {
    weights: &'a [f64],
    total_weight: f64,
    max_bins: usize,
}

impl Binner<'_> {
    fn bin(&self, feature: usize, entries: &mut [Entry]) -> Option<BinnedColumn> {
        entries.sort_unstable_by(|left, right| {
            left.0.partial_cmp(&right.0).unwrap_or(Ordering::Equal)
        });
        let (ranges, sizes) = self.merge(&self.levels(entries));
        if ranges.len() < 2 {
            return None;
        }
        let rows = self.weights.len();
        let zero = ranges.partition_point(|&[_, highest]| highest < 0.0) as u16;
        let common = (0..sizes.len()).max_by_key(|&bin| sizes[bin])?;
        // A histogram always covers sparse columns, so they must have few bins or very few rows.
        let rarity = if ranges.len() <= 16 { 2 } else { 16 };
        let is_sparse = (rows - sizes[common]) * rarity <= rows;
        let common = common as u16;

        let mut bin = 0;
        let binned = entries.iter().map(|&(value, row)| {
            while value > ranges[bin][1] {
                bin += 1;
            }
            (row, bin as u16)
        });
        let is_other = |&(_, bin): &(u32, u16)| bin != common;
        let bins = if is_sparse && common == zero {
            Bins::Sparse { common, others: binned.filter(is_other).collect() }
        } else {
            let mut dense = vec![zero; rows];
            binned.for_each(|(row, bin)| dense[row as usize] = bin);
            if is_sparse {
                Bins::Sparse { common, others: (0..).zip(dense).filter(is_other).collect() }
            } else {
                Bins::Dense(dense)
            }
        };
        Some(BinnedColumn { feature, ranges, bins })
    }

    /// The distinct values in ascending order, zero among them.
    fn levels(&self, sorted: &[Entry]) -> Vec<Level> {
        let level = |run: &[Entry]| Level {
            value: run[0].0,
            weight: run.iter().map(|&(_, row)| self.weights[row as usize]).sum(),
            rows: run.len(),
        };
        let mut levels: Vec<_> =
            sorted.chunk_by(|left, right| left.0 == right.0).map(level).collect();
        let rows = self.weights.len() - sorted.len();
        if rows > 0 {
            let weight = self.total_weight - levels.iter().map(|level| level.weight).sum::<f64>();
            let place = levels.partition_point(|level| level.value < 0.0);
            levels.insert(place, Level { value: 0.0, weight, rows });
        }
        levels
    }

    /// Merges levels into bins of about equal weight, and gives each bin's range and row count.
    fn merge(&self, levels: &[Level]) -> (Vec<[f64; 2]>, Vec<usize>) {
        // A frequent value fills one bin, however frequent it is.
        let cap = self.total_weight / self.max_bins as f64;
        let mut remaining: f64 = levels.iter().map(|level| level.weight.min(cap)).sum();
        let (mut ranges, mut sizes) = (Vec::<[f64; 2]>::new(), Vec::new());
        let mut room = f64::NEG_INFINITY;
        for (at, level) in levels.iter().enumerate() {
            let (weight, spare_bins) = (level.weight.min(cap), self.max_bins - ranges.len());
            if spare_bins > 0 && (weight > 2.0 * room || levels.len() - at <= spare_bins) {
                room = remaining / spare_bins as f64;
                ranges.push([level.value; 2]);
                sizes.push(0);
            }
            let last = ranges.len() - 1;
            ranges[last][1] = level.value;
            sizes[last] += level.rows;
            room -= weight;
            remaining -= weight;
        }
        (ranges, sizes)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn a_frequent_value_leaves_the_other_bins_even() {
        let column = Array2::from_shape_fn((1000, 1), |(row, _)| row.min(90) as f64);
        let binned = bin_columns(&column.into(), &[1.0; 1000], 16);
        let ranges = &binned[0].ranges;
        assert_eq!(ranges.last(), Some(&[90.0, 90.0]));
        assert!(ranges.iter().all(|[lowest, highest]| highest - lowest < 10.0), "{ranges:?}");
    }
}
