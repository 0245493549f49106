//! What a kernel machine needs of its kernel.

mod classical;
mod pairwise;
mod panels;
mod postings;

use std::fmt::Debug;

use ndarray::{Array2, ArrayView2};
use qmal_core::{Context, Dataset, Diagnostics, Features, Result, ensure};
use rayon::prelude::*;

pub use self::classical::{Polynomial, Rbf};

/// The number of settings in each kernel's grid, so that all get the same tuning budget.
pub const KERNEL_CANDIDATES: usize = 7;

/// A symmetric similarity of two rows, with a width that may be left open to tuning.
///
/// Rows may be dense or sparse. The value for two rows should not depend on their order, nor on
/// the other rows of a call; a fit is then the same, bit for bit, under every memory budget.
pub trait Kernel: Clone + Debug + PartialEq + Send + Sync {
    /// The name of a support vector machine with this kernel, such as `rbf-svm`.
    fn svm_name(&self) -> String;

    /// The `left rows x right rows` matrix of values, computed in parallel.
    fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>>;

    /// The Gram matrix of `rows`. Override this to use its symmetry.
    fn gram(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
        self.block(rows, rows, context)
    }

    /// Whether a block of a few dozen rows like these costs about as much per value as a whole Gram matrix.
    ///
    /// If so, a large fit computes only the rows that it needs. If not, it computes the Gram
    /// matrix whole whenever that fits the memory budget.
    fn is_cheap_by_row(&self, _rows: &Features) -> bool {
        true
    }

    /// Whether a large fit should compute the Gram matrix whole, if that fits the memory budget: where
    /// it is not [cheap by row](Self::is_cheap_by_row), or the context's hardware needs large blocks.
    fn needs_whole_gram(&self, rows: &Features, _context: &Context) -> bool {
        !self.is_cheap_by_row(rows)
    }

    /// Whether tuning should compute one Gram matrix for all its folds. That pays if values are
    /// costly, and is right only if a value depends on its two rows alone.
    fn is_worth_sharing(&self) -> bool {
        false
    }

    /// The Gram matrix of `rows`, to be computed in parts by [`block`](Self::block).
    ///
    /// Override this to prepare the rows once for all parts.
    fn on_demand<'a>(&'a self, rows: &Features) -> Box<dyn GramParts + 'a> {
        by_blocks(self, rows)
    }

    /// This kernel with each open setting given a value that suits the training `rows`.
    ///
    /// A kernel with no open setting is returned as it is.
    fn resolve(&self, _rows: &Features) -> Self {
        self.clone()
    }

    /// The resolved kernels among which tuning should choose, the smoothest first:
    /// [`KERNEL_CANDIDATES`] of them if a setting is open, and otherwise one.
    fn candidates(&self, rows: &Features) -> Vec<Self> {
        vec![self.resolve(rows)]
    }

    /// Refuses, at once, settings out of range or rows of a `width` that cannot be handled.
    fn check(&self, _width: usize, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// [`check`](Self::check) where the rows are at hand, for a kernel whose limits follow their values.
    fn check_rows(&self, rows: &Features, context: &Context) -> Result<()> {
        self.check(rows.ncols(), context)
    }

    /// The settings, for the report of a model that keeps these rows.
    fn diagnostics(&self, _rows: &Features) -> Diagnostics {
        Diagnostics::default()
    }

    /// What its values on the `training` rows say of it, for [`Model::examine`](qmal_core::Model::examine).
    fn examine(&self, _training: &Dataset, _context: &Context) -> Result<Diagnostics> {
        Ok(Diagnostics::default())
    }
}

/// A Gram matrix of which any part can be had, from [`Kernel::on_demand`].
pub trait GramParts: Sync {
    /// Sets `out[i][j]` to the value at `rows[i]`, `columns[j]`.
    fn fill(
        &self,
        rows: &[usize],
        columns: &[usize],
        out: &mut [&mut [f64]],
        context: &Context,
    ) -> Result<()>;

    /// A whole row, if it is in memory already.
    fn stored_row(&self, _row: usize) -> Option<&[f64]> {
        None
    }
}

/// The Gram matrix of `rows`, each part of which is one [`Kernel::block`].
pub fn by_blocks<'a>(kernel: &'a impl Kernel, rows: &Features) -> Box<dyn GramParts + 'a> {
    Box::new(ByBlocks { kernel, rows: rows.clone() })
}

/// One part of a Gram matrix as a matrix of its own, if that fits the memory budget.
pub fn block_of(
    gram: &dyn GramParts,
    rows: &[usize],
    columns: &[usize],
    context: &Context,
) -> Result<Array2<f64>> {
    let shape = (rows.len(), columns.len());
    let bytes = shape.0 as u128 * shape.1 as u128 * size_of::<f64>() as u128;
    let what = format_args!("a kernel matrix of {} x {}", shape.0, shape.1);
    context.budget().require(what, bytes)?;
    let mut block = Array2::zeros(shape);
    if !block.is_empty() {
        let mut out: Vec<_> = block.outer_iter_mut().filter_map(|row| row.into_slice()).collect();
        gram.fill(rows, columns, &mut out, context)?;
    }
    Ok(block)
}

struct ByBlocks<'a, K> {
    kernel: &'a K,
    rows: Features,
}

impl<K: Kernel> GramParts for ByBlocks<'_, K> {
    fn fill(
        &self,
        rows: &[usize],
        columns: &[usize],
        out: &mut [&mut [f64]],
        context: &Context,
    ) -> Result<()> {
        let left = self.rows.select_rows(rows);
        let block = if rows == columns {
            self.kernel.gram(&left, context)?
        } else {
            self.kernel.block(&left, &self.rows.select_rows(columns), context)?
        };
        check_shape(block.view(), rows.len(), columns.len())?;
        out.par_iter_mut().enumerate().for_each(|(row, out)| block.row(row).assign_to(&mut **out));
        Ok(())
    }
}

/// Refuses a kernel's block of the wrong shape.
pub(super) fn check_shape(block: ArrayView2<'_, f64>, rows: usize, columns: usize) -> Result<()> {
    ensure::length("rows of kernel values", rows, block.nrows())?;
    ensure::length("columns of kernel values", columns, block.ncols())
}

/// A kernel's block, checked to be `rows x columns`, in row-major order.
pub(super) fn row_major(block: Array2<f64>, rows: usize, columns: usize) -> Result<Array2<f64>> {
    check_shape(block.view(), rows, columns)?;
    Ok(if block.is_standard_layout() { block } else { block.as_standard_layout().into_owned() })
}
