//! What holds for all three classifiers.

use std::fmt::Debug;

use ndarray::{Array2, array};
use qmal_core::{Classifier, Context, Dataset, Error, Features, MemoryBudget, Model, SparseMatrix};
use qmal_learn::trees::{BoostedTrees, DecisionTree, RandomForest};
use qmal_runtime::Observer;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{accuracy, labelled, mixed, scores, sparse};

/// Makes a test of a function that takes any of the classifiers.
macro_rules! for_each_classifier {
    ($($check:ident),*) => {mod each {
        use super::*;
        $(#[test]
        fn $check() {
            super::$check(&DecisionTree::default());
            super::$check(&RandomForest { trees: 20, columns_per_split: Some(4), ..Default::default() });
            super::$check(&BoostedTrees { rounds: Some(20), ..Default::default() });
        })*
    }};
}

for_each_classifier!(
    learns_and_scores_every_class,
    storage_and_threads_change_nothing,
    single_precision_changes_nothing,
    a_row_scores_the_same_in_any_company,
    a_saved_model_is_the_same,
    an_altered_file_is_refused_or_harmless,
    awkward_values_are_told_apart,
    a_wide_table_stays_sparse,
    bad_input_is_refused
);

fn learns_and_scores_every_class(classifier: &impl Classifier) {
    // The last two of eight classes have no rows.
    for classes in [2, 3, 8] {
        let model = classifier.fit(&mixed(2000, classes, 1), &Context::default()).unwrap();
        let test = mixed(500, classes, 2);
        assert!(accuracy(&model, &test) > 0.72, "{} of {classes} classes", classifier.name());
        let scores = scores(&model, &test);
        assert_eq!(scores.ncols(), classes);
        assert!(scores.outer_iter().all(|row| (row.sum() - 1.0).abs() < 1e-12));
    }
}

fn storage_and_threads_change_nothing(classifier: &impl Classifier<Model: PartialEq>) {
    for classes in [2, 3] {
        let weights = (0..6000).map(|row| f64::from(row % 7) / 3.0);
        let data = mixed(6000, classes, 3).with_weights(weights).unwrap();
        let fit = |data: &Dataset, threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| classifier.fit(data, &Context::default()).unwrap())
        };
        assert!(fit(&data, 1) == fit(&sparse(&data), 5));
    }
}

fn single_precision_changes_nothing(classifier: &impl Classifier<Model: PartialEq>) {
    let (data, context) = (mixed(300, 3, 9), Context::default());
    let narrow = data.features().as_dense().unwrap().mapv(|value| value as f32);
    let [double, single] = [Features::from(narrow.mapv(f64::from)), narrow.into()]
        .map(|features| data.clone().with_features(features, data.columns()).unwrap());
    let model = classifier.fit(&single, &context).unwrap();
    assert!(single.features().is_single() && model.reads_single_precision());
    assert!(model == classifier.fit(&double, &context).unwrap());
    assert_eq!(scores(&model, &single), scores(&model, &double));
}

pub(crate) fn a_row_scores_the_same_in_any_company(classifier: &impl Classifier) {
    let model = classifier.fit(&mixed(500, 3, 4), &Context::default()).unwrap();
    let numbers = mixed(2500, 3, 5);
    let flags = Dataset::new(numbers.features().map(|_, value| f64::from(value > 0.0)));
    for data in [numbers, flags] {
        let together = scores(&model, &data);
        assert_eq!(scores(&model, &sparse(&data)), together);
        for row in (0..2500).step_by(29) {
            assert_eq!(scores(&model, &data.select_rows(&[row])).row(0), together.row(row));
        }
        assert_eq!(scores(&model, &data.select_rows(&[])).dim(), (0, 3));
    }
}

pub(crate) fn a_saved_model_is_the_same<C>(classifier: &C)
where
    C: Classifier<Model: Serialize + DeserializeOwned + PartialEq + Debug>,
{
    let model = classifier.fit(&mixed(200, 3, 6), &Context::default()).unwrap();
    let text = serde_json::to_string(&model).unwrap();
    assert_eq!(serde_json::from_str::<C::Model>(&text).unwrap(), model);
}

/// The JSON pointers of `value`'s parts, with only the first few items of each list.
fn pointers(value: &Value, prefix: &str) -> Vec<String> {
    let parts: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, part)| (key.clone(), part)).collect(),
        Value::Array(items) => (0..3).map(|at| at.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let nested =
        parts.into_iter().flat_map(|(key, part)| pointers(part, &format!("{prefix}/{key}")));
    nested.chain([prefix.to_owned()]).collect()
}

pub(crate) fn an_altered_file_is_refused_or_harmless<C>(classifier: &C)
where
    C: Classifier<Model: Serialize + DeserializeOwned>,
{
    let data = mixed(30, 2, 7);
    let file = serde_json::to_value(classifier.fit(&data, &Context::default()).unwrap()).unwrap();
    for pointer in pointers(&file, "") {
        for value in [json!(null), json!([]), json!(0), json!(-1), json!(u32::MAX), json!(1e308)] {
            let mut altered = file.clone();
            *altered.pointer_mut(&pointer).unwrap() = value;
            if let Ok(model) = serde_json::from_value::<C::Model>(altered) {
                let in_range = |score: &f64| (0.0..=1.0).contains(score);
                if let Ok(predictions) = model.predict(data.features(), &Context::default()) {
                    assert!(predictions.scores().iter().all(in_range), "{pointer}");
                }
                assert!(model.diagnostics().iter().next().is_some());
            }
        }
    }
}

fn awkward_values_are_told_apart(classifier: &impl Classifier) {
    let labels: Vec<_> = (0..40).map(|row| row % 2).collect();
    let fit = |values: [f64; 2]| {
        let data = labelled(Array2::from_shape_fn((40, 1), |(row, _)| values[row % 2]), &labels, 2);
        accuracy(&classifier.fit(&data, &Context::default()).unwrap(), &data)
    };
    let odd = 1.0_f64.next_up();
    for values in [[odd, odd.next_up()], [f64::MIN, f64::MAX], [1e308, f64::MAX], [-0.0, 5e-324]] {
        assert_eq!(fit(values), 1.0, "{values:?}");
    }
    assert_eq!(fit([3.0, 3.0]), 0.5);
}

pub(crate) fn a_wide_table_stays_sparse(classifier: &impl Classifier) {
    let mut table = SparseMatrix::new(200_000);
    for row in 0..1000 {
        table.push_row([(row % 2, 2.0), (199_999 - row % 3, 1.0)]).unwrap();
    }
    let data = Dataset::labelled(table, (0..1000).map(|row| row % 2)).unwrap();
    let context = Context::default().with_budget(MemoryBudget::bytes(32 << 20));
    assert_eq!(accuracy(&classifier.fit(&data, &context).unwrap(), &data), 1.0);
}

fn bad_input_is_refused(classifier: &impl Classifier) {
    struct Impatient;
    impl Observer for Impatient {
        fn is_cancelled(&self) -> bool {
            true
        }
    }
    let (data, context) = (mixed(50, 2, 8), Context::default());
    let error = |data: &Dataset, context: &Context| classifier.fit(data, context).err().unwrap();
    let missing = labelled(array![[1.0], [f64::NAN]], &[0, 1], 2);
    assert!(matches!(error(&missing, &context), Error::NotFinite { row: 1, .. }));
    assert!(matches!(error(&data.select_rows(&[0]), &context), Error::TooFewClasses { .. }));
    let heavy = data.clone().with_weights([1e300; 50]).unwrap();
    assert!(matches!(error(&heavy, &context), Error::InvalidParameter { .. }));
    let poor = Context::default().with_budget(MemoryBudget::bytes(100));
    assert!(matches!(error(&data, &poor), Error::OverBudget(_)));
    assert!(matches!(error(&data, &context.clone().with_observer(Impatient)), Error::Cancelled(_)));
    let narrow = classifier.fit(&data, &context).unwrap().predict(missing.features(), &context);
    assert!(matches!(narrow, Err(Error::LengthMismatch { .. })));
}

#[test]
fn bad_parameters_are_refused() {
    let (data, context) = (mixed(50, 2, 8), Context::default());
    let errors = [
        DecisionTree { max_bins: 1, ..Default::default() }.fit(&data, &context).err(),
        RandomForest { trees: 0, ..Default::default() }.fit(&data, &context).err(),
        BoostedTrees { lambda: f64::NAN, ..Default::default() }.fit(&data, &context).err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::InvalidParameter { .. }))));
    let endless = RandomForest { trees: usize::MAX, ..Default::default() }.fit(&data, &context);
    assert!(matches!(endless, Err(Error::OverBudget(_))));
}

#[test]
fn finished_trees_count_against_the_budget() {
    let (data, budget) = (mixed(200, 2, 9), MemoryBudget::bytes(300_000));
    let context = Context::default().with_budget(budget);
    let errors = |count| {
        let forest = RandomForest { trees: count, ..Default::default() };
        let boosted =
            BoostedTrees { rounds: Some(count), min_child_weight: 0.0, ..Default::default() };
        [forest.fit(&data, &context).err(), boosted.fit(&data, &context).err()]
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    assert!(pool.install(|| errors(10)).iter().all(Option::is_none));
    assert!(pool.install(|| errors(500)).iter().all(|it| matches!(it, Some(Error::OverBudget(_)))));
}

#[test]
fn a_large_table_gives_a_tree_256_bins() {
    let labels = Vec::from_iter((0..600).map(|row| row % 2));
    let data = labelled(Array2::from_shape_fn((600, 1), |(row, _)| row as f64), &labels, 2);
    let fit = |large_table, max_bins| {
        let tree = DecisionTree { large_table, max_bins, ..Default::default() };
        tree.fit(&data, &Context::default()).unwrap()
    };
    assert_eq!(accuracy(&fit(599, 1000), &data), 1.0);
    assert!(fit(598, 1000) == fit(599, 256));
}
