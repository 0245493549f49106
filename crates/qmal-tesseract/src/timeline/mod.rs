//! Training on the past and testing on each later slot of time.

mod partition;
mod ratio;
mod slots;
mod updates;
mod walk;

use std::fmt;

use jiff::civil::Date;
use qmal_core::{Classifier, Context, Dataset, Result};
use serde::{Deserialize, Serialize};

pub use partition::{Length, Partition, Slot, Unit};
pub use qmal_core::Rejection;
pub use ratio::{RatioSearch, RatioTrial, SearchTarget, TrainingRatio};
pub(crate) use slots::Schedule;
pub use slots::{SlotResult, TimelineResult, aut};
pub use updates::{Budget, Labelling, Updates};

use self::walk::through_slots;
use crate::probes::FirstFit;
use crate::protocols::{Pass, over_seeds};
use crate::results::{SeenRows, Setup};
use crate::thinning::thin;
use crate::{Record, TestRatio};

/// A probe for randomness under updates ends once refitted models have met this many test rows.
const PROBED_ROWS: usize = 1000;

/// TESSERACT's protocol: train on the first stretch of time, then test slot by slot.
///
/// In each slot the model predicts, the [`Rejection`] rule sets rows aside, the slot is scored, and
/// only then do [`Updates`] pick rows to label. The model is refitted whenever labels have arrived.
///
/// ```
/// use qmal_tesseract::{Budget, Labelling, Timeline, Updates};
///
/// let active = Updates::new(Labelling::Uncertain(Budget::Rows(50)));
/// let timeline = Timeline { slot: "quarter".parse()?, updates: Some(active), ..Timeline::default() };
/// assert!(timeline.to_string().contains("slots of 1 quarter"));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// The length of the training window; 12 months by default.
    pub training: Length,
    /// The length of each test slot; a month by default.
    pub slot: Length,
    /// The first day of training; earlier rows are left out. By default it is the start of the month
    /// of the earliest row, or of its day if the training window is in days or weeks. Without it,
    /// a gap of more than five years between rows is an error.
    pub start: Option<Date>,
    /// How the model learns from slots that have passed; by default the training window is fixed.
    pub updates: Option<Updates>,
    /// Which predictions are set aside, and count as wrong; none by default. A rule that needs
    /// calibration gets it after every fit, from a random third of the first window that no fit sees.
    pub rejection: Option<Rejection>,
    /// The share of malware that the training window is thinned to; by default it is left as it is.
    pub training_ratio: Option<TrainingRatio>,
    /// How often the whole timeline runs, each time under another seed. By default it is
    /// [`DEFAULT_REPEATS`](crate::DEFAULT_REPEATS) if anything in a run is random, and otherwise once.
    pub repeats: Option<usize>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            training: Length { count: 12, unit: Unit::Month },
            slot: Length { count: 1, unit: Unit::Month },
            start: None,
            updates: None,
            rejection: None,
            training_ratio: None,
            repeats: None,
        }
    }
}

impl Timeline {
    pub(crate) fn predict<C: Classifier>(
        &self,
        classifier: &C,
        data: &Dataset,
        test_ratio: &TestRatio,
        context: &Context,
    ) -> Result<(Record, Option<FirstFit<C::Model>>)> {
        let partition = self.divide(data, test_ratio, context)?;
        let tests = partition.slots.iter().map(|slot| (slot.start.to_string(), &slot.rows[..]));
        let verdicts = test_ratio.check(data, &partition.training, tests);

        let (mut seen, mut first_ratio, mut first_fit) = (SeenRows::new(data), None, None);
        let pass = |pass, seeded: &Context| {
            let mut partition = partition.clone();
            if pass == Pass::Probe {
                partition.slots.truncate(self.probed_slots(&partition));
            }
            if let Some(ratio) = &self.training_ratio {
                let window = data.select_rows(&partition.training);
                let search = Self { start: Some(partition.start), ..self.clone() };
                let (share, trials) =
                    ratio.resolve(classifier, &window, &search, test_ratio, seeded)?;
                partition.thin_training(data, share, seeded);
                first_ratio.get_or_insert((share, trials));
            }
            let examining = (pass == Pass::First).then_some(context);
            let (run, fit) =
                through_slots(self, classifier, data, &partition, &mut seen, examining, seeded)?;
            first_fit.get_or_insert(fit);
            Ok(run)
        };
        let runs = over_seeds(classifier, self.repeats, context, pass, |run| run)?;

        let (training_ratio, trials) = first_ratio.unzip();
        let ratio_trials = trials.unwrap_or_default();
        let schedule = Schedule { training_ratio, ratio_trials, ..self.schedule(&partition) };
        let setup = Setup::of(data, Some(schedule), context);
        Ok((Record::new(classifier.name(), runs, verdicts, setup), first_fit))
    }

    fn schedule(&self, Partition { slots, .. }: &Partition) -> Schedule {
        Schedule::new(self.slot, slots, slots.iter().map(|slot| slot.rows.len()))
    }

    /// The partition with the labelled rows to test on, if a model can be trained and tested by it.
    pub(crate) fn divide(
        &self,
        data: &Dataset,
        test_ratio: &TestRatio,
        context: &Context,
    ) -> Result<Partition> {
        self.updates.iter().try_for_each(Updates::validate)?;
        self.rejection.iter().try_for_each(Rejection::validate)?;
        let mut partition = self.partition(data)?;
        let seed = context.seed().child("thinning");
        for (number, slot) in partition.slots.iter_mut().enumerate() {
            slot.rows = test_ratio.test_rows(data, &slot.rows, seed.nth(number));
        }
        self.check_partition(data, &partition).map(|()| partition)
    }

    /// The slots that a probe walks: all of them if there is only one fit.
    fn probed_slots(&self, partition: &Partition) -> usize {
        let Some(updates) = self.updates else { return partition.slots.len() };
        let mut rows = 0;
        let is_enough = |(number, slot): (usize, &Slot)| {
            rows += if number > updates.delay { slot.rows.len() } else { 0 };
            rows >= PROBED_ROWS
        };
        partition
            .slots
            .iter()
            .enumerate()
            .position(is_enough)
            .map_or(partition.slots.len(), |last| last + 1)
    }
}

impl Partition {
    fn thin_training(&mut self, data: &Dataset, share: f64, context: &Context) {
        let seed = context.seed().child("thinning").child("training");
        self.training = thin(data, &self.training, share, seed);
    }
}

impl fmt::Display for Timeline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "timeline, trained on {}, tested in slots of {}",
            self.training, self.slot
        )?;
        self.start.iter().try_for_each(|start| write!(formatter, "; from {start}"))?;
        self.updates.iter().try_for_each(|updates| write!(formatter, "; {updates}"))?;
        self.rejection.iter().try_for_each(|rule| write!(formatter, "; rejection by {rule}"))
    }
}
