//! The paired difference between two classifiers.

use std::collections::HashSet;

use qmal_core::metrics::Metrics;
use qmal_core::{Result, ensure};
use serde::Serialize;

use super::run::{Run, Subset};
use super::{Answered, Evaluation, Scores};
use crate::statistics::{Intervals, McNemar};

/// The shares of rows at which a model that abstains is set beside its baseline.
const COVERAGES: [f64; 3] = [0.7, 0.8, 0.9];

/// One classifier's figures minus a baseline's, paired split by split.
///
/// Pairing cancels the luck of the split, so these intervals are narrower than either model's own.
/// Where one contains 0, the data do not tell the two apart.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The differences on all test rows.
    #[serde(flatten)]
    pub all: Scores,
    /// The differences on test rows that equal none of the model's training rows.
    pub unseen: Scores,
    /// The differences in AUT, on a timeline.
    pub aut: Option<Metrics>,
    /// Their intervals, by a paired bootstrap of the rows within each slot.
    pub aut_intervals: Option<Intervals>,
    /// McNemar's test on all test rows. A row that several splits test counts once, in the first.
    pub mcnemar: McNemar,
    /// If the model abstains: it and the baseline on equal shares of their most confident rows,
    /// up to the share that the model answered.
    pub equal_coverage: Vec<[Answered; 2]>,
}

impl Comparison {
    /// Compares two evaluations that had the same evaluator, data and seed.
    pub fn new(model: &Evaluation, baseline: &Evaluation) -> Result<Self> {
        let (ours, theirs) = (&model.runs, &baseline.runs);
        let same_rows = ours.len() == theirs.len()
            && ours.iter().zip(theirs).all(|(ours, theirs)| {
                (&ours.test_rows, &ours.truth, ours.classes())
                    == (&theirs.test_rows, &theirs.truth, theirs.classes())
            });
        ensure::well_formed("comparison", same_rows, "the two were not tested on the same rows")?;

        let difference = |subset| Scores::difference(ours, theirs, subset, model.seed);
        let over_time = model
            .timeline
            .as_ref()
            .map(|timeline| timeline.difference(&ours[0], &theirs[0], model.seed));
        let (aut, aut_intervals) = over_time.unzip();
        Ok(Self {
            all: difference(Subset::All),
            unseen: difference(Subset::Unseen),
            aut,
            aut_intervals,
            mcnemar: mcnemar(ours, theirs),
            equal_coverage: equal_coverage(model, baseline),
        })
    }
}

fn mcnemar(ours: &[Run], theirs: &[Run]) -> McNemar {
    let mut counted = HashSet::new();
    let (mut only_ours, mut only_theirs) = (0, 0);
    for (ours, theirs) in ours.iter().zip(theirs) {
        for (at, &row) in ours.test_rows.iter().enumerate() {
            let right = |run: &Run| run.predictions.labels()[at] == Some(run.truth[at]);
            if counted.insert(row) {
                only_ours += usize::from(right(ours) && !right(theirs));
                only_theirs += usize::from(right(theirs) && !right(ours));
            }
        }
    }
    McNemar::new(only_ours, only_theirs)
}

fn equal_coverage(model: &Evaluation, baseline: &Evaluation) -> Vec<[Answered; 2]> {
    let Some(answered) = &model.answered else { return Vec::new() };
    let reached = COVERAGES.into_iter().filter(|&coverage| coverage < answered.coverage);
    let beside_baseline = |ours: Answered| {
        let theirs = baseline.at_coverage(ours.coverage);
        [ours, theirs]
    };
    reached
        .map(|coverage| model.at_coverage(coverage))
        .chain([answered.clone()])
        .map(beside_baseline)
        .collect()
}
