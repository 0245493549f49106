//! The decision tree, the random forest and boosted trees.

mod reference;

use qmal_core::Dataset;

fn sparse(data: &Dataset) -> Dataset {
    data.clone().with_features(data.features().to_sparse(), data.columns()).unwrap()
}
