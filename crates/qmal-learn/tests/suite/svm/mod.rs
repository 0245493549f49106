//! Support vector machines: against LIBSVM, the optimality conditions and naive formulas.

mod classifier;
mod kernels;
mod landmarks;
mod one_class;
mod reference;
mod solver;

use ndarray::Array2;
use qmal_core::{Dataset, Seed};
use rand::RngExt;

pub(crate) fn uniform(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = Seed::new(seed).rng();
    Array2::from_shape_simple_fn((rows, columns), || rng.random())
}

/// Classes in bands across the first two columns, blurred by a column that is then hidden.
pub(crate) fn bands(rows: usize, classes: usize, seed: u64) -> Dataset {
    let table = uniform(rows, 5, seed);
    let place = |row: usize| 0.45 * (table[[row, 0]] + table[[row, 1]]) + 0.1 * table[[row, 4]];
    let labels = (0..rows).map(|row| (place(row) * classes as f64) as usize);
    Dataset::labelled(table.slice(ndarray::s![.., ..4]).to_owned(), labels).unwrap()
}

#[track_caller]
pub(crate) fn assert_close<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
) {
    let (found, expected) = (Vec::from_iter(found), Vec::from_iter(expected));
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "at {at}: {found} is not {expected}");
    }
}
