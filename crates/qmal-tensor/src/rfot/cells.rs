//! The rows of a table, pooled by their cell in one tensor.

use qmal_core::{DistinctRows, Result};

use super::columns::Columns;
use super::layout::{Entry, Layout};
use crate::SparseTensor;

/// The most possible keys for which a table is quicker than hashing.
const TABLE_LIMIT: usize = 1 << 16;

/// The distinct combinations of bins and value among some rows.
pub(super) struct Cells {
    pub(super) of_row: Vec<usize>,
    /// The number of rows in each cell.
    pub(super) sizes: Vec<usize>,
    shape: Vec<usize>,
    indices: Vec<Vec<u32>>,
    values: Vec<f64>,
}

impl Cells {
    pub(super) fn new(layout: &Layout, table: &Columns) -> Self {
        let DistinctRows { first, group_of } = pool(layout, table);
        let mut sizes = vec![0; first.len()];
        group_of.iter().for_each(|&cell| sizes[cell] += 1);

        let rows: Vec<_> = first.iter().map(|&row| table.features().row(row)).collect();
        let (mut shape, mut indices) = (vec![rows.len()], vec![(0..rows.len() as u32).collect()]);
        for bins in &layout.modes {
            shape.push(bins.count());
            indices.push(rows.iter().map(|&row| bins.of_row(row) as u32).collect());
        }
        let values = rows.iter().map(|&row| layout.entry.of_row(row)).collect();
        Self { of_row: group_of, sizes, shape, indices, values }
    }

    /// The tensor with a slice for each cell, whose value is `value(entry, rows in the cell)`.
    pub(super) fn tensor(&self, value: impl Fn(f64, f64) -> f64) -> Result<SparseTensor> {
        let values = self.values.iter().zip(&self.sizes);
        let values = values.map(|(&entry, &size)| value(entry, size as f64)).collect();
        SparseTensor::new(self.shape.clone(), self.indices.clone(), values)
    }
}

/// Gives each row a key with one digit for each binned feature. The digit of the bin that holds 0
/// is 0, so only the non-zero values are visited.
fn pool(layout: &Layout, table: &Columns) -> DistinctRows {
    let (mut keys, mut possible) = (vec![0; table.features().nrows()], 1_usize);
    for bins in layout.bins() {
        if possible.checked_mul(bins.count()).is_none() {
            let so_far = renumber(keys, possible);
            (keys, possible) = (so_far.group_of, so_far.first.len());
        }
        let of_zero = bins.of_value(0.0);
        for (row, value) in table.non_zeros(bins.column) {
            let bin = bins.of_value(value);
            keys[row] +=
                possible * (usize::from(bin != of_zero) * bin + usize::from(bin < of_zero));
        }
        possible *= bins.count();
    }
    let Entry::Value { column, .. } = layout.entry else { return renumber(keys, possible) };
    let mut entries = vec![0; keys.len()];
    table.non_zeros(column).for_each(|(row, value)| entries[row] = value.to_bits());
    DistinctRows::of(keys.into_iter().zip(entries))
}

/// [`DistinctRows::of`] for keys below `possible`.
pub(super) fn renumber(mut keys: Vec<usize>, possible: usize) -> DistinctRows {
    if possible > TABLE_LIMIT {
        return DistinctRows::of(keys.into_iter());
    }
    let (mut numbers, mut first) = (vec![None; possible], Vec::new());
    for (row, key) in keys.iter_mut().enumerate() {
        let number = numbers[*key].get_or_insert_with(|| {
            first.push(row);
            first.len() as u32 - 1
        });
        *key = *number as usize;
    }
    DistinctRows { first, group_of: keys }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use qmal_core::Context;

    use super::super::layout::Bins;
    use super::*;

    #[test]
    fn rows_are_pooled_exactly_when_all_their_bins_agree() {
        // Thirty features of six bins have more combinations than a key can hold.
        for width in [3, 30] {
            let value =
                |(row, column): (usize, usize)| ((row % 50) * (column + 1) % 7) as f64 - 3.0;
            let values = Array2::from_shape_fn((200, width), value);
            let table = Columns::new(values.into(), &Context::default()).unwrap();
            let bins = |column| Bins { column, cuts: vec![-2.5, -1.0, 0.5, 1.0, 2.0] };
            let layout =
                Layout { modes: (1..width).map(bins).collect(), entry: Entry::Bin(bins(0)) };
            let all_bins = |row| layout.bins().map(|bins| bins.of_row(row)).collect::<Vec<_>>();
            assert_eq!(
                pool(&layout, &table),
                DistinctRows::of(table.features().rows().map(all_bins))
            );
        }
    }
}
