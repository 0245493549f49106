//! All that is known of one classifier.

use qmal_core::Seed;
use serde::Serialize;

use super::run::{OtherMetrics, Run, Subset};
use super::scores::Scores;
use crate::{TimelineResult, Verdicts};

/// How one classifier did. [`Summary`](crate::Summary) shows it as text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The classifier's name.
    pub model: String,
    /// The scores on all test rows. Malware that got no answer, or was rejected, counts as missed.
    #[serde(flatten)]
    pub all: Scores,
    /// More figures on all test rows, as means over the splits.
    #[serde(flatten)]
    pub other: OtherMetrics,
    /// The scores on test rows that equal no labelled training row. That is judged on the data set's
    /// own columns, before any selection, so every model has the same unseen rows.
    pub unseen: Scores,
    /// The scores on rows of the classes that training had, if some test row was of another.
    pub known_classes: Option<Scores>,
    /// The scores on answered rows alone, if some row got no answer.
    pub answered: Option<Answered>,
    /// Where the experiment breaks TESSERACT's constraints.
    #[serde(flatten)]
    pub verdicts: Verdicts,
    /// The figures over time, if the protocol was a timeline.
    #[serde(flatten)]
    pub timeline: Option<TimelineResult>,
    /// Each split's result; a timeline has one, of all its slots.
    pub runs: Vec<Run>,
    #[serde(skip)]
    pub(crate) seed: Seed,
}

/// Scores that leave some rows out, with how much they leave out.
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

impl Evaluation {
    /// There is at least one run, and it has a test row.
    pub(crate) fn new(model: String, runs: Vec<Run>, verdicts: Verdicts, seed: Seed) -> Self {
        let seed = seed.child("intervals");
        let scores = |subset| Scores::of(&runs, subset, seed);
        let any_novel = runs.iter().any(|run| run.novel_class_rows > 0);
        let any_unanswered = runs.iter().any(|run| run.predictions.labels().contains(&None));
        Self {
            model,
            all: scores(Subset::All),
            other: OtherMetrics::mean_of(&runs),
            unseen: scores(Subset::Unseen),
            known_classes: any_novel.then(|| scores(Subset::KnownClass)),
            answered: any_unanswered.then(|| Answered::of(&runs, Subset::Answered, seed)),
            verdicts,
            timeline: None,
            runs,
            seed,
        }
    }

    /// The scores if only the most confident `coverage` of each split's rows is answered. A model
    /// that answered fewer keeps those, and the result says how many they are.
    pub fn at_coverage(&self, coverage: f64) -> Answered {
        Answered::of(&self.runs, Subset::MostConfident(coverage), self.seed)
    }
}

impl Answered {
    fn of(runs: &[Run], subset: Subset, seed: Seed) -> Self {
        let (mut rows, mut answered) = (vec![0.0; runs[0].classes()], vec![0.0; runs[0].classes()]);
        for run in runs {
            run.truth.iter().for_each(|&class| rows[class] += 1.0);
            run.positions(subset)
                .into_iter()
                .for_each(|position| answered[run.truth[position]] += 1.0);
        }
        let share = |(&answered, &rows): (&f64, &f64)| (rows > 0.0).then(|| answered / rows);
        Self {
            scores: Scores::of(runs, subset, seed),
            coverage: answered.iter().sum::<f64>() / rows.iter().sum::<f64>(),
            class_coverage: answered.iter().zip(&rows).map(share).collect(),
        }
    }
}
