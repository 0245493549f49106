use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use ndarray::Array2;
use qmal::core::{
    Classifier, Context, Dataset, Error, Features, Model, Period, Predictions, Resampled,
    Resampler, Result, Seed, Value,
};
use qmal::features::Scaler;
use qmal::quantum::Qsvm;
use qmal::runtime::Observer;
use qmal::{Experiment, ModelKind, Pipeline, Recipe, SavedModel, Tuning};

/// The first feature of the training rows and of the validation rows of one fold.
type Fold = (Vec<usize>, Vec<usize>);

/// Calls a row malware from `threshold` on, and records the folds that tuning shows it.
#[derive(Clone, Default)]
struct Spy {
    threshold: f64,
    folds: Arc<Mutex<Vec<Fold>>>,
}

fn keys(features: &Features) -> Vec<usize> {
    features.rows().map(|row| row.get(0) as usize).collect()
}

impl Classifier for Spy {
    type Model = Self;

    fn name(&self) -> String {
        "spy".into()
    }

    fn fit(&self, _: &Dataset, _: &Context) -> Result<Self> {
        Ok(self.clone())
    }

    fn candidates(&self, _: &Dataset) -> Vec<Self> {
        [10.0, 49.5, 50.0, 90.0].map(|threshold| Self { threshold, ..self.clone() }).into()
    }

    fn predict_grid(
        candidates: &[Self],
        training: &Dataset,
        validation: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        candidates[0].folds.lock().unwrap().push((keys(training.features()), keys(validation)));
        candidates.iter().map(|candidate| candidate.predict(validation, context)).collect()
    }
}

impl Model for Spy {
    fn predict(&self, rows: &Features, _: &Context) -> Result<Predictions> {
        let score =
            |(row, class)| f64::from((rows.row(row).get(0) >= self.threshold) == (class == 1));
        Ok(Predictions::from_scores(Array2::from_shape_fn((rows.nrows(), 2), score)))
    }
}

/// The keys 0 to 99, `copies` times each; from 50 on they are malware.
fn keyed(copies: usize) -> Dataset {
    let features = Array2::from_shape_fn((100 * copies, 1), |(row, _)| (row % 100) as f64);
    Dataset::labelled(features, (0..100 * copies).map(|row| row % 100 / 50)).unwrap()
}

fn folds_of(pipeline: impl FnOnce(Pipeline<Spy>) -> Pipeline<Spy>, data: &Dataset) -> Vec<Fold> {
    let spy = Spy::default();
    pipeline(Pipeline::new(spy.clone()).scale(Scaler::None))
        .fit(data, &Context::default())
        .unwrap();
    let folds = spy.folds.lock().unwrap().clone();
    assert!(!folds.is_empty());
    folds
}

#[test]
fn tuning_picks_the_simplest_of_the_best_and_a_refit_keeps_it() {
    let (spy, context) = (Spy::default(), Context::default());
    let pipeline = Pipeline::new(spy.clone()).scale(Scaler::None);
    let model = pipeline.fit(&keyed(1), &context).unwrap();
    assert_eq!(model.model().threshold, 49.5);
    assert_eq!(pipeline.refit(&model, &keyed(2), &context).unwrap().model().threshold, 49.5);
    assert_eq!(spy.folds.lock().unwrap().len(), 5);
}

#[test]
fn a_refit_keeps_the_value_although_the_grid_has_moved() {
    #[derive(Clone)]
    struct ByRows(Spy);
    impl Classifier for ByRows {
        type Model = Spy;

        fn name(&self) -> String {
            format!("from {}", self.0.threshold)
        }

        fn fit(&self, _: &Dataset, _: &Context) -> Result<Spy> {
            Ok(self.0.clone())
        }

        fn candidates(&self, data: &Dataset) -> Vec<Self> {
            let of_share = |share| Spy { threshold: share * data.nrows() as f64, ..Spy::default() };
            [0.25, 0.5].map(of_share).map(Self).into()
        }
    }
    let (pipeline, context) =
        (Pipeline::new(ByRows(Spy::default())).scale(Scaler::None), Context::default());
    let model = pipeline.fit(&keyed(1), &context).unwrap();
    assert_eq!(pipeline.refit(&model, &keyed(3), &context).unwrap().model().threshold, 50.0);
}

#[test]
fn folds_keep_copies_and_ids_together_whatever_their_times() {
    let times = || (0..300).map(|row| Period::year(2000 + (row * 7 % 23) as i16).unwrap());
    let with_ids = keyed(1).with_ids((0..100).map(|key| Some(key / 2))).unwrap();
    for (data, keys_per_sample) in [
        (keyed(3).with_times(times()).unwrap(), 1),
        (with_ids.clone().with_times(times().take(100)).unwrap(), 2),
        (with_ids, 2),
    ] {
        for (training, validation) in folds_of(|pipeline| pipeline, &data) {
            let known: HashSet<_> = training.iter().map(|key| key / keys_per_sample).collect();
            assert!(validation.iter().all(|key| !known.contains(&(key / keys_per_sample))));
        }
    }
}

/// Rows whose first column varies only if `is_late`, and whose label follows the other two.
fn with_late_column(is_late: bool) -> Dataset {
    let cell = |(row, column): (usize, usize)| match column {
        0 => f64::from(is_late && row == 0),
        _ => (row * (4 * column + 3) % 19) as f64,
    };
    let labels = (0..190).map(|row| usize::from(cell((row, 1)) + 2.0 * cell((row, 2)) > 27.0));
    Dataset::labelled(Array2::from_shape_fn((190, 3), cell), labels).unwrap()
}

#[test]
fn a_model_moves_to_other_columns_and_predicts_the_same() {
    let (data, context) = (with_late_column(true), Context::default());
    let swapped = data.features().select_columns(&[2, 1]).unwrap();
    let narrow = Dataset::labelled(swapped, data.labels().iter().flatten()).unwrap();
    for kind in [ModelKind::LinearSvm, ModelKind::Logistic, ModelKind::Boosted] {
        let model = Recipe::default().classifier(kind).fit(&narrow, &context).unwrap();
        let moved = model.on_columns(&[None, Some(1), Some(0)]).unwrap();
        let [before, after] = [(&model, &narrow), (&moved, &data)]
            .map(|(model, data)| model.predict(data.features(), &context).unwrap());
        assert!((&before.scores() - &after.scores()).iter().all(|gap| gap.abs() < 1e-12));
        assert!(model.on_columns(&[Some(2)]).is_none() && model.on_columns(&[]).is_none());
        assert_eq!(model.on_columns(&[Some(0)]).is_none(), kind == ModelKind::Boosted);
    }
}

#[test]
fn a_refit_stays_warm_when_a_column_starts_to_vary() {
    let (pipeline, context) = (Recipe::default().pipeline(ModelKind::Logistic), Context::default());
    let steps = |model: &dyn Model| match model.diagnostics().get("solver_steps") {
        Some(&Value::Count(steps)) => steps,
        other => panic!("{other:?}"),
    };
    let early = pipeline.fit(&with_late_column(false), &context).unwrap();
    let late = pipeline.refit(&early, &with_late_column(true), &context).unwrap();
    assert_eq!([&early, &late].map(|model| model.selected_columns().len()), [2, 3]);
    assert!(2 * steps(&late) <= steps(&early), "{} {}", steps(&late), steps(&early));
}

#[test]
fn folds_keep_copies_and_groups_together_and_count_a_copy_once() {
    let data =
        keyed(3).with_groups((0..300).map(|row| if row < 100 { row / 10 } else { row })).unwrap();
    for (training, validation) in folds_of(|pipeline| pipeline, &data) {
        assert_eq!((training.len(), validation.len()), (240, 20));
        assert!(
            training.iter().all(|known| validation.iter().all(|asked| known / 10 != asked / 10))
        );
    }
}

#[test]
fn folds_run_forward_when_rows_have_times() {
    let times = (0..100).map(|key| Period::year(2000 + key % 10).unwrap());
    for (training, validation) in
        folds_of(|pipeline| pipeline, &keyed(1).with_times(times).unwrap())
    {
        assert!(
            training.iter().all(|known| validation.iter().all(|asked| known % 10 < asked % 10))
        );
    }
}

#[test]
fn validation_rows_are_never_resampled() {
    struct Twice;
    impl Resampler for Twice {
        fn resample(&self, data: &Dataset, _: &Context) -> Result<Resampled> {
            let rows: Vec<_> = (0..2 * data.nrows()).map(|row| row / 2).collect();
            Ok(Resampled::new("twice", data.select_rows(&rows), Vec::new()))
        }
    }
    for (training, validation) in folds_of(|pipeline| pipeline.resample(Twice), &keyed(1)) {
        assert_eq!((training.len(), validation.len()), (160, 20));
        assert!(validation.iter().all(|asked| !training.contains(asked)));
    }
}

#[test]
fn tuning_stays_near_its_budget_of_distinct_rows() {
    let tuning = Tuning { distinct_rows: 40, ..Tuning::default() };
    let folds = folds_of(|pipeline| pipeline.tune(tuning), &keyed(5));
    let distinct: HashSet<_> = folds.iter().flat_map(|(_, validation)| validation).collect();
    assert!((30..=42).contains(&distinct.len()), "{}", distinct.len());
}

#[test]
fn selection_on_pure_noise_finds_no_skill() {
    let noise = |(row, column)| (Seed::new(5).nth(row).nth(column).value() & 1) as f64;
    let data =
        Dataset::labelled(Array2::from_shape_fn((120, 1000), noise), (0..120).map(|row| row % 2))
            .unwrap();
    let recipe = Recipe {
        select: "xgboost:10".parse().unwrap(),
        c: Some(1.0),
        gamma: Some(0.2),
        ..Recipe::default()
    };
    let outcome = Experiment::new(recipe.pipeline(ModelKind::RbfSvm))
        .run(&data, &Context::default())
        .unwrap();
    // Selecting on all rows first would score about 0.75.
    assert!(outcome.model.all.metrics.accuracy.unwrap() < 0.6);
}

#[test]
fn every_model_copes_with_tiny_tables_and_rare_classes() {
    let context = Context::default();
    for labels in [&[0, 1][..], &[0, 0, 0, 0, 1], &[0, 0, 1, 1, 1, 2]] {
        let rows =
            Array2::from_shape_fn((labels.len(), 2), |(row, column)| (row * (column + 1)) as f64);
        let data = Dataset::labelled(rows, labels).unwrap();
        for kind in crate::supervised_kinds() {
            let model = Recipe::default()
                .pipeline(kind)
                .fit(&data, &context)
                .unwrap_or_else(|error| panic!("{kind}: {error}"));
            let predictions = model.predict(data.features(), &context).unwrap();
            assert!(predictions.scores().iter().all(|score| (0.0..=1.0).contains(score)), "{kind}");
            let no_rows = model.predict(&data.features().select_rows(&[]), &context).unwrap();
            assert!(no_rows.labels().is_empty(), "{kind}");
        }
    }
}

#[test]
fn a_typed_pipeline_is_saved_through_the_closed_enum() {
    let (data, context) = (keyed(1), Context::default());
    let model = Pipeline::new(Qsvm::default()).fit(&data, &context).unwrap();
    let saved: SavedModel = model.clone().convert();
    let reopened = SavedModel::from_bytes(&saved.to_bytes().unwrap()).unwrap();
    assert_eq!(
        reopened.predict(data.features(), &context).unwrap(),
        model.predict(data.features(), &context).unwrap()
    );
    assert_eq!(reopened.diagnostics().get("tuning_folds"), Some(&Value::Count(5)));
}

#[test]
fn an_observer_stops_the_work() {
    struct Impatient;
    impl Observer for Impatient {
        fn is_cancelled(&self) -> bool {
            true
        }
    }
    let stopped =
        Pipeline::new(Qsvm::default()).fit(&keyed(1), &Context::default().with_observer(Impatient));
    assert!(matches!(stopped, Err(Error::Cancelled(_))));
}
