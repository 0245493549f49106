//! CP-APR against a naive implementation.

use ndarray::{Array1, Array2, Axis, Zip};
use qmal_runtime::Context;
use qmal_tensor::{CpApr, Kruskal, Norm, SparseTensor, Stop};

use crate::inputs::{
    BUDGET, assert_close, assert_same_model, cells, on_threads, other_rows, planted,
    random_factors, random_sparse, true_fit,
};

fn apr(rank: usize) -> CpApr {
    CpApr { rank, ..CpApr::default() }
}

fn naive_phi(tensor: &SparseTensor, factors: &[Array2<f64>], mode: usize) -> Array2<f64> {
    let mut phi = Array2::zeros(factors[mode].dim());
    for (cell, value) in cells(tensor) {
        let pi = other_rows(factors, &cell, mode);
        phi.row_mut(cell[mode]).scaled_add(value / factors[mode].row(cell[mode]).dot(&pi), &pi);
    }
    phi
}

fn naive(apr: CpApr, tensor: &SparseTensor, start: &[Array2<f64>]) -> Kruskal {
    let start = Kruskal::new(Array1::ones(apr.rank), start.to_vec()).unwrap();
    let (mut weights, mut factors) = start.normalised(Norm::One).into_parts();
    let mut phi: Vec<_> = factors.iter().map(|factor| Array2::zeros(factor.dim())).collect();
    for mode in (0..factors.len()).cycle().take(apr.max_sweeps * factors.len()) {
        let stuck = Zip::from(&factors[mode]).and(&phi[mode]);
        let nudges = stuck.map_collect(|&b, &phi| if b < 1e-10 && phi > 1.0 { 0.01 } else { 0.0 });
        factors[mode] = (&factors[mode] + nudges) * &weights;
        for _ in 0..apr.max_steps {
            phi[mode] = naive_phi(tensor, &factors, mode);
            let entries = Zip::from(&factors[mode]).and(&phi[mode]);
            if entries.all(|b, phi| b.min(1.0 - phi).abs() < apr.tolerance) {
                break;
            }
            factors[mode] *= &phi[mode];
        }
        weights = factors[mode].sum_axis(Axis(0));
        factors[mode] /= &weights;
    }
    Kruskal::new(weights, factors).unwrap().normalised(Norm::One)
}

#[test]
fn the_updates_are_the_naive_ones() {
    let cases: [(&[usize], usize, usize, usize); 4] = [
        (&[9, 8], 50, 2, 8),
        (&[30, 4, 50], 80, 11, 4),
        (&[3, 5, 2, 4, 3, 2], 200, 70, 3),
        (&[2, 700, 300], 20_000, 3, 1),
    ];
    for (shape, count, rank, max_sweeps) in cases {
        let (tensor, mut start) = (random_sparse(shape, count, 1), random_factors(shape, rank, 4));
        start[1].row_mut(0).slice_mut(ndarray::s![1..]).fill(0.0);
        let apr = CpApr { max_sweeps, max_steps: 4, ..apr(rank) };
        let found = apr.fit_from(&tensor, &start, &Context::default()).unwrap();
        assert_same_model(&found.model, &naive(apr, &tensor, &start));
    }
}

#[test]
fn a_planted_model_is_found() {
    let dense = planted(&[12, 9, 10], 3);
    let found = apr(3).fit(&dense.to_sparse(BUDGET).unwrap(), &Context::default()).unwrap();
    assert!(found.fit > 0.999, "{}", found.fit);
    assert!((found.fit - true_fit(&dense, &found.model)).abs() < 1e-6);
}

#[test]
fn one_component_settles_at_once() {
    let found = apr(1).fit(&random_sparse(&[5, 6, 7], 90, 1), &Context::default()).unwrap();
    assert_eq!((found.sweeps, found.stop), (2, Stop::Converged));
}

#[test]
fn the_total_count_is_kept_however_sparse_the_tensor() {
    for tensor in [random_sparse(&[5000; 6], 3000, 1), random_sparse(&[3, 3], 0, 1)] {
        let found = CpApr { max_sweeps: 3, ..apr(4) }.fit(&tensor, &Context::default()).unwrap();
        assert!((found.model.weights().sum() - tensor.values().iter().sum::<f64>()).abs() < 1e-6);
    }
}

#[test]
fn the_seed_fixes_every_bit_on_any_number_of_threads() {
    let tensor = random_sparse(&[40_000, 3, 500], 140_000, 2);
    let run = || CpApr { max_sweeps: 1, max_steps: 2, ..apr(9) }.fit(&tensor, &Context::default());
    assert!(on_threads(1, run).unwrap() == on_threads(3, run).unwrap());
}

#[test]
fn new_samples_get_the_loadings_that_made_them() {
    let factors = random_factors(&[4, 6, 5], 2, 3);
    let samples = Kruskal::new(Array1::ones(2), factors.clone()).unwrap().to_dense(BUDGET).unwrap();
    let samples = samples.to_sparse(BUDGET).unwrap();
    let loadings = CpApr::loadings(&samples, &factors[1..], 3000, &Context::default()).unwrap();
    assert_close(&loadings, &factors[0], 1e-6);
}

#[test]
fn negative_values_are_refused() {
    let tensor = SparseTensor::new(vec![1, 1], vec![vec![0]; 2], vec![-2.0]).unwrap();
    assert_eq!(
        apr(1).fit(&tensor, &Context::default()).unwrap_err().to_string(),
        "a value of a tensor for CP-APR is -2.0, but must be from 0 to 1e100"
    );
}
