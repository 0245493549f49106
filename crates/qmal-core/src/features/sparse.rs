//! Compressed sparse rows.

use super::Row;
use crate::{Error, Result, ensure};

const WHAT: &str = "sparse matrix";

/// A matrix in compressed sparse row (CSR) form, at 12 bytes a non-zero.
///
/// ```
/// use qmal_core::SparseMatrix;
///
/// let mut matrix = SparseMatrix::new(1_000_000);
/// matrix.push_row([(3, 1.0), (999_999, 2.0)])?;
/// assert_eq!(matrix.row(0).get(999_999), 2.0);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    width: usize,
    offsets: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl SparseMatrix {
    /// A matrix of `width` columns and no rows yet.
    pub fn new(width: usize) -> Self {
        Self { width, offsets: vec![0], columns: Vec::new(), values: Vec::new() }
    }

    /// Takes SciPy's `indptr`, `indices` and `data`. Each row's columns must ascend.
    pub fn from_parts(
        width: usize,
        offsets: Vec<usize>,
        columns: Vec<u32>,
        values: Vec<f64>,
    ) -> Result<Self> {
        ensure::length("values of a sparse matrix", columns.len(), values.len())?;
        let spans_values = offsets.first() == Some(&0) && offsets.last() == Some(&values.len());
        ensure::well_formed(
            WHAT,
            spans_values && offsets.is_sorted(),
            "the offsets must rise from 0 to the number of values",
        )?;
        for (row, span) in offsets.windows(2).enumerate() {
            check_columns(&columns[span[0]..span[1]], width, row)?;
        }
        Ok(Self { width, offsets, columns, values })
    }

    /// Appends a row from `(column, value)` pairs in ascending order, leaving out zeros.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) -> Result<()> {
        let (row, start) = (self.nrows(), self.values.len());
        self.push_sorted(entries);
        check_columns(&self.columns[start..], self.width, row).inspect_err(|_| {
            self.offsets.pop();
            self.columns.truncate(start);
            self.values.truncate(start);
        })
    }

    /// [`Self::push_row`] for entries that are known to be in order and in range.
    pub(super) fn push_sorted(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        for (column, value) in entries.into_iter().filter(|&(_, value)| value != 0.0) {
            self.columns.push(u32::try_from(column).unwrap_or(u32::MAX));
            self.values.push(value);
        }
        self.offsets.push(self.values.len());
    }

    /// These rows, in this order. Each run of neighbours is one copy.
    pub(super) fn select_rows(&self, rows: &[usize]) -> Self {
        let mut offsets = Vec::with_capacity(rows.len() + 1);
        let mut end = 0;
        offsets.push(end);
        offsets.extend(rows.iter().map(|&row| {
            end += self.offsets[row + 1] - self.offsets[row];
            end
        }));
        let (mut columns, mut values) = (Vec::with_capacity(end), Vec::with_capacity(end));
        for run in rows.chunk_by(|row, next| row + 1 == *next) {
            let span = self.offsets[run[0]]..self.offsets[run[run.len() - 1] + 1];
            columns.extend_from_slice(&self.columns[span.clone()]);
            values.extend_from_slice(&self.values[span]);
        }
        Self { width: self.width, offsets, columns, values }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.width
    }

    /// One row. Panics if there is no such row, as indexing does.
    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        let span = self.offsets[row]..self.offsets[row + 1];
        Row::Sparse { columns: &self.columns[span.clone()], values: &self.values[span] }
    }

    /// Where each row starts in [`Self::columns`] and [`Self::values`], and where the last ends.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// The column of each stored value.
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    /// The stored values, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}

fn check_columns(columns: &[u32], width: usize, row: usize) -> Result<()> {
    let limit = width.min(u32::MAX as usize);
    let in_range = columns.last().is_none_or(|&last| (last as usize) < limit);
    if in_range && columns.is_sorted_by(|left, right| left < right) {
        return Ok(());
    }
    Err(Error::malformed(WHAT, format!("row {row}'s columns must ascend and stay below {limit}")))
}
