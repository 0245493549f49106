//! An attacker who adds features to malware, and sees only the model's scores.

use std::collections::VecDeque;

use qmal_core::{ColumnSummary, Result};
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::{Changed, Probes, Subject};
use crate::Run;
use crate::statistics::Interval;

const MALWARE: usize = 1;
/// How many of the features that are most typical of goodware the attacker knows.
const CANDIDATES: usize = 64;
/// Each is first tried alone on one in this many of the attacked rows.
const SCREENED_ONE_IN: usize = 5;
/// How many features are tried on a row for each one that is added.
const TRIES_PER_STEP: usize = 3;

/// Recall against the number of features that malware may add. Adding keeps a program working.
///
/// A feature is added by giving a cell that is 0 the typical value of the goodware that has it. The
/// attacker takes the 64 features that are most typical of the training goodware, and ranks them by
/// how far each lowers the score. At each step it tries a row's next three, and keeps the best. That
/// costs at most `13 + 3 x features` scores a row. A stronger attacker may do better, so each recall
/// is an upper bound.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evasion {
    /// The malware test rows that the first fitted model answered.
    pub malware: usize,
    /// How many of those that it caught were attacked, as a random sample.
    pub attacked: usize,
    /// The number of features that the attacker could choose from.
    pub candidates: usize,
    /// The number of scores that the attacker asked for.
    pub queries: usize,
    /// The recall with no added feature, with one, and so on.
    pub steps: Vec<EvasionStep>,
}

/// The recall under one allowance of added features.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EvasionStep {
    /// The most features that a row may add.
    pub added: usize,
    /// The recall without an attack, times the share of the attacked rows that are still caught.
    pub recall: f64,
    /// The same with Wilson's interval for that share.
    pub interval: Interval,
}

/// A row under attack that is still caught.
struct Target {
    changed: Changed,
    score: f64,
    /// The features that it lacks, the most promising first.
    untried: VecDeque<(usize, f64)>,
}

impl Evasion {
    /// The attack on the first `served` rows of a run, if there are two classes, malware that was
    /// caught, and a feature to add.
    pub(super) fn of(
        subject: &Subject<'_>,
        run: &Run,
        served: usize,
        probes: &Probes,
    ) -> Result<Option<Self>> {
        if run.classes() != 2 || probes.evasion_features == 0 {
            return Ok(None);
        }
        let malware = Vec::from_iter((0..served).filter(|&at| run.truth[at] == MALWARE));
        let caught = Vec::from_iter(malware.iter().filter(|&&at| run.answers[at] == Some(MALWARE)));
        let size = probes.evasion_rows.unwrap_or((subject.data.nrows() / 100).clamp(30, 400));
        let candidates = typical_of_goodware(subject);
        let target = |&&at: &&usize| {
            let row = run.test_rows[at];
            let lacks = |feature: &(usize, f64)| subject.value(row, feature.0) == 0.0;
            let untried = candidates.iter().copied().filter(lacks).collect();
            Target {
                changed: (row, Vec::new()),
                score: run.predictions.scores()[[at, MALWARE]],
                untried,
            }
        };
        let mut rng = subject.context.seed().child("evasion").rng();
        let mut targets = Vec::from_iter(caught.sample(&mut rng, size).map(target));
        if targets.iter().all(|target| target.untried.is_empty()) {
            return Ok(None);
        }

        let (attacked, recall) = (targets.len(), caught.len() as f64 / malware.len() as f64);
        let step = |added, still_caught: usize| EvasionStep {
            added,
            recall: recall * (still_caught as f64 / attacked as f64),
            interval: match added {
                0 => Interval { low: recall, high: recall },
                _ => Interval::wilson_of(still_caught as f64, attacked as f64)
                    .map(|end| recall * end),
            },
        };
        let most = probes.evasion_features.min(candidates.len());
        let task = subject.context.task("evasion", most);
        let (mut queries, mut steps) = (rank(subject, &mut targets)?, vec![step(0, attacked)]);
        for added in 1..=most {
            queries += add_one(subject, &mut targets)?;
            steps.push(step(added, targets.len()));
            task.advance(1)?;
        }
        Ok(Some(Self {
            malware: malware.len(),
            attacked,
            candidates: candidates.len(),
            queries,
            steps,
        }))
    }
}

/// The columns that goodware has more often than malware, the most telling first, each with the value
/// to add. A level of a category cannot be added, and neither can a column with negative values.
fn typical_of_goodware(subject: &Subject<'_>) -> Vec<(usize, f64)> {
    let features = subject.data.features();
    let classes = [0, MALWARE].map(|class| subject.of_class(subject.training, class));
    let rows = |class: usize| classes[class].iter().map(|&row| features.row(row));
    let [goodware, malware] =
        [0, MALWARE].map(|class| ColumnSummary::of_rows(features.ncols(), rows(class)));
    let [mut is_signed, mut has_fractions] = [(); 2].map(|()| vec![false; features.ncols()]);
    for (column, value) in rows(0).flat_map(|row| row.non_zeros()) {
        is_signed[column] |= value < 0.0;
        has_fractions[column] |= value.fract() > 0.0;
    }
    let mut columns = subject.columns.clone();
    columns.retain(|&column| {
        goodware[column].non_zero_share > malware[column].non_zero_share
            && !is_signed[column]
            && subject.data.columns()[column].level().is_none()
    });
    let gap = |column: usize| goodware[column].shift(&malware[column]);
    columns.sort_by(|&left, &right| gap(right).total_cmp(&gap(left)));
    let with_value = |column: usize| {
        let value = (goodware[column].mean / goodware[column].non_zero_share).sinh();
        (column, if has_fractions[column] { value } else { value.round() })
    };
    columns.into_iter().take(CANDIDATES).map(with_value).collect()
}

impl Target {
    fn with(&self, feature: (usize, f64)) -> Changed {
        (self.changed.0, [&self.changed.1[..], &[feature]].concat())
    }
}

/// Orders every target's features by how far each lowers the score of a few. Returns the queries.
fn rank(subject: &Subject<'_>, targets: &mut [Target]) -> Result<usize> {
    let screened = targets.iter().step_by(SCREENED_ONE_IN);
    let trials =
        screened.flat_map(|target| target.untried.iter().map(move |&feature| (target, feature)));
    let rows = Vec::from_iter(trials.clone().map(|(target, feature)| target.with(feature)));
    let said = subject.predict(&rows)?;
    // Where scores crowd near 1, only their odds show which way a feature pushes.
    let log_odds = |score: f64| ((score + 1e-9) / (1.0 - score + 1e-9).max(1e-9)).ln();
    let mut changes = vec![(0.0, 0.0_f64); subject.data.ncols()];
    for ((target, (column, _)), &score) in trials.zip(said.scores().column(MALWARE)) {
        changes[column].0 += log_odds(score) - log_odds(target.score);
        changes[column].1 += 1.0;
    }
    let mean = |&(column, _): &(usize, f64)| changes[column].0 / changes[column].1.max(1.0);
    for target in targets {
        target.untried.make_contiguous().sort_by(|left, right| mean(left).total_cmp(&mean(right)));
    }
    Ok(rows.len())
}

/// Adds up to one feature to each target, and drops those that then evade. Returns the queries.
fn add_one(subject: &Subject<'_>, targets: &mut Vec<Target>) -> Result<usize> {
    let tries = |target: &Target| {
        Vec::from_iter(
            target.untried.iter().take(TRIES_PER_STEP).map(|&feature| target.with(feature)),
        )
    };
    let rows = Vec::from_iter(targets.iter().flat_map(tries));
    let said = subject.predict(&rows)?;
    let mut answers =
        said.labels().iter().zip(said.scores().index_axis_move(ndarray::Axis(1), MALWARE));
    targets.retain_mut(|target| {
        let features = target.untried.drain(..TRIES_PER_STEP.min(target.untried.len()));
        let mut tried = Vec::from_iter(features.zip(answers.by_ref()));
        if tried.iter().any(|(_, (label, _))| **label != Some(MALWARE)) {
            return false;
        }
        tried.sort_by(|(_, (_, left)), (_, (_, right))| right.total_cmp(left));
        let before = target.score;
        // A feature that changes nothing yet may open a path in a tree.
        if let Some((feature, (_, &score))) = tried.pop_if(|(_, (_, score))| **score <= before) {
            target.changed.1.push(feature);
            target.score = score;
        }
        for (feature, (_, &score)) in tried {
            if score < before {
                target.untried.push_front(feature);
            } else {
                target.untried.push_back(feature);
            }
        }
        true
    });
    Ok(rows.len())
}
