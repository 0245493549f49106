use ndarray::{Array2, Axis, array};
use qmal_core::{Context, Dataset};
use qmal_features::{Ranking, Selector};

use crate::{apply, list, matrix, sparse};

#[test]
fn the_deciding_columns_are_kept_best_first() {
    let bits = Array2::from_shape_fn((512, 6), |(row, bit)| (row >> bit & 1) as f64);
    // Bit 4 mostly decides; bit 1 matters only together with bit 3.
    let malicious = |row: usize| usize::from(row & 16 != 0 || row & 0b1010 == 0b1010);
    let data = Dataset::labelled(bits, (0..512).map(malicious)).unwrap();
    let positions = || array![[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]];
    for ranking in [Ranking::Xgboost, Ranking::Tree] {
        let kept = apply(&Selector::Top(ranking, 3), &data, positions());
        assert_eq!((kept[[0, 0]], kept[[0, 1]] * kept[[0, 2]]), (4.0, 3.0));
        assert_eq!(apply(&Selector::Top(ranking, 99), &data, positions()).ncols(), 6);
    }
}

#[test]
fn selectors_parse_as_they_print() {
    for text in
        ["all", "xgboost:20", "tree:1", "chi2:3", "mutual-info:4", "variance:5", "mrmr:6", "pca:7"]
    {
        assert_eq!(text.parse::<Selector>().unwrap().to_string(), text);
    }
    for text in ["xgboost", "xgboost:0", "forest:3", "tree:-1", ""] {
        assert!(text.parse::<Selector>().unwrap_err().to_string().contains("xgboost:N"));
    }
}

#[test]
fn the_filters_are_scikit_learns() {
    let file: serde_json::Value =
        serde_json::from_str(include_str!("../reference/filters.json")).unwrap();
    let (case, context) = (&file["filters"], Context::default());
    let (table, labels) = (matrix(&case["x"]), list::<usize>(&case["y"]));
    let variances = table.var_axis(Axis(0), 0.0).into_iter().map(Some).collect();
    let data = Dataset::labelled(table, labels).unwrap();
    for (ranking, expected) in [
        (Ranking::ChiSquared, list::<Option<f64>>(&case["chi2"])),
        (Ranking::MutualInformation, list(&case["mutual_information"])),
        (Ranking::Variance, variances),
    ] {
        for data in [&sparse(&data), &data] {
            let found = ranking.scores(data, &context).unwrap();
            assert_eq!(found.len(), expected.len());
            for (found, expected) in found.iter().zip(&expected) {
                assert!((found - expected.unwrap_or(0.0)).abs() < 1e-10, "{ranking:?}");
            }
        }
    }
}

#[test]
fn filters_take_many_classes_and_weights() {
    let table = array![[1.0, 0.0], [0.0, 2.0], [0.0, 2.0], [0.0, 3.0]];
    let (data, context) = (Dataset::labelled(table, [0, 1, 1, 2]).unwrap(), Context::default());
    let scores = |ranking: Ranking, data: &Dataset| ranking.scores(data, &context).unwrap();
    // The first column's one row is expected as 1/4, 1/2 and 1/4, and the second names the class.
    assert!((scores(Ranking::ChiSquared, &data)[0] - 3.0).abs() < 1e-12);
    assert!((scores(Ranking::MutualInformation, &data)[1] - 1.5 * 2_f64.ln()).abs() < 1e-12);
    let weighted = data.select_rows(&[0, 1, 3]).with_weights([1.0, 2.0, 1.0]).unwrap();
    for ranking in [Ranking::ChiSquared, Ranking::MutualInformation, Ranking::Variance] {
        let mut both = scores(ranking, &data).into_iter().zip(scores(ranking, &weighted));
        assert!(both.all(|(copies, weighted)| (copies - weighted).abs() < 1e-12), "{ranking:?}");
    }
    let negative = Dataset::labelled(array![[1.0], [-2.0]], [0, 1]).unwrap();
    assert!(
        Ranking::ChiSquared
            .scores(&negative, &context)
            .unwrap_err()
            .to_string()
            .contains("-2 in `x0`")
    );
}

#[test]
fn a_row_number_has_no_information_once_it_is_cut_into_levels() {
    let table = Array2::from_shape_fn((1600, 2), |(row, column)| {
        [row, row % 2 * 5000 + row][column] as f64
    });
    let data = Dataset::labelled(table, (0..1600).map(|row| row % 2)).unwrap();
    let scores = Ranking::MutualInformation.scores(&data, &Context::default()).unwrap();
    assert!(scores[0] < 1e-12 && (scores[1] - 2_f64.ln()).abs() < 1e-12, "{scores:?}");
}

#[test]
fn mrmr_passes_over_a_copy_and_a_constant() {
    let cell = |(row, column): (usize, usize)| {
        [1, row & 1, row & 1, row >> 1 & row >> 2 & 1][column] as f64
    };
    let table = Array2::from_shape_fn((64, 4), cell);
    let labels: Vec<_> = table.outer_iter().map(|row| row[1] + row[3] > 0.0).collect();
    let data = Dataset::labelled(table, labels).unwrap();
    let kept = |selector| apply(&selector, &data, array![[0.0, 1.0, 2.0, 3.0]]);
    assert_eq!(kept(Selector::Top(Ranking::MutualInformation, 2)), array![[1.0, 2.0]]);
    assert_eq!(kept(Selector::Mrmr(9)), array![[1.0, 3.0, 2.0, 0.0]]);
}
