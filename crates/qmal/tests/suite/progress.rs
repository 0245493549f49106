//! Long work has one estimate, which is of the whole job.

use std::sync::{Arc, Mutex};

use qmal::core::{Context, Dataset};
use qmal::data::Synthetic;
use qmal::runtime::{Observer, Outlook, Progress, TaskId};
use qmal::{Experiment, Grid, ModelKind, Recipe, Service};

/// Looks at the outlook at every step.
struct Watcher(Progress, Arc<Mutex<Vec<Outlook>>>);

impl Observer for Watcher {
    fn advanced(&self, _: TaskId, _: u64) {
        self.1.lock().unwrap().extend(self.0.outlook());
    }
}

/// Checks that every step of the `work` counts towards the `job`, whose estimate comes early.
fn assert_one_estimate(job: &str, work: impl FnOnce(&Dataset, &Context)) {
    let table = Synthetic { rows: 300, months: Some(15), ..Synthetic::default() };
    let data = table.generate(&Context::default()).unwrap();
    let (progress, seen) = (Progress::default(), Arc::default());
    let watcher = Watcher(progress.clone(), Arc::clone(&seen));
    work(&data, &Context::default().with_progress(&progress).with_observer(watcher));

    assert_eq!(progress.outlook(), None);
    let seen = seen.lock().unwrap();
    assert_eq!(seen.iter().find(|outlook| outlook.job != job), None);
    let first = seen.iter().position(|outlook| outlook.time_left.is_some()).unwrap();
    assert!(first < seen.len() / 10, "the first estimate is at step {first} of {}", seen.len());
}

#[test]
fn tuning_fitting_and_calibration_are_one_job() {
    for kind in [ModelKind::Boosted, ModelKind::RbfSvm] {
        assert_one_estimate("training", |data, context| {
            Recipe::default().pipeline(kind).train(data, &Service::default(), context).unwrap();
        });
    }
}

#[test]
fn a_model_and_its_baseline_are_one_job() {
    let [model, baseline] =
        [ModelKind::RbfSvm, ModelKind::Tree].map(|kind| Recipe::default().pipeline(kind));
    assert_one_estimate("evaluation", |data, context| {
        Experiment::new(model).baseline(baseline).run(data, context).unwrap();
    });
}

#[test]
fn the_cells_of_a_comparison_are_one_job() {
    let models = [ModelKind::Tree, ModelKind::Knn].map(|kind| Recipe::default().grid_model(kind));
    assert_one_estimate("comparison", |data, context| {
        Grid::new(models).run(data, context).unwrap();
    });
}
