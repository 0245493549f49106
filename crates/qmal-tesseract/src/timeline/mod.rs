//! Training on the past and testing on each later slot of time.

mod partition;
mod ratio;
mod rejection;
mod slots;
mod updates;
mod walk;

use std::fmt;

use jiff::civil::Date;
use qmal_core::{Classifier, Context, Dataset, Result};
use serde::{Deserialize, Serialize};

pub use partition::{Length, Partition, Slot, Unit};
pub use ratio::{RatioSearch, RatioTrial, SearchTarget, TrainingRatio};
pub use rejection::Rejection;
pub use slots::{SlotResult, TimelineResult, aut};
pub use updates::{Budget, Labelling, Updates};

use crate::thinning::thin;
use crate::{Evaluation, TestRatio};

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
    /// Which predictions are set aside; none by default.
    pub rejection: Option<Rejection>,
    /// The share of malware that the training window is thinned to; by default it is left as it is.
    pub training_ratio: Option<TrainingRatio>,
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
        }
    }
}

impl Timeline {
    pub(crate) fn evaluate<C: Classifier>(
        &self,
        classifier: &C,
        data: &Dataset,
        test_ratio: &TestRatio,
        context: &Context,
    ) -> Result<Evaluation> {
        self.updates.iter().try_for_each(Updates::validate)?;
        self.rejection.iter().try_for_each(Rejection::validate)?;
        let seed = context.seed().child("thinning");
        let mut partition = self.partition(data)?;
        for (number, slot) in partition.slots.iter_mut().enumerate() {
            slot.rows = test_ratio.test_rows(data, &slot.rows, seed.nth(number));
        }
        let tests = partition.slots.iter().map(|slot| (slot.start.to_string(), &slot.rows[..]));
        let verdicts = test_ratio.check(data, &partition.training, tests);

        let (mut training_ratio, mut ratio_trials) = (None, Vec::new());
        if let Some(ratio) = &self.training_ratio {
            let window = data.select_rows(&partition.training);
            let search = Self { start: Some(partition.start), ..self.clone() };
            let share;
            (share, ratio_trials) =
                ratio.resolve(classifier, &window, &search, test_ratio, context)?;
            partition.training = thin(data, &partition.training, share, seed.child("training"));
            training_ratio = Some(share);
        }

        let (run, slots) = walk::through_slots(self, classifier, data, &partition, context)?;
        let mut evaluation =
            Evaluation::new(classifier.name(), vec![run], verdicts, context.seed());
        let result = TimelineResult::new(slots, &evaluation.runs[0], evaluation.seed);
        evaluation.timeline = Some(TimelineResult { training_ratio, ratio_trials, ..result });
        Ok(evaluation)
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
