//! Tests of the public interface of `qmal-features`.

mod impute;
mod pca;
mod resample;
mod resample_reference;
mod scale;
mod select;

use ndarray::Array2;
use qmal_core::{Context, Dataset, Features, Resampled, Resampler, Transform, Transformer};
use qmal_features::Resampling;

/// Fits on `training` and transforms `rows`, checking that sparse storage gives the same.
fn apply(step: &impl Transformer, training: &Dataset, rows: Array2<f64>) -> Array2<f64> {
    let context = Context::default();
    let rows = Features::from(rows);
    let dense = step.fit(training, &context).unwrap().transform(&rows, &context).unwrap();

    let stored_sparsely = training.features().to_sparse();
    let training = training.clone().with_features(stored_sparsely, training.columns()).unwrap();
    let sparse = step.fit(&training, &context).unwrap().transform(&rows.to_sparse(), &context);
    assert_eq!(sparse.unwrap(), dense.to_sparse());
    dense.as_dense().unwrap().to_owned()
}

fn sparse(data: &Dataset) -> Dataset {
    data.clone().with_features(data.features().to_sparse(), data.columns()).unwrap()
}

/// Resamples as `how` says, checking that sparse storage gives the same.
fn resample(how: &str, data: &Dataset) -> Resampled {
    let (resampling, context) = (how.parse::<Resampling>().unwrap(), Context::default());
    let data = data.clone().with_groups(0..data.nrows()).unwrap();
    let dense = resampling.resample(&data, &context).unwrap();
    assert_eq!(
        resampling.resample(&sparse(&data), &context).unwrap().data,
        sparse(&dense.data),
        "{how}"
    );
    dense
}

/// The row that each row of [`resample`]'s result comes from.
fn sources(resampled: &Resampled) -> Vec<usize> {
    resampled.data.groups().unwrap().to_vec()
}

fn list<T: serde::de::DeserializeOwned>(value: &serde_json::Value) -> Vec<T> {
    serde_json::from_value(value.clone()).unwrap()
}

fn matrix(value: &serde_json::Value) -> Array2<f64> {
    let rows = list::<Vec<f64>>(value);
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}
