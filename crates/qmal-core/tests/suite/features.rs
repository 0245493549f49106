use ndarray::{Array2, Axis, array};
use qmal_core::{Error, Features, MemoryBudget, Seed, SparseMatrix};
use rand::RngExt;

fn dense(features: &Features) -> Array2<f64> {
    features.to_dense(MemoryBudget::default()).unwrap().into_owned()
}

#[test]
fn dense_and_sparse_storage_agree_with_ndarray() {
    for seed in 0..20 {
        let mut rng = Seed::new(seed).rng();
        let matrix = Array2::from_shape_fn((12, 4), |_| f64::from(rng.random_range(-1..2).max(0)));
        let stored = Features::from(matrix.clone());
        assert_eq!(stored.distinct_rows(), stored.to_sparse().distinct_rows());
        for features in [stored.to_sparse(), stored] {
            let (rows, columns) = ([7, 7, 0, 11], [3, 0, 2]);
            assert_eq!(dense(&features.select_rows(&rows)), matrix.select(Axis(0), &rows));
            let selected = features.select_columns(&columns).unwrap();
            assert_eq!(dense(&selected), matrix.select(Axis(1), &columns));
            let scaled = features.map(|column, value| value * column as f64);
            assert_eq!(dense(&scaled), &matrix * &array![0.0, 1.0, 2.0, 3.0]);
            let stacked = features.stack(&features).unwrap();
            assert_eq!(dense(&stacked), ndarray::concatenate![Axis(0), matrix, matrix]);
        }
    }
}

#[test]
fn a_column_major_array_reads_the_same() {
    let features = Features::from(array![[1.0, 2.0], [3.0, 4.0]].reversed_axes());
    assert_eq!(features.stored_values(), [1.0, 3.0, 2.0, 4.0]);
}

#[test]
fn rows_are_equal_across_signed_zero_and_missing_cells() {
    let known = Features::from(array![[0.0, f64::NAN], [1.0, 2.0]]).to_sparse();
    let asked = Features::from(array![[-0.0, -f64::NAN], [2.0, 1.0]]);
    assert_eq!(known.stack(&asked).unwrap().distinct_rows().group_of, [0, 1, 0, 2]);
}

#[test]
fn a_refused_row_leaves_the_sparse_matrix_whole() {
    let mut matrix = SparseMatrix::new(3);
    for entries in [vec![(3, 1.0)], vec![(1, 1.0), (1, 2.0)], vec![(2, 1.0), (0, 2.0)]] {
        assert!(matrix.push_row(entries).is_err());
    }
    assert_eq!(matrix, SparseMatrix::new(3));
}

#[test]
fn stored_sparse_matrices_are_checked() {
    let stored = r#"{"sparse":{"columns":2,"row_starts":[0,5],"indices":[1],"values":[1.0]}}"#;
    assert!(serde_json::from_str::<Features>(stored).is_err());
    assert!(serde_json::from_str::<Features>(&stored.replace("[0,5]", "[0,1]")).is_ok());
}

#[test]
fn a_missing_cell_is_named_by_its_place() {
    let features = Features::from(array![[1.0, 2.0], [3.0, f64::NAN]]);
    assert!(matches!(features.check_complete(2), Err(Error::NotFinite { row: 1, column: 1, .. })));
}

#[test]
fn a_wide_sparse_table_is_not_made_dense_past_the_budget() {
    let mut matrix = SparseMatrix::new(1 << 30);
    matrix.push_row([(5, 1.0)]).unwrap();
    let features = Features::from(matrix);
    assert!(matches!(features.to_dense(MemoryBudget::bytes(1 << 20)), Err(Error::OverBudget(_))));
}
