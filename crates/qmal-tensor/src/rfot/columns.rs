//! A table's non-zero values, column by column.

use qmal_core::{Context, Error, Features, Result};

/// Compressed sparse columns, so that a tensor reads its own few features and nothing else.
pub(super) struct Columns {
    features: Features,
    offsets: Vec<usize>,
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl Columns {
    pub(super) fn new(features: Features, context: &Context) -> Result<Self> {
        if u32::try_from(features.nrows()).is_err() {
            return Err(Error::parameter("the number of rows", features.nrows(), "below 2^32"));
        }
        let mut offsets = vec![0; features.ncols() + 1];
        for row in features.rows() {
            row.non_zeros().for_each(|(column, _)| offsets[column + 1] += 1);
        }
        let mut stored = 0;
        for offset in &mut offsets {
            stored += *offset;
            *offset = stored;
        }
        let bytes = stored as u128 * (size_of::<u32>() + size_of::<f64>()) as u128;
        context.budget().require("a copy of the table by columns", bytes)?;

        let (mut rows, mut values, mut next) =
            (vec![0; stored], vec![0.0; stored], offsets.clone());
        for (number, row) in (0..).zip(features.rows()) {
            for (column, value) in row.non_zeros() {
                (rows[next[column]], values[next[column]]) = (number, value);
                next[column] += 1;
            }
        }
        Ok(Self { features, offsets, rows, values })
    }

    pub(super) fn features(&self) -> &Features {
        &self.features
    }

    /// The `(row, value)` pairs of a column whose value is not zero, by ascending row.
    pub(super) fn non_zeros(&self, column: usize) -> impl ExactSizeIterator<Item = (usize, f64)> {
        let span = self.offsets[column]..self.offsets[column + 1];
        let rows = self.rows[span.clone()].iter().map(|&row| row as usize);
        rows.zip(self.values[span].iter().copied())
    }

    /// The values of a column, and one 0 for all its zeros.
    pub(super) fn values(&self, column: usize) -> impl Iterator<Item = f64> {
        let stored = &self.values[self.offsets[column]..self.offsets[column + 1]];
        let zero = (stored.len() < self.features.nrows()).then_some(0.0);
        stored.iter().copied().chain(zero)
    }

    /// Whether a column holds more than one value.
    pub(super) fn varies(&self, column: usize) -> bool {
        let mut values = self.values(column);
        values.next().is_some_and(|first| values.any(|value| value != first))
    }
}

/// The distinct values, ascending.
pub(super) fn distinct(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values
}
