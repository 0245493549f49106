use ndarray::{Array2, Axis, array, s};
use qmal_core::{Error, Features, MemoryBudget, Seed, SingleBlock, SparseMatrix};
use rand::RngExt;

fn dense(features: &Features) -> Array2<f64> {
    features.to_dense(MemoryBudget::default()).unwrap().into_owned()
}

#[test]
fn dense_and_sparse_storage_agree_with_ndarray() {
    for seed in 0..20 {
        let mut rng = Seed::new(seed).rng();
        // Flags, whose selections share their values, and then counts.
        let end = if seed < 10 { 2 } else { 4 };
        let matrix =
            Array2::from_shape_fn((12, 4), |_| f64::from(rng.random_range(-1..end).max(0)));
        let stored = Features::from(matrix.clone());
        assert_eq!(stored.distinct_rows(), stored.to_sparse().distinct_rows());
        let single = Features::from(matrix.mapv(|value| value as f32));
        assert!(single.is_single() && single == stored);
        for features in [stored.to_sparse(), stored, single.sparse_once_widened(), single] {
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

#[test]
fn subsets_of_single_precision_are_views_with_the_right_values() {
    let blocks = [vec![1.0, f32::NAN, 0.0, 4.0, 5.0, 6.0], vec![f32::NAN, 0.0, 9.0]];
    let blocks = blocks.map(|cells| SingleBlock::new(cells, 3).unwrap());
    let all = Features::from_blocks(blocks.into()).unwrap();
    let subset = all.select_columns(&[2, 0, 1]).unwrap().select_rows(&[2, 0]);
    assert!(matches!(subset.check_complete(3), Err(Error::NotFinite { row: 0, column: 1, .. })));
    assert!(all.select_rows(&[1]).is_finite());

    let filled = subset.fill_missing(&[7.0, 8.0, 0.5]).unwrap().select_columns(&[1, 2]).unwrap();
    let twice = filled.stack(&filled.select_rows(&[1])).unwrap();
    assert!(twice.is_single() && twice.is_finite());
    assert_eq!(twice.stored_values(), [8.0, 0.0, 1.0, 0.5, 1.0, 0.5]);
    assert!(twice.row(0).non_zeros().eq([(0, 8.0)]));
    // No `f32` is 0.1.
    assert_eq!(subset.fill_missing(&[0.1; 3]).unwrap().row(0).get(1), 0.1);
}

#[test]
fn single_precision_is_kept_from_any_layout_and_loses_no_digit() {
    let matrix = Array2::from_shape_fn((4, 3), |(row, column)| (3 * row + column) as f32);
    for part in [s![1..3, ..], s![..;-2, 1..], s![..0, ..]] {
        let expected = matrix.slice(part).mapv(f64::from);
        assert_eq!(dense(&matrix.clone().slice_move(part).into()), expected);
        assert_eq!(dense(&matrix.slice(part).into()), expected);
    }
    assert!(Features::from(matrix.t()).is_single());
    assert_eq!(Features::from(&array![[16_777_217_i32]]).stored_values(), [16_777_217.0]);
}

#[test]
fn a_strip_of_columns_is_the_same_in_every_storage() {
    let single = Features::from(array![[1_f32, 0.0, 3.0, 4.0]]);
    let double = single.widened(MemoryBudget::default()).unwrap();
    for features in [single.to_sparse(), double, single] {
        for (first, expected) in [(0, [1.0, 0.0, 3.0]), (2, [3.0, 4.0, 0.0]), (9, [0.0; 3])] {
            let mut strip = [f64::NAN; 3];
            features.row(0).copy_columns_to(first, &mut strip);
            assert_eq!(strip, expected);
        }
    }
}

#[test]
fn wide_rows_that_differ_in_any_one_column_are_distinct() {
    let width = 600;
    let cell = |(row, column): (usize, usize)| f64::from(row % (width + 1) == column);
    let features = Features::from(Array2::from_shape_fn((width + 20, width), cell));
    assert!(features.distinct_rows().group_of.into_iter().eq((0..=width).chain(0..19)));
}

#[test]
fn a_selection_of_flags_shares_their_values_until_it_is_changed() {
    let flags = Features::from(Array2::<f64>::ones((100, 10))).to_sparse();
    let half = flags.select_rows(&Vec::from_iter(0..50));
    assert_eq!((half.bytes_beside(&flags), half.bytes()), (4 * 500 + 8 * 51, 12 * 500 + 8 * 51));
    let few = flags.select_rows(&[3]);
    assert_eq!(few.bytes_beside(&flags), few.bytes());

    let mut longer = half.as_sparse().unwrap().clone();
    longer.push_row([(2, 7.0)]).unwrap();
    assert_eq!(longer.values()[499..], [1.0, 7.0]);
    assert_eq!(Features::from(longer).select_rows(&Vec::from_iter(1..51)).row(49).get(2), 7.0);
    assert_eq!(flags.stored_values(), [1.0; 1000]);
}
