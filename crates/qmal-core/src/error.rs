//! The error that crosses the classifier, transformer and resampler traits.

use std::fmt::Display;

use qmal_runtime::{Cancelled, Cause, IntoCause, OverBudget};

use crate::{Setting, SettingError, printable};

pub(crate) const KEEP: Setting = Setting::named("keep");
const POSITIVE: Setting = Setting::named("positive");
const UNLABELLED: Setting = Setting::named("unlabelled");
const SELECT: Setting = Setting::named("select");

/// A result with qmal's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a data set could not be built, or a model fitted or applied.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is outside its range.
    #[error("{name} is {value}, but must be {expected}")]
    InvalidParameter {
        /// The parameter.
        name: &'static str,
        /// Its value.
        value: String,
        /// The values that it may take.
        expected: String,
    },
    /// Parameters or data, each valid alone, cannot be used together. The text says why.
    #[error("{0}")]
    Unsuitable(String),
    /// Two things that must be of one length are not.
    #[error("expected {expected} {what}, but found {found}")]
    LengthMismatch {
        /// What was counted, in the plural.
        what: &'static str,
        /// The count that fits.
        expected: usize,
        /// The count that was given.
        found: usize,
    },
    /// A feature is missing or infinite where a number is needed.
    #[error(
        "the feature at row index {row}, column index {column} is {value}, not a finite number"
    )]
    NotFinite {
        /// The row, from 0.
        row: usize,
        /// The column, from 0.
        column: usize,
        /// NaN or an infinity.
        value: f64,
    },
    /// The labelled rows are all of one class, or there are none.
    #[error("at least two classes are needed, but {}", match found {
        Some(class) => format!("every labelled row is `{}`", printable(class)),
        None => "no row has a label".to_owned(),
    })]
    TooFewClasses {
        /// The only class, if there is one.
        found: Option<String>,
    },
    /// No column varies among the training rows.
    #[error("no feature column varies among the training rows")]
    NoFeatures,
    /// Neither of two classes has a name that is usual for malware.
    #[error(
        "cannot tell which of `{}` and `{}` is the malware class; name it with {POSITIVE}",
        printable(&classes[0]),
        printable(&classes[1])
    )]
    AmbiguousPositive {
        /// The two classes.
        classes: [String; 2],
    },
    /// The same for [`Dataset::labelled`](crate::Dataset::labelled), which has no settings.
    #[error(
        "cannot tell which of {} is the malware class; name it with \
         `Dataset::labelled_with_positive(features, labels, malware_label)`",
        quoted(classes)
    )]
    UnnamedPositive {
        /// The two classes.
        classes: [String; 2],
    },
    /// The labels are -1, 0 and 1, which have three usual readings.
    #[error(
        "the labels are -1, 0 and 1; give {} if -1 marks rows without a label, as in EMBER, {} if \
         0 does, as in SVMlight, or {} for three classes",
        UNLABELLED.set_to(-1),
        UNLABELLED.set_to(0),
        UNLABELLED.set_to("none")
    )]
    AmbiguousUnlabelled,
    /// The value named as marking unlabelled rows is none of several labels.
    #[error("{UNLABELLED} names `{value}`, but the labels are {}", quoted(classes))]
    UnknownUnlabelled {
        /// The value that was given.
        value: String,
        /// The labels that exist.
        classes: Vec<String>,
    },
    /// The class named as malware is not one of exactly two classes.
    #[error(
        "the malware class `{positive}` must be one of exactly two classes, but the classes are {}",
        quoted(classes)
    )]
    UnknownPositive {
        /// The name that was given.
        positive: String,
        /// The classes that exist.
        classes: Vec<String>,
    },
    /// A column that is to be kept despite the audit does not exist.
    #[error("there is no column `{}` for {KEEP}", name.escape_debug())]
    UnknownKept {
        /// The name that was given.
        name: String,
    },
    /// A model cannot be trained on this many features; selecting fewer is the remedy.
    #[error(
        "{columns} features are too many for this model: {reason}; keep fewer, with {}",
        SELECT.set_to("xgboost:N")
    )]
    TooWide {
        /// The number of features.
        columns: usize,
        /// The limit that they pass.
        reason: String,
    },
    /// Stored or hand-built data breaks an invariant of its type.
    #[error("malformed {what}: {reason}")]
    Malformed {
        /// The kind of data.
        what: &'static str,
        /// The invariant that it breaks.
        reason: String,
    },
    /// The work cannot fit in the memory budget.
    #[error(transparent)]
    OverBudget(OverBudget),
    /// The observer stopped the work.
    #[error(transparent)]
    Cancelled(Cancelled),
    /// Another crate's error that names settings, whole.
    #[error("{0}")]
    Settings(Box<dyn SettingError>),
    /// The error of another crate or of a user's own model, whole.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Wraps the error of another crate or of a user's own model.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(error.into())
    }

    /// Wraps another crate's error that names settings.
    pub fn of_settings(error: impl SettingError + 'static) -> Self {
        Self::Settings(Box::new(error))
    }

    /// The wrapped error of another crate, if it is of this type.
    pub fn inner<E: std::error::Error + 'static>(&self) -> Option<&E> {
        match self {
            Self::Settings(inner) => (&**inner as &dyn std::error::Error).downcast_ref(),
            Self::Other(inner) => inner.downcast_ref(),
            _ => None,
        }
    }

    /// An [`Error::InvalidParameter`].
    pub fn parameter(name: &'static str, value: impl Display, expected: impl Display) -> Self {
        Self::InvalidParameter { name, value: value.to_string(), expected: expected.to_string() }
    }

    /// An [`Error::Unsuitable`].
    pub fn unsuitable(reason: impl Display) -> Self {
        Self::Unsuitable(reason.to_string())
    }

    /// An [`Error::Malformed`].
    pub fn malformed(what: &'static str, reason: impl Display) -> Self {
        Self::Malformed { what, reason: reason.to_string() }
    }
}

/// Takes the simulator's errors, the runtime's, and those of input and output.
impl<E: IntoCause> From<E> for Error {
    fn from(error: E) -> Self {
        match error.into_cause() {
            Cause::OverBudget(refusal) => Self::OverBudget(refusal),
            Cause::Cancelled(cancelled) => Self::Cancelled(cancelled),
            Cause::Other(other) => Self::Other(other),
        }
    }
}

impl SettingError for Error {
    fn settings(&self) -> Vec<Setting> {
        match self {
            Self::AmbiguousPositive { .. } => vec![POSITIVE],
            Self::UnknownKept { .. } => vec![KEEP],
            Self::AmbiguousUnlabelled => {
                ["-1", "0", "none"].map(|value| UNLABELLED.set_to(value)).into()
            }
            Self::UnknownUnlabelled { .. } => vec![UNLABELLED],
            Self::TooWide { .. } => vec![SELECT.set_to("xgboost:N")],
            Self::Settings(inner) => inner.settings(),
            _ => Vec::new(),
        }
    }
}

/// The usual checks of parameters and shapes, each with its [`Error`].
///
/// ```
/// let error = qmal_core::ensure::positive("C", -1.0).unwrap_err();
/// assert_eq!(error.to_string(), "C is -1, but must be a finite number above 0");
/// ```
pub mod ensure {
    use super::{Error, Result};

    /// `value` is finite and above 0.
    pub fn positive(name: &'static str, value: f64) -> Result<()> {
        within(name, value, value > 0.0, "a finite number above 0")
    }

    /// `value` is finite and not below 0.
    pub fn non_negative(name: &'static str, value: f64) -> Result<()> {
        within(name, value, value >= 0.0, "a finite number, 0 or more")
    }

    /// `value` is above 0 and at most 1.
    pub fn share(name: &'static str, value: f64) -> Result<()> {
        within(name, value, value > 0.0 && value <= 1.0, "above 0 and at most 1")
    }

    /// `value` is `least` or more.
    pub fn at_least(name: &'static str, value: usize, least: usize) -> Result<()> {
        if value >= least {
            return Ok(());
        }
        Err(Error::parameter(name, value, format_args!("at least {least}")))
    }

    /// There are `expected` of `what`, a plural noun.
    pub fn length(what: &'static str, expected: usize, found: usize) -> Result<()> {
        if expected == found {
            Ok(())
        } else {
            Err(Error::LengthMismatch { what, expected, found })
        }
    }

    /// An invariant of stored or hand-built `what` holds; `reason` says what is wrong otherwise.
    pub fn well_formed(what: &'static str, holds: bool, reason: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(Error::malformed(what, reason)) }
    }

    fn within(name: &'static str, value: f64, in_range: bool, expected: &str) -> Result<()> {
        if in_range && value.is_finite() {
            return Ok(());
        }
        Err(Error::parameter(name, value, expected))
    }
}

fn quoted(names: &[String]) -> String {
    const SHOWN: usize = 10;
    let mut shown: Vec<_> =
        names.iter().take(SHOWN).map(|name| format!("`{}`", printable(name))).collect();
    if names.len() > SHOWN {
        shown.push(format!("and {} more", names.len() - SHOWN));
    }
    shown.join(", ")
}
