//! The table of scores that a model fills row by row.

use ndarray::Array2;
use qmal_core::{Context, Error, Predictions, Result};
use rayon::prelude::*;

/// The most classes that a stored model may name, whether or not they had training rows.
pub(crate) const MAX_CLASSES: usize = 1 << 24;

/// Lets `fill` set each row's scores, which start at 0, and scales them to a sum of 1.
pub(crate) fn tabulate(
    rows: usize,
    classes: usize,
    context: &Context,
    fill: impl Fn(usize, &mut [f64]) + Sync,
) -> Result<Predictions> {
    let bytes = rows as u128 * classes as u128 * size_of::<f64>() as u128;
    context.budget().require(format_args!("a table of {rows} x {classes} scores"), bytes)?;
    let mut table = vec![0.0; rows * classes];
    table.par_chunks_mut(classes).with_min_len(1024).enumerate().for_each(|(row, scores)| {
        fill(row, scores);
        let sum: f64 = scores.iter().sum();
        scores.iter_mut().for_each(|score| *score /= sum);
    });
    let table = Array2::from_shape_vec((rows, classes), table).map_err(Error::other)?;
    Ok(Predictions::from_scores(table))
}

/// Scales values to a sum of 1, unless all are 0.
pub(crate) fn normalised(values: &[f64]) -> Vec<f64> {
    let sum: f64 = values.iter().sum();
    values.iter().map(|value| if sum > 0.0 { value / sum } else { 0.0 }).collect()
}
