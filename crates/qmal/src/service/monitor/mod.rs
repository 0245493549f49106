//! Watching a model's new rows for drift, without labels.

mod alarm;
mod calendar;
mod estimate;
mod report;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use jiff::civil::Date;
use qmal_core::{
    ColumnSums, Context, Error, Features, Model, Period, Predictions, Rejection, Result, Row,
    Transform, ensure,
};
use qmal_data::{TableOptions, TableSource};
use qmal_features::Reduction;
use qmal_tesseract::Length;

use self::alarm::Mixture;
use self::calendar::days_around;
use self::estimate::Estimate;
pub use self::report::{MonitorReport, MonitoredSlot, MovedFeature};
use super::reference::{Reference, Watched, doubt};
use crate::input::{RowCheck, without_unfit_rows};
use crate::{AnyModel, FittedPipeline, InputReport, NoVerdict};

const MOVED_LISTED: usize = 5;
/// So many unusable rows, and more than this share of a slot, suggest a broken source of features.
const ALARMING_UNUSABLE: (usize, f64) = (5, 0.2);
/// A share of malware is worth a remark from so many rows, if its odds are off by this factor.
const OTHER_SHARE: (usize, f64) = (100, 3.0);
/// The memory of a watched column in a slot.
const BYTES_PER_COLUMN: usize = 32;

/// A slot's first day and the first after it, unless the rows have no times.
type Days = Option<(Date, Date)>;

/// Estimates a model's F1 and looks for drift, slot by slot. It needs no labels.
///
/// Rows may come in any order and in any number of batches. It keeps only running sums, so its memory
/// is O(slots x watched columns). A row costs its prediction and one more pass over its values.
///
/// ```
/// use qmal::core::{Context, Dataset, Features};
/// use qmal::ndarray::Array2;
/// use qmal::{ModelKind, Recipe, Service};
///
/// let rows = |from: usize| Array2::from_shape_fn((200, 1), |(row, _)| (from + row) as f64);
/// let (data, context) = (Dataset::labelled(rows(0), (0..200).map(|row| row >= 100))?, Context::default());
/// let model = Recipe::default().pipeline(ModelKind::Logistic).train(&data, &Service::default(), &context)?;
///
/// let mut monitor = model.monitor("month".parse()?)?;
/// monitor.add(&Features::from(rows(5000)), None, &context)?;
/// assert!(monitor.report().slots[0].drifted);
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Debug)]
pub struct Monitor<'m, M = AnyModel, S = Reduction> {
    model: &'m FittedPipeline<M, S>,
    reference: &'m Reference,
    row_check: RowCheck,
    watched: Watched,
    length: Length,
    slots: BTreeMap<Days, Sums>,
}

#[derive(Debug)]
struct Sums {
    usable: usize,
    unusable: usize,
    rejected: usize,
    unknown: usize,
    flagged: usize,
    columns: ColumnSums,
    doubt: ColumnSums,
    estimate: Estimate,
}

impl<M: Model, S: Transform> FittedPipeline<M, S> {
    /// Starts to watch new rows, in slots of the calendar of this length. The model
    /// must come from [`train`](crate::Pipeline::train).
    pub fn monitor(&self, slot: Length) -> Result<Monitor<'_, M, S>> {
        let reference = self.in_service.reference.as_ref().ok_or_else(|| {
            Error::unsuitable("the model holds no summary of its training rows; train it again")
        })?;
        let width = self.columns().len();
        let fits = reference.columns.iter().all(|&column| column < width);
        ensure::well_formed("reference", fits, "it watches a column that the model lacks")?;
        Ok(Monitor {
            model: self,
            reference,
            row_check: RowCheck::of(self),
            watched: Watched::new(&reference.columns, width),
            length: slot,
            slots: BTreeMap::new(),
        })
    }
}

impl<M: Model, S: Transform> Monitor<'_, M, S> {
    /// Counts rows whose columns are the model's. Those without `times` make up one slot.
    pub fn add(
        &mut self,
        rows: &Features,
        times: Option<&[Period]>,
        context: &Context,
    ) -> Result<()> {
        ensure::length("feature columns", self.model.columns().len(), rows.ncols())?;
        let reasons = Vec::from_iter(rows.rows().map(|row| self.row_check.check(row).reason));
        self.count(rows, reasons, times, context)
    }

    /// Counts the rows of files, a batch at a time, by the [time column](TableOptions::time). A column
    /// that has changed since training is drift here, and no error.
    pub fn read(
        &mut self,
        source: impl TableSource,
        options: &TableOptions,
        context: &Context,
    ) -> Result<InputReport> {
        self.add_batches(
            self.model.read_checked(source, options, true, context)?.dated(options)?,
            context,
        )
    }

    /// Counts rows that are open already, such as APKs with a permission map.
    pub fn add_batches(
        &mut self,
        batches: crate::CheckedBatches<'_>,
        context: &Context,
    ) -> Result<InputReport> {
        batches.for_each(|batch| {
            self.count(&batch.features, batch.reasons, batch.times.as_deref(), context)
        })
    }

    /// The findings on the rows so far.
    pub fn report(&self) -> MonitorReport {
        let slots = self.slots.iter().map(|(&days, sums)| self.findings(days, sums));
        MonitorReport::new(slots.collect(), self.model.is_calibrated())
    }

    fn count(
        &mut self,
        rows: &Features,
        mut reasons: Vec<Option<NoVerdict>>,
        times: Option<&[Period]>,
        context: &Context,
    ) -> Result<()> {
        ensure::length("times", rows.nrows(), times.map_or(rows.nrows(), <[_]>::len))?;
        let said = without_unfit_rows(self.model, rows.into(), &mut reasons, context)?;
        let service = &self.model.in_service;
        // Doubt is compared with that on held-out rows, so it must assume their share of malware.
        let [as_in_training, in_the_field] = [None, service.malware_share].map(|share| {
            let calibration = service.calibration.as_ref()?;
            Some(calibration.probabilities(rows.into(), &said, &self.row_check, share))
        });
        let mut rejected = Rejection::under(&service.thresholds, &said).peekable();
        let novelty = service.novelty.as_ref().filter(|novelty| novelty.unknown.is_some());
        let novelty = novelty.map(|novelty| (novelty, novelty.of(rows.into(), &said)));
        for (row, reason) in reasons.iter().enumerate() {
            let days = times.map(|times| days_around(times[row], self.length)).transpose()?;
            let sums = Sums::of(&mut self.slots, days, self.reference, &said, context)?;
            let is_rejected = rejected.next_if_eq(&row).is_some();
            if reason.is_some() {
                sums.unusable += 1;
                continue;
            }
            sums.usable += 1;
            sums.rejected += usize::from(is_rejected);
            sums.unknown += usize::from(
                novelty.as_ref().is_some_and(|(rule, found)| rule.is_unknown(found[row])),
            );
            sums.flagged += usize::from(said.labels()[row] == Some(1));
            sums.columns.add(self.watched.of(rows.row(row)));
            if let (Some(as_in_training), Some(in_the_field)) = (&as_in_training, &in_the_field) {
                sums.doubt.add(Row::Dense(&[doubt(as_in_training.row(row))]));
                sums.estimate.add(said.labels()[row], in_the_field.row(row));
            }
        }
        Ok(())
    }

    fn is_far_from_assumed(&self, share: f64) -> bool {
        let rows =
            |class: usize| self.reference.classes.get(class).map_or(0.0, |it| it.rows as f64);
        let odds = |share: f64| share / (1.0 - share);
        let assumed = self.model.in_service.malware_share.map_or(rows(1) / rows(0), odds);
        !(assumed / OTHER_SHARE.1..=assumed * OTHER_SHARE.1).contains(&odds(share))
    }

    fn findings(&self, days: Days, sums: &Sums) -> MonitoredSlot {
        let (columns, rows) = (sums.columns.summaries(), sums.usable);
        let mixture = Mixture::nearest(self.reference, &columns);
        let moved = mixture.moved(&columns, rows);
        let less_sure = mixture.is_less_sure(&sums.doubt.summaries()[0], rows);
        let describe = |&(at, _): &(usize, f64)| {
            let name = self.model.columns()[self.reference.columns[at]].to_string();
            MovedFeature::new(name, &mixture.column(at), &columns[at])
        };
        let has_share = self.model.classes().count() == 2 && rows > 0;
        let is_broken = sums.unusable >= ALARMING_UNUSABLE.0
            && sums.unusable as f64 > ALARMING_UNUSABLE.1 * (rows + sums.unusable) as f64;
        let other_share = mixture
            .malware_share()
            .filter(|&share| has_share && rows >= OTHER_SHARE.0 && self.is_far_from_assumed(share));
        MonitoredSlot {
            unknown_rows: sums.unknown,
            other_malware_share: other_share,
            start: days.map(|days| days.0),
            end: days.map(|days| days.1),
            rows: rows + sums.unusable,
            unusable_rows: sums.unusable,
            rejected_rows: sums.rejected,
            flagged_share: has_share.then(|| sums.flagged as f64 / rows as f64),
            estimated_f1: sums.estimate.f1(moved.first().map_or(0.0, |&(_, shift)| shift)),
            drifted: is_broken || less_sure || !moved.is_empty(),
            less_sure,
            moved_features: moved.len(),
            moved: moved.iter().take(MOVED_LISTED).map(describe).collect(),
        }
    }
}

impl Sums {
    /// The sums of the slot of these `days`, which start at 0 if it is new.
    fn of<'s>(
        slots: &'s mut BTreeMap<Days, Self>,
        days: Days,
        reference: &Reference,
        said: &Predictions,
        context: &Context,
    ) -> Result<&'s mut Self> {
        let (count, width) = (slots.len() + 1, reference.columns.len());
        let vacant = match slots.entry(days) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let bytes = count as u128 * (width * BYTES_PER_COLUMN) as u128;
        context.budget().require(format_args!("the sums of {count} slots"), bytes)?;
        Ok(vacant.insert(Self {
            usable: 0,
            unusable: 0,
            rejected: 0,
            unknown: 0,
            flagged: 0,
            columns: ColumnSums::new(width),
            doubt: ColumnSums::new(1),
            estimate: Estimate::new(said.scores().ncols()),
        }))
    }
}
