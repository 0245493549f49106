//! Probabilities and rejection.

use ndarray::Array2;
use qmal::core::{Classifier, Context, Dataset, Model, Seed};
use qmal::{ModelKind, NoVerdict, Recipe, SavedModel, Scorer, Service, Settings, Verdicts};

use crate::trivial::shifted;
use crate::{quick_recipe, small_table, supervised_kinds};

pub(crate) fn train(kind: ModelKind, settings: &[(&str, &str)], data: &Dataset) -> SavedModel {
    train_for(&Service::default(), kind, settings, data).unwrap()
}

fn train_for(
    service: &Service,
    kind: ModelKind,
    settings: &[(&str, &str)],
    data: &Dataset,
) -> qmal::core::Result<SavedModel> {
    let recipe = Recipe::from_settings(&Settings::from_iter(settings.iter().copied()))?;
    recipe.pipeline(kind).train(data, service, &Context::default())
}

fn verdicts(model: &SavedModel, data: &Dataset) -> Verdicts {
    model.predict_checked(data.features(), false, &Context::default()).unwrap().verdicts
}

/// The expected calibration error, in ten bins of equal width.
fn calibration_error(model: &SavedModel, data: &Dataset) -> f64 {
    let (verdicts, mut gaps) = (verdicts(model, data), [0.0; 10]);
    for row in 0..data.nrows() {
        let probability = verdicts.probability(row).unwrap();
        let is_right = verdicts.predictions.labels()[row] == data.labels()[row];
        gaps[(10.0 * probability) as usize] += probability - f64::from(is_right);
    }
    gaps.iter().map(|gap: &f64| gap.abs()).sum::<f64>() / data.nrows() as f64
}

#[test]
fn every_model_gets_probabilities_and_keeps_its_labels_and_scores() {
    let (data, context) = (small_table(30, 2), Context::default());
    for kind in supervised_kinds().chain([ModelKind::OneClassSvm]) {
        let pipeline = quick_recipe().pipeline(kind);
        let plain = pipeline.fit(&data, &context).unwrap();
        let model =
            pipeline.calibrate(plain.clone(), &data, &Service::default(), &context).unwrap();
        let (before, after) = (verdicts(&plain, &data), verdicts(&model, &data));
        assert_eq!(
            (&before.predictions, before.probabilities),
            (&after.predictions, None),
            "{kind}"
        );
        assert!(after.probabilities.as_ref().unwrap().iter().all(|&it| 0.0 < it && it < 1.0));
        let reopened = SavedModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_eq!(verdicts(&reopened, &data), after, "{kind}");
    }
}

#[test]
fn probabilities_hold_on_new_rows_whatever_bends_the_scores() {
    let (data, new) = (shifted(4000, 0.2, 1.2, 0), shifted(10_000, 0.2, 1.2, 1));
    let cases: [(_, &[_]); 5] = [
        (ModelKind::Tree, &[("min_leaf", "1")]),
        (ModelKind::Logistic, &[("c", "0.001"), ("class_weight", "balanced")]),
        (ModelKind::Logistic, &[("c", "1"), ("resample", "smote")]),
        (ModelKind::LinearSvm, &[("c", "1"), ("target_fpr", "0.01")]),
        (ModelKind::OneClassSvm, &[]),
    ];
    for (kind, settings) in cases {
        let error = calibration_error(&train(kind, settings, &data), &new);
        assert!(error < 0.025, "{kind} {settings:?}: {error}");
    }
}

#[test]
fn probabilities_of_many_classes_sum_to_one_and_hold() {
    let table = |rows, seed: usize| {
        let noise = |row, column| Seed::new(9).nth(seed).nth(row).nth(column).value() % 1000;
        let cell = |(row, column)| f64::from(row % 4 == column) + noise(row, column) as f64 / 400.0;
        let labels = (0..rows).map(|row| row % 4);
        Dataset::labelled(Array2::from_shape_fn((rows, 3), cell), labels).unwrap()
    };
    let (model, new) =
        (train(ModelKind::LinearSvm, &[("c", "1")], &table(4000, 0)), table(8000, 1));
    assert!(calibration_error(&model, &new) < 0.03);
    let probabilities = verdicts(&model, &new).probabilities.unwrap();
    assert!(probabilities.outer_iter().all(|row| (row.sum() - 1.0).abs() < 1e-12));
    assert!(model.with_malware_share(Some(0.1)).is_err());
}

#[test]
fn copies_raise_the_probability_of_copies_alone() {
    let (data, new) = (shifted(3000, 0.5, 0.8, 0), shifted(8000, 0.5, 0.8, 1));
    let repeated = data.select_rows(&Vec::from_iter((0..24_000).map(|row| row % 3000)));
    let model = train(ModelKind::Tree, &[("min_leaf", "1"), ("bins", "4096")], &repeated);
    assert!(calibration_error(&model, &new) < 0.04);
    assert!(calibration_error(&model, &data) < 0.01);
}

#[test]
fn copies_that_are_all_malware_get_their_own_probability() {
    // The classes look alike, and 30 of the malware samples are there 21 times.
    let samples = shifted(1200, 0.5, 0.0, 0);
    let malware = (0..1200).filter(|&row| samples.labels()[row] == Some(1));
    let common = Vec::from_iter(malware.take(30));
    let data = samples.select_rows(&Vec::from_iter((0..1200).chain(common.repeat(20))));
    let model = train(ModelKind::OneClassSvm, &[], &data);
    let of_malware = |rows: &Dataset| {
        verdicts(&model, rows).probabilities.unwrap().column(1).sum() / rows.nrows() as f64
    };
    assert!(of_malware(&samples.select_rows(&common)) > 0.95);
    assert!((of_malware(&shifted(1000, 0.5, 0.0, 1)) - 0.5).abs() < 0.05);
}

#[test]
fn probabilities_follow_the_share_of_malware_in_the_field() {
    let model = train(ModelKind::Logistic, &[("c", "1")], &shifted(4000, 0.5, 1.2, 0));
    let field = shifted(10_000, 0.05, 1.2, 1);
    let adjusted = model.clone().with_malware_share(Some(0.05)).unwrap();
    assert!(
        calibration_error(&model, &field) > 0.04 && calibration_error(&adjusted, &field) < 0.02
    );
    assert_eq!(verdicts(&adjusted, &field).predictions, verdicts(&model, &field).predictions);
    assert!(model.with_malware_share(Some(1.0)).is_err());
}

#[test]
fn too_few_rows_or_no_malware_give_no_probability() {
    let few = train(ModelKind::Logistic, &[], &small_table(12, 2));
    let goodware = Dataset::new(small_table(60, 2).features().clone());
    for model in [few, train(ModelKind::OneClassSvm, &[], &goodware)] {
        assert_eq!(verdicts(&model, &goodware).probability(0), None);
        assert!(model.diagnostics().get("probabilities").is_some());
        assert!(model.with_malware_share(Some(0.1)).is_err());
    }
}

#[test]
fn a_saved_rule_rejects_its_share_of_new_rows_with_a_reason() {
    let (data, new) = (shifted(3000, 0.5, 2.0, 0), shifted(4000, 0.5, 2.0, 1));
    let rejecting = |rule: &str, data: &Dataset| {
        let service = Service { rejection: rule.parse().ok(), ..Service::default() };
        train_for(&service, ModelKind::Logistic, &[("c", "1")], data)
    };
    let plain = verdicts(&rejecting("", &data).unwrap(), &new).predictions;
    let unsure = (0..4000).filter(|&row| plain.confidence(row) < 0.9).count();
    for (rule, reason, expected, slack) in [
        ("confidence:0.9", NoVerdict::LowConfidence, unsure, 0),
        ("share:0.2", NoVerdict::LowConfidence, 800, 200),
        // Of each class, 20% are wrong or have a lower p-value, and most wrong ones are rejected too.
        ("conformal:0.2", NoVerdict::LowPValue, 800, 150),
    ] {
        let model = rejecting(rule, &data).unwrap();
        let model = SavedModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
        let said = verdicts(&model, &new);
        let rejected = Vec::from_iter((0..4000).filter(|&row| said.reasons[row] == Some(reason)));
        assert!(rejected.len().abs_diff(expected) <= slack, "{rule}: {}", rejected.len());
        assert_eq!(said.predictions, plain.clone().abstaining_on(rejected.iter().copied()));

        let (scorer, row) = (Scorer::new(model), new.features().row(rejected[0]));
        let verdict = scorer.score((0..3).map(|at| (format!("x{at}"), row.get(at)))).unwrap();
        assert_eq!(
            (verdict.label, verdict.probability, verdict.reason),
            (None, None, Some(reason))
        );
    }
    let refusal = rejecting("conformal:0.01", &shifted(100, 0.5, 2.0, 0)).unwrap_err();
    assert!(refusal.to_string().contains("needs 100 distinct held-out rows of a class"));
}

#[test]
fn a_value_that_the_model_cannot_take_costs_only_its_own_row() {
    let bit = |(row, column)| (Seed::new(2).nth(row).nth(column).value() % 2) as f64;
    let mut rows = Array2::from_shape_fn((12, 40), bit);
    let data = Dataset::labelled(rows.clone(), (0..12).map(|row| row % 2)).unwrap();
    let settings = [("entanglement", "full"), ("scale", "0.1"), ("c", "1"), ("scaler", "none")];
    let model = train(ModelKind::Qsvm, &settings, &data);
    rows[[7, 3]] = 0.5;
    let checked = model.predict_checked(&rows, false, &Context::default()).unwrap();
    assert_eq!(checked.reasons[6..9], [None, Some(NoVerdict::UnfitValue), None]);
    let expected = verdicts(&model, &data).predictions.abstaining_on([7]);
    assert_eq!(checked.predictions.labels(), expected.labels());
}

#[test]
fn a_rule_of_no_use_is_refused_and_any_other_says_what_it_rejects() {
    let data = shifted(400, 0.1, 2.0, 0);
    let rejecting = |rule: &str, no_calibration| {
        let service =
            Service { rejection: rule.parse().ok(), no_calibration, ..Service::default() };
        train_for(&service, ModelKind::Logistic, &[("c", "0.1")], &data)
    };
    for (rule, no_calibration, cause) in [
        ("confidence:90", false, "from 0 to 1"),
        ("confidence:1", false, "rejects all 400 held-out rows"),
        ("confidence:1", true, "training rows"),
        ("share:1", false, "rejects all"),
        ("quartile", true, "no_calibration"),
    ] {
        let message = rejecting(rule, no_calibration).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let model = rejecting("share:0.25", false).unwrap();
    assert_eq!(model.diagnostics().get("rejected_share"), Some(&0.25.into()));
    assert_eq!(model.rejection_warning(), None);
    let warning = rejecting("conformal:0.01", false).unwrap().rejection_warning().unwrap();
    assert!(
        warning.contains(&format!("label `{}`, since", data.classes().names()[1])),
        "{warning}"
    );
}
