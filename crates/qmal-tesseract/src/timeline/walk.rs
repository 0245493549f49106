//! The loop over the slots.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use jiff::civil::DateTime;
use ndarray::Array2;
use qmal_core::active::{PseudoLabels, update_context};
use qmal_core::split::{Together, stratified_holdout};
use qmal_core::{Classifier, Context, Dataset, Error, Model, Predictions, Result};

use super::{Partition, Rejection, Timeline};
use crate::constraints::last_time;
use crate::probes::FirstFit;
use crate::results::{Run, SeenRows};

/// Trains on the partition's window, then tests and learns slot by slot. The run has the rows of all
/// the slots, in order. The last model is examined in the context `examining`, if there is one.
pub(super) fn through_slots<'a, C: Classifier>(
    timeline: &Timeline,
    classifier: &C,
    data: &'a Dataset,
    partition: &Partition,
    seen: &mut SeenRows<'a>,
    examining: Option<&Context>,
    context: &Context,
) -> Result<(Run, FirstFit<C::Model>)> {
    // The first fit tunes, so it costs several refits, and far more than slots that only predict.
    let slots = partition.slots.len();
    let first_fit = if timeline.updates.is_some() { 4 } else { 4 * slots };
    let task = context.task(&format!("{}: slots", classifier.name()), first_fit + slots);
    let part = task.part(first_fit)?;
    let mut deployed = Deployed::new(timeline, classifier, data, partition, seen, &part)?;
    drop(part);
    let (training, mut served) = (deployed.training_rows(), 0);

    let mut whole = deployed.test(&[])?;
    whole.trained_until = last_time(data, &partition.training);
    let mut labelled: Vec<Vec<usize>> = Vec::new();
    for (number, slot) in partition.slots.iter().enumerate() {
        let part = task.part(1)?;
        deployed.context = part.clone();
        if let Some(updates) = timeline.updates
            && let Some(arrived) = number.checked_sub(updates.delay.saturating_add(1))
        {
            let oldest =
                timeline.after(partition.start, 0, if updates.sliding { number } else { 0 })?;
            let pool = updates.pseudo_labels.then_some(&partition.slots[arrived].rows[..]);
            deployed.learn(&labelled[arrived], updates.weight, pool, oldest.into())?;
        }
        let mut run = deployed.test(&slot.rows)?;
        served += if deployed.first_model.is_none() { slot.rows.len() } else { 0 };
        let labelling = context.child("labelling").nth(number);
        let chosen = timeline.updates.map(|updates| {
            updates.choose(data, &slot.rows, &run.predictions, deployed.seen, &labelling)
        });
        labelled.push(chosen.unwrap_or_default());
        let chosen = HashSet::<_>::from_iter(&labelled[number]);
        run.labelled = slot.rows.iter().map(|row| chosen.contains(row)).collect();

        let rejected =
            timeline.rejection.map(|rule| rule.rejected(&deployed.thresholds, &run.predictions));
        run.predictions = run.predictions.abstaining_on(rejected.unwrap_or_default());
        whole.append(run)?;
    }
    let mut facts = deployed.model.diagnostics();
    if let Some(context) = examining {
        let context = context.holding(deployed.bytes());
        let (training, context) = data.select_rows_within(&deployed.training_rows(), &context)?;
        facts = facts.and(deployed.model.examine(&training, &context)?);
    }
    let model = deployed.first_model.unwrap_or(deployed.model);
    Ok((whole.of_model(facts, deployed.training_time), FirstFit { model, training, served }))
}

/// The share of the first training window that a calibrated rule holds out from every fit.
const CALIBRATION_SHARE: f64 = 1.0 / 3.0;

/// The model in service, with the rows that it was trained and calibrated on.
struct Deployed<'a, 'data, C: Classifier> {
    classifier: &'a C,
    data: &'a Dataset,
    context: Context,
    rejection: Option<Rejection>,
    /// Each training row with its weight.
    training: Vec<(usize, f64)>,
    calibration: Vec<usize>,
    model: C::Model,
    /// The first model, once another has taken its place.
    first_model: Option<C::Model>,
    thresholds: Vec<f64>,
    seen: &'a mut SeenRows<'data>,
    refits: usize,
    training_time: Duration,
}

impl<'a, 'data, C: Classifier> Deployed<'a, 'data, C> {
    fn new(
        timeline: &Timeline,
        classifier: &'a C,
        data: &'a Dataset,
        partition: &Partition,
        seen: &'a mut SeenRows<'data>,
        context: &Context,
    ) -> Result<Self> {
        let (mut rows, mut calibration) = (partition.training.clone(), Vec::new());
        if timeline.rejection.is_some_and(Rejection::needs_calibration) {
            let window = data.select_rows(&rows);
            let (copies, seed) =
                (Together::Copies.of(&window), context.seed().child("calibration"));
            let split =
                stratified_holdout(window.labels(), copies.as_deref(), CALIBRATION_SHARE, seed)?;
            [rows, calibration] =
                [split.train, split.test].map(|side| side.iter().map(|&at| rows[at]).collect());
            calibration.retain(|&row| data.labels()[row].is_some());
        }

        let start = Instant::now();
        let model = {
            let (training, context) = data.select_rows_within(&rows, context)?;
            classifier.fit(&training, &context)?
        };
        let mut deployed = Self {
            training: rows.iter().map(|&row| (row, data.weight(row))).collect(),
            training_time: start.elapsed(),
            rejection: timeline.rejection,
            thresholds: Vec::new(),
            refits: 0,
            first_model: None,
            classifier,
            data,
            context: context.clone(),
            calibration,
            model,
            seen,
        };
        deployed.put_in_service(&rows)?;
        Ok(deployed)
    }

    fn bytes(&self) -> usize {
        self.model.bytes() + self.first_model.as_ref().map_or(0, Model::bytes)
    }

    fn training_rows(&self) -> Vec<usize> {
        self.training.iter().map(|&(row, _)| row).collect()
    }

    /// Adds the rows whose labels `arrived`, forgets those from before `oldest`, and refits, as a
    /// saved model's update does. The `pool` may add pseudo-labels.
    fn learn(
        &mut self,
        arrived: &[usize],
        weight: f64,
        pool: Option<&[usize]>,
        oldest: DateTime,
    ) -> Result<()> {
        let (data, before) = (self.data, self.training.clone());
        self.training.extend(arrived.iter().map(|&row| (row, weight * data.weight(row))));
        self.training
            .retain(|&(row, _)| data.times().is_some_and(|times| times[row].start() >= oldest));
        if self.training == before {
            return Ok(());
        }
        let (rows, weights): (Vec<_>, Vec<_>) = self.training.iter().copied().unzip();
        let (training, context) =
            data.select_rows_within(&rows, &self.context.holding(self.bytes()))?;
        let training = training.with_weights(weights)?;
        let start = Instant::now();
        let guessed = match pool.filter(|_| self.classifier.learns_from_pseudo_labels()) {
            Some(pool) => self.pseudo_labels(pool, arrived)?,
            None => None,
        };
        let (training, context) = match guessed {
            Some(guessed) => {
                let context = context.reserve("the rows with pseudo-labels", training.bytes())?;
                (guessed.added_to(&training)?, context)
            }
            None => (training, context),
        };
        self.refits += 1;
        let context = update_context(&context, self.refits);
        let refit = || self.classifier.refit(&self.model, &training, &context);
        match training.check_two_classes().and_then(|()| refit()) {
            Ok(model) => {
                _ = self.first_model.get_or_insert(std::mem::replace(&mut self.model, model))
            }
            // A sliding window can pass a stretch with nothing to learn from; the old model stays.
            Err(Error::TooFewClasses { .. } | Error::NoFeatures) => return Ok(()),
            Err(error) => return Err(error),
        }
        self.training_time += start.elapsed();
        self.put_in_service(&rows)
    }

    fn pseudo_labels(&self, pool: &[usize], arrived: &[usize]) -> Result<Option<PseudoLabels>> {
        let new: HashSet<_> = arrived.iter().map(|&row| self.seen.copy(row)).collect();
        let has_label =
            |at: usize| self.seen.has_copy(pool[at]) || new.contains(&self.seen.copy(pool[at]));
        let rows = self.data.features().select_rows(pool);
        Ok(PseudoLabels::of(&rows, &self.test(pool)?.predictions, &has_label))
    }

    fn put_in_service(&mut self, training: &[usize]) -> Result<()> {
        self.seen.set_training(training, &self.model)?;
        let Some(rule) = self.rejection else { return Ok(()) };
        // A later copy of a calibration row may have been labelled since. If that leaves no row, the
        // last thresholds stay.
        let unseen: Vec<_> =
            self.calibration.iter().copied().filter(|&row| !self.seen.contains(row)).collect();
        if !unseen.is_empty() || self.thresholds.is_empty() {
            let run = self.test(&unseen)?;
            self.thresholds = rule.thresholds(run.classes(), &run.truth, &run.predictions);
        }
        Ok(())
    }

    fn test(&self, rows: &[usize]) -> Result<Run> {
        let classes = self.data.classes().count();
        // A user's model need not cope with an empty slot.
        let predictions = if rows.is_empty() {
            Predictions::from_scores(Array2::zeros((0, classes)))
        } else {
            let context = self.context.holding(self.bytes());
            let (features, context) = self.data.features().select_rows_within(rows, &context)?;
            Predictions::of(&self.model, &features, classes, &context)?
        };
        Ok(self.seen.run(rows, predictions))
    }
}
