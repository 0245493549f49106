//! The quantum classifiers' tests, as one binary.

mod circuit_maps;
mod common;
mod diagnosis;
mod every_backend;
mod hhl;
mod kernel;
mod map;
mod measured;
mod minimiser;
mod qsvm;
mod repair;
mod shortcuts;
mod vqc;

use qmal_core::{Context, Dataset, Model};

use self::common::*;

/// Runs a part of `every_backend`, here on the CPU.
fn on_backend<T>(context: &Context, work: impl FnOnce(&Context) -> T) -> T {
    work(context)
}

/// Uniform rows but for the first feature, whose band is the class.
fn banded(rows: usize, columns: usize, classes: usize) -> Dataset {
    let mut features = uniform(rows, columns, 7);
    for (row, value) in features.column_mut(0).iter_mut().enumerate() {
        *value = 2.0 * ((row % classes) as f64 + 0.7 * *value) / classes as f64;
    }
    Dataset::labelled(features, (0..rows).map(|row| row % classes)).unwrap()
}

fn accuracy(model: &impl Model, data: &Dataset) -> f64 {
    let said = model.predict(data.features(), &Context::default()).unwrap();
    let right = said.labels().iter().zip(data.labels()).filter(|(said, truth)| said == truth);
    right.count() as f64 / data.nrows() as f64
}
