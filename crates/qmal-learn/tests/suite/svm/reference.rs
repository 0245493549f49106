//! scikit-learn's solutions, through a kernel that looks its values up.

use std::sync::LazyLock;

use ndarray::{Array2, Axis};
use qmal_core::{Classifier, Context, Dataset, Features, Model, Result};
use qmal_learn::svm::{ClassWeights, Kernel, Smo, StopReason, Svm};
use serde_json::Value;

use super::assert_close;

const TIGHT: Smo = Smo { tolerance: 1e-10, max_steps: None };

static REFERENCE: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../reference/svm.json")).unwrap());

fn numbers(value: &Value) -> Vec<f64> {
    match value.as_array() {
        Some(items) => items.iter().flat_map(numbers).collect(),
        None => vec![value.as_f64().unwrap()],
    }
}

fn matrix(value: &Value) -> Array2<f64> {
    let (rows, values) = (value.as_array().unwrap().len(), numbers(value));
    Array2::from_shape_vec((rows, values.len() / rows), values).unwrap()
}

/// Class numbers; of two classes, -1 becomes 0.
fn classes(value: &Value) -> Vec<Option<usize>> {
    numbers(value).into_iter().map(|label| Some(label as usize)).collect()
}

/// A row is its number: the training rows, then the test rows.
#[derive(Clone, Debug, PartialEq)]
struct Lookup;

impl Kernel for Lookup {
    fn svm_name(&self) -> String {
        "lookup".into()
    }

    fn block(&self, left: &Features, right: &Features, _: &Context) -> Result<Array2<f64>> {
        let mut all = matrix(&REFERENCE["gram_train"]);
        all.append(Axis(0), matrix(&REFERENCE["gram_test"]).view()).unwrap();
        let number = |rows: &Features, row| rows.row(row).get(0) as usize;
        let value = |(i, j)| all[[number(right, j), number(left, i)]];
        Ok(Array2::from_shape_fn((left.nrows(), right.nrows()), value))
    }
}

fn numbered(rows: std::ops::Range<usize>) -> Features {
    Array2::from_shape_fn((rows.len(), 1), |(row, _)| (rows.start + row) as f64).into()
}

fn training(labels: &str) -> Dataset {
    Dataset::labelled(numbered(0..60), classes(&REFERENCE[labels]).into_iter().flatten()).unwrap()
}

#[test]
fn the_solver_matches_libsvm_and_the_exact_optimum() {
    let is_positive: Vec<_> = numbers(&REFERENCE["y_train"]).iter().map(|&y| y > 0.0).collect();
    let gram = matrix(&REFERENCE["gram_train"]);
    for case in REFERENCE["svc"].as_array().unwrap() {
        let weight = |is| numbers(&case[if is { "weight_positive" } else { "weight_negative" }])[0];
        let bounds: Vec<_> =
            is_positive.iter().map(|&is| numbers(&case["C"])[0] * weight(is)).collect();
        let found = TIGHT.solve(gram.view(), &is_positive, &bounds, &Context::default()).unwrap();
        assert_eq!(found.stop, StopReason::Converged);
        for (expected, tolerance) in [(case, 1e-3), (&case["polished"], 1e-6)] {
            assert_close(&found.coefficients, &numbers(&expected["dual_coef"]), tolerance);
            assert_close(&[found.intercept], &numbers(&expected["intercept"]), tolerance);
        }
        assert_close(&[found.objective], &numbers(&case["polished"]["dual_objective"]), 1e-6);
    }
}

#[test]
fn two_classes_match_with_and_without_class_weights() {
    let context = Context::default();
    for case in REFERENCE["svc"].as_array().unwrap() {
        let class_weights = match case["class_weight"].as_str() {
            Some("balanced") => ClassWeights::Balanced,
            _ => ClassWeights::Given(
                [numbers(&case["weight_negative"]), numbers(&case["weight_positive"])].concat(),
            ),
        };
        let svm = Svm {
            kernel: Lookup,
            c: case["C"].as_f64(),
            class_weights,
            solver: TIGHT,
            landmarks: None,
        };
        let model = svm.fit(&training("y_train"), &context).unwrap();
        let margins = model.margins(&numbered(60..80), &context).unwrap();
        assert_close(&margins, &numbers(&case["polished"]["decision_test"]), 1e-6);
        let predictions = model.predict(&numbered(60..80), &context).unwrap();
        assert_eq!(predictions.labels(), classes(&case["predict_test"]));
    }
}

#[test]
fn three_classes_match() {
    let (case, context) = (&REFERENCE["one_vs_one"], Context::default());
    let svm = Svm { c: case["C"].as_f64(), solver: TIGHT, ..Svm::new(Lookup) };
    let model = svm.fit(&training("y3_train"), &context).unwrap();
    // There a positive margin votes for the first class of a pair.
    let margins = -model.margins(&numbered(60..80), &context).unwrap();
    assert_close(&margins, &numbers(&case["decision_test"]), 1e-3);
    let predictions = model.predict(&numbered(60..80), &context).unwrap();
    assert_eq!(predictions.labels(), classes(&case["predict_test"]));
}
