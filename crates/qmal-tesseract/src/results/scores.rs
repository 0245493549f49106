//! Figures over several runs, with their intervals.

use qmal_core::Seed;
use qmal_core::metrics::{Confusion, Metrics};
use serde::Serialize;

use super::run::{Run, Subset};
use crate::statistics::{Interval, Intervals, Tally, bootstrap, mean};

/// The headline figures on some of the test rows, as means over the splits, with 95% intervals.
///
/// Over several splits the interval is [Nadeau and Bengio's](Interval::over_splits). One split, or
/// several that agree exactly, say nothing of the spread, so the interval then reflects the number
/// of test rows: [Wilson's](Interval::wilson) for two classes, and otherwise a bootstrap.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The figures. One that no split defines is `None`.
    pub metrics: Metrics,
    /// Their intervals.
    pub intervals: Intervals,
    /// The figures of each split.
    pub splits: Vec<Metrics>,
    /// The number of rows behind them, per split.
    pub rows: f64,
    /// The share of malware among those rows, if there are two classes.
    pub malware_share: Option<f64>,
}

impl Scores {
    /// The scores of one model.
    pub(super) fn of(runs: &[Run], subset: Subset, seed: Seed) -> Self {
        let tallies: Vec<_> =
            runs.iter().map(|run| Run::tally([run], run.positions(subset))).collect();
        let within = |tally: &Tally<1>| {
            wilson_intervals(&tally.confusion(0)).unwrap_or_else(|| {
                bootstrap(std::slice::from_ref(tally), seed, |drawn| drawn[0].metrics(0))
            })
        };
        Self::summarise(runs, &tallies, |tally| tally.metrics(0), 0.0, within)
    }

    /// One model's scores minus another's, split by split and row by row.
    pub(super) fn difference(runs: &[Run], others: &[Run], subset: Subset, seed: Seed) -> Self {
        let paired =
            |(ours, theirs): (&Run, &Run)| Run::tally([ours, theirs], ours.positions(subset));
        let tallies: Vec<_> = runs.iter().zip(others).map(paired).collect();
        let gap = |tally: &Tally<2>| tally.metrics(0).minus(&tally.metrics(1));
        let within =
            |tally: &Tally<2>| bootstrap(std::slice::from_ref(tally), seed, |drawn| gap(&drawn[0]));
        Self::summarise(runs, &tallies, gap, -1.0, within)
    }

    /// `floor` is the least value of a figure, and `within` the intervals from one split's rows.
    fn summarise<const MODELS: usize>(
        runs: &[Run],
        tallies: &[Tally<MODELS>],
        figures: impl Fn(&Tally<MODELS>) -> Metrics,
        floor: f64,
        within: impl Fn(&Tally<MODELS>) -> Intervals,
    ) -> Self {
        let splits: Vec<_> = tallies.iter().map(figures).collect();
        let values = |figure: usize| splits.iter().filter_map(move |all| *all.each()[figure]);
        let sizes = runs.iter().map(|run| run.truth.len() as f64 / run.training_rows.max(1) as f64);
        // The ratio stands for a correlation of `ratio / (1 + ratio)` between splits. With few
        // labelled rows that would near 1, though their training sets then hardly overlap.
        let test_to_train = mean(sizes).unwrap_or(0.0).min(1.0);

        let mut within_split = vec![None; runs.len()];
        let intervals = Metrics::from_fn(|figure| {
            let values: Vec<_> = values(figure).collect();
            if values.iter().any(|&value| value != values[0]) {
                let interval = Interval::over_splits(&values, test_to_train)?;
                return Some(interval.map(|end| end.clamp(floor, 1.0)));
            }
            let split = splits.iter().position(|all| all.each()[figure].is_some())?;
            *within_split[split].get_or_insert_with(|| within(&tallies[split])).each()[figure]
        });

        let confusions: Vec<_> = tallies.iter().map(|tally| tally.confusion(0)).collect();
        let rows: usize = confusions.iter().map(Confusion::total).sum();
        let malware = confusions.iter().map(|confusion| match confusion.outcomes()[..] {
            [_, malware] if rows > 0 => Some(malware.support() as f64 / rows as f64),
            _ => None,
        });
        Self {
            metrics: Metrics::from_fn(|figure| mean(values(figure))),
            intervals,
            rows: rows as f64 / runs.len() as f64,
            malware_share: malware.sum(),
            splits,
        }
    }
}

/// For two classes every figure is a proportion or, for F1, a rising function of one.
fn wilson_intervals(confusion: &Confusion) -> Option<Intervals> {
    let [goodware, malware] = confusion.outcomes()[..] else { return None };
    let (caught, false_alarms) = (malware.true_positives, malware.false_positives);
    let jaccard = Interval::wilson(caught, malware.support() + false_alarms);
    Some(Metrics {
        accuracy: Interval::wilson(confusion.correct(), confusion.total()),
        precision: Interval::wilson(caught, caught + false_alarms),
        recall: Interval::wilson(caught, malware.support()),
        f1: jaccard.map(|interval| interval.map(|jaccard| 2.0 * jaccard / (1.0 + jaccard))),
        fpr: Interval::wilson(false_alarms, goodware.support()),
    })
}
