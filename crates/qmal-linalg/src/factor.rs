//! Eigendecompositions and linear systems.

use ndarray::{Array1, Array2, ArrayView2};
use num_complex::Complex64;

use crate::backend::factor;
use crate::error::{Error, Result, ensure_shape};

/// `A = V diag(values) V^H`, with orthonormal columns in `V`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Eigen<T> {
    /// The eigenvalues, ascending.
    pub values: Array1<f64>,
    /// The eigenvectors, as columns in the same order. Their signs or phases are arbitrary.
    pub vectors: Array2<T>,
}

/// The eigendecomposition of the real symmetric matrix with this lower triangle, in O(n^3).
///
/// ```
/// let eigen = qmal_linalg::symmetric_eigen(ndarray::array![[2.0, 1.0], [1.0, 2.0]].view())?;
/// assert!((eigen.values[0] - 1.0).abs() < 1e-14 && (eigen.values[1] - 3.0).abs() < 1e-14);
/// # Ok::<(), qmal_linalg::Error>(())
/// ```
pub fn symmetric_eigen(matrix: ArrayView2<'_, f64>) -> Result<Eigen<f64>> {
    ensure_square(matrix, f64::is_finite)?;
    if matrix.is_empty() { Ok(Eigen::default()) } else { factor::eigen(matrix) }
}

/// The eigendecomposition of the Hermitian matrix with this lower triangle, in O(n^3).
pub fn hermitian_eigen(matrix: ArrayView2<'_, Complex64>) -> Result<Eigen<Complex64>> {
    ensure_square(matrix, Complex64::is_finite)?;
    if matrix.is_empty() { Ok(Eigen::default()) } else { factor::eigen(matrix) }
}

/// The `X` of `matrix X = right_sides`, by LU with partial pivoting, in O(n^3).
///
/// The matrix may be indefinite. Its condition is not estimated: where it may be nearly singular,
/// look at its [eigenvalues](symmetric_eigen).
pub fn solve(matrix: ArrayView2<'_, f64>, right_sides: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
    ensure_square(matrix, f64::is_finite)?;
    ensure_shape("the right-hand side", right_sides.dim(), (matrix.nrows(), right_sides.ncols()))?;
    ensure_finite("the right-hand side", right_sides, f64::is_finite)?;
    let mut solution = right_sides.to_owned();
    if !solution.is_empty() {
        factor::solve_in_place(matrix, solution.view_mut())?;
    }
    if solution.iter().all(|value| value.is_finite()) { Ok(solution) } else { Err(Error::Singular) }
}

fn ensure_square<T: Copy>(matrix: ArrayView2<'_, T>, is_finite: fn(T) -> bool) -> Result<()> {
    ensure_shape("the square matrix", matrix.dim(), (matrix.nrows(), matrix.nrows()))?;
    ensure_finite("the matrix", matrix, is_finite)
}

fn ensure_finite<T: Copy>(
    what: &'static str,
    matrix: ArrayView2<'_, T>,
    is_finite: fn(T) -> bool,
) -> Result<()> {
    match matrix.indexed_iter().find(|(_, value)| !is_finite(**value)) {
        Some(((row, column), _)) => Err(Error::NotFinite { what, row, column }),
        None => Ok(()),
    }
}
