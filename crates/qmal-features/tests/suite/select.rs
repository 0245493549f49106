use ndarray::{Array2, array};
use qmal_core::Dataset;
use qmal_features::{Ranking, Selector};

use crate::apply;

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
    for text in ["all", "xgboost:20", "tree:1"] {
        assert_eq!(text.parse::<Selector>().unwrap().to_string(), text);
    }
    for text in ["xgboost", "xgboost:0", "forest:3", "tree:-1", ""] {
        assert!(text.parse::<Selector>().unwrap_err().to_string().contains("xgboost:N"));
    }
}
