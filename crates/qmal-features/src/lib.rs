//! Steps that prepare columns for a classifier: [`Imputer`], [`Selector`] and [`Scaler`].
//!
//! Each is a [`Transformer`](qmal_core::Transformer): fitted on training rows, then applied to any.
//! Sparse features stay sparse, and give the same values as dense ones.

mod distribution;
mod impute;
mod scale;
mod select;

pub use impute::{Imputation, Imputer};
pub use scale::{Scaler, Scaling};
pub use select::{Ranking, Selection, Selector};
