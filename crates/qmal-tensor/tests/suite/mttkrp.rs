//! MTTKRP against its definition.

use ndarray::Array2;
use qmal_tensor::{Mttkrp, SparseTensor, TensorRef};

use crate::inputs::{
    BUDGET, assert_close, cells, densified, other_rows, random_factors, random_sparse,
};

fn assert_matches_definition(layout: TensorRef<'_>, tensor: &SparseTensor, rank: usize) {
    let mut mttkrp = Mttkrp::new(layout, rank, BUDGET).unwrap();
    for (mode, &size) in tensor.shape().iter().enumerate() {
        // New factors each time, so that a stale partial result would show.
        let factors = random_factors(tensor.shape(), rank, mode as u64);
        let mut expected = Array2::zeros((size, rank));
        for (cell, value) in cells(tensor) {
            expected.row_mut(cell[mode]).scaled_add(value, &other_rows(&factors, &cell, mode));
        }
        assert_close(&mttkrp.product(&factors, mode).unwrap(), &expected, 1e-7);
    }
}

#[test]
fn every_mode_of_every_order() {
    let shapes: [&[usize]; 7] =
        [&[7], &[5, 9], &[1, 6, 1], &[31, 2, 3], &[2, 3, 41], &[3, 7, 2, 5], &[2, 5, 3, 4, 2, 3]];
    for shape in shapes {
        let tensor = random_sparse(shape, 150, 1);
        assert_matches_definition((&tensor).into(), &tensor, 5);
        assert_matches_definition((&densified(&tensor)).into(), &tensor, 5);
    }
}

#[test]
fn every_rank() {
    let tensor = random_sparse(&[13, 5, 11], 200, 1);
    for rank in 1..=75 {
        assert_matches_definition((&tensor).into(), &tensor, rank);
        assert_matches_definition((&densified(&tensor)).into(), &tensor, rank);
    }
}

#[test]
fn work_that_is_shared_among_threads() {
    let skewed = random_sparse(&[2, 300_000, 900, 1], 60_000, 4);
    assert_matches_definition((&skewed).into(), &skewed, 3);
    for shape in [[130, 140, 150], [3, 9000, 4], [5000, 7, 9], [9, 7, 5000]] {
        let tensor = random_sparse(&shape, 3000, 1);
        assert_matches_definition((&densified(&tensor)).into(), &tensor, 9);
    }
}

#[test]
fn factors_and_modes_that_do_not_fit_are_errors() {
    let tensor = random_sparse(&[4, 5], 10, 1);
    let mut mttkrp = Mttkrp::new(&tensor, 2, BUDGET).unwrap();
    let mut error = |shape: &[usize], rank, mode| {
        mttkrp.product(&random_factors(shape, rank, 0), mode).unwrap_err().to_string()
    };
    assert_eq!(error(&[4, 5], 2, 2), "the mode is 2, but must be below 2");
    assert_eq!(error(&[4], 2, 0), "expected 2 factors, but found 1");
    assert_eq!(error(&[4, 6], 2, 0), "expected 5 rows in a factor, but found 6");
    assert_eq!(error(&[4, 5], 3, 0), "expected 2 columns in a factor, but found 3");
}
