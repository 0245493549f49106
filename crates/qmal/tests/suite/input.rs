//! New rows are checked against what training saw.

use std::collections::{BTreeMap, HashMap};

use ndarray::{Array2, Axis, ShapeBuilder, array, s};
use qmal::core::{Classifier, Column, Context, Dataset, Features, Model, Seed, SparseMatrix};
use qmal::learn::trees::DecisionTree;
use qmal::{Change, InputError, ModelKind, NoVerdict, Pipeline, Recipe, SavedModel, Scorer};
use rand::RngExt;

const NAMES: [&str; 4] = ["SEND_SMS", "INTERNET", "entropy", "size_kb"];
const NAN: f64 = f64::NAN;

/// Two flags, a fraction and a whole number. Malware is in the odd rows.
fn apps(rows: usize, seed: u64) -> Array2<f64> {
    let mut rng = Seed::new(seed).rng();
    Array2::from_shape_fn((rows, 4), |(row, column)| {
        let (malware, draw) = ((row % 2) as f64, rng.random::<f64>());
        let size = (5.0 + 3.0 * draw).exp().round();
        [
            f64::from(draw < 0.2 + 0.4 * malware),
            f64::from(draw < 0.7),
            4.0 + 2.0 * (draw + malware),
            size,
        ][column]
    })
}

/// Flags with these shares of ones, each of which `drift` may change.
fn flags(rows: usize, seed: u64, drift: impl Fn(usize, f64) -> f64) -> Array2<f64> {
    let (mut shares, mut rng) = (Seed::new(0).rng(), Seed::new(seed).rng());
    let shares: Vec<_> = (0..60).map(|at| drift(at, shares.random::<f64>().powi(3))).collect();
    Array2::from_shape_fn((rows, 60), |(_, column)| f64::from(rng.random::<f64>() < shares[column]))
}

fn labelled(rows: impl Into<Features>) -> Dataset {
    let rows: Features = rows.into();
    let labels = (0..rows.nrows()).map(|row| ["benign", "malware"][row % 2]);
    Dataset::labelled(rows, labels).unwrap()
}

fn fit(data: &Dataset) -> SavedModel {
    Recipe::default().pipeline(ModelKind::Tree).fit(data, &Context::default()).unwrap()
}

fn model_of_apps() -> SavedModel {
    fit(&labelled(apps(400, 1)).with_columns(NAMES).unwrap())
}

fn refusal(model: &SavedModel, rows: &Array2<f64>) -> Option<InputError> {
    let outcome = model.predict_checked(rows, false, &Context::default());
    outcome.err().map(|error| error.inner::<InputError>().unwrap().clone())
}

/// Each column takes the values of the one `by` places on.
fn shifted(rows: &Array2<f64>, by: isize) -> Array2<f64> {
    Array2::from_shape_fn(rows.dim(), |(row, column)| {
        rows.get((row, column.wrapping_add_signed(by))).copied().unwrap_or(0.0)
    })
}

#[test]
fn every_kind_of_storage_gets_the_same_check() {
    let (model, context, mut rows) = (model_of_apps(), Context::default(), apps(60_000, 2));
    rows.row_mut(1).fill(NAN);
    rows.row_mut(2).fill(0.0);
    rows[[59_999, 2]] = NAN;
    let checked = model.predict_checked(&rows, false, &context).unwrap();
    assert_eq!(checked.reasons[..3], [None, Some(NoVerdict::AllMissing), None]);
    assert_eq!((checked.report.missing_cells, checked.report.rows_without_verdict), (5, 1));
    assert_eq!(checked.predictions.scores().row(1), array![0.5, 0.5]);

    let features = Features::from(&rows);
    let unchecked = model.predict(&features, &context).unwrap();
    assert!(unchecked.labels().iter().all(Option::is_some));
    assert_eq!(unchecked.abstaining_on([1]).labels(), checked.predictions.labels());
    let mut by_column = Array2::zeros(rows.dim().f());
    by_column.assign(&rows);
    assert_eq!(model.predict_checked(&by_column, false, &context).unwrap(), checked);
    assert_eq!(model.predict_checked(&features.to_sparse(), false, &context).unwrap(), checked);
}

#[test]
fn a_column_of_another_kind_is_named_unless_that_is_accepted() {
    let model = model_of_apps();
    type Alteration = fn(f64) -> f64;
    let cases: [(usize, Alteration, Change); 7] = [
        (2, |_| NAN, Change::Empty),
        (2, |_| 0.0, Change::Zero),
        (1, |flag| 7.0 * flag, Change::NoLongerFlags),
        (3, f64::ln, Change::Fractions),
        (2, |entropy| f64::from(entropy > 6.0), Change::Flags),
        (3, |size| 1024.0 * size, Change::Larger),
        (2, |entropy| entropy / 100.0, Change::Smaller),
    ];
    for (column, alter, change) in cases {
        let mut rows = apps(50, 2);
        rows.column_mut(column).mapv_inplace(alter);
        let expected = Some(InputError::Changed(vec![(NAMES[column].into(), change)]));
        assert_eq!(refusal(&model, &rows), expected);
        assert_eq!(refusal(&model, &rows.slice(s![..1, ..]).to_owned()), None);
        let accepted = model.predict_checked(&rows, true, &Context::default()).unwrap();
        assert_eq!(accepted.report.accepted, expected);
    }
}

#[test]
fn a_column_is_judged_over_all_the_batches() {
    let (model, mut empty) = (model_of_apps(), apps(50, 2));
    empty.column_mut(2).fill(NAN);
    let mut check = model.input_check(false);
    check.add(&empty).unwrap();
    check.add(&apps(1, 3)).unwrap();
    assert_eq!(check.finish().unwrap().missing_cells, 50);
}

#[test]
fn shifted_columns_are_refused_in_both_directions() {
    let (mixed, binary) = (fit(&labelled(apps(400, 1))), fit(&labelled(flags(400, 1, |_, p| p))));
    for (seed, by) in (2..12).flat_map(|seed| [(seed, 1), (seed, -1)]) {
        for (model, rows) in [(&mixed, apps(300, seed)), (&binary, flags(100, seed, |_, p| p))] {
            assert_eq!(refusal(model, &rows), None);
            let found = refusal(model, &shifted(&rows, by));
            assert!(matches!(found, Some(InputError::Shifted { .. })), "{seed} {by} {found:?}");
        }
    }
    assert!(refusal(&mixed, &shifted(&apps(1, 2), 1)).is_some());
}

#[test]
fn drift_and_small_or_one_sided_files_pass() {
    let (mixed, binary) = (fit(&labelled(apps(400, 1))), fit(&labelled(flags(400, 1, |_, p| p))));
    for seed in 2..40 {
        let rows = apps(200, seed);
        assert_eq!(refusal(&mixed, &(&rows * &array![0.0, 1.0, 1.5, 7.3])), None);
        assert_eq!(refusal(&mixed, &rows.slice(s![1..;2, ..]).to_owned()), None);
        for count in [1, 2, 12, 500] {
            assert_eq!(refusal(&mixed, &rows.select(Axis(0), &vec![0; count])), None);
            let redrawn = |at: usize, _| Seed::new(seed).nth(at).rng().random::<f64>().powi(3);
            assert_eq!(refusal(&binary, &flags(count, seed, redrawn)), None);
            assert_eq!(refusal(&binary, &flags(count, seed, |_, share| share / 20.0)), None);
        }
    }
}

#[test]
fn the_profile_leaves_rare_columns_out() {
    let mut rows = SparseMatrix::new(200_000);
    for row in 0..400 {
        let rare = (0..400).map(|at| (1 + 400 * row + at, 0.5));
        rows.push_row([(0, 3.0 * (row % 2) as f64)].into_iter().chain(rare)).unwrap();
    }
    let model = fit(&labelled(rows));
    let listed = &model.input_profile().unwrap().columns;
    assert_eq!((listed.len(), listed[0].non_zeros, listed[0].largest), (1, 200, 3.0));
    let reopened = SavedModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!(reopened.input_profile(), model.input_profile());
}

#[test]
fn a_scorer_counts_what_a_row_lacks_and_needs_something_usable() {
    let scorer = Scorer::new(model_of_apps());
    let row =
        [("send_sms", 1.0), ("INTERNET", 1.0), ("ENTROPY", 7.9), ("size_kb", NAN), ("x", 1.0)];
    let verdict = scorer.score(row).unwrap();
    assert_eq!(
        (verdict.label, verdict.missing_cells, verdict.unknown_names),
        (Some("malware"), 1, 1)
    );
    let owned = row.map(|(name, value)| (name.to_owned(), value));
    assert_eq!(scorer.score(&HashMap::from(owned.clone())).unwrap(), verdict);
    assert_eq!(scorer.score(&BTreeMap::from(owned)).unwrap(), verdict);

    let empty = scorer.score(NAMES.map(|name| (name, NAN))).unwrap();
    assert_eq!((empty.label, empty.reason), (None, Some(NoVerdict::AllMissing)));
    let unknown = serde_json::to_value(scorer.score_present(vec!["CAMERA".to_owned()]).unwrap());
    let expected = serde_json::json!({
        "label": null, "score": 0.5, "scores": [0.5, 0.5], "reason": "unknown_names",
        "probability": null, "novelty": null, "missing_cells": 2, "new_categories": 0, "unknown_names": 1,
    });
    assert_eq!(unknown.unwrap(), expected);
    assert_eq!(scorer.score_present([""; 0]).unwrap().reason, Some(NoVerdict::NoFeatures));
}

#[test]
fn an_app_without_features_is_a_row_if_training_had_one() {
    let rows = Array2::from_shape_fn((40, 2), |(row, bit)| (row >> bit & 1) as f64);
    let columns = [Column::from("sms"), Column::indicator("packer", "UPX")];
    let data = labelled(rows).with_columns(columns).unwrap();
    let model = Pipeline::new(DecisionTree::default()).fit(&data, &Context::default());
    let scorer = Scorer::new(model.unwrap());
    assert_eq!(scorer.score_present([""; 0]).unwrap().label, Some("benign"));
    assert_eq!(scorer.score_present(["camera"]).unwrap().label, None);
    let verdict = scorer.score_present(["SMS", "packer=new"]).unwrap();
    assert_eq!(
        (verdict.label, verdict.new_categories, verdict.unknown_names),
        (Some("malware"), 1, 0)
    );
}

#[test]
fn a_model_of_format_1_answers_every_row() {
    let model = SavedModel::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/models/v1/tree.qmal"));
    let (model, context) = (model.unwrap(), Context::default());
    let rows = Array2::from_elem((20, model.columns().len()), NAN);
    let checked = model.predict_checked(&rows, false, &context).unwrap();
    assert_eq!(checked.predictions, model.predict(&rows.into(), &context).unwrap());
    assert!(Scorer::new(model).score_present(["unknown"]).unwrap().label.is_some());
}
