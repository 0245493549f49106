use ndarray::{Array2, array};
use qmal_core::Dataset;
use qmal_features::{Scaler, Scaling};

use crate::apply;

#[test]
fn bits_are_left_alone_and_ties_share_a_rank() {
    let training = Dataset::new(array![[1.0, 0.0], [0.0, 0.0], [0.0, 0.0], [0.0, 7.0], [0.0, 9.0]]);
    let rows = array![[1.0, 7.0], [0.0, 8.0], [1.0, 1e9], [0.0, -4.0]];
    let expected = array![[1.0, 2.0 / 3.0], [0.0, 5.0 / 6.0], [1.0, 1.0], [0.0, 0.0]];
    assert!(
        (apply(&Scaler::Quantile, &training, rows) - expected).iter().all(|gap| gap.abs() < 1e-15)
    );
}

#[test]
fn a_heavy_tail_becomes_even() {
    let rows = Array2::from_shape_fn((5001, 1), |(row, _)| (row as f64 / 100.0).exp());
    let scaled = apply(&Scaler::Quantile, &Dataset::new(rows.clone()), rows);
    for (row, value) in scaled.iter().enumerate() {
        assert!((value - row as f64 / 5000.0).abs() < 1e-3);
    }
    assert_eq!(scaled[[5000, 0]], 1.0);
}

#[test]
fn zero_stays_zero_among_negative_values() {
    let rows = array![[-1.0], [0.0], [3.0]];
    let training = Dataset::new(rows.clone());
    assert_eq!(apply(&Scaler::MinMax, &training, rows.clone()), array![[-0.25], [0.0], [0.75]]);
    assert_eq!(apply(&Scaler::Quantile, &training, rows), array![[-0.5], [0.0], [0.5]]);
}

#[test]
fn constant_and_extreme_columns_stay_finite() {
    let training = Dataset::new(array![[5.0, f64::MIN], [5.0, f64::MAX]]);
    let scaled = apply(&Scaler::Quantile, &training, array![[5.0, 1e308], [6.0, -1e308]]);
    assert!(scaled.iter().all(|value| value.abs() <= 1.0));
}

#[test]
fn a_stored_curve_is_checked() {
    let load = serde_json::from_str::<Scaling>;
    assert!(load(r#"{"curves":[null,[[1.0,0.0],[2.0,1.0]]]}"#).is_ok());
    assert!(load(r#"{"curves":[[]]}"#).is_err());
    assert!(load(r#"{"curves":[[[2.0,0.0],[1.0,1.0]]]}"#).is_err());
}

#[test]
fn a_wide_gap_between_clusters_stays_wide_beside_an_outlier() {
    for clusters in [2, 3, 6] {
        // Each cluster is 1 wide, and 2 from the next.
        let value = |row: usize| 3.0 * (row / 100) as f64 + (row % 100) as f64 / 100.0;
        let mut rows = Array2::from_shape_fn((100 * clusters, 1), |(row, _)| value(row));
        rows[[0, 0]] = -1e9;
        let scaled = apply(&Scaler::Quantile, &Dataset::new(rows.clone()), rows);
        let (width, gap) = (scaled[[99, 0]] - scaled[[1, 0]], scaled[[100, 0]] - scaled[[99, 0]]);
        assert!(gap > 0.7 * width && width > 0.4 / clusters as f64, "{clusters}: {width} {gap}");
    }
}
