use ndarray::{Array2, array};
use qmal_core::{ColumnSummary, Features};

fn summary(values: &[f64]) -> ColumnSummary {
    let column = Array2::from_shape_fn((values.len(), 1), |(row, _)| values[row]);
    ColumnSummary::of_rows(1, Features::from(column).rows())[0]
}

#[test]
fn the_shift_of_a_flag_is_its_correlation_with_the_period() {
    // The phi coefficient of the table [[3, 1], [1, 3]].
    let (before, after) = (summary(&[0., 0., 0., 1.]), summary(&[1., 1., f64::NAN, 1., 0.]));
    assert!((before.shift(&after) - 0.5).abs() < 1e-12);
    assert_eq!((before.non_zero_share, after.non_zero_share), (0.25, 0.75));
}

#[test]
fn a_constant_column_has_not_moved_whatever_the_number_of_rows() {
    assert_eq!(summary(&[0.1; 7]).shift(&summary(&[0.1; 1000])), 0.0);
    let empty = ColumnSummary::of_rows(1, Features::from(array![[f64::NAN]]).rows());
    assert_eq!(empty[0].shift(&ColumnSummary::default()), 0.0);
}

#[test]
fn mixing_summaries_is_summarising_all_the_rows() {
    let mixed = ColumnSummary::mixed(&[(0.25, summary(&[9.0])), (0.75, summary(&[0., -2., 5.]))]);
    let whole = summary(&[9., 0., -2., 5.]);
    assert!((mixed.mean - whole.mean).abs() + (mixed.variance - whole.variance).abs() < 1e-12);
}
