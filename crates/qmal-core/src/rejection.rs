//! Setting aside predictions that should not be trusted.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Predictions, Result, ensure};

/// Which predictions are set aside, on a timeline or by a model in service.
///
/// It parses from `confidence:0.9`, `share:0.2`, `quartile` or `conformal:0.05`. The last two are
/// calibrated on rows that the model was not fitted on.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Predictions, Rejection};
///
/// let held_out = Predictions::from_scores(array![[0.2, 0.8], [0.1, 0.9], [0.0, 1.0]]);
/// let rule: Rejection = "conformal:0.5".parse()?;
/// let thresholds = rule.thresholds(2, &[1, 1, 1], &held_out);
/// let new = Predictions::from_scores(array![[0.3, 0.7], [0.1, 0.9]]);
/// assert_eq!(rule.rejected(&thresholds, &new), [0]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Rejection {
    /// Those whose confidence is below this score.
    Confidence(f64),
    /// This share of each slot, the least confident first. A model in service judges rows singly,
    /// by the score that sets this share of its calibration rows aside.
    Share(f64),
    /// TESSERACT's rule: those less confident than the third quartile of the wrong calibration
    /// predictions of the same class.
    Quartile,
    /// Those whose conformal p-value is below this level. For predicted class `c` with score `s`,
    /// `p = (1 + calibration rows of class c that score at most s for c) / (1 + rows of class c)`.
    /// Without drift, at most this share of each class is both rightly predicted and rejected.
    Conformal(f64),
}

impl Rejection {
    /// Fails if the rule's number is out of range.
    pub fn validate(&self) -> Result<()> {
        match *self {
            Self::Confidence(score) => ensure::non_negative("the least confidence", score),
            Self::Share(share) => ensure::share("the share to reject", share),
            Self::Conformal(level) => ensure::share("the conformal level", level),
            Self::Quartile => Ok(()),
        }
    }

    /// Whether [`rejected`](Self::rejected) depends on calibration rows.
    pub fn needs_calibration(self) -> bool {
        matches!(self, Self::Quartile | Self::Conformal(_))
    }

    /// For each predicted class, the least confidence that is kept, given what the model said of the
    /// calibration rows and their `truth`. It is 0 where all are kept, and costs a sort.
    pub fn thresholds(self, classes: usize, truth: &[usize], said: &Predictions) -> Vec<f64> {
        let sorted_scores = |class: usize, counts: &dyn Fn(usize) -> bool| {
            let rows = (0..truth.len()).filter(|&row| counts(row));
            let mut scores: Vec<_> = rows.map(|row| said.scores()[[row, class]]).collect();
            scores.sort_unstable_by(f64::total_cmp);
            scores
        };
        let threshold = |class| match self {
            Self::Confidence(score) => Some(score),
            Self::Share(share) => {
                let rows = said.by_confidence();
                let last_kept = kept(share, rows.len()).checked_sub(1)?;
                said.labels()[rows[last_kept]].map(|_| said.confidence(rows[last_kept]))
            }
            Self::Quartile => {
                let wrong = sorted_scores(class, &|row| {
                    said.labels()[row] == Some(class) && truth[row] != class
                });
                wrong.get(wrong.len() * 3 / 4).copied()
            }
            Self::Conformal(level) => {
                let scores = sorted_scores(class, &|row| truth[row] == class);
                // The p-value reaches the level once this many calibration scores are at most s.
                let needed = (level * (scores.len() + 1) as f64 - 1e-9).ceil() as usize;
                scores.get(needed.checked_sub(2)?).copied()
            }
        };
        (0..classes).map(|class| threshold(class).unwrap_or(0.0)).collect()
    }

    /// The positions of the answered rows of one slot that the rule rejects.
    pub fn rejected(self, thresholds: &[f64], said: &Predictions) -> Vec<usize> {
        let Self::Share(share) = self else { return Self::under(thresholds, said).collect() };
        let mut rows = said.by_confidence();
        rows.drain(..kept(share, rows.len()));
        rows.retain(|&row| said.labels()[row].is_some());
        rows
    }

    /// The positions of the rows that are less confident than the threshold of their label.
    pub fn under(thresholds: &[f64], said: &Predictions) -> impl Iterator<Item = usize> {
        (0..said.labels().len()).filter(|&row| {
            let least = said.labels()[row].and_then(|class| thresholds.get(class));
            least.is_some_and(|&least| said.confidence(row) < least)
        })
    }
}

/// How many rows are left when a `share` of them is rejected.
fn kept(share: f64, rows: usize) -> usize {
    (((1.0 - share) * rows as f64).round() as usize).min(rows)
}

impl FromStr for Rejection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        let (name, value) =
            lower.split_once(':').map_or((&*lower, None), |(name, value)| (name, Some(value)));
        let number = |default: f64| value.map_or(Some(default), |value| value.trim().parse().ok());
        let rule = match name {
            "confidence" => number(0.9).map(Self::Confidence),
            "share" => number(0.1).map(Self::Share),
            "conformal" => number(0.05).map(Self::Conformal),
            "quartile" if value.is_none() => Some(Self::Quartile),
            _ => None,
        };
        let expected = "confidence:SCORE, share:SHARE, quartile or conformal:LEVEL";
        let rule = rule.ok_or_else(|| Error::parameter("the rejection rule", text, expected))?;
        rule.validate().map(|()| rule)
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Confidence(score) => write!(formatter, "confidence:{score}"),
            Self::Share(share) => write!(formatter, "share:{share}"),
            Self::Quartile => write!(formatter, "quartile"),
            Self::Conformal(level) => write!(formatter, "conformal:{level}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    fn saying(malware_scores: &[f64]) -> Predictions {
        let score =
            |(row, class): (usize, usize)| [1.0 - malware_scores[row], malware_scores[row]][class];
        Predictions::from_scores(Array2::from_shape_fn((malware_scores.len(), 2), score))
    }

    #[test]
    fn conformal_rejection_follows_the_p_value_with_its_plus_one() {
        let calibration = [0.6, 0.65, 0.7, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99];
        let asked = [0.55, 0.6, 0.62, 0.65, 0.7, 0.75, 1.0];
        for level in [0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0] {
            let rule = Rejection::Conformal(level);
            let mut rejected =
                rule.rejected(&rule.thresholds(2, &[1; 9], &saying(&calibration)), &saying(&asked));
            rejected.sort_unstable();
            let p_value = |score| {
                (1 + calibration.iter().filter(|&&known| known <= score).count()) as f64 / 10.0
            };
            let expected: Vec<_> =
                (0..asked.len()).filter(|&row| p_value(asked[row]) < level).collect();
            assert_eq!(rejected, expected, "level {level}");
        }
    }

    #[test]
    fn the_quartile_rule_looks_at_each_classs_own_mistakes() {
        let thresholds = Rejection::Quartile.thresholds(
            2,
            &[0, 0, 0, 0, 1, 0],
            &saying(&[0.6, 0.7, 0.8, 0.9, 0.99, 0.1]),
        );
        assert_eq!(thresholds, [0.0, 0.9]);
    }
}
