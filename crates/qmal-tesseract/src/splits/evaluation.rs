//! Training and scoring one classifier on every split.

use qmal_core::metrics::Confusion;
use qmal_core::split::Split;
use qmal_core::{Classifier, Context, Dataset, Error, Result, ensure};
use serde::Serialize;

use super::run::{Run, Subset};
use super::scores::Scores;
use crate::statistics::mean;

/// How one classifier did over a list of splits.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The classifier's name.
    pub model: String,
    /// The scores on all test rows. Abstained malware counts as missed.
    #[serde(flatten)]
    pub all: Scores,
    /// The scores on test rows that equal no training row. That is judged on the data set's own
    /// columns, before any selection, so every model has the same unseen rows.
    pub unseen: Scores,
    /// The scores on answered rows alone, if the model ever abstained.
    pub answered: Option<Answered>,
    /// Each split's result.
    pub runs: Vec<Run>,
}

/// Scores that leave out abstentions, with how much they leave out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Answered {
    /// The scores on the answered rows.
    #[serde(flatten)]
    pub scores: Scores,
    /// The share of all test rows that was answered.
    pub coverage: f64,
    /// The share of each class's test rows that was answered, by class number.
    pub class_coverage: Vec<Option<f64>>,
}

/// Trains `classifier` on each split's training rows and scores it on the labelled test rows.
///
/// The classifier never sees a test row before it predicts, so all that its `fit` does (imputing,
/// selecting, tuning) is free of leaks. Split `i` is fitted with the `i`-th child of the seed.
///
/// ```
/// # use qmal_core::{Classifier, Context, Dataset, Result};
/// use qmal_tesseract::{Holdout, evaluate};
///
/// fn f1_on_new_rows(classifier: &impl Classifier, data: &Dataset) -> Result<Option<f64>> {
///     let context = Context::default().with_seed(7);
///     let splits = Holdout::default().splits(data, context.seed().child("splits"))?;
///     Ok(evaluate(classifier, data, &splits, &context)?.unseen.metrics.f1)
/// }
/// ```
pub fn evaluate<C: Classifier>(
    classifier: &C,
    data: &Dataset,
    splits: &[Split],
    context: &Context,
) -> Result<Evaluation> {
    data.check_two_classes()?;
    ensure::at_least("the number of splits", splits.len(), 1)?;
    splits.iter().try_for_each(|split| check_split(split, data.nrows()))?;

    let model = classifier.name();
    let task = context.task(&format!("{model}: splits"), splits.len());
    let mut runs = Vec::new();
    for (number, split) in splits.iter().enumerate() {
        runs.push(Run::new(classifier, data, split, &context.nth(number))?);
        task.advance(1)?;
    }

    let scores = |subset| Scores::of(&runs, subset, context.seed().child("intervals"));
    let (all, unseen) = (scores(Subset::All), scores(Subset::Unseen));
    let abstained = runs.iter().any(|run| run.predictions.labels().contains(&None));
    let answered = abstained.then(|| {
        let scores = scores(Subset::Answered);
        Answered { coverage: scores.rows / all.rows, class_coverage: class_coverage(&runs), scores }
    });
    Ok(Evaluation { model, all, unseen, answered, runs })
}

fn check_split(split: &Split, rows: usize) -> Result<()> {
    let fault = |row, what| Error::malformed("split", format!("row index {row} {what}"));
    let mut in_training = vec![false; rows];
    if let Some(row) = split.train.iter().chain(&split.test).find(|&&row| row >= rows) {
        return Err(fault(row, "is past the end of the data set"));
    }
    split.train.iter().for_each(|&row| in_training[row] = true);
    match split.test.iter().find(|&&row| in_training[row]) {
        Some(row) => Err(fault(row, "is for both training and testing")),
        None => Ok(()),
    }
}

fn class_coverage(runs: &[Run]) -> Vec<Option<f64>> {
    let confusions: Vec<_> = runs.iter().map(|run| run.confusion(0..run.truth.len())).collect();
    let coverage = |confusion: &Confusion, class| {
        let counts = confusion.counts();
        let (rows, abstained) = (counts.row(class).sum(), counts[[class, counts.nrows()]]);
        (rows > 0).then(|| 1.0 - abstained as f64 / rows as f64)
    };
    (0..confusions[0].counts().nrows())
        .map(|class| mean(confusions.iter().filter_map(|confusion| coverage(confusion, class))))
        .collect()
}
