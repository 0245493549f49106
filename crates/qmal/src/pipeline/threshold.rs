//! A threshold on the malware score that holds the false positive rate.

use qmal_core::split::{Split, forward_folds};
use qmal_core::{Context, Dataset, Diagnostics, Error, Predictions, Result, ensure};

use super::tuning::random_folds;

/// One in this many rows is kept for validation.
const PARTS: usize = 4;

/// Rows that the fit does not see, on which its threshold is then set.
pub(super) struct Validation {
    target_fpr: f64,
    pub(super) rows: Dataset,
}

/// A row is malware if its score is above `score`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threshold {
    pub(crate) score: f64,
    pub(crate) target_fpr: f64,
    pub(crate) benign_rows: usize,
    /// On the validation rows, if any is malware.
    pub(crate) recall: Option<f64>,
}

impl Validation {
    /// The rows to train on, and the rest: the latest if times can set about so many apart, and otherwise a
    /// stratified part that divides no equal rows and no group.
    pub(super) fn split(
        data: &Dataset,
        target_fpr: f64,
        context: &Context,
    ) -> Result<(Dataset, Self)> {
        ensure::share("the target false positive rate", target_fpr)?;
        ensure::length("classes for a target false positive rate", 2, data.classes().count())?;
        let latest = data.times().and_then(|times| forward_folds(times, PARTS - 1).pop());
        let is_fair =
            |split: &Split| (data.nrows() / 8..=data.nrows() / 2).contains(&split.test.len());
        let split = match latest.filter(is_fair) {
            Some(split) => split,
            None => {
                let copies = data.features().distinct_rows().group_of;
                let seed = context.seed().child("threshold");
                random_folds(data, &copies, PARTS, seed)?.pop().unwrap_or_default()
            }
        };
        let counts = |&row: &usize| data.labels()[row].is_some() && data.weight(row) > 0.0;
        let rows = data.select_rows(&Vec::from_iter(split.test.into_iter().filter(counts)));
        let validation = Self { target_fpr, rows };
        if validation.alarms_allowed().is_none() {
            let count = validation.rows.class_counts()[0];
            let least = 1.0 / (count + 1) as f64;
            let expected =
                format!("at least {least:.2e}, all that {count} benign validation rows can show");
            return Err(Error::parameter("the target false positive rate", target_fpr, expected));
        }
        Ok((data.select_rows(&split.train), validation))
    }

    /// If `k` of `n` rows are above the threshold, a new one is with probability `(k + 1) / (n + 1)`.
    fn alarms_allowed(&self) -> Option<usize> {
        let count = self.rows.class_counts()[0];
        let allowed = ((self.target_fpr * (count + 1) as f64) as usize).min(count);
        allowed.checked_sub(1)
    }

    /// The threshold, given what the model says of these rows.
    pub(super) fn threshold(&self, said: &Predictions) -> Threshold {
        let [mut benign, malware] = [0, 1].map(|class| {
            let scored = self.rows.labels().iter().zip(said.scores().column(1).to_vec());
            Vec::from_iter(scored.filter(|row| *row.0 == Some(class)).map(|row| row.1))
        });
        benign.sort_by(|left, right| right.total_cmp(left));
        let score = benign[self.alarms_allowed().unwrap_or(0)];
        let caught = malware.iter().filter(|&&found| found > score).count();
        let recall = (!malware.is_empty()).then(|| caught as f64 / malware.len() as f64);
        Threshold { score, target_fpr: self.target_fpr, benign_rows: benign.len(), recall }
    }
}

impl Threshold {
    pub(super) fn check(&self) -> Result<()> {
        if self.recall != Some(0.0) {
            return Ok(());
        }
        Err(Error::other(format!(
            "at a false positive rate of {}, the model catches no malware among the validation \
             rows; raise the target, or take a model with finer scores",
            self.target_fpr
        )))
    }

    /// Relabels the answered rows.
    pub(crate) fn apply(&self, said: &Predictions) -> Result<Predictions> {
        ensure::length("classes for a threshold", 2, said.scores().ncols())?;
        let answers = said.labels().iter().zip(said.scores().column(1).to_vec());
        let labels = answers.map(|(label, score)| label.map(|_| usize::from(score > self.score)));
        Predictions::new(labels.collect(), said.scores().to_owned())
    }

    pub(super) fn diagnostics(&self) -> Diagnostics {
        let recall =
            self.recall.map(|recall| Diagnostics::default().with("threshold_recall", recall));
        Diagnostics::default()
            .with("target_fpr", self.target_fpr)
            .with("threshold", self.score)
            .with("threshold_rows", self.benign_rows)
            .and(recall.unwrap_or_default())
    }
}
