//! Cutting each column into bins of neighbouring values.

use qmal_core::{Features, SparseMatrix};
use rayon::prelude::*;

use super::column::{Bin, BinList, BinnedColumn, Bins, Listed, with_bins};
use crate::trees::nodes::{from_order_key, order_key};

/// A value that is not zero, and its row. It takes twelve bytes.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
struct Entry {
    /// The value's [`order_key`], which sorts faster than a float.
    key: u64,
    row: u32,
}

impl Entry {
    fn new(value: f64, row: usize) -> Self {
        Self { key: order_key(value), row: row as u32 }
    }

    fn value(self) -> f64 {
        from_order_key(self.key)
    }
}

/// The rows that share a value.
struct Level {
    value: f64,
    weight: f64,
    rows: usize,
}

/// How many columns of a dense table a thread reads at a time. Sixteen use whole cache lines, but
/// the buffers of all threads should stay within a third of a byte a cell.
fn strip_width(width: usize) -> usize {
    let threads = rayon::current_num_threads();
    (width / (3 * size_of::<Entry>() * threads)).clamp(4, 16).min(width.div_ceil(threads)).max(1)
}

/// The bytes that [`bin_columns`] needs at most, with those of its result.
pub(super) fn binning_bytes(features: &Features, max_bins: usize) -> u128 {
    let [rows, width, stored] =
        [features.nrows(), features.ncols(), features.stored_count()].map(|count| count as u128);
    let ranges = stored.min(width * max_bins as u128) * size_of::<[f64; 2]>() as u128;
    let bins = if features.as_sparse().is_some() {
        stored * (size_of::<Entry>() + size_of::<Listed>()) as u128
    } else {
        let bytes_per_row = strip_width(features.ncols()) * size_of::<Entry>() + size_of::<Level>();
        let threads = rayon::current_num_threads().min(features.ncols());
        stored * BinList::bytes_per_bin(max_bins) as u128 + rows * (threads * bytes_per_row) as u128
    };
    bins + ranges + width * size_of::<BinnedColumn>() as u128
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
    let (width, strip) = (features.ncols(), strip_width(features.ncols()));
    let bin_strip = |columns: &mut Vec<Vec<Entry>>, first: usize| {
        let mut lengths = vec![0; strip.min(width - first)];
        let mut values = vec![0.0; lengths.len()];
        for (at, row) in features.rows().enumerate() {
            row.copy_columns_to(first, &mut values);
            for ((column, length), &value) in columns.iter_mut().zip(&mut lengths).zip(&values) {
                column[*length] = Entry::new(value, at);
                *length += usize::from(value != 0.0);
            }
        }
        let columns = columns.iter_mut().zip(lengths).zip(first..);
        columns
            .filter_map(|((column, length), at)| binner.bin(at, &mut column[..length]))
            .collect::<Vec<_>>()
    };
    let buffers = || vec![vec![Entry::default(); weights.len()]; strip];
    (0..width).into_par_iter().step_by(strip).map_init(buffers, bin_strip).flatten_iter().collect()
}

fn sparse_columns(matrix: &SparseMatrix) -> Vec<Vec<Entry>> {
    let mut lengths = vec![0; matrix.ncols()];
    matrix.columns().iter().for_each(|&column| lengths[column as usize] += 1);
    let mut columns: Vec<_> = lengths.into_iter().map(Vec::with_capacity).collect();
    for row in 0..matrix.nrows() {
        for (column, value) in matrix.row(row).non_zeros() {
            columns[column].push(Entry::new(value, row));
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
        entries.sort_unstable_by_key(|entry| entry.key);
        let (ranges, sizes) = self.merge(&self.levels(entries));
        if ranges.len() < 2 {
            return None;
        }
        let rows = self.weights.len();
        let zero = ranges.partition_point(|&[_, highest]| highest < 0.0);
        let common = (0..sizes.len()).max_by_key(|&bin| sizes[bin])?;
        // A histogram always covers sparse columns, so they must have few bins or very few rows.
        let rarity = match ranges.len() {
            2 => 2,
            3..=16 => 8,
            _ => 16,
        };
        let others = rows - sizes[common];
        let is_sparse = others * rarity <= rows;

        let mut bin = 0;
        let binned = entries.iter().map(|entry| {
            while entry.value() > ranges[bin][1] {
                bin += 1;
            }
            Listed { row: entry.row, bin: bin as u16 }
        });
        let bins = if is_sparse && common == zero && others * size_of::<Listed>() <= rows {
            let mut listed = Vec::with_capacity(others);
            listed.extend(binned.filter(|listed| usize::from(listed.bin) != common));
            Bins::Listed(listed)
        } else {
            let mut list = BinList::filled(zero, rows, ranges.len());
            with_bins!(&mut list, bins => for Listed { row, bin } in binned {
                bins[row as usize] = Bin::of(bin.into());
            });
            Bins::All(list)
        };
        Some(BinnedColumn { feature, ranges, common: is_sparse.then_some(common as u16), bins })
    }

    /// The distinct values in ascending order, zero among them.
    fn levels(&self, sorted: &[Entry]) -> Vec<Level> {
        let level = |run: &[Entry]| Level {
            value: run[0].value(),
            weight: run.iter().map(|entry| self.weights[entry.row as usize]).sum(),
            rows: run.len(),
        };
        let mut levels = Vec::with_capacity(sorted.len() + 1);
        levels.extend(sorted.chunk_by(|left, right| { left.key } == { right.key }).map(level));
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
