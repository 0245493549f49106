//! Tests of the public interface of `qmal`, and of the workspace's shape.

mod experiment;
mod explanations;
mod first_programs;
mod grid;
mod input;
mod layers;
mod memory;
mod model_files;
mod monitor;
mod novelty;
mod odd_inputs;
mod own_types;
mod pipeline;
mod plain_data;
mod progress;
mod service;
mod settings;
mod shared_folds;
mod single_precision;
mod threshold;
mod trivial;

use ndarray::Array2;
use qmal::core::Dataset;
use qmal::{ModelKind, Recipe};

/// Three features that follow from the row's number alone, of which the first tells the class.
fn small_table(rows: usize, classes: usize) -> Dataset {
    let cell = |(row, column): (usize, usize)| match column {
        0 => (row % classes) as f64 + (row * 7 % 11) as f64 / 16.0,
        1 => (row / 3 % 2) as f64,
        _ => (row * 5 % 13) as f64,
    };
    Dataset::labelled(Array2::from_shape_fn((rows, 3), cell), (0..rows).map(|row| row % classes))
        .unwrap()
}

/// The kinds of model that learn from every class.
fn supervised_kinds() -> impl Iterator<Item = ModelKind> {
    ModelKind::ALL.iter().copied().filter(|&kind| kind != ModelKind::OneClassSvm)
}

/// Settings with which every kind of model trains in a moment.
fn quick_recipe() -> Recipe {
    let mut recipe = Recipe { c: Some(2.0), ..Recipe::default() };
    recipe.quantum.vqc.iterations = Some(20);
    (recipe.rfot.tensors, recipe.rfot.order, recipe.rfot.rank) = (4, 4..=12, 3..=6);
    recipe
}
