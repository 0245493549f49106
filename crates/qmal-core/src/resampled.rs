//! What a resampler returns.

use crate::Dataset;

/// The rows that a [`Resampler`](crate::Resampler) gives to train on, and how they came about.
#[derive(Clone, Debug, PartialEq)]
pub struct Resampled {
    /// The rows.
    pub data: Dataset,
    /// What each stage did, in order.
    pub stages: Vec<Stage>,
}

/// One stage of resampling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    /// The method, such as `smote`.
    pub name: String,
    /// The number of rows in each class afterwards.
    pub counts: Vec<usize>,
    /// Where it departed from its settings, such as a lower k for a small class.
    pub notes: Vec<String>,
}

impl Resampled {
    /// The result of the single stage `name`.
    pub fn new(name: impl Into<String>, data: Dataset, notes: Vec<String>) -> Self {
        Self { stages: vec![Stage { name: name.into(), counts: data.class_counts(), notes }], data }
    }
}
