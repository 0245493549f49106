//! CP-ALS on easy, degenerate and refused input.

use ndarray::{Array1, Array3};
use qmal_core::Error;
use qmal_runtime::{Context, Observer};
use qmal_tensor::{CpAls, Decomposition, DenseTensor, Kruskal, SparseTensor, Stop, TensorRef};

use crate::inputs::{
    BUDGET, assert_close, assert_same_model, densified, on_threads, planted, random_factors,
    random_sparse, true_fit,
};

fn als(rank: usize) -> CpAls {
    CpAls { rank, ..CpAls::default() }
}

fn in_both_layouts(dense: &DenseTensor, check: impl Fn(TensorRef<'_>)) {
    check(dense.into());
    check((&dense.to_sparse(BUDGET).unwrap()).into());
}

fn fit(als: CpAls, tensor: TensorRef<'_>) -> Decomposition {
    als.fit(tensor, &Context::default()).unwrap()
}

#[test]
fn a_planted_model_is_found_at_any_scale() {
    for scale in [1.0, 1e-200, 1e200] {
        let dense = DenseTensor::new(planted(&[12, 9, 10, 4], 3).array() * scale).unwrap();
        in_both_layouts(&dense, |tensor| {
            let found = fit(als(3), tensor);
            assert_eq!(found.stop, Stop::Converged);
            assert!(found.fit > 0.9999, "{}", found.fit);
            assert!((found.fit - true_fit(&dense, &found.model)).abs() < 1e-6);
        });
    }
}

#[test]
fn a_rank_above_what_the_shape_allows_still_fits() {
    for (shape, rank) in [(&[40, 2, 3][..], 20), (&[3, 3], 8), (&[1, 1, 1], 4), (&[6], 3)] {
        let dense = densified(&random_sparse(shape, 100, 1));
        in_both_layouts(&dense, |tensor| {
            assert!(true_fit(&dense, &fit(als(rank), tensor).model) > 0.999_999);
        });
    }
}

#[test]
fn zero_and_repeated_columns_are_survived() {
    let dense = planted(&[8, 7, 6], 1);
    let mut start = random_factors(dense.shape(), 3, 1);
    start[1].column_mut(0).fill(0.0);
    for factor in &mut start {
        let copy = factor.column(1).to_owned();
        factor.column_mut(2).assign(&copy);
    }
    in_both_layouts(&dense, |tensor| {
        let one_sweep = CpAls { max_sweeps: 1, ..als(3) };
        let found = one_sweep.fit_from(tensor, &start, &Context::default()).unwrap();
        // The solution of least norm shares the one component equally.
        let half = dense.norm() / 2.0;
        assert_close(&found.model.weights(), &Array1::from(vec![half, half, 0.0]), 1e-8);
    });
}

#[test]
fn a_tensor_of_zeros_has_a_model_of_zeros() {
    in_both_layouts(&DenseTensor::new(Array3::zeros((3, 4, 2))).unwrap(), |tensor| {
        let found = fit(als(2), tensor);
        assert_eq!((found.fit, found.model.weights().sum()), (1.0, 0.0));
        assert_eq!(found.model.shape(), [3, 4, 2]);
    });
}

#[test]
fn empty_slices_change_nothing() {
    let sparse = random_sparse(&[60, 5, 200], 40, 2);
    let (start, context) = (random_factors(sparse.shape(), 3, 2), Context::default());
    let short = CpAls { max_sweeps: 2, ..als(3) };
    let expected = short.fit_from(&densified(&sparse), &start, &context).unwrap();
    assert_same_model(&short.fit_from(&sparse, &start, &context).unwrap().model, &expected.model);
}

#[test]
fn the_seed_fixes_every_bit_on_any_number_of_threads() {
    let sparse = random_sparse(&[40_000, 3, 500], 140_000, 2);
    let dense = planted(&[70, 80, 90], 2);
    for tensor in [TensorRef::from(&sparse), TensorRef::from(&dense)] {
        let run = |seed: u64| {
            CpAls { max_sweeps: 2, ..als(9) }.fit(tensor, &Context::default().with_seed(seed))
        };
        let alone = on_threads(1, || run(1)).unwrap();
        assert!(alone == on_threads(3, || run(1)).unwrap());
        assert!(alone != run(2).unwrap());
    }
}

#[test]
fn new_samples_get_the_loadings_that_made_them() {
    let mut factors = random_factors(&[9, 6, 5], 4, 3);
    factors[0].row_mut(2).fill(0.0);
    let samples = Kruskal::new(Array1::ones(4), factors.clone()).unwrap().to_dense(BUDGET).unwrap();
    in_both_layouts(&samples, |tensor| {
        let loadings = CpAls::loadings(tensor, &factors[1..], &Context::default()).unwrap();
        assert_close(&loadings, &factors[0], 1e-9);
    });
}

#[test]
fn bad_parameters_and_oversized_work_are_refused() {
    let huge =
        SparseTensor::new(vec![4_000_000_000, 2], vec![vec![7], vec![0]], vec![1.0]).unwrap();
    let context = Context::default().with_budget(BUDGET);
    let error = |als: CpAls| als.fit(&huge, &context).unwrap_err().to_string();
    assert_eq!(error(als(0)), "the rank is 0, but must be from 1 to 2048");
    assert!(error(als(usize::MAX)).ends_with("from 1 to 2048"));
    assert!(error(CpAls { max_sweeps: 0, ..als(1) }).starts_with("the number of sweeps is 0"));
    assert!(error(CpAls { tolerance: f64::NAN, ..als(1) }).starts_with("the tolerance is NaN"));
    assert!(error(als(2)).contains("shape [4000000000, 2] needs"));
}

#[test]
fn an_observer_can_cancel() {
    struct Impatient;
    impl Observer for Impatient {
        fn is_cancelled(&self) -> bool {
            true
        }
    }
    let found = als(1).fit(&planted(&[3, 3], 1), &Context::default().with_observer(Impatient));
    assert!(matches!(found, Err(Error::Cancelled(_))));
}

#[test]
fn a_tall_factor_is_normalised_and_its_largest_entries_are_shown() {
    // One column of 300,000 rows is shared among threads, and most of its rows hold no cell.
    let rows: Vec<u32> = (0..150_000).map(|cell| 2 * cell + 1).collect();
    let value = |&row: &u32| if row % 50_000 == 1 { f64::from(row + 9) } else { 1.0 };
    let values: Vec<_> = rows.iter().map(value).collect();
    let tensor = SparseTensor::new(vec![300_000, 1], vec![rows, vec![0; 150_000]], values).unwrap();
    let found = fit(als(1), (&tensor).into());
    let expected = Array1::from_shape_fn(300_000, |row| (row % 2) as f64 * value(&(row as u32)));
    assert_close(&found.model.factors()[0].column(0), &(expected / tensor.norm()), 1e-12);
    let largest =
        "mode 1: 250002 (0.674) 200002 (0.539) 150002 (0.405) 100002 (0.270) 50002 (0.135)\n";
    assert!(found.to_string().contains(largest), "{found}");
}
