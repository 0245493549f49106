//! The feature matrix, dense or sparse.

mod convert;
mod distinct;
mod row;
mod sparse;

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, CowArray, Ix2};
use qmal_runtime::MemoryBudget;

pub use distinct::DistinctRows;
pub use row::Row;
pub use sparse::SparseMatrix;

use crate::{Error, Result, ensure};

/// A matrix with one row per sample, dense or sparse. NaN marks a missing cell.
///
/// It is immutable, and clones share their storage. It converts from an ndarray matrix of `f64` or
/// `f32`, from a view of or a reference to one, from a [`SparseMatrix`] and, with `try_into`, from
/// rows as `Vec<Vec<_>>`.
///
/// ```
/// use ndarray::array;
/// use qmal_core::Features;
///
/// let features = Features::from(array![[0.0, 2.0, 0.0], [1.0, 0.0, 3.0]]);
/// let entries: Vec<_> = features.to_sparse().row(1).non_zeros().collect();
/// assert_eq!(entries, [(0, 1.0), (2, 3.0)]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Features(Arc<Storage>);

#[derive(Debug, PartialEq)]
enum Storage {
    /// Always in row-major order.
    Dense(Array2<f64>),
    Sparse(SparseMatrix),
}

impl Features {
    /// The number of rows.
    pub fn nrows(&self) -> usize {
        match &*self.0 {
            Storage::Dense(matrix) => matrix.nrows(),
            Storage::Sparse(matrix) => matrix.nrows(),
        }
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        match &*self.0 {
            Storage::Dense(matrix) => matrix.ncols(),
            Storage::Sparse(matrix) => matrix.ncols(),
        }
    }

    /// One row. Panics if there is no such row, as indexing does.
    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        match &*self.0 {
            Storage::Dense(matrix) => {
                Row::Dense(matrix.row(row).to_slice().expect("dense storage is row-major"))
            }
            Storage::Sparse(matrix) => matrix.row(row),
        }
    }

    /// The rows in order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.nrows()).map(|row| self.row(row))
    }

    /// The row-major matrix, if it is stored densely.
    pub fn as_dense(&self) -> Option<ArrayView2<'_, f64>> {
        match &*self.0 {
            Storage::Dense(matrix) => Some(matrix.view()),
            Storage::Sparse(_) => None,
        }
    }

    /// The matrix, if it is stored sparsely.
    pub fn as_sparse(&self) -> Option<&SparseMatrix> {
        match &*self.0 {
            Storage::Dense(_) => None,
            Storage::Sparse(matrix) => Some(matrix),
        }
    }

    /// The row-major matrix: borrowed if dense, and otherwise built if it fits the budget.
    pub fn to_dense(&self, budget: MemoryBudget) -> Result<CowArray<'_, f64, Ix2>> {
        if let Some(matrix) = self.as_dense() {
            return Ok(matrix.into());
        }
        let (rows, columns) = (self.nrows(), self.ncols());
        let bytes = (rows as u128 * columns as u128).saturating_mul(size_of::<f64>() as u128);
        budget.require(format_args!("a dense table of {rows} x {columns}"), bytes)?;
        let mut matrix = Array2::zeros((rows, columns));
        for (mut dense, row) in matrix.outer_iter_mut().zip(self.rows()) {
            row.non_zeros().for_each(|(column, value)| dense[column] = value);
        }
        Ok(matrix.into())
    }

    /// The same values, stored sparsely.
    pub fn to_sparse(&self) -> Self {
        match self.as_sparse() {
            Some(_) => self.clone(),
            None => sparse_from_rows(self.ncols(), self.rows().map(Row::non_zeros)),
        }
    }

    /// These rows, in this order. Panics if one does not exist, as indexing does.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        if rows.iter().copied().eq(0..self.nrows()) {
            return self.clone();
        }
        match &*self.0 {
            Storage::Dense(matrix) => matrix.select(Axis(0), rows).into(),
            Storage::Sparse(matrix) => matrix.select_rows(rows).into(),
        }
    }

    /// These columns, in this order. Each must exist and be named once.
    pub fn select_columns(&self, columns: &[usize]) -> Result<Self> {
        if columns.iter().copied().eq(0..self.ncols()) {
            return Ok(self.clone());
        }
        let mut position_of = vec![None; self.ncols()];
        for (position, &column) in columns.iter().enumerate() {
            match position_of.get_mut(column) {
                Some(slot @ None) => *slot = Some(position),
                _ => {
                    return Err(Error::unsuitable(format_args!(
                        "column {column} is selected twice, or is not among the {} columns",
                        self.ncols()
                    )));
                }
            }
        }
        if let Some(matrix) = self.as_dense() {
            let shape = (self.nrows(), columns.len());
            return Ok(Array2::from_shape_fn(shape, |(row, at)| matrix[[row, columns[at]]]).into());
        }
        let mut selected = SparseMatrix::new(columns.len());
        let mut entries = Vec::new();
        for row in self.rows() {
            let kept = |(column, value): (usize, f64)| Some((position_of[column]?, value));
            entries.extend(row.non_zeros().filter_map(kept));
            entries.sort_unstable_by_key(|&(position, _)| position);
            selected.push_sorted(entries.drain(..));
        }
        Ok(selected.into())
    }

    /// Replaces each value by `replace(column, value)`, in the same kind of storage.
    ///
    /// A sparse matrix only visits its stored values, so `replace` must leave 0 at 0.
    pub fn map(&self, replace: impl Fn(usize, f64) -> f64) -> Self {
        match self.as_dense() {
            Some(matrix) => {
                let replaced = |(row, column)| replace(column, matrix[[row, column]]);
                Array2::from_shape_fn(matrix.dim(), replaced).into()
            }
            None => {
                let replaced = |(column, value)| (column, replace(column, value));
                sparse_from_rows(self.ncols(), self.rows().map(|row| row.non_zeros().map(replaced)))
            }
        }
    }

    /// These rows followed by `other`'s, stored sparsely unless both are dense.
    pub fn stack(&self, other: &Self) -> Result<Self> {
        ensure::length("feature columns", self.ncols(), other.ncols())?;
        if let (Some(top), Some(bottom)) = (self.as_dense(), other.as_dense()) {
            return Ok(ndarray::concatenate(Axis(0), &[top, bottom]).map_err(Error::other)?.into());
        }
        Ok(sparse_from_rows(self.ncols(), self.rows().chain(other.rows()).map(Row::non_zeros)))
    }

    /// The values that take up space: all of a dense matrix, the non-zeros of a sparse one.
    pub fn stored_values(&self) -> &[f64] {
        match &*self.0 {
            Storage::Dense(matrix) => matrix.as_slice().expect("dense storage is row-major"),
            Storage::Sparse(matrix) => matrix.values(),
        }
    }

    /// Fails unless there are `width` columns and every value is finite: what a model needs.
    pub fn check_complete(&self, width: usize) -> Result<()> {
        ensure::length("feature columns", width, self.ncols())?;
        // Without an early exit the usual case, all finite, is vectorised.
        if self.stored_values().iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Ok(());
        }
        self.check_values(f64::is_finite)
    }

    /// Fails with [`Error::NotFinite`] at the first non-zero value that is not `allowed`.
    pub fn check_values(&self, allowed: impl Fn(f64) -> bool) -> Result<()> {
        for (row, values) in self.rows().enumerate() {
            if let Some((column, value)) = values.non_zeros().find(|&(_, value)| !allowed(value)) {
                return Err(Error::NotFinite { row, column, value });
            }
        }
        Ok(())
    }
}

fn sparse_from_rows(
    width: usize,
    rows: impl Iterator<Item = impl Iterator<Item = (usize, f64)>>,
) -> Features {
    let mut matrix = SparseMatrix::new(width);
    rows.for_each(|entries| matrix.push_sorted(entries));
    matrix.into()
}
