//! The small symmetric matrices of the normal equations.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use qmal_core::{Error, Result};
use qmal_linalg::{Update, multiply, solve, symmetric_eigen};

use crate::kruskal::reciprocal_or_zero;

/// Eigenvalues below this share of the largest are rounding noise.
const NEGLIGIBLE: f64 = 1e-12;

/// The products of each pair of columns.
pub(super) fn gram(factor: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
    product(factor.t(), factor)
}

pub(crate) fn product(
    left: ArrayView2<'_, f64>,
    right: ArrayView2<'_, f64>,
) -> Result<Array2<f64>> {
    let mut product = Array2::zeros((left.nrows(), right.ncols()));
    multiply(product.view_mut(), Update::Overwrite, left, right).map_err(Error::other)?;
    Ok(product)
}

/// The Gram matrix of the Khatri-Rao product of the factors with these Gram matrices.
pub(super) fn joint<'a>(grams: impl Iterator<Item = &'a Array2<f64>>, rank: usize) -> Array2<f64> {
    grams.fold(Array2::ones((rank, rank)), |joint, gram| joint * gram)
}

/// The norm of each column of the factor.
pub(super) fn norms(gram: &Array2<f64>) -> Array1<f64> {
    gram.diag().mapv(f64::sqrt)
}

/// Updates the Gram matrix after the factor's columns have been scaled.
pub(super) fn scale(gram: &mut Array2<f64>, scales: &Array1<f64>) {
    *gram *= scales;
    *gram *= &scales.view().insert_axis(Axis(1));
}

/// The inverse, or where there is none the pseudo-inverse, taken with a unit diagonal so that the
/// columns' scales do not decide what is negligible.
pub(super) fn pseudo_inverse(mut gram: Array2<f64>) -> Result<Array2<f64>> {
    let scales = norms(&gram).mapv_into(reciprocal_or_zero);
    scale(&mut gram, &scales);
    let mut inverse = match safe_inverse(&gram) {
        Some(inverse) => inverse,
        None => truncated_inverse(&gram)?,
    };
    scale(&mut inverse, &scales);
    Ok(inverse)
}

/// The inverse by elimination, several times cheaper than by eigenvalues, if none is negligible.
fn safe_inverse(gram: &Array2<f64>) -> Option<Array2<f64>> {
    let rank = gram.nrows();
    let inverse = solve(gram.view(), Array2::eye(rank).view()).ok()?;
    // With a unit diagonal, the rank bounds the largest eigenvalue.
    let condition_bound = rank as f64 * inverse.fold(0.0, |sum, entry| sum + entry * entry).sqrt();
    // Elimination is accurate column by column, but the factor multiplies the inverse's rows.
    (condition_bound * NEGLIGIBLE < 1e-2).then_some(inverse.reversed_axes())
}

fn truncated_inverse(gram: &Array2<f64>) -> Result<Array2<f64>> {
    let eigen = symmetric_eigen(gram.view()).map_err(Error::other)?;
    let least = NEGLIGIBLE * eigen.values[eigen.values.len() - 1];
    let reciprocals = eigen.values.mapv(|value| if value > least { value.recip() } else { 0.0 });
    product((&eigen.vectors * &reciprocals).view(), eigen.vectors.t())
}
