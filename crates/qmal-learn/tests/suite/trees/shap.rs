//! TreeSHAP against the `shap` package, and against the definition of a Shapley value.

use ndarray::{Array2, ArrayView1};
use qmal_core::{Classifier, Context, Dataset, Features};
use qmal_learn::trees::{
    BoostedTrees, BoostedTreesModel, DecisionTree, DecisionTreeModel, RandomForest,
    RandomForestModel, TreeShap,
};
use serde_json::{Value, from_value, json};

use super::{labelled, mixed, scores};

/// For each row, every column's value and then the base.
fn table(shap: Option<TreeShap<'_>>, rows: &Features) -> Array2<f64> {
    let shap = shap.unwrap();
    let values = shap.values(rows, &Context::default()).unwrap();
    let mut table = Array2::zeros((rows.nrows(), rows.ncols() + 1));
    table.column_mut(rows.ncols()).fill(shap.base());
    for (values, &column) in values.columns().into_iter().zip(shap.columns()) {
        table.column_mut(column).assign(&values);
    }
    table
}

#[track_caller]
fn assert_close(found: ArrayView1<'_, f64>, expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    let agree =
        found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-10);
    assert!(agree, "{found} is not {expected:?}");
}

#[test]
fn the_values_are_the_shap_packages() {
    let file: Value = serde_json::from_str(include_str!("../../reference/shap.json")).unwrap();
    let rows: Vec<Vec<f64>> = from_value(file["rows"].clone()).unwrap();
    let rows = Features::try_from(rows).unwrap();
    for case in file["cases"].as_array().unwrap() {
        let (stored, class) = (case["model"].clone(), case["class"].as_u64().unwrap() as usize);
        let found = match case["kind"].as_str().unwrap() {
            "tree" => table(from_value::<DecisionTreeModel>(stored).unwrap().shap(class), &rows),
            "forest" => table(from_value::<RandomForestModel>(stored).unwrap().shap(class), &rows),
            _ => table(from_value::<BoostedTreesModel>(stored).unwrap().shap(class), &rows),
        };
        let expected: Vec<Vec<f64>> = from_value(case["values"].clone()).unwrap();
        assert_close(found.flatten().view(), &expected.concat());
    }
}

/// The mean score of class 1 in a stored tree that knows only the columns in the bit set `known`. It
/// takes the shares of an unknown split from the `training` rows, and not from the stored covers.
fn expectation(tree: &Value, node: usize, training: &Dataset, row: &[f64], known: usize) -> f64 {
    let features = tree["features"].as_array().unwrap();
    let weight = |data: &Dataset| (0..data.nrows()).map(|row| data.weight(row)).sum::<f64>();
    let Some(column) = features[node].as_u64().map(|column| column as usize) else {
        let ones = (0..training.nrows()).filter(|&row| training.labels()[row] == Some(1));
        return ones.map(|row| training.weight(row)).sum::<f64>() / weight(training);
    };
    let split = features[..node].iter().filter(|feature| !feature.is_null()).count();
    let side = |value: f64| usize::from(value > tree["thresholds"][split].as_f64().unwrap());
    let of_child = |child: usize| {
        let goes = |&at: &usize| side(training.features().row(at).get(column)) == child;
        let rows = training.select_rows(&Vec::from_iter((0..training.nrows()).filter(goes)));
        let share = match known >> column & 1 {
            1 => f64::from(side(row[column]) == child),
            _ => weight(&rows) / weight(training),
        };
        share * expectation(tree, 2 * split + 1 + child, &rows, row, known)
    };
    of_child(0) + of_child(1)
}

#[test]
fn the_values_are_those_of_the_definition() {
    const WIDTH: usize = 4;
    for classes in [2, 3] {
        let data = mixed(60, classes, 3);
        let first = data.features().select_columns(&[0, 1, 2, 3]).unwrap();
        let data = data.clone().with_features(first, &data.columns()[..WIDTH]).unwrap();
        let data = data.with_weights((0..60).map(|row| f64::from(1 + row % 3))).unwrap();
        let model = DecisionTree::default().fit(&data, &Context::default()).unwrap();
        let (tree, found) = (&json!(model)["trees"][0], table(model.shap(1), data.features()));
        for at in [0, 31, 59] {
            let row: Vec<_> =
                (0..WIDTH).map(|column| data.features().row(at).get(column)).collect();
            let worth =
                Vec::from_iter((0..1 << WIDTH).map(|set| expectation(tree, 0, &data, &row, set)));
            let value = |column: usize| {
                let sets = (0..1_usize << WIDTH).filter(|set| set >> column & 1 == 0);
                let share = |set: usize| 1.0 / [4.0, 12.0, 12.0, 4.0][set.count_ones() as usize];
                sets.map(|set| share(set) * (worth[set | 1 << column] - worth[set])).sum()
            };
            assert_close(found.row(at), &Vec::from_iter((0..WIDTH).map(value).chain([worth[0]])));
        }
    }
}

#[test]
fn the_values_add_up_and_depend_on_no_other_row() {
    let context = Context::default();
    for classes in [2, 3] {
        let (data, new) = (mixed(300, classes, 1), mixed(45, classes, 2));
        let forest = RandomForest { trees: 5, ..Default::default() }.fit(&data, &context).unwrap();
        let boosted = BoostedTrees { rounds: Some(8), ..BoostedTrees::detector() };
        let boosted =
            boosted.refit(&boosted.fit(&new, &context).unwrap(), &data, &context).unwrap();
        let margins = boosted.margins(new.features(), &context).unwrap();
        for class in 0..classes {
            let margins = match classes {
                2 => &margins.column(0) * [-1.0, 1.0][class],
                _ => margins.column(class).to_owned(),
            };
            let shares = scores(&forest, &new).column(class).to_owned();
            for (shap, outputs) in [(forest.shap(class), shares), (boosted.shap(class), margins)] {
                let all = table(shap.clone(), new.features());
                assert_close(all.sum_axis(ndarray::Axis(1)).view(), &outputs.to_vec());
                let alone = table(shap, &new.features().select_rows(&[40]).to_sparse());
                assert_eq!(alone.row(0), all.row(40));
            }
        }
    }
}

#[test]
fn a_path_of_many_columns_loses_no_precision() {
    let labels: Vec<_> = (0..300).map(|row| row % 2).collect();
    let data = labelled(Array2::eye(300), &labels, 2);
    let model = DecisionTree::default().fit(&data, &Context::default()).unwrap();
    assert!(model.shap(1).unwrap().columns().len() >= 150);
    let sums = table(model.shap(1), data.features()).sum_axis(ndarray::Axis(1));
    assert_close(sums.view(), &scores(&model, &data).column(1).to_vec());
}
