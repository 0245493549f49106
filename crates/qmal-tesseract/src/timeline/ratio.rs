//! The share of malware to train on.

use std::fmt;
use std::str::FromStr;

use qmal_core::metrics::Metrics;
use qmal_core::{Classifier, Context, Dataset, Error, Result, ensure};
use serde::{Deserialize, Serialize};

use super::slots::aut_of_slots;
use super::{Length, Timeline, Unit, through_slots};
use crate::constraints::{check_binary, check_malware_share};
use crate::error::TRAIN_RATIO;
use crate::results::SeenRows;
use crate::{ProtocolError, TestRatio};

/// The share of malware that the training window is thinned to. It parses from a share such as
/// `0.25`, or from `search`, `search:recall` or `search:precision`. A search with its own
/// largest error and step is `search:f1:0.2:0.1`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TrainingRatio {
    /// This share.
    Fixed(f64),
    /// The share that does best within the training window.
    Search(RatioSearch),
}

/// TESSERACT's search for the training ratio, which never sees a test slot.
///
/// The last third of the training window, thinned to the expected share of malware, validates. The
/// expected share is the incumbent. Each higher share up to one half replaces it if its AUT is
/// strictly better and its error is within the limit. It costs one fit for each share.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RatioSearch {
    /// The figure to raise.
    pub target: SearchTarget,
    /// The largest error, pooled over the validation slots, that a share may have.
    pub most_error: f64,
    /// The distance between the shares that are tried.
    pub step: f64,
}

/// The figure that a [`RatioSearch`] raises, which also settles what its error is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchTarget {
    /// F1; the error is 1 - accuracy.
    F1,
    /// Recall; the error is the false positive rate.
    Recall,
    /// Precision; the error is the false negative rate.
    Precision,
}

/// How one share did in a [`RatioSearch`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RatioTrial {
    /// The share of malware in training.
    pub share: f64,
    /// The target's AUT over the validation slots, or its value if only one slot defines it.
    pub score: Option<f64>,
    /// The error over the validation slots.
    pub error: Option<f64>,
}

impl RatioSearch {
    /// Steps of 0.05, and an error of at most 0.10 for F1, 0.05 for recall and 0.15 for precision.
    pub fn new(target: SearchTarget) -> Self {
        let most_error = match target {
            SearchTarget::F1 => 0.10,
            SearchTarget::Recall => 0.05,
            SearchTarget::Precision => 0.15,
        };
        Self { target, most_error, step: 0.05 }
    }

    fn trials<C: Classifier>(
        &self,
        classifier: &C,
        window: &Dataset,
        outer: &Timeline,
        test_ratio: &TestRatio,
        context: &Context,
    ) -> Result<Vec<RatioTrial>> {
        ensure::share("the step of the ratio search", self.step)?;
        let steps = ((0.5 - test_ratio.malware_share) / self.step + 1e-9) as usize;
        let task = context.task("training ratio", steps.saturating_add(1));
        let training = two_thirds(outer.training);
        let inner = Timeline { training, updates: None, rejection: None, ..outer.clone() };
        let realistic = TestRatio { thin: true, ..*test_ratio };
        let partition =
            inner.divide(window, &realistic, context).map_err(ProtocolError::RatioSearch)?;
        let mut seen = SeenRows::new(window);
        let trial = |step: usize| {
            let share = test_ratio.malware_share + step as f64 * self.step;
            let mut partition = partition.clone();
            partition.thin_training(window, share, context);
            let part = task.part(1)?;
            let (run, _) =
                through_slots(&inner, classifier, window, &partition, &mut seen, None, &part)?;
            let (pooled, error) = self.target.figure_and_error(&run.confusion().metrics());
            let slots = inner.schedule(&partition).results(&run);
            let (over_time, _) = self.target.figure_and_error(&aut_of_slots(&slots));
            Ok(RatioTrial { share, score: over_time.or(pooled), error })
        };
        (0..=steps).map(trial).collect()
    }

    fn best(&self, trials: &[RatioTrial]) -> f64 {
        let challenge = |best: RatioTrial, next: &RatioTrial| {
            let allowed = next.error.is_some_and(|error| error <= self.most_error);
            if allowed && next.score > best.score { *next } else { best }
        };
        trials.iter().fold(trials[0], challenge).share
    }
}

impl SearchTarget {
    const ALL: [Self; 3] = [Self::F1, Self::Recall, Self::Precision];

    fn name(self) -> &'static str {
        match self {
            Self::F1 => "f1",
            Self::Recall => "recall",
            Self::Precision => "precision",
        }
    }

    fn figure_and_error(self, metrics: &Metrics) -> (Option<f64>, Option<f64>) {
        match self {
            Self::F1 => (metrics.f1, metrics.accuracy.map(|accuracy| 1.0 - accuracy)),
            Self::Recall => (metrics.recall, metrics.fpr),
            Self::Precision => (metrics.precision, metrics.recall.map(|recall| 1.0 - recall)),
        }
    }
}

fn two_thirds(length: Length) -> Length {
    let (per_unit, unit) = match length.unit {
        Unit::Year => (12, Unit::Month),
        Unit::Quarter => (3, Unit::Month),
        unit => (1, unit),
    };
    let count = length.count.saturating_mul(per_unit);
    Length { count: count - count.div_ceil(3), unit }
}

impl TrainingRatio {
    /// The share to train on, and the trials behind it. `window` holds the training rows alone.
    pub(super) fn resolve<C: Classifier>(
        &self,
        classifier: &C,
        window: &Dataset,
        timeline: &Timeline,
        test_ratio: &TestRatio,
        context: &Context,
    ) -> Result<(f64, Vec<RatioTrial>)> {
        check_binary(TRAIN_RATIO, window)?;
        match *self {
            Self::Fixed(share) => {
                check_malware_share("the training ratio", share).map(|()| (share, Vec::new()))
            }
            Self::Search(search) => {
                let trials = search.trials(
                    classifier,
                    window,
                    timeline,
                    test_ratio,
                    &context.child("ratio"),
                )?;
                Ok((search.best(&trials), trials))
            }
        }
    }
}

impl FromStr for TrainingRatio {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        let search = |name: &str| {
            SearchTarget::ALL.into_iter().find(|target| target.name() == name).map(RatioSearch::new)
        };
        let parsed = || match lower.split(':').collect::<Vec<_>>()[..] {
            ["search"] => Some(Self::Search(RatioSearch::new(SearchTarget::F1))),
            ["search", target] => search(target).map(Self::Search),
            ["search", target, most_error, step] => Some(Self::Search(RatioSearch {
                most_error: most_error.parse().ok()?,
                step: step.parse().ok()?,
                ..search(target)?
            })),
            _ => lower.parse().ok().map(Self::Fixed),
        };
        let expected = "a share, search, search:recall or search:precision";
        parsed().ok_or_else(|| Error::parameter("the training ratio", text, expected))
    }
}

impl fmt::Display for TrainingRatio {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Fixed(share) => write!(formatter, "{share}"),
            Self::Search(search) if search == RatioSearch::new(search.target) => {
                write!(formatter, "search:{}", search.target.name())
            }
            Self::Search(RatioSearch { target, most_error, step }) => {
                write!(formatter, "search:{}:{most_error}:{step}", target.name())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_incumbent_stands_unless_strictly_beaten_within_the_error() {
        let trial =
            |share, score, error| RatioTrial { share, score: Some(score), error: Some(error) };
        let search = RatioSearch::new(SearchTarget::F1);
        let mut trials = vec![trial(0.1, 0.7, 0.5), trial(0.15, 0.7, 0.01), trial(0.2, 0.9, 0.2)];
        assert_eq!(search.best(&trials), 0.1);
        trials.push(trial(0.25, 0.8, 0.1));
        assert_eq!(search.best(&trials), 0.25);
    }
}
