//! A classifier whose every answer a test can work out by hand.

use ndarray::Array2;
use qmal_core::{Classifier, Context, Dataset, Features, Model, Predictions, Result};

/// Repeats the label of a training row with the same first feature, and otherwise says `fallback`.
#[derive(Clone)]
pub(crate) struct Memoriser {
    pub(crate) fallback: Option<usize>,
}

pub(crate) struct Memory {
    training: Dataset,
    fallback: Option<usize>,
}

impl Classifier for Memoriser {
    type Model = Memory;

    fn name(&self) -> String {
        "memoriser".into()
    }

    fn fit(&self, data: &Dataset, _: &Context) -> Result<Memory> {
        Ok(Memory { training: data.clone(), fallback: self.fallback })
    }
}

impl Model for Memory {
    fn predict(&self, features: &Features, _: &Context) -> Result<Predictions> {
        let recall = |key: f64| {
            let known = self.training.features().rows().position(|row| row.get(0) == key);
            known.and_then(|row| self.training.labels()[row]).or(self.fallback)
        };
        let labels: Vec<_> = features.rows().map(|row| recall(row.get(0))).collect();
        let shape = (labels.len(), self.training.classes().count());
        let scores =
            Array2::from_shape_fn(shape, |(row, class)| f64::from(labels[row] == Some(class)));
        Predictions::new(labels, scores)
    }
}
