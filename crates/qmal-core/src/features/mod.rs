//! The feature matrix, dense or sparse.

mod convert;
mod distinct;
mod parts;
mod precision;
mod row;
mod single;
mod sparse;

use std::sync::Arc;

use ndarray::Array2;
use rayon::prelude::*;

pub use distinct::DistinctRows;
pub use row::Row;
pub use single::{SingleBlock, SingleRow, as_single};
pub use sparse::SparseMatrix;

use self::precision::dense_from_rows;
use self::single::SingleMatrix;
use crate::{Error, Result, ensure};

/// A matrix with one row per sample, dense or sparse. NaN marks a missing cell.
///
/// It is immutable, and clones share their storage. It converts from an ndarray matrix of `f64` or
/// `f32`, from a view of or a reference to one, from a [`SparseMatrix`] and, with `try_into`, from
/// rows as `Vec<Vec<_>>`.
///
/// A matrix of `f32` stays `f32`: an owned one is moved, and a view is copied. Its subsets of rows
/// and columns are views that keep the whole in memory. Results are those for the same values as `f64`.
///
/// ```
/// use ndarray::array;
/// use qmal_core::Features;
///
/// let features = Features::from(array![[0.0, 2.0, 0.0], [1.0, 0.0, 3.0]]);
/// let entries: Vec<_> = features.to_sparse().row(1).non_zeros().collect();
/// assert_eq!(entries, [(0, 1.0), (2, 3.0)]);
/// ```
#[derive(Clone, Debug)]
pub struct Features(Arc<Storage>);

#[derive(Debug)]
enum Storage {
    /// Always in row-major order.
    Dense(Array2<f64>),
    Single(SingleMatrix),
    Sparse(SparseMatrix),
}

/// Precision makes no difference, but dense and sparse matrices are never equal.
impl PartialEq for Features {
    fn eq(&self, other: &Self) -> bool {
        let form = |it: &Self| (it.nrows(), it.ncols(), it.widens_to_sparse());
        let are_equal = |(left, right): (Row<'_>, Row<'_>)| left.non_zeros().eq(right.non_zeros());
        form(self) == form(other) && self.rows().zip(other.rows()).all(are_equal)
    }
}

impl Features {
    fn of(storage: Storage) -> Self {
        Self(Arc::new(storage))
    }

    fn single(&self) -> Option<&SingleMatrix> {
        match &*self.0 {
            Storage::Single(matrix) => Some(matrix),
            _ => None,
        }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        match &*self.0 {
            Storage::Dense(matrix) => matrix.nrows(),
            Storage::Single(matrix) => matrix.nrows(),
            Storage::Sparse(matrix) => matrix.nrows(),
        }
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        match &*self.0 {
            Storage::Dense(matrix) => matrix.ncols(),
            Storage::Single(matrix) => matrix.ncols(),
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
            Storage::Single(matrix) => Row::Single(matrix.row(row)),
            Storage::Sparse(matrix) => matrix.row(row),
        }
    }

    /// The rows in order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.nrows()).map(|row| self.row(row))
    }

    /// The matrix, if it is stored sparsely.
    pub fn as_sparse(&self) -> Option<&SparseMatrix> {
        match &*self.0 {
            Storage::Sparse(matrix) => Some(matrix),
            _ => None,
        }
    }

    /// The memory that the values take.
    pub fn bytes(&self) -> usize {
        match &*self.0 {
            Storage::Dense(matrix) => size_of::<f64>() * matrix.len(),
            Storage::Single(_) => size_of::<f32>() * self.stored_count(),
            Storage::Sparse(matrix) => matrix.bytes_beside(None),
        }
    }

    /// The memory that they take beside the `source` that they were made from, and may share with.
    pub fn bytes_beside(&self, source: &Self) -> usize {
        match (&*self.0, &*source.0) {
            _ if Arc::ptr_eq(&self.0, &source.0) => 0,
            (Storage::Single(_), Storage::Single(_)) => 0,
            (Storage::Sparse(matrix), Storage::Sparse(source)) => matrix.bytes_beside(Some(source)),
            _ => self.bytes(),
        }
    }

    /// These rows, in this order. Panics if one does not exist, as indexing does.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        if rows.iter().copied().eq(0..self.nrows()) {
            return self.clone();
        }
        match &*self.0 {
            Storage::Dense(_) => {
                by_rows(rows.len(), self.ncols(), &|at, to| self.row(rows[at]).copy_to(to))
            }
            Storage::Single(matrix) => Self::of(Storage::Single(matrix.select_rows(rows))),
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
                Some(slot @ None) => *slot = Some(position as u32),
                _ => {
                    return Err(Error::unsuitable(format_args!(
                        "column {column} is selected twice, or is not among the {} columns",
                        self.ncols()
                    )));
                }
            }
        }
        Ok(match &*self.0 {
            Storage::Dense(matrix) => {
                let shape = (self.nrows(), columns.len());
                Array2::from_shape_fn(shape, |(row, at)| matrix[[row, columns[at]]]).into()
            }
            Storage::Single(matrix) => Self::of(Storage::Single(matrix.select_columns(columns))),
            Storage::Sparse(matrix) => matrix.select_columns(&position_of, columns.len()).into(),
        })
    }

    /// Replaces each value by `replace(column, value)`, in the storage that it has as `f64`.
    ///
    /// A sparse matrix only visits its stored values, so `replace` must leave 0 at 0.
    pub fn map(&self, replace: impl Fn(usize, f64) -> f64 + Sync) -> Self {
        if let Some(matrix) = self.as_sparse() {
            let cells = matrix.columns().iter().zip(matrix.values());
            let values = cells.map(|(&column, &value)| replace(column as usize, value));
            return matrix.with_values(values.collect()).into();
        }
        if self.widens_to_sparse() {
            let replaced = |(column, value)| (column, replace(column, value));
            let rows = self.rows().map(|row| row.non_zeros().map(replaced));
            return sparse_from_rows(self.ncols(), rows);
        }
        by_rows(self.nrows(), self.ncols(), &|row, to| {
            self.row(row).copy_to(to);
            to.iter_mut().enumerate().for_each(|(column, value)| *value = replace(column, *value));
        })
    }

    /// Replaces each missing cell by its column's entry in `fills`. Values of `f32` are not copied
    /// if the fills are such values too.
    pub fn fill_missing(&self, fills: &[f64]) -> Result<Self> {
        ensure::length("values for missing cells", self.ncols(), fills.len())?;
        Ok(match self.single().and_then(|matrix| matrix.filled(fills)) {
            Some(filled) => Self::of(Storage::Single(filled)),
            None => self.map(|column, value| if value.is_nan() { fills[column] } else { value }),
        })
    }

    /// These rows followed by `other`'s, stored sparsely unless both are dense.
    pub fn stack(&self, other: &Self) -> Result<Self> {
        ensure::length("feature columns", self.ncols(), other.ncols())?;
        let singles = self.single().zip(other.single());
        if let Some(both) = singles.and_then(|(top, bottom)| top.stack(bottom)) {
            return Ok(Self::of(Storage::Single(both)));
        }
        if !self.widens_to_sparse() && !other.widens_to_sparse() {
            return Ok(dense_from_rows(self.ncols(), &[self, other]).into());
        }
        Ok(sparse_from_rows(self.ncols(), self.rows().chain(other.rows()).map(Row::non_zeros)))
    }

    /// Whether no value is missing or infinite.
    pub fn is_finite(&self) -> bool {
        self.single().is_some_and(SingleMatrix::has_finite_blocks)
            || self.all_stored(f64::is_finite)
    }

    /// Fails unless there are `width` columns and every value is finite: what a model needs.
    pub fn check_complete(&self, width: usize) -> Result<()> {
        ensure::length("feature columns", width, self.ncols())?;
        if self.is_finite() { Ok(()) } else { self.check_values(f64::is_finite) }
    }

    /// Fails with [`Error::NotFinite`] at the first non-zero value that is not `allowed`.
    pub fn check_values(&self, allowed: impl Fn(f64) -> bool) -> Result<()> {
        if self.all_stored(&allowed) {
            return Ok(());
        }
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

/// A dense matrix whose rows `write` sets, in parallel.
fn by_rows(rows: usize, width: usize, write: &(dyn Fn(usize, &mut [f64]) + Sync)) -> Features {
    const CELLS_PER_JOB: usize = 1 << 16;
    let (mut matrix, width) = (Array2::zeros((rows, width)), width.max(1));
    let cells = matrix.as_slice_mut().expect("a new matrix is row-major");
    let rows = cells.par_chunks_mut(width).enumerate().with_min_len(CELLS_PER_JOB.div_ceil(width));
    rows.for_each(|(row, to)| write(row, to));
    matrix.into()
}
