//! Scores from the sums of each column.

use qmal_core::{Dataset, Error, Result, Supervised};

/// Each column's weighted variance.
pub(super) fn variances(data: &Dataset) -> Result<Vec<f64>> {
    let (means, total) = means(data)?;
    let (mut squares, mut listed) = (vec![0.0; data.ncols()], vec![0.0; data.ncols()]);
    for_each_cell(data, |column, value, weight| {
        squares[column] += weight * (value - means[column]).powi(2);
        listed[column] += weight;
    });
    let at_zero = |column: usize| (total - listed[column]).max(0.0) * means[column].powi(2);
    Ok((0..data.ncols()).map(|column| (squares[column] + at_zero(column)) / total).collect())
}

/// Each column's weighted mean, and the weight of all rows.
pub(crate) fn means(data: &Dataset) -> Result<(Vec<f64>, f64)> {
    data.features().check_complete(data.ncols())?;
    let total: f64 = (0..data.nrows()).map(|row| data.weight(row)).sum();
    qmal_core::ensure::positive("the weight of all rows", total)?;
    let mut sums = vec![0.0; data.ncols()];
    for_each_cell(data, |column, value, weight| sums[column] += weight * value);
    Ok((sums.into_iter().map(|sum| sum / total).collect(), total))
}

fn for_each_cell(data: &Dataset, mut visit: impl FnMut(usize, f64, f64)) {
    for (row, cells) in data.features().rows().enumerate() {
        let weight = data.weight(row);
        cells.non_zeros().for_each(|(column, value)| visit(column, value, weight));
    }
}

/// Each column's sums by class, against those that the classes' shares predict.
pub(super) fn chi_squared(data: &Dataset) -> Result<Vec<f64>> {
    let rows = Supervised::new(data)?;
    let mut rows_of = vec![Vec::new(); rows.class_count];
    rows.labels.iter().enumerate().for_each(|(row, &class)| rows_of[class].push(row));
    let total: f64 = rows.weights.iter().sum();

    // Σ (observed - expected)² / expected is (Σ observed² / share) / all - all.
    let (mut all, mut squares) = (vec![0.0; data.ncols()], vec![0.0; data.ncols()]);
    let mut observed = vec![0.0; data.ncols()];
    for members in rows_of.iter().filter(|members| !members.is_empty()) {
        for &row in members {
            for (column, value) in rows.features.row(row).non_zeros() {
                if value < 0.0 {
                    let found = format!("{value} in `{}`", data.columns()[column]);
                    return Err(Error::unsuitable(format_args!(
                        "chi2 takes no negative values, but found {found}"
                    )));
                }
                observed[column] += rows.weights[row] * value;
            }
        }
        let share = members.iter().map(|&row| rows.weights[row]).sum::<f64>() / total;
        for (column, observed) in observed.iter_mut().map(std::mem::take).enumerate() {
            all[column] += observed;
            squares[column] += observed * observed / share;
        }
    }
    // An all-zero column gives NaN, which `max` turns to 0.
    Ok(squares.iter().zip(all).map(|(squares, all)| (squares / all - all).max(0.0)).collect())
}
