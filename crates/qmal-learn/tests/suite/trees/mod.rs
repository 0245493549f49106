//! The decision tree, the random forest and boosted trees.

mod adaptive;
mod boosted;
pub(crate) mod contract;
mod gini;
mod reference;
mod shap;

use ndarray::Array2;
use qmal_core::{Classes, Context, Dataset, Labels, Model, Seed};
use rand::RngExt;

pub(crate) fn sparse(data: &Dataset) -> Dataset {
    data.clone().with_features(data.features().to_sparse(), data.columns()).unwrap()
}

pub(crate) fn labelled(table: Array2<f64>, labels: &[usize], classes: usize) -> Dataset {
    let labels = Labels::new(Classes::new(0..classes), labels.iter().copied().map(Some));
    Dataset::new(table).with_labels(labels.unwrap()).unwrap()
}

/// A column of each kind that the grower stores differently; the first four decide the class, but
/// for one row in ten.
pub(crate) fn mixed(rows: usize, classes: usize, seed: u64) -> Dataset {
    let mut rng = Seed::new(seed).rng();
    let table = Array2::from_shape_fn((rows, 9), |(_, column)| {
        let draw: f64 = rng.random();
        match column {
            0 => (draw * 100.0).floor() - 50.0,
            1 => f64::from(draw < 0.3),
            2 => f64::from(draw < 0.8),
            3 if draw < 0.4 => (draw * 10.0).floor() - 2.0,
            4 if draw < 0.05 => draw.recip().powi(3),
            5 => 7.0,
            6..=8 => (draw * 30.0).floor().exp(),
            _ => 0.0,
        }
    });
    let label = |row: ndarray::ArrayView1<'_, f64>| {
        let signs =
            [row[0] > 10.0, row[1] > 0.0, row[2] == 0.0, row[3] < 0.0, rng.random_bool(0.1)];
        signs.into_iter().filter(|&sign| sign).count() % classes
    };
    let labels: Vec<_> = table.outer_iter().map(label).collect();
    labelled(table, &labels, classes)
}

pub(crate) fn scores(model: &impl Model, data: &Dataset) -> Array2<f64> {
    model.predict(data.features(), &Context::default()).unwrap().scores().to_owned()
}

pub(crate) fn accuracy(model: &impl Model, data: &Dataset) -> f64 {
    let predictions = model.predict(data.features(), &Context::default()).unwrap();
    let right = predictions.labels().iter().zip(data.labels()).filter(|(a, b)| a == b);
    right.count() as f64 / data.nrows() as f64
}
