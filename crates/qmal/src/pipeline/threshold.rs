//! A threshold on the malware score that holds the false positive rate.

use qmal_core::split::{Split, Together};
use qmal_core::{
    Context, Dataset, Diagnostics, DistinctRows, Error, Model, Predictions, Result, ensure,
};

use super::folds;

/// One in this many rows is kept for validation.
const PARTS: usize = 4;
/// Where guessing would catch this many malware rows, catching none is no accident.
const EXPECTED_CATCHES: f64 = 3.0;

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
    /// Whether that is 0, and not just because those rows are few.
    pub(crate) catches_nothing: bool,
}

impl Validation {
    /// The rows to train on, and the labelled ones of the rest: the latest if times can set about so
    /// many apart, and otherwise a stratified part. Copies, and the rows of one id, stay on one side.
    pub(super) fn rows_for(data: &Dataset, target_fpr: f64, context: &Context) -> Result<Split> {
        ensure::share("the target false positive rate", target_fpr)?;
        ensure::length("classes for a target false positive rate", 2, data.classes().count())?;
        let latest = folds::forward(data, PARTS - 1).pop();
        let is_fair =
            |split: &Split| (data.nrows() / 8..=data.nrows() / 2).contains(&split.test.len());
        let mut split = match latest.filter(is_fair) {
            Some(split) => split,
            None => {
                let seed = context.seed().child("threshold");
                folds::random(data, PARTS, seed)?.pop().unwrap_or_default()
            }
        };
        split.test.retain(|&row| data.labels()[row].is_some() && data.weight(row) > 0.0);
        Ok(split)
    }

    /// The two sides of [`rows_for`](Self::rows_for), unless they are too few for the target.
    pub(super) fn split(
        data: &Dataset,
        target_fpr: f64,
        context: &Context,
    ) -> Result<(Dataset, Self)> {
        let split = Self::rows_for(data, target_fpr, context)?;
        let (rows, context) = data.select_rows_within(&split.test, context)?;
        let validation = Self { target_fpr, rows };
        let count = validation.rows.class_counts()[0];
        if validation.alarms_allowed(count).is_none() {
            let least = 1.0 / (count + 1) as f64;
            return Err(Error::unsuitable(format!(
                "a false positive rate of {target_fpr} cannot be shown on {count} benign validation \
                 rows; the target must be at least {least:.2e}"
            )));
        }
        Ok((data.select_rows_within(&split.train, &context)?.0, validation))
    }

    /// If `k` of `n` rows are above the threshold, a new one is with probability `(k + 1) / (n + 1)`.
    fn alarms_allowed(&self, count: usize) -> Option<usize> {
        let allowed = ((self.target_fpr * (count + 1) as f64) as usize).min(count);
        allowed.checked_sub(1)
    }

    /// The threshold of `model`, which was fitted on `training`.
    pub(super) fn threshold(
        &self,
        model: &impl Model,
        training: &Dataset,
        context: &Context,
    ) -> Result<Threshold> {
        let scores_of = |rows: &Dataset| -> Result<_> {
            Ok(model.predict(rows.features(), context)?.scores().column(1).to_vec())
        };
        let (scores, copies) = (scores_of(&self.rows)?, Together::Copies.of(&self.rows));
        // Each class's scores from the top, of all its rows and of one row for each sample.
        let [(benign, benign_once), (malware, malware_once)] = [0, 1].map(|class| {
            let mut rows = rows_of(&self.rows, class);
            rows.sort_by(|&left, &right| scores[right].total_cmp(&scores[left]));
            let sample = |&row: &usize| copies.as_ref().map_or(row, |copies| copies[row]);
            let first = DistinctRows::of(rows.iter().map(sample)).first;
            let all = Vec::from_iter(rows.iter().map(|&row| scores[row]));
            let once = Vec::from_iter(first.iter().map(|&at| all[at]));
            (all, once)
        });
        let mut score = benign[self.alarms_allowed(benign.len()).unwrap_or(0)];
        // Copies are no further evidence, so the rate must also hold with each sample counted once.
        // Samples may be few, so their rank is not rounded.
        if let Some(allowed) = self.alarms_allowed(benign_once.len())
            && let Some(&[above, below]) = benign_once.get(allowed..allowed + 2)
        {
            let along = (self.target_fpr * (benign_once.len() + 1) as f64).fract();
            score = score.max(above + along * (below - above));
        }

        let caught = |scores: &[f64]| scores.iter().filter(|&&found| found > score).count();
        let recall = (!malware.is_empty()).then(|| caught(&malware) as f64 / malware.len() as f64);
        let catches_nothing = recall == Some(0.0)
            && (self.target_fpr * malware_once.len() as f64 >= EXPECTED_CATCHES
                || caught(&scores_of(&training.select_rows(&rows_of(training, 1)))?) == 0);
        let (target_fpr, benign_rows) = (self.target_fpr, benign.len());
        Ok(Threshold { score, target_fpr, benign_rows, recall, catches_nothing })
    }
}

fn rows_of(data: &Dataset, class: usize) -> Vec<usize> {
    (0..data.nrows()).filter(|&row| data.labels()[row] == Some(class)).collect()
}

impl Threshold {
    pub(super) fn check(&self) -> Result<()> {
        if !self.catches_nothing {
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
