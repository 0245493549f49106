//! Figures for each slot, and the area under them.

use std::ops::Range;

use jiff::civil::Date;
use qmal_core::Seed;
use qmal_core::metrics::Metrics;
use serde::Serialize;

use super::RatioTrial;
use crate::Run;
use crate::statistics::{Intervals, Tally, bootstrap};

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

/// What happened in one slot.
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
    /// Their intervals, by a bootstrap of the rows within each slot. They reflect the luck of those
    /// rows, not of the training rows or of the years that were observed.
    pub aut_intervals: Intervals,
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
    /// The share of malware that the training window was thinned to, if it was.
    pub training_ratio: Option<f64>,
    /// The shares that a search tried.
    pub ratio_trials: Vec<RatioTrial>,
    /// Each slot's figures.
    pub slots: Vec<SlotResult>,
}

impl TimelineResult {
    /// `run` holds the rows of all `slots`, in order.
    pub(super) fn new(slots: Vec<SlotResult>, run: &Run, seed: Seed) -> Self {
        let series: Vec<_> = slots.iter().map(|slot| slot.metrics).collect();
        let tallies: Vec<_> = spans(&slots).map(|span| Run::tally([run], span)).collect();
        let quarantined_rows = slots.iter().map(|slot| slot.quarantined_rows).sum();
        Self {
            aut: aut_of_each(series.iter().copied()),
            aut_intervals: bootstrap(&tallies, seed, |drawn| aut_of_model(drawn, 0)),
            aut_slots: Metrics::from_fn(|figure| {
                series.iter().filter_map(|slot| *slot.each()[figure]).count()
            }),
            aut_answered: (quarantined_rows > 0)
                .then(|| aut_of_each(slots.iter().map(|slot| slot.answered))),
            aut_without_rejection: (slots
                .iter()
                .any(|slot| slot.without_rejection != slot.metrics))
            .then(|| aut_of_each(slots.iter().map(|slot| slot.without_rejection))),
            labelled_rows: slots.iter().map(|slot| slot.labelled_rows).sum(),
            quarantined_rows,
            training_ratio: None,
            ratio_trials: Vec::new(),
            slots,
        }
    }

    /// The AUT of `ours` minus that of `theirs`, two runs over these slots, with paired intervals.
    pub(crate) fn difference(&self, ours: &Run, theirs: &Run, seed: Seed) -> (Metrics, Intervals) {
        let tallies: Vec<_> =
            spans(&self.slots).map(|span| Run::tally([ours, theirs], span)).collect();
        let gap = |slots: &[Tally<2>]| aut_of_model(slots, 0).minus(&aut_of_model(slots, 1));
        (gap(&tallies), bootstrap(&tallies, seed, gap))
    }
}

/// Where each slot's rows are in the run.
fn spans(slots: &[SlotResult]) -> impl Iterator<Item = Range<usize>> {
    slots.iter().scan(0, |end, slot| {
        *end += slot.rows;
        Some(*end - slot.rows..*end)
    })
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
