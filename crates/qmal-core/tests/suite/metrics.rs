use qmal_core::metrics::{Confusion, average_precision, roc_auc};
use serde::Deserialize;

#[derive(Deserialize)]
struct Reference {
    classification: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    y_true: Vec<Option<usize>>,
    y_pred: Vec<Option<usize>>,
    scores: Vec<f64>,
    precision: f64,
    recall: f64,
    f1: f64,
    mcc: f64,
    roc_auc: Option<f64>,
    average_precision: f64,
}

#[test]
fn figures_match_scikit_learn() {
    let reference: Reference =
        serde_json::from_str(include_str!("../reference/metrics.json")).unwrap();
    for case in reference.classification {
        let confusion = Confusion::new(2, &case.y_true, &case.y_pred).unwrap();
        let metrics = confusion.metrics();
        let ranked = || case.scores.iter().zip(&case.y_true).map(|(&s, &y)| (s, y == Some(1)));
        assert_eq!(roc_auc(ranked()).is_some(), case.roc_auc.is_some(), "{}", case.name);
        // The reference writes an undefined figure as 0.
        for (ours, expected) in [
            (metrics.precision, case.precision),
            (metrics.recall, case.recall),
            (metrics.f1, case.f1),
            (confusion.mcc(), case.mcc),
            (roc_auc(ranked()), case.roc_auc.unwrap_or(0.0)),
            (average_precision(ranked()), case.average_precision),
        ] {
            assert!((ours.unwrap_or(0.0) - expected).abs() < 1e-12, "{}", case.name);
        }
    }
}

#[test]
fn rows_without_malware_have_no_f1() {
    let metrics = Confusion::new(2, &[Some(0); 2], &[Some(0), Some(1)]).unwrap().metrics();
    assert_eq!((metrics.f1, metrics.recall, metrics.fpr), (None, None, Some(0.5)));
}

#[test]
fn beyond_two_classes_figures_are_macro_averages() {
    let (truth, predicted) = ([0, 0, 1, 2].map(Some), [0, 1, 1, 1].map(Some));
    let metrics = Confusion::new(4, &truth, &predicted).unwrap().metrics();
    assert_eq!(metrics.recall, Some((0.5 + 1.0 + 0.0) / 3.0));
    assert_eq!(metrics.f1, Some((2.0 / 3.0 + 0.5 + 0.0) / 3.0));
}

/// Goodware passed and flagged, then malware missed and caught.
fn counts(cells: [usize; 4]) -> Confusion {
    let mut confusion = Confusion::empty(2);
    for (cell, rows) in cells.into_iter().enumerate() {
        confusion.add(cell / 2, Some(cell % 2), rows).unwrap();
    }
    confusion
}

#[test]
fn a_model_must_beat_one_answer_by_more_than_chance() {
    for (cells, is_no_better) in [
        ([0, 20, 0, 380], true),
        ([900, 0, 100, 0], true),
        ([1, 19, 0, 380], true),
        ([51, 1649, 41, 41_000], true),
        ([260, 240, 245, 255], true),
        ([1683, 17, 25_000, 16_000], false),
        ([900, 0, 90, 10], false),
        ([720, 180, 20, 80], false),
        ([3, 0, 0, 3], false),
        ([9, 0, 0, 0], false),
    ] {
        assert_eq!(counts(cells).is_no_better_than_one_answer(), is_no_better, "{cells:?}");
    }
    assert_eq!(counts([900, 0, 100, 0]).only_answer(), Some(0));
    assert_eq!(counts([1, 19, 0, 380]).only_answer(), None);
}

#[test]
fn goodware_without_an_answer_is_a_false_alarm() {
    let truth = [Some(0), Some(0), Some(1)];
    let [wrong, silent] =
        [Some(1), None].map(|said| Confusion::new(2, &truth, &[said, Some(0), Some(1)]).unwrap());
    assert_eq!((silent.metrics(), silent.mcc()), (wrong.metrics(), wrong.mcc()));
}
