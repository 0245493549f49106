//! Columns that give the label away, and columns that only seem to.

use ndarray::Array2;
use qmal_core::{Audit, Classes, Column, Dataset, Labels, OtherColumn, Seed, SettingError};
use rand::RngExt;

/// A fixed random number from 0 to 1 for each `key` and `salt`.
fn draw(key: usize, salt: usize) -> f64 {
    Seed::new(7).nth(salt).nth(key).rng().random()
}

/// A column `x` and a column of noise, with each row's value and class from `row_of`.
fn table(names: &[&str], rows: usize, row_of: impl Fn(usize) -> (f64, usize)) -> Dataset {
    let features = Array2::from_shape_fn((rows, 2), |(row, at)| [row_of(row).0, draw(row, 99)][at]);
    let labels =
        Labels::new(Classes::new(names), (0..rows).map(|row| Some(row_of(row).1))).unwrap();
    Dataset::new(features).with_labels(labels).unwrap().with_columns(["x", "noise"]).unwrap()
}

fn binary(rows: usize, row_of: impl Fn(usize) -> (f64, bool)) -> Dataset {
    table(&["benign", "malware"], rows, |row| (row_of(row).0, usize::from(row_of(row).1)))
}

fn leaks(data: &Dataset) -> Vec<String> {
    Audit::of(data).leaks.into_iter().map(|leak| leak.column).collect()
}

#[test]
fn codes_leak_in_any_order_however_many_they_are() {
    for (rows, codes) in [(200, 5), (1000, 20), (1000, 200), (20_000, 5000)] {
        let data = binary(rows, |row| ((row % codes) as f64, row % codes % 2 == 1));
        assert_eq!(leaks(&data), ["x"], "{codes} codes");
        let sparse = data.clone().with_features(data.features().to_sparse(), data.columns());
        assert_eq!(leaks(&sparse.unwrap()), ["x"]);
    }
    // A few wrong labels do not hide a code, and nor does an order that is nearly right.
    assert_eq!(
        leaks(&binary(2000, |row| ((row % 5) as f64, row % 5 != 2 || row % 995 == 2))),
        ["x"]
    );
    let nearly_ordered = |row| if row % 2 == 0 { 1.0 } else { 2.0 * f64::from(row % 40 != 1) };
    assert_eq!(leaks(&binary(1000, |row| (nearly_ordered(row), row % 2 == 1))), ["x"]);
}

#[test]
fn a_class_in_the_middle_of_a_continuous_column_is_a_leak() {
    for (rows, width) in [(200, 0.4), (1000, 0.05), (5000, 0.5)] {
        let data = binary(rows, |row| (draw(row, 0), (draw(row, 0) - 0.5).abs() < width / 2.0));
        assert_eq!(leaks(&data), ["x"], "{rows} rows");
    }
}

#[test]
fn copies_ids_and_distinct_values_raise_no_alarm() {
    let sample = |sample: usize| (draw(sample, 0), draw(sample, 1) < 0.5);
    assert_eq!(Audit::of(&binary(3000, sample)), Audit::default());
    for samples in [40, 300] {
        let copies: Vec<_> = (0..3000).map(|row| row % samples).collect();
        assert_eq!(Audit::of(&binary(samples, sample).select_rows(&copies)), Audit::default());

        // Rows that differ elsewhere give the label away, until they are known to be one sample.
        let traces = binary(3000, |row| sample(row % samples));
        assert_eq!(leaks(&traces), ["x"]);
        assert!(leaks(&traces.clone().with_ids(copies.iter().map(Some)).unwrap()).is_empty());
        assert!(leaks(&traces.with_groups(copies).unwrap()).is_empty());
    }
}

#[test]
fn indicators_are_judged_as_the_column_that_they_come_from() {
    let features = Array2::from_shape_fn((400, 9), |(row, at)| match at {
        8 => draw(row, 0),
        _ => f64::from(row % 8 == at),
    });
    let columns = (0..8).map(|level| Column::indicator("kind", level.to_string()));
    let data = Dataset::labelled(features, (0..400).map(|row| row % 2)).unwrap();
    assert_eq!(leaks(&data.with_columns(columns.chain(["noise".into()])).unwrap()), ["kind"]);
}

#[test]
fn telling_goodware_from_all_families_is_a_leak_and_marking_one_family_is_not() {
    let marking = |names: [&str; 5], tenths: [usize; 10], marked: usize| {
        leaks(&table(&names, 500, |row| (f64::from(tenths[row % 10] == marked), tenths[row % 10])))
    };
    let (one_large, even) = ([0, 0, 0, 0, 0, 1, 1, 2, 3, 4], [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]);
    assert_eq!(marking(["sauber", "a", "b", "c", "d"], one_large, 0), ["x"]);
    assert_eq!(marking(["a", "b", "Benign_apps", "c", "d"], one_large, 2), ["x"]);
    assert!(marking(["a", "b", "Benign_apps", "c", "d"], one_large, 0).is_empty());
    assert!(marking(["sauber", "a", "b", "c", "d"], one_large, 1).is_empty());
    assert!(marking(["0", "1", "2", "3", "4"], even, 0).is_empty());
}

#[test]
fn a_strong_measurement_beside_families_is_a_leak_only_if_it_is_exact() {
    let with_overlap = |overlap: f64| {
        table(&["benign", "a", "b", "c"], 4000, |row| {
            let class = if row % 2 == 0 { 0 } else { 1 + row % 3 };
            (draw(row, 0) + f64::from(class > 0) * (1.0 - overlap), class)
        })
    };
    assert_eq!(leaks(&with_overlap(0.0)), ["x"]);
    let audit = Audit::of(&with_overlap(0.1));
    assert!(audit.leaks.is_empty() && audit.suspects[0].column == "x", "{audit:?}");
}

#[test]
fn the_error_names_the_settings_and_a_kept_leak_is_a_suspect() {
    let data = binary(200, |row| ((row % 2) as f64, row % 2 == 1));
    let error = qmal_core::Error::from(Audit::of(&data).check().unwrap_err());
    let message = error.spelled(&|setting| format!("<{}>", setting.name));
    assert!(["`x`", "<drop>", "<keep>", "<keep_leaks>"].iter().all(|part| message.contains(part)));
    for kept in [data.clone().keeping(["X"]).unwrap(), data.clone().keeping_leaks()] {
        let audit = Audit::of(&kept.select_rows(&Vec::from_iter((0..200).rev())));
        assert!(audit.check().is_ok() && audit.suspects[0].column == "x");
    }
    assert_eq!(leaks(&data.clone().keeping(["noise"]).unwrap()), ["x"]);
    assert!(data.keeping(["y"]).unwrap_err().to_string().contains("`y`"));
}

#[test]
fn new_labels_and_other_columns_are_audited_afresh() {
    let data = binary(300, |row| ((row % 2) as f64, row % 3 == 0));
    assert!(leaks(&data).is_empty());
    let values = (0..300).map(|row| f64::from(row % 3)).collect();
    let other = OtherColumn { name: "votes".into(), values, is_categorical: false };
    assert_eq!(Audit::including(&data, &[other]).leaks[0].column, "votes");
    let labels = Labels::from_names((0..300).map(|row| Some(row % 2)), None).unwrap();
    assert_eq!(leaks(&data.with_labels(labels).unwrap()), ["x"]);
}
