//! A threshold for a target false positive rate.

use qmal::core::metrics::Confusion;
use qmal::core::{Classifier, Context, Model, Period};
use qmal::data::Synthetic;
use qmal::{ModelKind, Recipe};

use crate::small_table;
use crate::trivial::shifted;

#[test]
fn new_rows_keep_to_the_target_rate() {
    let context = Context::default();
    let data = Synthetic { rows: 12_000, ..Synthetic::default() }.generate(&context).unwrap();
    let [training, test] =
        [0..6000, 6000..12_000].map(|rows| data.select_rows(&Vec::from_iter(rows)));
    let [strict, loose] = [0.01, 0.2].map(|rate| {
        let recipe = Recipe { c: Some(1.0), target_fpr: Some(rate), ..Recipe::default() };
        let model = recipe.pipeline(ModelKind::Logistic).fit(&training, &context).unwrap();
        let said = model.predict(test.features(), &context).unwrap();
        let metrics = Confusion::new(2, test.labels(), said.labels()).unwrap().metrics();
        assert!((0.3..1.6).contains(&(metrics.fpr.unwrap() / rate)), "{rate}: {metrics:?}");
        metrics.recall.unwrap()
    });
    assert!(strict < loose);
}

#[test]
fn dated_copies_do_not_lower_the_threshold() {
    let context = Context::default();
    let samples = shifted(4000, 0.4, 0.6, 1);
    let copies = Vec::from_iter((0..6000).map(|row| row * row % 6007 % 1000));
    let month = |row: usize| Period::month(2020, 1 + (row / 500) as i8).unwrap();
    let data = samples.select_rows(&copies).with_times((0..6000).map(month)).unwrap();
    let pipeline =
        Recipe { target_fpr: Some(0.02), ..Recipe::default() }.pipeline(ModelKind::Forest);
    let model = pipeline.fit(&data, &context).unwrap();
    pipeline.check_not_trivial(&model, &data, &context).unwrap();
    let fresh = samples.select_rows(&Vec::from_iter(1000..4000));
    let said = model.predict(fresh.features(), &context).unwrap();
    let fpr = Confusion::new(2, fresh.labels(), said.labels()).unwrap().metrics().fpr.unwrap();
    assert!(fpr < 0.05, "{fpr}");
}

#[test]
fn a_rate_that_the_rows_cannot_show_is_refused() {
    let pipeline =
        Recipe { target_fpr: Some(0.001), ..Recipe::default() }.pipeline(ModelKind::Tree);
    let refusal = |classes| {
        pipeline.fit(&small_table(80, classes), &Context::default()).unwrap_err().to_string()
    };
    assert!(refusal(2).contains("10 benign validation rows"), "{}", refusal(2));
    assert!(refusal(3).contains("expected 2 classes"));
}

#[test]
fn times_set_the_latest_quarter_aside_only_if_they_can() {
    let pipeline = Recipe { target_fpr: Some(0.2), ..Recipe::default() }.pipeline(ModelKind::Tree);
    for first_of_february in [150, 4, 196] {
        let month = |row| Period::month(2020, if row < first_of_february { 1 } else { 2 }).unwrap();
        let data = small_table(200, 2).with_times((0..200).map(month)).unwrap();
        let training = pipeline.begin(&data, &Context::default()).unwrap().training;
        assert!((145..=155).contains(&training.nrows()));
        assert!(
            first_of_february != 150
                || training.times().unwrap().iter().all(|&time| time == month(0))
        );
    }
}

#[test]
fn a_threshold_that_no_malware_passes_is_refused() {
    // The one feature is set in all malware and in a fifth of the rest, so their scores tie.
    let flag = |row: usize| f64::from(row % 2 == 1 || row.is_multiple_of(5));
    let features = ndarray::Array2::from_shape_fn((400, 1), |(row, _)| flag(row));
    let month = |row| Period::month(2020, 1 + (row / 100) as i8).unwrap();
    let data = qmal::core::Dataset::labelled(features, (0..400).map(|row| row % 2)).unwrap();
    let data = data.with_times((0..400).map(month)).unwrap();
    let fit = |rate| {
        let recipe = Recipe { target_fpr: Some(rate), ..Recipe::default() };
        recipe.pipeline(ModelKind::Tree).fit(&data, &Context::default())
    };
    assert!(fit(0.05).unwrap().check_threshold().unwrap_err().to_string().contains("no malware"));
    assert_eq!(fit(0.3).unwrap().diagnostics().get("threshold_recall"), Some(&1.0.into()));
}
