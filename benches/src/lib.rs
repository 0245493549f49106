//! Seeded inputs that several benchmarks share.

use ndarray::Array2;
use qmal_core::{Context, Dataset, Seed};
use qmal_data::Synthetic;
use rand::RngExt;

/// A table of numbers drawn evenly from 0 to 1.
pub fn uniform_rows(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = Seed::new(seed).rng();
    Array2::from_shape_simple_fn((rows, columns), || rng.random())
}

/// Synthetic apps, of which every tenth has its label.
pub fn sparsely_labelled(rows: usize) -> Dataset {
    let data = Synthetic { rows, ..Synthetic::default() }.generate(&Context::default());
    data.expect("a valid size").without_labels_of((0..rows).filter(|row| row % 10 != 0))
}
