//! Predictions on labelled rows, on their way to a file or from one.

use jiff::civil::Date;

use crate::{Dataset, Period, Predictions};

/// What some models said of labelled test rows: a line for each model, run and row.
///
/// An evaluation's figures all follow from it, whichever program made the predictions.
#[derive(Clone, Debug, PartialEq)]
pub struct PredictionTable {
    /// The names of the models.
    pub models: Vec<String>,
    /// Whose prediction each line is, and what is known of its training.
    pub lines: Vec<PredictionLine>,
    /// Each line's true class, and its time and family if they are known. It has no features.
    pub truth: Dataset,
    /// Each line's answer before any rejection, and its scores.
    pub said: Predictions,
    /// Whether the scores rank the rows of every class. If not, no figure rests on them.
    pub has_scores: bool,
    /// How the rows' times were divided.
    pub slots: TimeSlots,
}

/// One line of a [`PredictionTable`], apart from its classes and scores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PredictionLine {
    /// The model's position among the table's.
    pub model: usize,
    /// The number of the split or the seed, from 0.
    pub run: usize,
    /// The row's number in its own table, from 0.
    pub row: usize,
    /// A number that the rows of one sample share.
    pub sample: usize,
    /// Whether the row was sent for labelling after this prediction.
    pub labelled: bool,
    /// Whether the answer was set aside.
    pub rejected: bool,
    /// Whether training had a row with the same features or id.
    pub seen: bool,
    /// Whether training lacked the row's class.
    pub new_class: bool,
    /// How little the row looks like any training class, if that was measured.
    pub novelty: Option<f64>,
    /// Whether training lacked the row's family.
    pub new_family: bool,
    /// The number of rows that the model had been trained on, or 0 if that is not known.
    pub training_rows: usize,
    /// The latest time among the rows that the run was first trained on.
    pub trained_until: Option<Period>,
    /// Whether another seed could give another result.
    pub depends_on_seed: bool,
}

/// How the times of a [`PredictionTable`] were divided.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum TimeSlots {
    /// The table does not say.
    #[default]
    Unknown,
    /// They were not: the protocol was no timeline.
    None,
    /// Into slots.
    Every {
        /// The length of a slot, such as `2 weeks`.
        length: String,
        /// The first day of the first.
        first: Date,
    },
}
