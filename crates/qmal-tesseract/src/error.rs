//! Why a protocol cannot run on a data set.

use jiff::civil::Date;
use qmal_core::{Error, Period, Setting, SettingError};

use crate::Length;

const BY: Setting = Setting::named("by");
const GROUP: Setting = Setting::named("group");
const PROTOCOL: Setting = Setting::named("protocol");
const SLOT: Setting = Setting::named("slot");
const START: Setting = Setting::named("start");
const TRAIN_WINDOW: Setting = Setting::named("train_window");
const TIME: Setting = Setting::named("time");
pub(crate) const THIN: Setting = Setting::named("thin");
pub(crate) const TRAIN_RATIO: Setting = Setting::named("train_ratio");

/// Why a protocol cannot run on a data set. It reaches the caller inside a [`qmal_core::Error`].
///
/// ```
/// use qmal_tesseract::{ProtocolError, Timeline};
///
/// let undated = qmal_core::Dataset::labelled(ndarray::array![[0.0], [1.0]], [0, 1])?;
/// let error = Timeline::default().partition(&undated).unwrap_err();
/// assert!(matches!(error.inner(), Some(ProtocolError::NoTimes)));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProtocolError {
    /// A timeline was asked of rows without times.
    #[error(
        "a timeline needs to know when each row appeared, but the rows have no times; give them \
         times, or split them at random with {}",
        PROTOCOL.set_to("holdout")
    )]
    NoTimes,
    /// Slots were asked of predictions without times.
    #[error("slots need the time of each prediction; name its column with {TIME}")]
    NoTimesOfPredictions,
    /// A row's time is too coarse to be put on one side of a boundary.
    #[error(
        "the timeline has a boundary at {boundary}, inside a row's time `{time}`; change \
         {TRAIN_WINDOW} or {SLOT}"
    )]
    BoundaryInsideTime {
        /// The first day of a window or slot.
        boundary: Date,
        /// The row's time.
        time: Period,
    },
    /// The slots are too short for the rows' range of times.
    #[error(
        "the rows run from {first} to {last}, which is more than {limit} slots of {slot}; lengthen \
         {SLOT}"
    )]
    TooManySlots {
        /// The length of a slot.
        slot: Length,
        /// The most slots.
        limit: usize,
        /// The earliest time.
        first: Period,
        /// The latest time.
        last: Period,
    },
    /// No labelled row comes after the training window.
    #[error(
        "a training window of {training} from {start} leaves no labelled row to test on: the rows \
         run from {first} to {last}; shorten {TRAIN_WINDOW}"
    )]
    NothingToTest {
        /// The length of the window.
        training: Length,
        /// Its first day.
        start: Date,
        /// The earliest time.
        first: Period,
        /// The latest time.
        last: Period,
    },
    /// A boundary lies beyond the last year of the calendar.
    #[error("the timeline would run past the year 9999; shorten {TRAIN_WINDOW} or {SLOT}")]
    PastTheCalendar,
    /// A few rows lie years after the rest, as placeholders for dates do.
    #[error(
        "the rows from {from} on ({rows} in all) lie long after the rest, which end on \
         {rest_end}; correct or remove them"
    )]
    LateRows {
        /// How many they are.
        rows: usize,
        /// The day of the first.
        from: Date,
        /// The last day of the other rows.
        rest_end: Date,
    },
    /// Some rows lie years before the rest, and no start was given.
    #[error(
        "the rows up to {until} ({rows} in all) lie long before the rest; give {} to leave them \
         out, or {} to train on them",
        START.set_to(start_after),
        START.set_to(start_before)
    )]
    EarlyRows {
        /// How many they are.
        rows: usize,
        /// The day of the last.
        until: Date,
        /// The start that includes them.
        start_before: Date,
        /// The start that leaves them out.
        start_after: Date,
    },
    /// The training window has fewer than two classes.
    #[error("in the training window, {training} from {start}, {}; {}", match found {
        Some(class) => format!("every labelled row is `{class}`, and a model needs two classes"),
        None => "no row has a label".to_owned(),
    }, match better_start {
        Some(day) => format!("begin where there are two classes, with {}", START.set_to(day)),
        None => format!("change {START}, or lengthen {TRAIN_WINDOW}"),
    })]
    TooFewClassesInWindow {
        /// The length of the window.
        training: Length,
        /// Its first day.
        start: Date,
        /// Its only class, if it has one.
        found: Option<String>,
        /// A later start whose window has two classes, if one was found.
        better_start: Option<Date>,
    },
    /// All rows of a class must stay together, so no split can both train and test on it.
    #[error("all {rows} rows of the class `{class}` {}", if *by_group {
        format!(
            "are in one group, so no split can both train and test on that class; leave their \
             cells in the group column empty, which makes each row a group of its own, or run \
             without {GROUP}"
        )
    } else {
        "are tied by one hash or id, so no split can both train and test on that class; give each \
         sample its own id, or leave the ids out".to_owned()
    })]
    ClassInOneGroup {
        /// The class.
        class: String,
        /// The number of its rows.
        rows: usize,
        /// Whether the data set has groups; otherwise ids tie the rows.
        by_group: bool,
    },
    /// The training side of a split has fewer than two classes.
    #[error("the training rows of split {split} {}, but a model needs two classes", match found {
        Some(class) => format!("are all `{class}`"),
        None => "have no label".to_owned(),
    })]
    TooFewClassesInSplit {
        /// The split, from 1.
        split: usize,
        /// Its only class, if it has one.
        found: Option<String>,
    },
    /// A setting that is about the share of malware was given for more than two classes.
    #[error("{setting} needs two classes, malware and goodware, but there are {classes}")]
    NeedsTwoClasses {
        /// The setting.
        setting: Setting,
        /// The number of classes.
        classes: usize,
    },
    /// The training window cannot be divided for the search for a training ratio.
    #[error(
        "{} validates on the last third of the training window, but {_0}",
        TRAIN_RATIO.set_to("search")
    )]
    RatioSearch(Error),
    /// Families were to be left out, but the rows have none.
    #[error("leaving families out needs each row's family; name their column with {BY}")]
    NoFamilies,
    /// No class has two families, so none can be left out.
    #[error(
        "no class of malware has two values in `{column}`, so no family can be left out; give {BY} a column of families"
    )]
    TooFewFamilies {
        /// The column of families.
        column: String,
    },
    /// The runs of predictions that were to be scored over time are about different rows.
    #[error(
        "the runs of {model} test different rows, so they are no timeline; score them as splits, with {}",
        TIME.set_to("none")
    )]
    UnequalRuns {
        /// The model's name.
        model: String,
    },
    /// A plot over time was asked of an evaluation that had another protocol.
    #[error("a plot over time needs evaluations on a timeline")]
    NoTimeline,
}

impl SettingError for ProtocolError {
    fn settings(&self) -> Vec<Setting> {
        match self {
            Self::NoTimes => vec![PROTOCOL.set_to("holdout")],
            Self::BoundaryInsideTime { .. } | Self::PastTheCalendar => vec![TRAIN_WINDOW, SLOT],
            Self::NoTimesOfPredictions => vec![TIME],
            Self::TooManySlots { .. } => vec![SLOT],
            Self::NothingToTest { .. } => vec![TRAIN_WINDOW],
            Self::EarlyRows { start_before, start_after, .. } => {
                vec![START.set_to(start_after), START.set_to(start_before)]
            }
            Self::TooFewClassesInWindow { better_start: Some(day), .. } => vec![START.set_to(day)],
            Self::TooFewClassesInWindow { .. } => vec![START, TRAIN_WINDOW],
            Self::ClassInOneGroup { by_group: true, .. } => vec![GROUP],
            Self::NoFamilies | Self::TooFewFamilies { .. } => vec![BY],
            Self::UnequalRuns { .. } => vec![TIME.set_to("none")],
            Self::NeedsTwoClasses { setting, .. } => vec![setting.clone()],
            Self::RatioSearch(cause) => {
                [vec![TRAIN_RATIO.set_to("search")], cause.settings()].concat()
            }
            _ => Vec::new(),
        }
    }
}

impl From<ProtocolError> for Error {
    fn from(error: ProtocolError) -> Self {
        Self::of_settings(error)
    }
}
