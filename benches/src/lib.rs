//! Seeded inputs that several benchmarks share.

use ndarray::Array2;
use qmal_core::Seed;
use rand::RngExt;

/// A table of numbers drawn evenly from 0 to 1.
pub fn uniform_rows(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = Seed::new(seed).rng();
    Array2::from_shape_simple_fn((rows, columns), || rng.random())
}
