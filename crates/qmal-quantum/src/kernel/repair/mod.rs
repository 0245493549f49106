//! The nearest positive semidefinite matrix, in short steps that can be cancelled.
//!
//! A library's eigendecomposition is one call that nothing can interrupt. Here reflections bring the
//! matrix to a tridiagonal `T`. What that lacks is `(|T| - T) / 2`, which needs no eigenvector, and
//! the same reflections carry it back.

mod absolute;
mod reflections;

use ndarray::{Array2, ArrayView2, Zip};
use qmal_core::{Context, Error, Result, ensure};

use self::reflections::Reflections;

/// A symmetric matrix that is 0 but on its diagonal and beside it.
struct Tridiagonal {
    diagonal: Vec<f64>,
    /// Entry `i` joins rows `i - 1` and `i`. The first is 0.
    links: Vec<f64>,
}

/// The positive semidefinite matrix nearest to the symmetric one with this lower triangle: its
/// negative eigenvalues are set to 0. Sampling and noise give a Gram matrix such eigenvalues.
///
/// It takes about 5 n^3 operations in parallel, and holds two more matrices of this size.
///
/// ```
/// let measured = ndarray::array![[1.0, 1.2], [1.2, 1.0]];
/// let repaired = qmal_quantum::nearest_positive_semidefinite(measured.view())?;
/// assert!(repaired.iter().all(|value| (value - 1.1).abs() < 1e-12));
/// # Ok::<(), qmal_core::Error>(())
/// ```
pub fn nearest_positive_semidefinite(matrix: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
    nearest_positive_semidefinite_with(matrix, &Context::default())
}

/// [`nearest_positive_semidefinite`] within a context's budget. It reports progress, and looks for
/// cancellation after every O(n) operations of a thread.
pub fn nearest_positive_semidefinite_with(
    matrix: ArrayView2<'_, f64>,
    context: &Context,
) -> Result<Array2<f64>> {
    let size = matrix.nrows();
    ensure::length("columns of a Gram matrix", size, matrix.ncols())?;
    context.budget().require("repairing a Gram matrix", bytes(size))?;
    let mut largest = 0.0_f64;
    for row in matrix.rows() {
        context.check_cancelled()?;
        let is_finite = row.iter().all(|value| value.is_finite());
        ensure::well_formed("Gram matrix", is_finite, "its values are not all finite")?;
        largest = row.fold(largest, |largest, value| largest.max(value.abs()));
    }
    if largest == 0.0 {
        return Ok(matrix.to_owned());
    }

    let task = context.task("repairing the Gram matrix", 3 * size * size);
    let (reflections, tridiagonal) = Reflections::new(matrix, largest, &task)?;
    let mut repaired = absolute::lacking(&tridiagonal, &task)?;
    qmal_linalg::mirror_lower(repaired.view_mut()).map_err(Error::other)?;
    reflections.undo(repaired.view_mut(), &task)?;
    reflections.undo(repaired.view_mut().reversed_axes(), &task)?;
    Zip::from(&mut repaired).and(matrix).par_for_each(|sum, value| *sum = value + largest * *sum);
    qmal_linalg::mirror_lower(repaired.view_mut()).map_err(Error::other)?;
    Ok(repaired)
}

/// The memory for repairing a matrix of `size` rows, itself included.
pub(super) fn bytes(size: usize) -> u128 {
    (size as u128).pow(2) * 4 * size_of::<f64>() as u128
}
