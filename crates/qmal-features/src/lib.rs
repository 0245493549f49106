//! Steps that prepare a table for a classifier.
//!
//! [`Imputer`], [`Selector`], [`Pca`] and [`Scaler`] are [transformers](qmal_core::Transformer):
//! fitted on training rows, then applied to any. A [`Resampling`] changes the training rows alone.
//! Sparse features stay sparse, and give the same values as dense ones.

mod class_weight;
mod distribution;
mod impute;
mod pca;
mod resample;
mod scale;
mod schema;
mod select;

pub use class_weight::ClassWeight;
pub use impute::{Imputation, Imputer};
pub use pca::{Pca, Projection};
pub use resample::{
    Adasyn, Bits, Centroids, Cleaned, Enn, Keep, RandomOver, RandomUnder, Resampling, Smote, Step,
    Tomek,
};
pub use scale::{Scaler, Scaling};
pub use select::{Ranking, Reduction, Selection, Selector};
