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
