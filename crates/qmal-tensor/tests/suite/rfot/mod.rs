mod faults;
mod forest;
mod real_data;
mod wide;

use ndarray::Array2;
use qmal_core::metrics::Confusion;
use qmal_core::{Classifier, Context, Dataset, Features, Labels, Model, Predictions, Seed};
use qmal_tensor::rfot::Rfot;
use rand::RngExt;

fn small() -> Rfot {
    Rfot { tensors: 20, ..Rfot::default() }
}

/// Six columns of noise from 0 to 1. Column `class + 1` of a row is raised by `shift`.
fn table(classes: impl IntoIterator<Item = usize>, shift: f64, seed: u64) -> Dataset {
    let (classes, mut rng) = (Vec::from_iter(classes), Seed::new(seed).rng());
    let value = |(row, column): (usize, usize)| {
        rng.random::<f64>() + if column == classes[row] + 1 { shift } else { 0.0 }
    };
    Dataset::labelled(Array2::from_shape_fn((classes.len(), 6), value), classes).unwrap()
}

fn two_classes(rows: usize, shift: f64, seed: u64) -> Dataset {
    table((0..rows).map(|row| row % 2), shift, seed)
}

fn with_labels_only_at(data: &Dataset, is_labelled: impl Fn(usize) -> bool) -> Dataset {
    let labels = (0..data.nrows()).map(|row| data.labels()[row].filter(|_| is_labelled(row)));
    data.clone().with_labels(Labels::new(data.classes().clone(), labels).unwrap()).unwrap()
}

fn with_values(data: &Dataset, features: Features) -> Dataset {
    let columns = Dataset::new(features.clone()).columns().to_vec();
    data.clone().with_features(features, columns).unwrap()
}

fn predict(rfot: &Rfot, training: &Dataset, test: &Dataset) -> Predictions {
    let context = Context::default();
    rfot.fit(training, &context).unwrap().predict(test.features(), &context).unwrap()
}

fn confusion(test: &Dataset, said: &Predictions, rows: &[usize]) -> Confusion {
    let (truth, said) = (test.select_rows(rows), said.select_rows(rows));
    Confusion::new(test.classes().count(), truth.labels(), said.labels()).unwrap()
}

/// F1 on all rows, an abstention counting as a miss or a false alarm.
fn f1(rfot: &Rfot, training: &Dataset, test: &Dataset) -> f64 {
    let rows: Vec<_> = (0..test.nrows()).collect();
    confusion(test, &predict(rfot, training, test), &rows).metrics().f1.unwrap()
}

fn answered(said: &Predictions) -> Vec<usize> {
    (0..said.labels().len()).filter(|&row| said.labels()[row].is_some()).collect()
}
