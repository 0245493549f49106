//! Seeded tensors, and ways to compare results.

use ndarray::{Array1, Array2, ArrayRef, Dimension};
use qmal_runtime::{MemoryBudget, Seed};
use qmal_tensor::{DenseTensor, Kruskal, SparseTensor};
use rand::RngExt;

pub(crate) const BUDGET: MemoryBudget = MemoryBudget::bytes(1 << 30);

/// Counts in random cells. A `skew` above 1 crowds them into the low indices.
pub(crate) fn random_sparse(shape: &[usize], cells: usize, skew: i32) -> SparseTensor {
    let mut rng = Seed::new(cells as u64).rng();
    let mut mode = |&size: &usize| {
        (0..cells).map(|_| (rng.random::<f64>().powi(skew) * size as f64) as u32).collect()
    };
    let indices = shape.iter().map(&mut mode).collect();
    let values = (0..cells).map(|_| f64::from(rng.random_range(1..9))).collect();
    SparseTensor::new(shape.to_vec(), indices, values).unwrap()
}

pub(crate) fn random_factors(shape: &[usize], rank: usize, seed: u64) -> Vec<Array2<f64>> {
    let mut rng = Seed::new(seed).rng();
    shape.iter().map(|&size| Array2::from_shape_simple_fn((size, rank), || rng.random())).collect()
}

/// A non-negative tensor of exactly this rank, with components that are easy to tell apart.
pub(crate) fn planted(shape: &[usize], rank: usize) -> DenseTensor {
    let factors = random_factors(shape, rank, 99).into_iter().map(|factor| factor.powi(4));
    let model = Kruskal::new(Array1::from_elem(rank, 100.0), factors.collect());
    model.unwrap().to_dense(BUDGET).unwrap()
}

/// Each stored cell's indices and value.
pub(crate) fn cells(tensor: &SparseTensor) -> impl Iterator<Item = (Vec<usize>, f64)> {
    tensor.values().iter().enumerate().map(|(cell, &value)| {
        let modes = 0..tensor.shape().len();
        (modes.map(|mode| tensor.indices(mode)[cell] as usize).collect(), value)
    })
}

pub(crate) fn densified(tensor: &SparseTensor) -> DenseTensor {
    let mut array = ndarray::ArrayD::zeros(tensor.shape());
    cells(tensor).for_each(|(indices, value)| array[indices.as_slice()] = value);
    DenseTensor::new(array).unwrap()
}

/// The product of the rows of all factors but one at a cell.
pub(crate) fn other_rows(factors: &[Array2<f64>], cell: &[usize], mode: usize) -> Array1<f64> {
    let others = (0..factors.len()).filter(|&other| other != mode);
    others
        .fold(Array1::ones(factors[0].ncols()), |row, other| row * factors[other].row(cell[other]))
}

/// The fit, by subtracting cell from cell.
pub(crate) fn true_fit(tensor: &DenseTensor, model: &Kruskal) -> f64 {
    let residual = tensor.array() - model.to_dense(BUDGET).unwrap().array();
    1.0 - DenseTensor::new(residual).unwrap().norm() / tensor.norm()
}

pub(crate) fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[track_caller]
pub(crate) fn assert_close<D: Dimension>(
    found: &ArrayRef<f64, D>,
    expected: &ArrayRef<f64, D>,
    tolerance: f64,
) {
    assert_eq!(found.shape(), expected.shape());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
    }
}

#[track_caller]
pub(crate) fn assert_same_model(found: &Kruskal, expected: &Kruskal) {
    assert_close(&found.weights(), &expected.weights(), 1e-8);
    for (found, expected) in found.factors().iter().zip(expected.factors()) {
        assert_close(found, expected, 1e-8);
    }
}
