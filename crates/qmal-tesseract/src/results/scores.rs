//! Figures over several runs, with their intervals.

use qmal_core::Seed;
use qmal_core::metrics::{Confusion, Metrics};
use serde::Serialize;

use super::run::{Run, Subset};
use super::run_set::{RunSet, paired_differences};
use crate::statistics::{Interval, Intervals, Tally, UPPER_QUANTILE, bootstrap, mean_metrics};

/// The headline figures on some of the test rows, as means over the runs, with 95% intervals.
///
/// An interval covers the luck of the rows, each counted once: it is [Wilson's](Interval::wilson)
/// for two classes, and otherwise a bootstrap. The spread over the runs widens it, and over several
/// splits it is no narrower than [Nadeau and Bengio's](Interval::over_splits).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The figures. One that no run defines is `None`.
    pub metrics: Metrics,
    /// Their intervals.
    pub intervals: Intervals,
    /// The figures of each run: of each split, or of each seed.
    pub splits: Vec<Metrics>,
    /// The number of rows behind them, per run.
    pub rows: f64,
    /// The share of malware among those rows, if there are two classes.
    pub malware_share: Option<f64>,
}

impl Scores {
    /// The scores of one model.
    pub(super) fn of(runs: &[Run], subset: Subset, seed: Seed) -> Self {
        let confusions: Vec<_> =
            runs.iter().map(|run| run.confusion_at(run.positions(subset))).collect();
        let splits: Vec<_> = confusions.iter().map(Confusion::metrics).collect();
        let (metrics, set) = (mean_metrics(&splits), RunSet::new([runs]));

        let tally = set.tally(subset);
        let of_rows = tally.metrics(0);
        let row_intervals = wilson_intervals(&tally)
            .unwrap_or_else(|| bootstrap(&[tally], seed, |drawn| drawn[0].metrics(0)));

        let rows: usize = confusions.iter().map(Confusion::total).sum();
        let malware = confusions.iter().map(|confusion| match confusion.outcomes()[..] {
            [_, malware] if rows > 0 => Some(malware.support() as f64 / rows as f64),
            _ => None,
        });
        Self {
            intervals: set.repetition().intervals(
                &metrics,
                &splits,
                (of_rows, row_intervals),
                0.0,
                UPPER_QUANTILE,
            ),
            rows: rows as f64 / runs.len() as f64,
            malware_share: malware.sum(),
            metrics,
            splits,
        }
    }

    /// These scores minus `theirs`, paired run by run and row by row. Both are of the `subset`.
    pub(super) fn minus(
        &self,
        theirs: &Self,
        set: &RunSet<'_, 2>,
        subset: Subset,
        quantile: f64,
        seed: Seed,
    ) -> Self {
        let metrics = self.metrics.minus(&theirs.metrics);
        let splits = paired_differences(&self.splits, &theirs.splits);
        let gap = |tallies: &[Tally<2>]| tallies[0].metrics(0).minus(&tallies[0].metrics(1));
        let tallies = [set.tally(subset)];
        let intervals = set.paired_intervals((&metrics, &splits), &tallies, gap, quantile, seed);
        Self { metrics, intervals, splits, ..*self }
    }
}

/// For two classes every figure is a proportion or, for F1, a rising function of one.
fn wilson_intervals(tally: &Tally<1>) -> Option<Intervals> {
    let confusion = tally.confusion(0);
    let [goodware, malware] = confusion.outcomes()[..] else { return None };
    // Kish's design effect: how many rows carry as much evidence as one independent row.
    let rows_per_trial = tally.sum_of_sizes(2, |_| true) as f64 / confusion.total().max(1) as f64;
    let wilson = |successes: usize, trials: usize| {
        (trials > 0).then(|| {
            Interval::wilson_of(successes as f64 / rows_per_trial, trials as f64 / rows_per_trial)
        })
    };
    let (caught, false_alarms) = (malware.true_positives, malware.false_positives);
    let jaccard = wilson(caught, malware.support() + false_alarms);
    Some(Metrics {
        accuracy: wilson(confusion.correct(), confusion.total()),
        precision: wilson(caught, caught + false_alarms),
        recall: wilson(caught, malware.support()),
        f1: jaccard.map(|interval| interval.map(|jaccard| 2.0 * jaccard / (1.0 + jaccard))),
        fpr: wilson(false_alarms, goodware.support()),
    })
}
