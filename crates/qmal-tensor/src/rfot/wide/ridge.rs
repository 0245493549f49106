//! The ridge regression that turns loadings into votes.
//!
//! With the thin singular value decomposition `Z = U sqrt(E) V'` of the centred, weighted inputs,
//! the fit under a penalty `p` is `U E / (E + p) U' Y`. Leaving a row out divides its residual by
//! one less its leverage, so every penalty is cross-validated for the price of one decomposition.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use qmal_core::{Error, Result};
use qmal_linalg::{Update, rank_update, symmetric_eigen};

use crate::cp::gram::product;
use crate::rfot::labelled::LabelledRows;

/// The penalties that are tried, as multiples of the inputs' summed variance.
const PENALTIES: [f64; 7] = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0];
/// An eigenvalue below this share of their sum is rounding noise.
const NEGLIGIBLE: f64 = 1e-12;

/// The votes `inputs x weights + intercepts`, which sum to 1 over the classes.
pub(super) struct Ridge {
    /// A row for each input, and a column for each class.
    pub(super) weights: Array2<f64>,
    pub(super) intercepts: Array1<f64>,
}

impl Ridge {
    /// Fits 1 for each row's own class and 0 for the others, in O(rows x inputs x the lesser of them).
    pub(super) fn fit(mut inputs: Array2<f64>, known: &LabelledRows) -> Result<Self> {
        let count = known.rows.len();
        let shares = Array1::from_iter(known.rows.iter().map(|row| row.weight / count as f64));
        let mut targets = Array2::from_shape_fn((count, known.classes), |(row, class)| {
            f64::from(known.rows[row].class == class)
        });
        let roots = shares.sqrt().insert_axis(Axis(1));
        let [input_means, target_means] = [&mut inputs, &mut targets].map(|values| {
            let mut means = Array1::zeros(values.ncols());
            values
                .outer_iter()
                .zip(&shares)
                .for_each(|(row, &share)| means.scaled_add(share, &row));
            *values -= &means;
            *values *= &roots;
            means
        });

        let (values, vectors) = left_singular(inputs.view())?;
        let projected = product(vectors.t(), targets.view())?;
        let squares = vectors.pow2();
        let mut best = (f64::INFINITY, Array2::zeros(projected.dim()));
        for penalty in PENALTIES.map(|penalty| penalty * values.sum() / count as f64) {
            let kept = &values / (&values + penalty);
            let fitted = &projected * &kept.view().insert_axis(Axis(1));
            let residuals = &targets - product(vectors.view(), fitted.view())?;
            let freedom = 1.0 - &shares - squares.dot(&kept);
            let error = (residuals.pow2().sum_axis(Axis(1)) / freedom.pow2()).sum();
            if error < best.0 {
                best = (error, &projected / (&values + penalty).insert_axis(Axis(1)));
            }
        }
        let weights = product(inputs.t(), product(vectors.view(), best.1.view())?.view())?;
        Ok(Self { intercepts: target_means - input_means.dot(&weights), weights })
    }
}

/// The squared singular values that are not negligible and their left vectors, from the smaller of
/// the two Gram matrices.
fn left_singular(matrix: ArrayView2<'_, f64>) -> Result<(Array1<f64>, Array2<f64>)> {
    let is_tall = matrix.nrows() > matrix.ncols();
    let short = if is_tall { matrix.t() } else { matrix.view() };
    let mut gram = Array2::zeros((short.nrows(), short.nrows()));
    rank_update(gram.view_mut(), Update::Overwrite, short).map_err(Error::other)?;
    let eigen = symmetric_eigen(gram.view()).map_err(Error::other)?;
    let least = NEGLIGIBLE * eigen.values.sum().max(1.0);
    let kept: Vec<_> = (0..gram.nrows()).filter(|&at| eigen.values[at] > least).collect();
    let (values, vectors) =
        (eigen.values.select(Axis(0), &kept), eigen.vectors.select(Axis(1), &kept));
    let vectors =
        if is_tall { product(matrix, (vectors / values.sqrt()).view())? } else { vectors };
    Ok((values, vectors))
}
