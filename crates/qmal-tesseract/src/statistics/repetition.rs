//! Intervals that cover both the luck of the test rows and the spread over runs.

use qmal_core::metrics::Metrics;

use super::interval::student_margin;
use super::{Interval, Intervals, mean};

/// What differs between the runs of an evaluation.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Repetition {
    /// The seed of the fit; the test rows are the same.
    Seeds,
    /// The split too, with this ratio of test rows to training rows.
    Splits(f64),
}

impl Repetition {
    /// How far an interval reaches from the mean of `values`, one for each run, to this `quantile`.
    /// The luck of the rows alone would make it reach `of_rows`.
    pub(crate) fn margin(self, values: &[f64], of_rows: f64, quantile: f64) -> f64 {
        let student = |extra| student_margin(values, extra, quantile).unwrap_or(0.0);
        match self {
            // Another seed gives another mean, as uncertain as this one.
            Self::Seeds => of_rows.hypot(student(1.0 / values.len() as f64)),
            // Nadeau and Bengio's ratio stands for a correlation of `ratio / (1 + ratio)` between
            // splits. With few labelled rows that would near 1, though their training sets hardly
            // overlap. Their test sets then do, and the rows' own luck is the larger term.
            Self::Splits(ratio) => student(ratio.min(1.0)).max(of_rows.hypot(student(0.0))),
        }
    }

    /// Intervals around `means`, from each of the `runs`' figures and from the figures of the tested
    /// rows with their intervals. `floor` is the least value of a figure, and the upper end is at
    /// `quantile`.
    pub(crate) fn intervals(
        self,
        means: &Metrics,
        runs: &[Metrics],
        (of_rows, row_intervals): (Metrics, Intervals),
        floor: f64,
        quantile: f64,
    ) -> Intervals {
        Metrics::from_fn(|figure| {
            let mean = (*means.each()[figure])?;
            let values: Vec<_> = runs.iter().filter_map(|run| *run.each()[figure]).collect();
            let rows = of_rows.each()[figure].zip(*row_intervals.each()[figure]);
            let interval = if values.len() < 2 && *of_rows.each()[figure] == Some(mean) {
                rows?.1
            } else {
                let sides = rows.map(|(found, ends)| [found - ends.low, ends.high - found]);
                let sides = sides.or((values.len() > 1).then_some([0.0; 2]))?;
                let [below, above] =
                    sides.map(|side| self.margin(&values, side.max(0.0), quantile));
                Interval { low: mean - below, high: mean + above }
            };
            Some(interval.map(|end| end.clamp(floor, 1.0)))
        })
    }
}

/// Each figure's mean over the runs that define it.
pub(crate) fn mean_metrics(runs: &[Metrics]) -> Metrics {
    Metrics::from_fn(|figure| mean(runs.iter().filter_map(|run| *run.each()[figure])))
}
