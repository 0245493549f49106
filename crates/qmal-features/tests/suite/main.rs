//! Tests of the public interface of `qmal-features`.

mod impute;
mod scale;
mod select;

use ndarray::Array2;
use qmal_core::{Context, Dataset, Features, Transform, Transformer};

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
