//! The loop over the slots.

use std::time::{Duration, Instant};

use jiff::civil::DateTime;
use ndarray::Array2;
use qmal_core::metrics::Confusion;
use qmal_core::split::stratified_holdout;
use qmal_core::{Classifier, Context, Dataset, Error, Model, Predictions, Result, ensure};

use super::rejection::CALIBRATION_SHARE;
use super::{Partition, Rejection, Slot, SlotResult, Timeline};
use crate::results::{Familiar, Run, Subset};

/// Trains on the partition's window, then scores and learns slot by slot. The run has every slot.
pub(super) fn through_slots<C: Classifier>(
    timeline: &Timeline,
    classifier: &C,
    data: &Dataset,
    partition: &Partition,
    context: &Context,
) -> Result<(Run, Vec<SlotResult>)> {
    let test_rows = partition.slots.iter().map(|slot| slot.rows.len()).sum();
    ensure::at_least("the number of labelled rows after the training window", test_rows, 1)?;
    let task = context.task(&format!("{}: slots", classifier.name()), partition.slots.len());
    let mut deployed = Deployed::new(timeline, classifier, data, partition, context)?;

    let mut whole = deployed.familiar.run(&[], deployed.predict(&[])?)?;
    let mut cumulative = Confusion::empty(data.classes().count());
    let mut results = Vec::new();
    let mut labelled: Vec<Vec<usize>> = Vec::new();
    for (number, slot) in partition.slots.iter().enumerate() {
        if let Some(updates) = timeline.updates
            && let Some(arrived) = number.checked_sub(updates.delay.saturating_add(1))
        {
            let oldest =
                timeline.after(partition.start, 0, if updates.sliding { number } else { 0 })?;
            deployed.learn(&labelled[arrived], updates.weight, oldest.into(), number)?;
        }
        let said = deployed.predict(&slot.rows)?;
        let run = deployed.familiar.run(&slot.rows, said)?;
        let seed = context.seed().child("labelling").nth(number);
        let chosen = timeline
            .updates
            .map(|updates| updates.choose(&slot.rows, &run.predictions, &deployed.familiar, seed));
        labelled.push(chosen.unwrap_or_default());

        let rejected =
            timeline.rejection.map(|rule| rule.rejected(&deployed.thresholds, &run.predictions));
        let (run, result) = score(slot, run, &rejected.unwrap_or_default(), &mut cumulative)?;
        results.push(SlotResult { labelled_rows: labelled[number].len(), ..result });
        whole.append(run)?;
        task.advance(1)?;
    }
    let rows: Vec<_> = deployed.training.iter().map(|&(row, _)| row).collect();
    let examined = deployed.model.examine(&data.select_rows(&rows), context)?;
    Ok((
        whole.of_model(deployed.model.diagnostics().and(examined), deployed.training_time),
        results,
    ))
}

/// A slot's run with its `rejected` rows as abstentions, and its figures.
fn score(
    slot: &Slot,
    mut run: Run,
    rejected: &[usize],
    cumulative: &mut Confusion,
) -> Result<(Run, SlotResult)> {
    let figures =
        |run: &Run, positions: &[usize]| Run::tally([run], positions.iter().copied()).metrics(0);
    let (without_rejection, on_rejected) = (run.confusion().metrics(), figures(&run, rejected));
    run.predictions = run.predictions.abstaining_on(rejected.iter().copied());
    for (&truth, &said) in run.truth.iter().zip(run.predictions.labels()) {
        cumulative.add(truth, said, 1)?;
    }
    let answered = run.positions(Subset::Answered);
    let result = SlotResult {
        start: slot.start,
        end: slot.end,
        rows: slot.rows.len(),
        malware: (run.classes() == 2).then(|| run.truth.iter().sum()),
        metrics: run.confusion().metrics(),
        cumulative: cumulative.metrics(),
        answered: figures(&run, &answered),
        rejected: on_rejected,
        without_rejection,
        quarantined_rows: slot.rows.len() - answered.len(),
        labelled_rows: 0,
        novel_class_rows: run.novel_class_rows,
        training_rows: run.training_rows,
    };
    Ok((run, result))
}

/// The model in service, with the rows that it was trained and calibrated on.
struct Deployed<'a, C: Classifier> {
    classifier: &'a C,
    data: &'a Dataset,
    context: &'a Context,
    rejection: Option<Rejection>,
    /// Each training row with its weight.
    training: Vec<(usize, f64)>,
    calibration: Vec<usize>,
    model: C::Model,
    thresholds: Vec<f64>,
    familiar: Familiar<'a>,
    training_time: Duration,
}

impl<'a, C: Classifier> Deployed<'a, C> {
    fn new(
        timeline: &Timeline,
        classifier: &'a C,
        data: &'a Dataset,
        partition: &Partition,
        context: &'a Context,
    ) -> Result<Self> {
        let familiar = Familiar::new(data);
        let (mut rows, mut calibration) = (partition.training.clone(), Vec::new());
        data.select_rows(&rows).check_two_classes().map_err(|error| {
            Error::other(format!(
                "in the training window, {} from {}, {error}",
                timeline.training, partition.start
            ))
        })?;
        if timeline.rejection.is_some_and(Rejection::needs_calibration) {
            let labels: Vec<_> = rows.iter().map(|&row| data.labels()[row]).collect();
            let split = stratified_holdout(
                &labels,
                None,
                CALIBRATION_SHARE,
                context.seed().child("calibration"),
            )?;
            [rows, calibration] =
                [split.train, split.test].map(|side| side.iter().map(|&at| rows[at]).collect());
            calibration.retain(|&row| data.labels()[row].is_some());
        }

        let start = Instant::now();
        let model = classifier.fit(&data.select_rows(&rows), &context.child("fits").nth(0))?;
        let mut deployed = Self {
            training: rows.iter().map(|&row| (row, data.weight(row))).collect(),
            training_time: start.elapsed(),
            rejection: timeline.rejection,
            thresholds: Vec::new(),
            classifier,
            data,
            context,
            calibration,
            model,
            familiar,
        };
        deployed.put_in_service(&rows)?;
        Ok(deployed)
    }

    /// Adds the rows whose labels `arrived`, forgets those from before `oldest`, and refits.
    fn learn(
        &mut self,
        arrived: &[usize],
        weight: f64,
        oldest: DateTime,
        slot: usize,
    ) -> Result<()> {
        let (data, before) = (self.data, self.training.clone());
        self.training.extend(arrived.iter().map(|&row| (row, weight * data.weight(row))));
        self.training
            .retain(|&(row, _)| data.times().is_some_and(|times| times[row].start() >= oldest));
        if self.training == before {
            return Ok(());
        }
        let (rows, weights): (Vec<_>, Vec<_>) = self.training.iter().copied().unzip();
        let training = data.select_rows(&rows).with_weights(weights)?;
        let start = Instant::now();
        let refit =
            || self.classifier.refit(&self.model, &training, &self.context.child("fits").nth(slot));
        match training.check_two_classes().and_then(|()| refit()) {
            Ok(model) => self.model = model,
            // A sliding window can pass a stretch with nothing to learn from; the old model stays.
            Err(Error::TooFewClasses { .. } | Error::NoFeatures) => return Ok(()),
            Err(error) => return Err(error),
        }
        self.training_time += start.elapsed();
        self.put_in_service(&rows)
    }

    fn put_in_service(&mut self, training: &[usize]) -> Result<()> {
        self.familiar.set_training(training);
        if let Some(rule) = self.rejection {
            let calibration =
                self.familiar.run(&self.calibration, self.predict(&self.calibration)?)?;
            self.thresholds = rule.thresholds(
                calibration.classes(),
                &calibration.truth,
                &calibration.predictions,
            );
        }
        Ok(())
    }

    /// A user's model need not cope with an empty slot.
    fn predict(&self, rows: &[usize]) -> Result<Predictions> {
        if rows.is_empty() {
            return Ok(Predictions::from_scores(Array2::zeros((0, self.data.classes().count()))));
        }
        self.model.predict(&self.data.features().select_rows(rows), self.context)
    }
}
