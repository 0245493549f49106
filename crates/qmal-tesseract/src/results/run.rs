//! What a model said of one set of test rows.

use std::time::Duration;

use qmal_core::metrics::{Confusion, Metrics, average_precision, roc_auc};
use qmal_core::{Diagnostics, Predictions, Result};
use serde::Serialize;

use crate::statistics::{mean, mean_metrics};

/// What a model said of one split's test rows, or of all the slots of a timeline, under one seed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// How the model describes itself; on a timeline, the last model.
    pub diagnostics: Diagnostics,
    /// The number of rows that it was trained on.
    pub training_rows: usize,
    /// The number of test rows whose class had no training row. They count as errors.
    pub novel_class_rows: usize,
    /// Where the test rows are in the data set.
    #[serde(skip)]
    pub test_rows: Vec<usize>,
    /// A number for each one's id; empty if the data set has none.
    #[serde(skip)]
    pub(crate) ids: Vec<usize>,
    /// The test rows' true classes.
    #[serde(skip)]
    pub truth: Vec<usize>,
    /// What the model said of them.
    #[serde(skip)]
    pub predictions: Predictions,
    /// Whether each equals a training row in every column of the data set, or shares its id.
    #[serde(skip)]
    pub seen: Vec<bool>,
    /// Whether each is of a class that had no training row.
    #[serde(skip)]
    pub novel: Vec<bool>,
    /// How long training took, tuning included.
    #[serde(skip)]
    pub training_time: Duration,
}

/// The figures beyond the headline ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OtherMetrics {
    /// ROC-AUC of the malware score or, beyond two classes, the mean of each class against the rest.
    pub roc_auc: Option<f64>,
    /// Average precision, in the same way.
    pub average_precision: Option<f64>,
    /// Matthews' correlation coefficient.
    pub mcc: Option<f64>,
    /// The headline figures as plain means over the classes.
    #[serde(rename = "macro")]
    pub macro_average: Metrics,
}

/// Which of a run's test rows a figure is about.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Subset {
    All,
    Unseen,
    KnownClass,
    Answered,
    /// The most confident share of all rows, or every answered row if they are fewer.
    MostConfident(f64),
}

impl Run {
    pub(crate) fn of_model(self, diagnostics: Diagnostics, training_time: Duration) -> Self {
        Self { diagnostics, training_time, ..self }
    }

    /// Puts a later slot's rows after these.
    pub(crate) fn append(&mut self, later: Self) -> Result<()> {
        self.training_rows = later.training_rows;
        self.novel_class_rows += later.novel_class_rows;
        self.test_rows.extend(later.test_rows);
        self.ids.extend(later.ids);
        self.truth.extend(later.truth);
        self.seen.extend(later.seen);
        self.novel.extend(later.novel);
        self.predictions.append(&later.predictions)
    }

    pub(crate) fn classes(&self) -> usize {
        self.predictions.scores().ncols()
    }

    /// The positions of a subset among the test rows.
    pub(crate) fn positions(&self, subset: Subset) -> Vec<usize> {
        let mut positions: Vec<_> = (0..self.truth.len()).collect();
        if let Subset::MostConfident(share) = subset {
            positions = self.predictions.by_confidence();
            positions.truncate((share * self.truth.len() as f64).round() as usize);
        }
        positions.retain(|&position| match subset {
            Subset::All => true,
            Subset::Unseen => !self.seen[position],
            Subset::KnownClass => !self.novel[position],
            Subset::Answered | Subset::MostConfident(_) => {
                self.predictions.labels()[position].is_some()
            }
        });
        positions
    }

    pub(crate) fn id(&self, position: usize) -> Option<usize> {
        self.ids.get(position).copied()
    }

    pub(crate) fn counted_label(&self, position: usize) -> Option<usize> {
        self.predictions.counted_label(position, self.truth[position])
    }

    /// Adds the row at `position` to a confusion matrix of the same classes.
    pub(crate) fn count(&self, position: usize, confusion: &mut Confusion) {
        let added = confusion.add(self.truth[position], self.counted_label(position), 1);
        added.expect("a run's classes are in range");
    }

    pub(crate) fn confusion_at(&self, positions: impl IntoIterator<Item = usize>) -> Confusion {
        let mut confusion = Confusion::empty(self.classes());
        positions.into_iter().for_each(|position| self.count(position, &mut confusion));
        confusion
    }

    /// The confusion matrix of all the test rows. One without an answer
    /// [counts as wrong](Predictions::counted_label).
    pub fn confusion(&self) -> Confusion {
        self.confusion_at(0..self.truth.len())
    }

    /// Each test row's score for `class`, and whether it is of that class.
    pub fn ranking(&self, class: usize) -> Vec<(f64, bool)> {
        let scores = self.predictions.scores();
        scores
            .column(class)
            .iter()
            .zip(&self.truth)
            .map(|(&score, &truth)| (score, truth == class))
            .collect()
    }

    /// The figures beyond the headline ones. They cost a sort of the rows for each class.
    pub fn other_metrics(&self) -> OtherMetrics {
        let classes = if self.classes() == 2 { 1..2 } else { 0..self.classes() };
        let over_classes = |figure: fn(Vec<(f64, bool)>) -> Option<f64>| {
            mean(classes.clone().filter_map(|class| figure(self.ranking(class))))
        };
        let confusion = self.confusion();
        OtherMetrics {
            roc_auc: over_classes(roc_auc),
            average_precision: over_classes(average_precision),
            mcc: confusion.mcc(),
            macro_average: confusion.macro_metrics(),
        }
    }
}

impl OtherMetrics {
    pub(super) fn mean_of(runs: &[Run]) -> Self {
        let all: Vec<_> = runs.iter().map(Run::other_metrics).collect();
        Self {
            roc_auc: mean(all.iter().filter_map(|run| run.roc_auc)),
            average_precision: mean(all.iter().filter_map(|run| run.average_precision)),
            mcc: mean(all.iter().filter_map(|run| run.mcc)),
            macro_average: mean_metrics(&Vec::from_iter(all.iter().map(|run| run.macro_average))),
        }
    }
}
