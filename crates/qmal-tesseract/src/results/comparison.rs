//! The paired difference between two classifiers.

use std::cmp::Ordering;

use qmal_core::metrics::Metrics;
use qmal_core::{Result, ensure};
use serde::Serialize;

use super::{Answered, Evaluation, Headline, RunSet, Scores, Subset};
use crate::statistics::{Interval, Intervals, McNemar, UPPER_QUANTILE};

/// The shares of rows at which a model that abstains is set beside its baseline.
const COVERAGES: [f64; 3] = [0.7, 0.8, 0.9];

/// One classifier's figures minus a baseline's, paired run by run.
///
/// Pairing cancels the luck that the two share. On a timeline or a given split, the rows' margin is
/// multiplied by `sqrt(1 + test rows / (2 training rows))`, because other training rows would give
/// other models. Where an interval contains 0, the data do not tell the two apart.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The differences on all test rows.
    #[serde(flatten)]
    pub all: Scores,
    /// The differences on unseen rows. [`Evaluation::share_unseen_rows`] gives both the same ones.
    pub unseen: Scores,
    /// The differences in AUT, on a timeline.
    pub aut: Option<Metrics>,
    /// Their intervals, by a paired bootstrap of the rows within each slot, widened by the spread
    /// over the seeds.
    pub aut_intervals: Option<Intervals>,
    /// Which is better on the [headline](Self::headline).
    pub winner: Winner,
    /// McNemar's test on all test rows. A row that several runs test counts once.
    pub mcnemar: McNemar,
    /// If the model abstains: it and the baseline on equal shares of their most confident rows,
    /// up to the share that the model answered.
    pub equal_coverage: Vec<[Answered; 2]>,
}

/// What a [`Comparison`] concludes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Winner {
    /// The interval of the difference lies above 0.
    Model,
    /// It lies below 0.
    Baseline,
    /// It contains 0, or there is none.
    Tie,
    /// One side is [a single random run](Evaluation::is_single_random_run), so another seed could
    /// give the opposite result.
    Undecided,
}

impl Comparison {
    /// Compares two evaluations that had the same evaluator, data and seed.
    pub fn new(model: &Evaluation, baseline: &Evaluation) -> Result<Self> {
        let set = paired(model, baseline)?;
        let all = model.all.minus(&baseline.all, &set, Subset::All, UPPER_QUANTILE, model.seed);
        let timelines = model.timeline.as_ref().zip(baseline.timeline.as_ref());
        let (aut, aut_intervals) = timelines
            .map(|(ours, theirs)| ours.minus(theirs, &set, UPPER_QUANTILE, model.seed))
            .unzip();
        let gaps: Vec<_> = all.splits.iter().filter_map(|gap| gap.accuracy).collect();
        let tallies = [set.tally(Subset::All)];
        let allowance = set.training_allowance(&tallies);
        let comparison = Self {
            all,
            unseen: model.unseen.minus(
                &baseline.unseen,
                &set,
                Subset::Unseen,
                UPPER_QUANTILE,
                model.seed,
            ),
            aut,
            aut_intervals,
            winner: Winner::Undecided,
            mcnemar: McNemar::over_runs(&tallies[0], &gaps, set.repetition(), allowance),
            equal_coverage: equal_coverage(model, baseline),
        };
        Ok(Self { winner: Winner::of(comparison.headline(), model, baseline), ..comparison })
    }

    /// The headline difference and its winner, as one of `count` that are to hold together.
    pub(crate) fn one_of_many(
        model: &Evaluation,
        baseline: &Evaluation,
        count: usize,
    ) -> Result<(Headline, Winner)> {
        let (set, seed) = (paired(model, baseline)?, model.seed);
        let quantile = 1.0 - (1.0 - UPPER_QUANTILE) / count as f64;
        let timelines = model.timeline.as_ref().zip(baseline.timeline.as_ref());
        let gap = match timelines.map(|(ours, theirs)| ours.minus(theirs, &set, quantile, seed)) {
            Some((aut, intervals)) if aut.f1.is_some() => {
                Headline::new(Some((aut.f1, intervals.f1)), &model.all)
            }
            _ => Headline::new(
                None,
                &model.all.minus(&baseline.all, &set, Subset::All, quantile, seed),
            ),
        };
        Ok((gap, Winner::of(gap, model, baseline)))
    }

    /// The difference that the verdict rests on.
    pub fn headline(&self) -> Headline {
        let aut = self.aut.zip(self.aut_intervals).map(|(aut, intervals)| (aut.f1, intervals.f1));
        Headline::new(aut, &self.all)
    }
}

impl Winner {
    fn of(difference: Headline, model: &Evaluation, baseline: &Evaluation) -> Self {
        match difference.interval.map(Interval::side_of_zero) {
            _ if model.is_single_random_run() || baseline.is_single_random_run() => Self::Undecided,
            Some(Ordering::Greater) => Self::Model,
            Some(Ordering::Less) => Self::Baseline,
            _ => Self::Tie,
        }
    }
}

fn paired<'a>(model: &'a Evaluation, baseline: &'a Evaluation) -> Result<RunSet<'a, 2>> {
    let has_runs = !model.runs.is_empty() && !baseline.runs.is_empty();
    ensure::well_formed("comparison", has_runs, "one of the two has no run")?;
    let set = RunSet::new([&model.runs, &baseline.runs]);
    let same_rows = set.runs().iter().all(|[ours, theirs]| {
        (&ours.test_rows, &ours.truth, ours.classes())
            == (&theirs.test_rows, &theirs.truth, theirs.classes())
    });
    ensure::well_formed("comparison", same_rows, "the two were not tested on the same rows")?;
    Ok(set)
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
