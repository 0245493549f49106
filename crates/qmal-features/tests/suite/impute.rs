use ndarray::array;
use qmal_core::{Context, Dataset, Error, Transformer};
use qmal_features::Imputer;

use crate::apply;

const NAN: f64 = f64::NAN;

#[test]
fn cells_are_filled_from_training_rows_alone() {
    let training = Dataset::new(array![[0.0, 5.0], [1.0, NAN], [1.0, -2.0], [0.0, 9.0]]);
    let filled =
        apply(&Imputer::default(), &training, array![[NAN, NAN], [1.0, 100.0], [1.0, 100.0]]);
    assert_eq!(filled, array![[0.0, 5.0], [1.0, 100.0], [1.0, 100.0]]);
}

#[test]
fn empty_and_constant_columns_are_dropped_and_listed() {
    let training =
        Dataset::new(array![[NAN, 3.0, 0.0, 1.0], [NAN, NAN, 0.0, NAN], [NAN, 3.0, 0.0, 2.0]]);
    let imputation = Imputer::default().fit(&training, &Context::default()).unwrap();
    assert_eq!((imputation.kept().kept(), imputation.missing_cells()), (&[3][..], 1));
    assert_eq!(imputation.kept().dropped(training.columns()).len(), 3);
}

#[test]
fn a_weight_counts_like_repeated_rows() {
    let training = Dataset::new(array![[0.0], [2.0], [3.0], [50.0]]);
    let weighted = training.with_weights([1.0, 1.0, 3.0, 0.0]).unwrap();
    assert_eq!(apply(&Imputer::default(), &weighted, array![[NAN]]), array![[3.0]]);
}

#[test]
fn infinities_and_tables_without_variation_are_errors() {
    let fit = |rows| Imputer::default().fit(&Dataset::new(rows), &Context::default());
    assert!(matches!(fit(array![[1.0], [f64::INFINITY]]), Err(Error::NotFinite { row: 1, .. })));
    assert!(matches!(fit(array![[1.0], [1.0]]), Err(Error::NoFeatures)));
}
