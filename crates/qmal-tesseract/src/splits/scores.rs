//! Figures over several runs, with their intervals.

use qmal_core::Seed;
use qmal_core::metrics::{Confusion, Metrics};
use serde::Serialize;

use super::run::{Run, Subset};
use crate::statistics::{Interval, bootstrap, mean};

type Intervals = Metrics<Option<Interval>>;

/// The headline figures on some of the test rows, as means over the splits, with 95% intervals.
///
/// Over several splits the interval is [Nadeau and Bengio's](Interval::over_splits). One split, or
/// several that agree exactly, say nothing of the spread, so the interval then reflects the number
/// of test rows: [Wilson's](Interval::wilson) for two classes, and otherwise a [`bootstrap`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The figures. One that no split defines is `None`.
    pub metrics: Metrics,
    /// Their intervals.
    pub intervals: Intervals,
    /// The number of rows behind them, per split.
    pub rows: f64,
    /// The share of malware among those rows, if there are two classes.
    pub malware_share: Option<f64>,
}

impl Scores {
    /// The scores of one model.
    pub(super) fn of(runs: &[Run], subset: Subset, seed: Seed) -> Self {
        let confusions: Vec<_> =
            runs.iter().map(|run| run.confusion(run.positions(subset))).collect();
        let metrics: Vec<_> = confusions.iter().map(Confusion::metrics).collect();
        let within = |split: usize| {
            wilson_intervals(&confusions[split]).unwrap_or_else(|| {
                let (run, positions) = (&runs[split], runs[split].positions(subset));
                let resampled =
                    |drawn: &[usize]| run.confusion(drawn.iter().map(|&at| positions[at]));
                bootstrap(positions.len(), seed, |drawn| resampled(drawn).metrics())
            })
        };
        Self::summarise(runs, subset, &metrics, 0.0, within)
    }

    /// One model's scores minus another's, split by split and row by row.
    pub(super) fn difference(runs: &[Run], others: &[Run], subset: Subset, seed: Seed) -> Self {
        let gap = |split: usize, positions: &[usize]| {
            let [ours, theirs] = [runs, others]
                .map(|runs| runs[split].confusion(positions.iter().copied()).metrics());
            Metrics::from_fn(|figure| Some((*ours.each()[figure])? - (*theirs.each()[figure])?))
        };
        let gaps: Vec<_> =
            (0..runs.len()).map(|split| gap(split, &runs[split].positions(subset))).collect();
        let within = |split: usize| {
            let positions = runs[split].positions(subset);
            bootstrap(positions.len(), seed, |drawn| {
                gap(split, &drawn.iter().map(|&at| positions[at]).collect::<Vec<_>>())
            })
        };
        Self::summarise(runs, subset, &gaps, -1.0, within)
    }

    /// `floor` is the least value of a figure, and `within` the intervals from one split's rows.
    fn summarise(
        runs: &[Run],
        subset: Subset,
        per_split: &[Metrics],
        floor: f64,
        within: impl Fn(usize) -> Intervals,
    ) -> Self {
        let values = |figure: usize| per_split.iter().filter_map(move |all| *all.each()[figure]);
        let sizes = runs.iter().map(|run| run.truth.len() as f64 / run.training_rows.max(1) as f64);
        let test_to_train = mean(sizes).unwrap_or(0.0);

        let mut within_split = vec![None; runs.len()];
        let intervals = Metrics::from_fn(|figure| {
            let values: Vec<_> = values(figure).collect();
            if values.iter().any(|&value| value != values[0]) {
                let interval = Interval::over_splits(&values, test_to_train)?;
                return Some(interval.map(|end| end.clamp(floor, 1.0)));
            }
            let split = per_split.iter().position(|all| all.each()[figure].is_some())?;
            *within_split[split].get_or_insert_with(|| within(split)).each()[figure]
        });

        let truth =
            runs.iter().flat_map(|run| run.positions(subset).into_iter().map(|at| run.truth[at]));
        let two_classes = runs.iter().all(|run| run.predictions.scores().ncols() == 2);
        Self {
            metrics: Metrics::from_fn(|figure| mean(values(figure))),
            intervals,
            rows: truth.clone().count() as f64 / runs.len() as f64,
            malware_share: mean(truth.map(|class| f64::from(class == Some(1))))
                .filter(|_| two_classes),
        }
    }
}

/// For two classes every figure is a proportion or, for F1, a rising function of one.
fn wilson_intervals(confusion: &Confusion) -> Option<Intervals> {
    let [goodware, malware] = confusion.outcomes()[..] else { return None };
    let (caught, false_alarms) = (malware.true_positives, malware.false_positives);
    let jaccard = Interval::wilson(caught, malware.support() + false_alarms);
    Some(Metrics {
        accuracy: Interval::wilson(caught + goodware.true_positives, confusion.total()),
        precision: Interval::wilson(caught, caught + false_alarms),
        recall: Interval::wilson(caught, malware.support()),
        f1: jaccard.map(|interval| interval.map(|jaccard| 2.0 * jaccard / (1.0 + jaccard))),
        fpr: Interval::wilson(false_alarms, goodware.support()),
    })
}
