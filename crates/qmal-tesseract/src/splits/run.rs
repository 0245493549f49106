//! One model, trained and tested on one split.

use std::time::{Duration, Instant};

use qmal_core::metrics::{Confusion, Metrics};
use qmal_core::split::Split;
use qmal_core::{Classifier, Context, Dataset, Diagnostics, Model, Predictions, Result, ensure};
use serde::Serialize;

/// What one model, trained on one split, said of the labelled test rows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// The figures on all test rows.
    pub metrics: Metrics,
    /// How the model describes itself.
    pub diagnostics: Diagnostics,
    /// The number of training rows, unlabelled ones included.
    pub training_rows: usize,
    /// The number of test rows whose class had no training row. They count as errors.
    pub novel_class_rows: usize,
    /// Where the test rows are in the data set.
    #[serde(skip)]
    pub test_rows: Vec<usize>,
    /// The test rows' true classes.
    #[serde(skip)]
    pub truth: Vec<Option<usize>>,
    /// What the model said of them.
    #[serde(skip)]
    pub predictions: Predictions,
    /// Whether each equals a training row in every column of the data set.
    #[serde(skip)]
    pub seen: Vec<bool>,
    /// How long training took, tuning included.
    #[serde(skip)]
    pub training_time: Duration,
}

/// Which of a run's test rows a figure is about.
#[derive(Clone, Copy, Debug)]
pub(super) enum Subset {
    All,
    Unseen,
    Answered,
}

impl Run {
    pub(super) fn new<C: Classifier>(
        classifier: &C,
        data: &Dataset,
        split: &Split,
        context: &Context,
    ) -> Result<Self> {
        let mut test_rows = split.test.clone();
        test_rows.retain(|&row| data.labels()[row].is_some());
        ensure::at_least("the number of labelled test rows", test_rows.len(), 1)?;
        let (training, test) = (data.select_rows(&split.train), data.select_rows(&test_rows));

        let start = Instant::now();
        let model = classifier.fit(&training, context)?;
        let training_time = start.elapsed();
        let predictions = model.predict(test.features(), context)?;

        let classes = data.classes().count();
        ensure::length("scores for each row", classes, predictions.scores().ncols())?;
        let trained_on = training.class_counts();
        let novel = test.labels().iter().flatten().filter(|&&class| trained_on[class] == 0);
        Ok(Self {
            metrics: Confusion::new(classes, test.labels(), predictions.labels())?.metrics(),
            diagnostics: model.diagnostics(),
            training_rows: training.nrows(),
            novel_class_rows: novel.count(),
            truth: test.labels().to_vec(),
            seen: test.features().rows_found_in(training.features()),
            test_rows,
            predictions,
            training_time,
        })
    }

    /// The positions of a subset among the test rows.
    pub(super) fn positions(&self, subset: Subset) -> Vec<usize> {
        let belongs = |&position: &usize| match subset {
            Subset::All => true,
            Subset::Unseen => !self.seen[position],
            Subset::Answered => self.predictions.labels()[position].is_some(),
        };
        (0..self.truth.len()).filter(belongs).collect()
    }

    /// The confusion matrix of the test rows at these positions.
    pub(super) fn confusion(&self, positions: impl IntoIterator<Item = usize>) -> Confusion {
        let pair = |position: usize| (self.truth[position], self.predictions.labels()[position]);
        let (truth, predicted): (Vec<_>, Vec<_>) = positions.into_iter().map(pair).unzip();
        Confusion::new(self.predictions.scores().ncols(), &truth, &predicted)
            .expect("the labels were checked when the run was made")
    }
}
