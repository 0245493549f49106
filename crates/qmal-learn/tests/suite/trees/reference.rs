//! Against scikit-learn's trees and XGBoost's margins and importances.

use ndarray::Array2;
use qmal_core::{Classifier, Context, Dataset, Model};
use qmal_learn::trees::{BoostedTrees, DecisionTree, Importance};
use serde_json::Value;

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

/// Calls `check` with each expected result under `key`, on a dense and on a sparse table.
fn for_each_result(key: &str, check: impl Fn(&Dataset, &Value)) {
    let file: Value = serde_json::from_str(include_str!("../../reference/selection.json")).unwrap();
    for case in file["cases"].as_array().unwrap() {
        let rows: Vec<_> = case["x"].as_array().unwrap().iter().map(numbers).collect();
        let table = Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap();
        let dense = Dataset::labelled(table, numbers(&case["y"])).unwrap();
        for data in [super::sparse(&dense), dense] {
            case[key].as_array().unwrap().iter().for_each(|expected| check(&data, expected));
        }
    }
}

fn assert_close(found: &[f64], expected: &[f64], tolerance: impl Fn(f64) -> f64) {
    assert_eq!(found.len(), expected.len());
    for (found, &expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance(expected), "{found} is not {expected}");
    }
}

#[test]
fn the_tree_is_scikit_learns() {
    let context = Context::default();
    for_each_result("trees", |data, expected| {
        let tree = DecisionTree {
            max_depth: expected["params"]["max_depth"].as_u64().unwrap() as usize,
            min_leaf_weight: expected["params"]["min_samples_leaf"].as_f64(),
            ..DecisionTree::default()
        };
        let model = tree.fit(data, &context).unwrap();
        assert_close(&model.importances(), &numbers(&expected["importances"]), |_| 1e-10);
        let scores = model.predict(data.features(), &context).unwrap().scores().column(1).to_vec();
        assert_close(&scores, &numbers(&expected["probabilities"]), |_| 1e-10);

        let nodes = &expected["nodes"];
        let (features, thresholds) = (numbers(&nodes["feature"]), numbers(&nodes["threshold"]));
        let mut splits: Vec<_> = features.into_iter().zip(thresholds).collect();
        splits.retain(|&(feature, _)| feature >= 0.0);
        let stored = &serde_json::to_value(&model).unwrap()["trees"][0];
        let features = stored["features"].as_array().unwrap().iter().filter_map(Value::as_f64);
        let mut found: Vec<_> = features.zip(numbers(&stored["thresholds"])).collect();
        for splits in [&mut found, &mut splits] {
            splits.sort_by(|left, right| left.partial_cmp(right).unwrap());
        }
        assert_eq!(found, splits);
    });
}

#[test]
fn boosting_is_xgboosts() {
    let context = Context::default();
    for_each_result("xgboost", |data, expected| {
        let number = |name: &str| expected["params"][name].as_f64().unwrap();
        let weight = |&label| if label == Some(1) { number("scale_pos_weight") } else { 1.0 };
        let data = data.clone().with_weights(data.labels().iter().map(weight)).unwrap();
        let boosted = BoostedTrees {
            rounds: expected["rounds"].as_u64().map(|rounds| rounds as usize),
            max_depth: Some(number("max_depth") as usize),
            min_child_weight: number("min_child_weight"),
            gamma: number("gamma"),
            start_from_prior: false,
            // The reference comes from XGBoost's exact method.
            max_bins: data.nrows(),
            ..BoostedTrees::default()
        };
        let model = boosted.fit(&data, &context).unwrap();
        let margins = model.margins(data.features(), &context).unwrap();
        assert_close(margins.as_slice().unwrap(), &numbers(&expected["margins"]), |_| 1e-5);
        assert_eq!(model.importances_by(Importance::Weight), numbers(&expected["weight"]));
        for (measure, name) in [
            (Importance::Gain, "gain"),
            (Importance::TotalGain, "total_gain"),
            (Importance::Cover, "cover"),
            (Importance::TotalCover, "total_cover"),
        ] {
            let found = model.importances_by(measure);
            assert_close(&found, &numbers(&expected[name]), |expected| 1e-4 * expected);
        }
    });
}
