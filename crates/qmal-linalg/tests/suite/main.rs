//! One suite for both back ends: run it with and without `--features lapack`.

mod factor;
mod product;

use ndarray::Array2;

/// Entries from -1 to 1 without a pattern that could hide a mistake.
fn scattered(rows: usize, columns: usize, salt: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| {
        (((row * 31 + salt) * (column * 17 + row + 3)) as f64).sin()
    })
}

#[track_caller]
fn assert_close(found: &Array2<f64>, expected: &Array2<f64>) {
    assert_eq!(found.dim(), expected.dim());
    assert!((found - expected).iter().all(|gap| gap.abs() < 1e-9), "{found}\n{expected}");
}
