//! What an experiment refuses, repeats and concludes.

use ndarray::{Array2, Axis};
use qmal::core::split::Split;
use qmal::core::{Classifier, Context, Dataset, Features, LeakError, Model, Predictions, Result};
use qmal::data::Synthetic;
use qmal::learn::trees::DecisionTree;
use qmal::tesseract::{Budget, Holdout, Labelling, Timeline, Updates};
use qmal::{Experiment, Grid, ModelKind, Pipeline, Recipe};

use crate::quick_recipe;

fn synthetic(months: Option<usize>) -> Dataset {
    let table = Synthetic { rows: 400, months, malware_share: 0.3, ..Synthetic::default() };
    table.generate(&Context::default()).unwrap()
}

#[test]
fn an_experiment_stops_at_a_leak_unless_it_is_kept() {
    let cell = |(row, column)| [row % 2, row % 7][column] as f64;
    let data =
        Dataset::labelled(Array2::from_shape_fn((200, 2), cell), (0..200).map(|row| row % 2));
    let (data, context) = (data.unwrap(), Context::default());
    let experiment = Experiment::new(quick_recipe().pipeline(ModelKind::Tree));
    assert!(experiment.run(&data, &context).unwrap_err().inner::<LeakError>().is_some());
    assert!(experiment.run(&data.keeping(["x0"]).unwrap(), &context).is_ok());
}

#[test]
fn only_random_pipelines_are_repeated() {
    let (data, split) = (synthetic(None), Split::by(400, |row| row % 3 == 0));
    for (recipe, kind, runs) in [
        (quick_recipe(), ModelKind::LinearSvm, 1),
        (quick_recipe(), ModelKind::Logistic, 1),
        (Recipe { gamma: Some(0.1), ..quick_recipe() }, ModelKind::RbfSvm, 1),
        (quick_recipe(), ModelKind::Forest, 5),
        // Its tuning deals the rows into random folds.
        (Recipe::default(), ModelKind::LinearSvm, 5),
    ] {
        let experiment = Experiment::new(recipe.pipeline(kind)).protocol(split.clone());
        assert_eq!(
            experiment.run(&data, &Context::default()).unwrap().model.runs.len(),
            runs,
            "{kind}"
        );
    }
}

#[test]
fn a_single_random_run_names_no_winner_in_a_grid_or_for_the_control() {
    let (data, context) = (synthetic(Some(16)), Context::default());
    let [forest, linear] =
        [ModelKind::Forest, ModelKind::LinearSvm].map(|kind| quick_recipe().pipeline(kind));
    let once = Timeline { repeats: Some(1), ..Timeline::default() };
    let grid = Grid {
        protocol: Some(once.into()),
        ..Grid::new([forest.clone().into(), linear.clone().into()])
    };
    assert!(grid.run(&data, &context).unwrap().to_string().contains("undecided"));

    let experiment = Experiment {
        controls: vec![(qmal::Omitted::Entanglement, linear)],
        ..Experiment::new(forest)
    };
    let outcome =
        experiment.protocol(Holdout { repeats: 1, ..Holdout::default() }).run(&data, &context);
    assert!(outcome.unwrap().control.unwrap().to_string().contains("names no winner"));
}

#[test]
fn under_a_label_budget_both_models_have_the_same_unseen_rows() {
    // Every row comes again in a later month, so a label makes a later row seen.
    let data = synthetic(Some(16));
    let times = data.times().unwrap();
    let last = times.iter().copied().max().unwrap();
    let twice = data.select_rows(&Vec::from_iter((0..400).chain(0..400)));
    let data = twice.with_times(times.iter().copied().chain([last; 400])).unwrap();
    let updates = Some(Updates::new(Labelling::Uncertain(Budget::Rows(5))));
    let outcome = Experiment::new(quick_recipe().pipeline(ModelKind::Tree))
        .baseline(quick_recipe().pipeline(ModelKind::LinearSvm))
        .protocol(Timeline { updates, ..Timeline::default() })
        .run(&data, &Context::default())
        .unwrap();
    let (ours, baseline) = (outcome.model.unseen, outcome.baseline.unwrap());
    let (theirs, gap) = (baseline.evaluation.unseen, baseline.difference.unseen);
    assert_eq!((ours.rows, gap.metrics), (theirs.rows, ours.metrics.minus(&theirs.metrics)));
}

/// A shallow tree whose scores then pass through a function, which also gets the rows.
#[derive(Clone)]
struct Distorted<T>(T, fn(Array2<f64>, &Features) -> Array2<f64>);

impl Classifier for Distorted<DecisionTree> {
    type Model = Distorted<<DecisionTree as Classifier>::Model>;

    fn name(&self) -> String {
        "distorted".into()
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Self::Model> {
        Ok(Distorted(self.0.fit(data, context)?, self.1))
    }
}

impl<M: Model> Model for Distorted<M> {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        let scores = self.0.predict(features, context)?.scores().to_owned();
        Ok(Predictions::from_scores(self.1(scores, features)))
    }
}

#[test]
fn a_pipeline_normalises_a_users_scores_or_refuses_them() {
    let (data, context) = (synthetic(None), Context::default());
    let predict = |distortion| {
        let tree = DecisionTree { max_depth: 3, ..DecisionTree::default() };
        let pipeline = Pipeline::new(Distorted(tree, distortion)).target_fpr(0.1);
        pipeline.fit(&data, &context)?.predict(data.features(), &context)
    };
    // A power of two for each row, so that dividing by the sum gives the same scores exactly.
    let scaled = predict(|scores, rows| {
        let factor = |(row, _)| f64::from(2 << (rows.row(row).non_zeros().count() % 8));
        Array2::from_shape_fn(scores.dim(), factor) * scores
    });
    assert_eq!(scaled.unwrap().labels(), predict(|scores, _| scores).unwrap().labels());
    assert!(predict(|scores, _| scores * f64::NAN).unwrap_err().to_string().contains("NaN"));
    let short = predict(|scores, _| scores.slice_axis(Axis(0), (1..).into()).to_owned());
    assert!(short.unwrap_err().to_string().contains("one for each row"));
}
