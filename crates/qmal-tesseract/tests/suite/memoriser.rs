//! A classifier whose every answer a test can work out by hand.

use std::sync::{Arc, Mutex};

use ndarray::Array2;
use qmal_core::{Classifier, Context, Dataset, Features, Model, Predictions, Result};

/// Repeats the label of a training row with the same first feature, with confidence 1. Otherwise it
/// says `fallback`, with the second feature as its confidence.
#[derive(Clone, Default)]
pub(crate) struct Memoriser {
    pub(crate) fallback: Option<usize>,
    /// What each fit was given, and whether it was a refit.
    pub(crate) fits: Arc<Mutex<Vec<(Dataset, bool)>>>,
}

pub(crate) struct Memory {
    training: Dataset,
    fallback: Option<usize>,
}

impl Memoriser {
    pub(crate) fn saying(fallback: Option<usize>) -> Self {
        Self { fallback, ..Self::default() }
    }

    fn remember(&self, data: &Dataset, warm: bool) -> Result<Memory> {
        self.fits.lock().unwrap().push((data.clone(), warm));
        Ok(Memory { training: data.clone(), fallback: self.fallback })
    }
}

impl Classifier for Memoriser {
    type Model = Memory;

    fn name(&self) -> String {
        "memoriser".into()
    }

    fn fit(&self, data: &Dataset, _: &Context) -> Result<Memory> {
        self.remember(data, false)
    }

    fn is_fixed_by_seed(&self) -> bool {
        true
    }

    fn refit(&self, _: &Memory, data: &Dataset, _: &Context) -> Result<Memory> {
        self.remember(data, true)
    }
}

impl Model for Memory {
    fn predict(&self, features: &Features, _: &Context) -> Result<Predictions> {
        let mut scores = Array2::zeros((features.nrows(), self.training.classes().count()));
        let mut labels = Vec::new();
        for (row, mut scores) in features.rows().zip(scores.outer_iter_mut()) {
            let mut known = self.training.features().rows().zip(self.training.labels());
            let recalled =
                known.find_map(|(known, &label)| label.filter(|_| known.get(0) == row.get(0)));
            let confidence = if recalled.is_some() { 1.0 } else { row.get(1) };
            labels.push(recalled.or(self.fallback).inspect(|&class| {
                scores.fill(1.0 - confidence);
                scores[class] = confidence;
            }));
        }
        Predictions::new(labels, scores)
    }
}
