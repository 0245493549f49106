//! The invariants of the tensor types.

use std::collections::BTreeMap;

use ndarray::{Array2, array};
use qmal_runtime::{MemoryBudget, Seed};
use qmal_tensor::{DenseTensor, Kruskal, Norm, SparseTensor};
use rand::RngExt;

use crate::inputs::{BUDGET, assert_close, cells, random_factors};

#[test]
fn cells_are_sorted_and_repeats_added() {
    // The second shape has more bits of index than one sort key holds.
    for shape in [vec![3, 4, 3], vec![4_000_000_000; 5]] {
        let mut rng = Seed::new(1).rng();
        let mut draw = |size: usize| rng.random_range(0..3) * (size as u32 / 3);
        let indices: Vec<Vec<u32>> =
            shape.iter().map(|&size| (0..400).map(|_| draw(size)).collect()).collect();
        let mut expected = BTreeMap::new();
        for cell in 0..400 {
            let key: Vec<_> = indices.iter().map(|mode| mode[cell] as usize).collect();
            *expected.entry(key).or_insert(0.0) += cell as f64;
        }
        let tensor = SparseTensor::new(shape, indices, (0..400).map(f64::from).collect()).unwrap();
        assert!(cells(&tensor).eq(expected));
    }
}

#[test]
fn malformed_tensors_are_refused() {
    let error = |shape: &[usize], index: u32, value: f64| {
        SparseTensor::new(shape.to_vec(), vec![vec![index]], vec![value]).unwrap_err().to_string()
    };
    assert_eq!(error(&[], 0, 1.0), "the number of modes is 0, but must be from 1 to 32");
    assert!(error(&[0], 0, 1.0).starts_with("the size of a mode is 0"));
    assert_eq!(error(&[2, 2], 0, 1.0), "expected 2 lists of indices, but found 1");
    assert_eq!(error(&[2], 2, 1.0), "malformed tensor: mode 0 has size 2, but holds index 2");
    assert!(error(&[2], 0, f64::NAN).ends_with("is NaN"));
    assert!(error(&[2], 0, 1e300).starts_with("the tensor's norm is"));
    assert!(DenseTensor::new(array![1.0, f64::INFINITY]).is_err());
}

#[test]
fn a_transposed_array_keeps_its_cells() {
    let tensor = DenseTensor::new(array![[1.0, 0.0], [3.0, 4.0]].reversed_axes()).unwrap();
    let expected = [(vec![0, 0], 1.0), (vec![0, 1], 3.0), (vec![1, 1], 4.0)];
    assert!(cells(&tensor.to_sparse(BUDGET).unwrap()).eq(expected));
}

#[test]
fn normalising_keeps_the_tensor() {
    let factors = random_factors(&[4, 3, 5], 4, 1).into_iter().map(|factor| factor - 0.5);
    let model = Kruskal::new(array![1.0, -3.0, 0.0, 2.0], factors.collect()).unwrap();
    for (norm, power) in [(Norm::One, 1), (Norm::Two, 2)] {
        let normal = model.normalised(norm);
        let [found, expected] = [&normal, &model].map(|model| model.to_dense(BUDGET).unwrap());
        assert_close(found.array(), expected.array(), 1e-12);
        assert!(normal.weights().iter().rev().is_sorted() && normal.weights()[3] == 0.0);
        for column in normal.factors().iter().flat_map(|factor| factor.columns()) {
            assert!((column.abs().powi(power).sum() - 1.0).abs() < 1e-12);
        }
    }
}

#[test]
fn a_stored_model_is_checked() {
    let model = Kruskal::new(array![2.0], vec![Array2::ones((900, 1)); 3]).unwrap();
    let mut json = serde_json::to_value(&model).unwrap();
    assert_eq!(serde_json::from_value::<Kruskal>(json.clone()).unwrap(), model);
    json["weights"] = serde_json::to_value(array![1.0, 2.0]).unwrap();
    assert!(serde_json::from_value::<Kruskal>(json).is_err());
    assert!(model.to_dense(MemoryBudget::bytes(1 << 20)).is_err());
}
