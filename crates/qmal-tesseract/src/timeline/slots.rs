//! Figures for each slot, and the area under them.

use std::ops::Range;

use jiff::civil::Date;
use qmal_core::Seed;
use qmal_core::metrics::{Confusion, Metrics};
use serde::{Deserialize, Serialize};

use super::{Length, RatioTrial, Slot};
use crate::Run;
use crate::results::{RunSet, paired_differences};
use crate::statistics::{Intervals, Tally, UPPER_QUANTILE, bootstrap, mean_metrics};

/// The area under time of one figure over N equally spaced slots:
/// `sum of (f[k] + f[k + 1]) / 2, divided by N - 1`. Fewer than two slots have none.
///
/// ```
/// assert_eq!(qmal_tesseract::aut(&[1.0, 0.5, 0.5]), Some(0.625));
/// ```
pub fn aut(series: &[f64]) -> Option<f64> {
    let area: f64 = series.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0).sum();
    (series.len() > 1).then(|| area / (series.len() - 1) as f64)
}

/// What happened in one slot. Over several seeds its figures are means, and its counts rounded means.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SlotResult {
    /// Its first day.
    pub start: Date,
    /// The first day after it.
    pub end: Date,
    /// The number of test rows.
    pub rows: usize,
    /// How many of them are malware, if there are two classes.
    pub malware: Option<usize>,
    /// The figures on all its rows. A slot without malware has no F1.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// The figures on all rows up to its end. They hide decay, so AUT does not use them.
    pub cumulative: Metrics,
    /// The figures on the rows that were answered and not rejected.
    pub answered: Metrics,
    /// The figures that the model's own answers would have had on the rejected rows.
    pub rejected: Metrics,
    /// The figures that all its rows would have had without rejection.
    pub without_rejection: Metrics,
    /// The number of rows that were rejected or got no answer.
    pub quarantined_rows: usize,
    /// The number of rows that were sent for labelling.
    pub labelled_rows: usize,
    /// The number of rows of a class that the model had not been trained on.
    pub novel_class_rows: usize,
    /// The number of rows that the model had been trained on.
    pub training_rows: usize,
}

/// A classifier's figures over time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TimelineResult {
    /// The [`aut`] of each figure, over the slots that define it.
    pub aut: Metrics,
    /// Their intervals, by a bootstrap of the rows within each slot, widened by the spread over the
    /// seeds. They take the training rows and the years that were observed as given.
    pub aut_intervals: Intervals,
    /// The AUT under each seed.
    pub aut_runs: Vec<Metrics>,
    /// How many slots each AUT rests on.
    pub aut_slots: Metrics<usize>,
    /// The AUT on rows that were answered and not rejected, if any row was not.
    pub aut_answered: Option<Metrics>,
    /// The AUT that the model would have had without the rule of rejection, if that changed it.
    pub aut_without_rejection: Option<Metrics>,
    /// The cost of labelling: how many rows were sent for it.
    pub labelled_rows: usize,
    /// The cost of quarantine: how many rows were rejected or got no answer.
    pub quarantined_rows: usize,
    /// The share of malware that the training window was thinned to in the first run, if it was.
    pub training_ratio: Option<f64>,
    /// The shares that a search tried in that run.
    pub ratio_trials: Vec<RatioTrial>,
    /// Each slot's figures.
    pub slots: Vec<SlotResult>,
}

/// How a timeline cut time, and how it thinned its training window.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Schedule {
    pub(crate) length: Length,
    pub(crate) slots: Vec<SlotSpan>,
    pub(super) training_ratio: Option<f64>,
    pub(super) ratio_trials: Vec<RatioTrial>,
}

/// A slot's days, and where its rows are in a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SlotSpan {
    pub(crate) start: Date,
    end: Date,
    pub(crate) positions: Range<usize>,
}

impl Schedule {
    /// The days of these `slots`, with this many `rows` in each.
    pub(crate) fn new(length: Length, slots: &[Slot], rows: impl Iterator<Item = usize>) -> Self {
        let mut next = 0;
        let span = |(slot, rows): (&Slot, usize)| {
            next += rows;
            SlotSpan { start: slot.start, end: slot.end, positions: next - rows..next }
        };
        let slots = slots.iter().zip(rows).map(span).collect();
        Self { length, slots, training_ratio: None, ratio_trials: Vec::new() }
    }

    /// The number of the slot that holds a position of a run.
    pub(crate) fn slot_of(&self, position: usize) -> usize {
        self.slots.partition_point(|slot| slot.positions.end <= position)
    }

    /// The figures of each slot in one run.
    pub(super) fn results(&self, run: &Run) -> Vec<SlotResult> {
        let (said, mut cumulative) = (run.before_rejection(), Confusion::empty(run.classes()));
        let result = |(slot, &training_rows): (&SlotSpan, &usize)| {
            let positions = || slot.positions.clone();
            let count = |flags: &[bool]| flags[positions()].iter().filter(|&&flag| flag).count();
            let as_answered = |counts: &dyn Fn(usize) -> bool| {
                let mut confusion = Confusion::empty(run.classes());
                for at in positions().filter(|&at| counts(at)) {
                    let added =
                        confusion.add(run.truth[at], said.counted_label(at, run.truth[at]), 1);
                    added.expect("a run's classes are in range");
                }
                confusion.metrics()
            };
            let is_answered = |at: usize| run.predictions.labels()[at].is_some();
            positions().for_each(|at| run.count(at, &mut cumulative));
            SlotResult {
                start: slot.start,
                end: slot.end,
                rows: positions().len(),
                malware: (run.classes() == 2).then(|| run.truth[positions()].iter().sum()),
                metrics: run.confusion_at(positions()).metrics(),
                cumulative: cumulative.metrics(),
                answered: as_answered(&is_answered),
                rejected: as_answered(&|at| run.is_rejected(at)),
                without_rejection: as_answered(&|_| true),
                quarantined_rows: positions().filter(|&at| !is_answered(at)).count(),
                labelled_rows: count(&run.labelled),
                novel_class_rows: count(&run.novel),
                training_rows,
            }
        };
        self.slots.iter().zip(&run.training_rows_by_slot).map(result).collect()
    }
}

impl SlotResult {
    /// The mean of one slot's results in each run. There is at least one.
    fn mean_of(runs: &[&Self]) -> Self {
        let figures =
            |of: fn(&Self) -> Metrics| mean_metrics(&Vec::from_iter(runs.iter().copied().map(of)));
        let count = |of: fn(&Self) -> usize| {
            (runs.iter().copied().map(of).sum::<usize>() + runs.len() / 2) / runs.len()
        };
        Self {
            metrics: figures(|slot| slot.metrics),
            cumulative: figures(|slot| slot.cumulative),
            answered: figures(|slot| slot.answered),
            rejected: figures(|slot| slot.rejected),
            without_rejection: figures(|slot| slot.without_rejection),
            quarantined_rows: count(|slot| slot.quarantined_rows),
            labelled_rows: count(|slot| slot.labelled_rows),
            novel_class_rows: count(|slot| slot.novel_class_rows),
            training_rows: count(|slot| slot.training_rows),
            ..*runs[0]
        }
    }
}

impl TimelineResult {
    /// A slot's first day, without the day if all slots begin on the first of a month.
    pub(crate) fn name_of(&self, start: Date) -> String {
        let is_monthly =
            self.slots.iter().take(3).all(|slot| slot.start.day() == 1 && slot.end.day() == 1);
        start.strftime(if is_monthly { "%Y-%m" } else { "%Y-%m-%d" }).to_string()
    }

    /// Each of the `runs` holds the rows of all the slots in order.
    pub(crate) fn new(schedule: &Schedule, runs: &[Run], seed: Seed) -> Self {
        let slots_by_run: Vec<_> = runs.iter().map(|run| schedule.results(run)).collect();
        let mean_slot = |number| {
            SlotResult::mean_of(&Vec::from_iter(slots_by_run.iter().map(|slots| &slots[number])))
        };
        let slots: Vec<_> = (0..slots_by_run[0].len()).map(mean_slot).collect();
        let aut_runs: Vec<_> = slots_by_run.iter().map(|slots| aut_of_slots(slots)).collect();
        let (aut, set) = (aut_of_slots(&slots), RunSet::new([runs]));
        let tallies = set.tallies_by_slot(&ends(&slots));
        let figures = |tallies: &[Tally<1>]| aut_of_model(tallies, 0);
        let of_rows = (figures(&tallies), bootstrap(&tallies, seed, figures));
        let quarantined_rows = slots.iter().map(|slot| slot.quarantined_rows).sum();
        let any_unanswered = slots_by_run.iter().flatten().any(|slot| slot.quarantined_rows > 0);
        Self {
            aut,
            aut_intervals: set.repetition().intervals(
                &aut,
                &aut_runs,
                of_rows,
                0.0,
                UPPER_QUANTILE,
            ),
            aut_runs,
            aut_slots: Metrics::from_fn(|figure| {
                slots.iter().filter_map(|slot| *slot.metrics.each()[figure]).count()
            }),
            aut_answered: any_unanswered
                .then(|| aut_of_each(slots.iter().map(|slot| slot.answered))),
            aut_without_rejection: (slots
                .iter()
                .any(|slot| slot.without_rejection != slot.metrics))
            .then(|| aut_of_each(slots.iter().map(|slot| slot.without_rejection))),
            labelled_rows: slots.iter().map(|slot| slot.labelled_rows).sum(),
            quarantined_rows,
            training_ratio: schedule.training_ratio,
            ratio_trials: schedule.ratio_trials.clone(),
            slots,
        }
    }

    /// This AUT minus `theirs`, with paired intervals from the runs of both.
    pub(crate) fn minus(
        &self,
        theirs: &Self,
        set: &RunSet<'_, 2>,
        quantile: f64,
        seed: Seed,
    ) -> (Metrics, Intervals) {
        let difference = self.aut.minus(&theirs.aut);
        let tallies = set.tallies_by_slot(&ends(&self.slots));
        let gap = |slots: &[Tally<2>]| aut_of_model(slots, 0).minus(&aut_of_model(slots, 1));
        let runs = paired_differences(&self.aut_runs, &theirs.aut_runs);
        (difference, set.paired_intervals((&difference, &runs), &tallies, gap, quantile, seed))
    }
}

/// Where each slot's rows end in a run.
fn ends(slots: &[SlotResult]) -> Vec<usize> {
    let mut end = 0;
    let next = |slot: &SlotResult| {
        end += slot.rows;
        end
    };
    slots.iter().map(next).collect()
}

pub(super) fn aut_of_slots(slots: &[SlotResult]) -> Metrics {
    aut_of_each(slots.iter().map(|slot| slot.metrics))
}

fn aut_of_model<const MODELS: usize>(slots: &[Tally<MODELS>], model: usize) -> Metrics {
    aut_of_each(slots.iter().map(|slot| slot.metrics(model)))
}

fn aut_of_each(slots: impl Iterator<Item = Metrics>) -> Metrics {
    let slots: Vec<_> = slots.collect();
    Metrics::from_fn(|figure| {
        aut(&slots.iter().filter_map(|slot| *slot.each()[figure]).collect::<Vec<_>>())
    })
}
