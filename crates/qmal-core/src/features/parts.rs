//! Parts of a matrix, made only if they fit the memory budget.

use qmal_runtime::{Context, MemoryBudget};

use super::{Features, Storage};
use crate::Result;

impl Features {
    /// The memory that [`select_rows`](Self::select_rows) would add. It costs O(rows).
    pub fn bytes_of_rows(&self, rows: &[usize]) -> usize {
        match &*self.0 {
            _ if rows.iter().copied().eq(0..self.nrows()) => 0,
            Storage::Dense(_) => size_of::<f64>() * rows.len() * self.ncols(),
            Storage::Single(_) => size_of_val(rows),
            Storage::Sparse(matrix) => {
                let length = |&row: &usize| matrix.offsets()[row + 1] - matrix.offsets()[row];
                matrix.part_bytes(rows.len(), rows.iter().map(length).sum())
            }
        }
    }

    /// [`select_rows`](Self::select_rows) if the copy fits the budget, with the context for work
    /// while it is kept.
    ///
    /// ```
    /// use qmal_core::{Context, Features, MemoryBudget};
    ///
    /// let features = Features::from(ndarray::Array2::<f64>::zeros((9, 2)));
    /// let context = Context::default().with_budget(MemoryBudget::bytes(50));
    /// let (_two_rows, context) = features.select_rows_within(&[3, 5], &context)?;
    /// assert!(features.select_rows_within(&[0, 1], &context).is_err());
    /// # Ok::<(), qmal_core::Error>(())
    /// ```
    pub fn select_rows_within(&self, rows: &[usize], context: &Context) -> Result<(Self, Context)> {
        let context = self.reserve_rows(rows, context)?;
        Ok((self.select_rows(rows), context))
    }

    /// The context for work while a copy of these rows is kept, unless that cannot fit.
    pub fn reserve_rows(&self, rows: &[usize], context: &Context) -> Result<Context> {
        let what = format_args!("a copy of {} rows", rows.len());
        Ok(context.reserve(what, self.bytes_of_rows(rows))?)
    }

    /// Fails unless the budget holds what [`map`](Self::map) makes.
    pub fn require_new_values(&self, budget: MemoryBudget) -> Result<()> {
        if self.is_single() {
            return self.require_copy(budget);
        }
        let what = format_args!("changing the values of {} rows", self.nrows());
        Ok(budget.require(what, (size_of::<f64>() * self.stored_count()) as u128)?)
    }

    /// [`select_columns`](Self::select_columns) if the copy fits the budget.
    pub fn select_columns_within(&self, columns: &[usize], context: &Context) -> Result<Self> {
        let bytes = match &*self.0 {
            _ if columns.iter().copied().eq(0..self.ncols()) => 0,
            Storage::Dense(_) => size_of::<f64>() * self.nrows() * columns.len(),
            Storage::Single(_) => size_of_val(columns),
            // No part is larger than the whole, and counting takes a pass.
            Storage::Sparse(_) if self.bytes() <= context.budget().as_bytes() => 0,
            Storage::Sparse(matrix) => {
                let mut stays = vec![false; self.ncols()];
                columns.iter().filter(|&&at| at < self.ncols()).for_each(|&at| stays[at] = true);
                let cells = matrix.columns().iter().filter(|&&at| stays[at as usize]).count();
                match cells == self.stored_count() && columns.is_sorted() {
                    true => size_of_val(matrix.offsets()) + size_of_val(matrix.columns()),
                    false => matrix.part_bytes(self.nrows(), cells),
                }
            }
        };
        let what = format_args!("a copy of {} columns", columns.len());
        context.budget().require(what, bytes as u128)?;
        self.select_columns(columns)
    }
}
