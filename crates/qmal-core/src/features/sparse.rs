//! Compressed sparse rows.

use std::sync::{Arc, OnceLock};

use super::Row;
use crate::{Error, Result, ensure};

const WHAT: &str = "sparse matrix";
/// A part of a matrix does not keep alive values that are this many times its own.
const MOST_SHARED: usize = 4;

/// A matrix in compressed sparse row (CSR) form, at 12 bytes a non-zero.
///
/// A matrix that is made from another shares the columns or the values where they are the same. So a
/// selection from a matrix of 0 and 1 takes 4 bytes a non-zero.
///
/// ```
/// use qmal_core::SparseMatrix;
///
/// let mut matrix = SparseMatrix::new(1_000_000);
/// matrix.push_row([(3, 1.0), (999_999, 2.0)])?;
/// assert_eq!(matrix.row(0).get(999_999), 2.0);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SparseMatrix {
    width: usize,
    offsets: Vec<usize>,
    columns: Arc<Vec<u32>>,
    /// If they are all 1, there may be more than there are columns.
    values: Arc<Vec<f64>>,
    has_only_ones: OnceLock<bool>,
}

impl PartialEq for SparseMatrix {
    fn eq(&self, other: &Self) -> bool {
        (self.width, &self.offsets, self.columns(), self.values())
            == (other.width, &other.offsets, other.columns(), other.values())
    }
}

impl SparseMatrix {
    /// A matrix of `width` columns and no rows yet.
    pub fn new(width: usize) -> Self {
        Self::unchecked(width, vec![0], Arc::default(), Arc::default())
    }

    fn unchecked(
        width: usize,
        offsets: Vec<usize>,
        columns: Arc<Vec<u32>>,
        values: Arc<Vec<f64>>,
    ) -> Self {
        Self { width, offsets, columns, values, has_only_ones: OnceLock::new() }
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
        Ok(Self::unchecked(width, offsets, columns.into(), values.into()))
    }

    /// Appends a row from `(column, value)` pairs in ascending order, leaving out zeros.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) -> Result<()> {
        let (row, start) = (self.nrows(), self.columns.len());
        self.push_sorted(entries);
        check_columns(&self.columns[start..], self.width, row).inspect_err(|_| {
            self.offsets.pop();
            Arc::make_mut(&mut self.columns).truncate(start);
            Arc::make_mut(&mut self.values).truncate(start);
        })
    }

    /// [`Self::push_row`] for entries that are known to be in order and in range.
    pub(super) fn push_sorted(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        let (columns, values) = (Arc::make_mut(&mut self.columns), Arc::make_mut(&mut self.values));
        values.truncate(columns.len());
        for (column, value) in entries.into_iter().filter(|&(_, value)| value != 0.0) {
            columns.push(u32::try_from(column).unwrap_or(u32::MAX));
            values.push(value);
        }
        self.offsets.push(values.len());
        self.has_only_ones.take();
    }

    /// Its own values, if they can stand for any `count` of them.
    fn ones_for(&self, count: usize) -> Option<Arc<Vec<f64>>> {
        let is_one = |&value: &f64| value == 1.0;
        ((self.values.len() / MOST_SHARED..=self.values.len()).contains(&count)
            && *self.has_only_ones.get_or_init(|| self.values.iter().all(is_one)))
        .then(|| self.values.clone())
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
        let spans = rows.chunk_by(|row, next| row + 1 == *next);
        let spans = spans.map(|run| self.offsets[run[0]]..self.offsets[run[run.len() - 1] + 1]);
        let mut columns = Vec::with_capacity(end);
        spans.clone().for_each(|span| columns.extend_from_slice(&self.columns[span]));
        let values = self.ones_for(end).unwrap_or_else(|| {
            let mut values = Vec::with_capacity(end);
            spans.for_each(|span| values.extend_from_slice(&self.values[span]));
            values.into()
        });
        Self::unchecked(self.width, offsets, columns.into(), values)
    }

    /// The `width` columns that have a position, each at that.
    pub(super) fn select_columns(&self, position_of: &[Option<u32>], width: usize) -> Self {
        let (mut offsets, mut columns) = (vec![0], Vec::with_capacity(self.columns.len()));
        let position = |&column: &u32| position_of[column as usize];
        let rows = self.offsets.windows(2).map(|ends| ends[0]..ends[1]);
        let mut keeps_order = true;
        for span in rows.clone() {
            let start = columns.len();
            columns.extend(self.columns[span].iter().filter_map(position));
            keeps_order &= columns[start..].is_sorted();
            columns[start..].sort_unstable();
            offsets.push(columns.len());
        }
        columns.shrink_to_fit();
        let unmoved = keeps_order && columns.len() == self.columns.len();
        let shared = unmoved.then(|| self.values.clone()).or_else(|| self.ones_for(columns.len()));
        let values = shared.unwrap_or_else(|| {
            let (mut values, mut entries) = (Vec::with_capacity(columns.len()), Vec::new());
            for span in rows {
                let kept = |at| Some((position(&self.columns[at])?, self.values[at]));
                entries.extend(span.filter_map(kept));
                entries.sort_unstable_by_key(|&(position, _)| position);
                values.extend(entries.drain(..).map(|(_, value)| value));
            }
            values.into()
        });
        Self::unchecked(width, offsets, columns.into(), values)
    }

    /// The same cells with these values, one for each. Zeros are left out.
    pub(super) fn with_values(&self, mut values: Vec<f64>) -> Self {
        if !values.contains(&0.0) {
            let (offsets, columns) = (self.offsets.clone(), self.columns.clone());
            return Self::unchecked(self.width, offsets, columns, values.into());
        }
        let (mut offsets, mut columns) = (vec![0], Vec::with_capacity(values.len()));
        for ends in self.offsets.windows(2) {
            let kept = (ends[0]..ends[1]).filter(|&at| values[at] != 0.0);
            columns.extend(kept.map(|at| self.columns[at]));
            offsets.push(columns.len());
        }
        values.retain(|&value| value != 0.0);
        Self::unchecked(self.width, offsets, columns.into(), values.into())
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
        &self.values[..self.columns.len()]
    }

    /// The memory of its own that a part of it with this many `rows` and `cells` takes.
    pub(super) fn part_bytes(&self, rows: usize, cells: usize) -> usize {
        let value = if self.ones_for(cells).is_some() { 0 } else { size_of::<f64>() };
        size_of::<usize>() * rows + (size_of::<u32>() + value) * cells
    }

    /// The memory that it takes, apart from what it shares with `other`.
    pub(super) fn bytes_beside(&self, other: Option<&Self>) -> usize {
        let has_own_columns = other.is_none_or(|it| !Arc::ptr_eq(&it.columns, &self.columns));
        let has_own_values = other.is_none_or(|it| !Arc::ptr_eq(&it.values, &self.values));
        size_of_val(self.offsets())
            + usize::from(has_own_columns) * size_of_val(self.columns())
            + usize::from(has_own_values) * size_of_val(self.values())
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
