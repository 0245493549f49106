//! A fitted linear classifier.

use std::marker::PhantomData;

use qmal_core::{Context, Diagnostics, Features, Model, Predictions, Result};

use super::{Loss, Planes};
use crate::scores::tabulate;
use crate::svm::StopReason;

/// A fitted [`Linear`](super::Linear). A prediction costs a pass over the row for each plane.
///
/// Each class gets the [score](Loss::score) of its margin, and the scores are scaled to sum to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct LinearModel<L> {
    pub(crate) planes: Planes,
    pub(crate) c: f64,
    pub(crate) steps: usize,
    pub(crate) stop: StopReason,
    loss: PhantomData<L>,
}

impl<L> LinearModel<L> {
    pub(crate) fn new(planes: Planes, c: f64, steps: usize, stop: StopReason) -> Self {
        Self { planes, c, steps, stop, loss: PhantomData }
    }

    /// The weights, which also explain a verdict.
    pub fn planes(&self) -> &Planes {
        &self.planes
    }
}

impl<L: Loss> Model for LinearModel<L> {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        features.check_complete(self.planes.width())?;
        tabulate(features.nrows(), self.planes.class_count(), context, |row, scores| {
            for (class, margin) in self.planes.margins(features.row(row)) {
                // A class with training rows stays above one without, and NaN counts as no vote.
                scores[class] = L::score(margin).max(f64::MIN_POSITIVE);
            }
        })
    }

    fn bytes(&self) -> usize {
        self.planes.planes.iter().map(|plane| size_of_val(&plane[..])).sum()
    }

    fn diagnostics(&self) -> Diagnostics {
        Diagnostics::default()
            .with("c", self.c)
            .with("solver_steps", self.steps)
            .with("solver_stop", self.stop.as_str())
            .with("importances", self.planes.importances())
    }

    fn on_columns(&self, sources: &[Option<usize>]) -> Option<Self> {
        Some(Self::new(self.planes.on_columns(sources)?, self.c, self.steps, self.stop))
    }
}
