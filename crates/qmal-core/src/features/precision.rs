//! Reading features as `f64`, whichever way they are stored.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, CowArray, Ix2};
use qmal_runtime::MemoryBudget;

use super::{Features, Row, SingleMatrix, Storage, sparse_from_rows};
use crate::Result;

impl Features {
    /// Whether the values are stored as `f32`.
    pub fn is_single(&self) -> bool {
        self.single().is_some()
    }

    /// Whether the values are stored sparsely, or will be once they are [widened](Self::widened).
    pub fn widens_to_sparse(&self) -> bool {
        self.as_sparse().is_some() || self.single().is_some_and(|matrix| matrix.widens_to_sparse)
    }

    /// The same values, stored sparsely once they are `f64`. Values of `f32` stay where they are
    /// until then, since a third of them would take more room sparsely than all do now.
    #[must_use]
    pub fn sparse_once_widened(&self) -> Self {
        let Some(mut matrix) = self.single().map(SingleMatrix::view) else {
            return self.to_sparse();
        };
        matrix.widens_to_sparse = true;
        Self::of(Storage::Single(matrix))
    }

    /// The same values, stored as `f64`: a copy, which must fit the budget, if they are `f32`.
    ///
    /// ```
    /// use qmal_core::{Features, MemoryBudget};
    ///
    /// let single = Features::from(ndarray::array![[0.5_f32, 2.0]]);
    /// assert!(single.is_single() && !single.widened(MemoryBudget::default())?.is_single());
    /// assert!(single.widened(MemoryBudget::bytes(8)).is_err());
    /// # Ok::<(), qmal_core::Error>(())
    /// ```
    pub fn widened(&self, budget: MemoryBudget) -> Result<Self> {
        if self.is_single() {
            self.require_copy(budget)?;
        }
        Ok(self.widened_without_budget())
    }

    pub(crate) fn widened_without_budget(&self) -> Self {
        match self.single() {
            None => self.clone(),
            Some(matrix) if matrix.widens_to_sparse => self.to_sparse(),
            Some(_) => dense_from_rows(self.ncols(), &[self]).into(),
        }
    }

    /// Fails unless a copy as `f64`, such as [`map`](Self::map) makes, fits the budget.
    pub fn require_copy(&self, budget: MemoryBudget) -> Result<()> {
        let bytes = match self.widens_to_sparse() {
            true => 12 * self.rows().map(|row| row.non_zeros().count()).sum::<usize>(),
            false => 8 * self.stored_count(),
        };
        let what = format_args!("a copy of {} x {} values as f64", self.nrows(), self.ncols());
        Ok(budget.require(what, bytes as u128)?)
    }

    /// The row-major matrix, if it is stored densely.
    ///
    /// Values of `f32` are copied at the first call, and the copy is kept. [`rows`](Self::rows) and
    /// [`dense_rows`](Self::dense_rows) need no such copy.
    pub fn as_dense(&self) -> Option<ArrayView2<'_, f64>> {
        match &*self.0 {
            Storage::Dense(matrix) => Some(matrix.view()),
            Storage::Single(matrix) => {
                Some(matrix.as_double.get_or_init(|| dense_from_rows(self.ncols(), &[self])).view())
            }
            Storage::Sparse(_) => None,
        }
    }

    /// The row-major matrix: borrowed if it is dense `f64`, and otherwise built if it fits the budget.
    pub fn to_dense(&self, budget: MemoryBudget) -> Result<CowArray<'_, f64, Ix2>> {
        if let Storage::Dense(matrix) = &*self.0 {
            return Ok(matrix.view().into());
        }
        let (rows, columns) = (self.nrows(), self.ncols());
        let bytes = (rows as u128 * columns as u128).saturating_mul(size_of::<f64>() as u128);
        budget.require(format_args!("a dense table of {rows} x {columns}"), bytes)?;
        Ok(dense_from_rows(columns, &[self]).into())
    }

    /// The same values, stored sparsely.
    pub fn to_sparse(&self) -> Self {
        match self.as_sparse() {
            Some(_) => self.clone(),
            None => sparse_from_rows(self.ncols(), self.rows().map(Row::non_zeros)),
        }
    }

    /// The values that take up space: all of a dense matrix, the non-zeros of a sparse one. Values of
    /// `f32` are copied, as for [`as_dense`](Self::as_dense).
    pub fn stored_values(&self) -> &[f64] {
        match self.as_dense() {
            Some(matrix) => matrix.to_slice().expect("dense storage is row-major"),
            None => self.as_sparse().map_or(&[], |matrix| matrix.values()),
        }
    }

    /// The number of [stored values](Self::stored_values), without a copy of them.
    pub fn stored_count(&self) -> usize {
        self.as_sparse().map_or_else(|| self.nrows() * self.ncols(), |matrix| matrix.values().len())
    }

    /// Whether a test holds for all the [stored values](Self::stored_values), without a copy of them.
    pub fn all_stored(&self, holds: impl Fn(f64) -> bool) -> bool {
        // Without an early exit a run is vectorised.
        self.all_runs(&|run| run.iter().fold(true, |all, &value| all & holds(value)))
    }

    fn all_runs(&self, holds: &dyn Fn(&[f64]) -> bool) -> bool {
        let mut buffer = Vec::new();
        match self.is_single() {
            true => (0..self.nrows()).all(|row| holds(self.dense_rows(row..row + 1, &mut buffer))),
            false => self.stored_values().chunks(1024).all(holds),
        }
    }

    /// Every value of these rows, row after row: borrowed if they are dense `f64`, and otherwise
    /// written to `buffer`. Panics if a row does not exist, as indexing does.
    ///
    /// ```
    /// let features = qmal_core::Features::from(ndarray::array![[1_f32, 2.], [3., 4.], [5., 6.]]);
    /// assert_eq!(features.dense_rows(1..3, &mut Vec::new()), [3.0, 4.0, 5.0, 6.0]);
    /// ```
    pub fn dense_rows<'a>(&'a self, rows: Range<usize>, buffer: &'a mut Vec<f64>) -> &'a [f64] {
        let width = self.ncols();
        if let Storage::Dense(_) = &*self.0 {
            return &self.stored_values()[rows.start * width..rows.end * width];
        }
        buffer.resize(rows.len() * width, 0.0);
        rows.zip(buffer.chunks_mut(width.max(1))).for_each(|(row, to)| self.row(row).copy_to(to));
        buffer
    }
}

/// The rows of these `tables`, one table after another.
pub(super) fn dense_from_rows(width: usize, tables: &[&Features]) -> Array2<f64> {
    let mut matrix = Array2::zeros((tables.iter().map(|table| table.nrows()).sum(), width));
    let cells = matrix.as_slice_mut().expect("a new matrix is row-major");
    let rows = tables.iter().flat_map(|table| table.rows());
    for (to, row) in cells.chunks_mut(width.max(1)).zip(rows) {
        match row {
            // Memory that is never written to costs nothing.
            Row::Sparse { .. } => row.non_zeros().for_each(|(column, value)| to[column] = value),
            _ => row.copy_to(to),
        }
    }
    matrix
}
