//! Why a table could not be read.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use qmal_core::{LeakError, Setting, SettingError, printable};
use qmal_runtime::{Cancelled, OverBudget};

use crate::setting::{
    CATEGORICAL, COERCE, DATE_ORDER, DECIMAL, DROP, ENCODING, HEADER, ID, LABEL, LABELS,
    LABELS_IN_ORDER, POSITIVE, SPLIT, SUMMARY_ROWS, TIME,
};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table could not be read. Each message names the place, and the setting that helps.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum Error {
    /// The file cannot be opened, read or decompressed.
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    /// The list of files is empty.
    #[error("there is no file to read")]
    NoFiles,
    /// The file stands in for one that Git LFS has not downloaded.
    #[error("{path} is a Git LFS pointer, and not the data; fetch that with `git lfs pull`")]
    LfsPointer { path: PathBuf },
    /// The bytes are not text.
    #[error("{path}, line {line}: this is not UTF-8 text; name its encoding, as with {}", ENCODING.set_to("latin1"))]
    NotText { path: PathBuf, line: usize },
    /// The file breaks the rules of its format, or uses a part of it that is not read.
    #[error("{path}: {reason}")]
    Malformed { path: PathBuf, reason: String },
    /// One row does.
    #[error("{path}, {place}: {reason}")]
    MalformedRow { path: PathBuf, place: Place, reason: String },
    /// The file passes one of the [`limits`](crate::limits).
    #[error("{path} passes the limit of {limit} {what}")]
    PastLimit { path: PathBuf, limit: u64, what: &'static str },
    /// The file is empty, or has a header alone.
    #[error("{path} has no rows of data")]
    NoRows { path: PathBuf },
    /// The first row is data.
    #[error(
        "{path}, line {line}: the first row looks like a sample, so the file has no header; add one, or give {}, or {} if these are names",
        HEADER.set_to("no"),
        HEADER.set_to("yes")
    )]
    NoHeader { path: PathBuf, line: usize },
    /// The first or the last row is no sample.
    #[error(
        "{path}, line {line}: this looks like a row of units or totals; give {} to leave it out, or {} if it is a sample",
        SUMMARY_ROWS.set_to("skip"),
        SUMMARY_ROWS.set_to("keep")
    )]
    SummaryRow { path: PathBuf, line: usize },
    /// One of several files lacks columns.
    #[error(
        "{path} lacks {}, which another of the files has; leave out such a column with {DROP}",
        listed(names)
    )]
    UnequalFiles { path: PathBuf, names: Vec<String> },
    /// A file of labels and its table both seem to name their rows, but not alike.
    #[error(
        "{path}: its `{}` does not match `{}` of {table}; correct them, name the table's key with \
         {ID}, or give {LABELS_IN_ORDER} if the rows are in the same order",
        shown(&columns[0]),
        shown(&columns[1])
    )]
    UnmatchedKeys { path: PathBuf, table: PathBuf, columns: Box<[String; 2]> },
    /// A quoted cell does not end.
    #[error("{path}, line {line}: a quote opens a cell and does not close it")]
    UnclosedQuote { path: PathBuf, line: usize },
    /// A row has more or fewer cells than the header.
    #[error("{path}, line {line}: the row has {found} cells, but the header has {expected}")]
    RaggedRow { path: PathBuf, line: usize, found: usize, expected: usize },
    /// An option names no column, or several that differ only in letter case.
    #[error("{path} has no column `{}` for {option}; choose from {}", shown(name), listed(choices))]
    UnknownColumn { path: PathBuf, option: Setting, name: String, choices: Vec<String> },
    /// Two options that exclude each other name one column.
    #[error("{path}: column `{}` cannot serve both {} and {}", shown(name), options[0], options[1])]
    TwoRoles { path: PathBuf, name: String, options: Box<[Setting; 2]> },
    /// An option takes away a column that the model reads.
    #[error(
        "{path}: column `{}` cannot serve both {option} and the model, as a feature",
        shown(name)
    )]
    NeededByModel { path: PathBuf, name: String, option: Setting },
    /// A matrix without column names is wider than the model's.
    #[error(
        "{path}: the matrix has {found} columns, but the model knows only {expected}; remove the \
         others or, only if they stand last, name them in {DROP}, as `{}`",
        shown(last)
    )]
    WiderThanModel { path: PathBuf, found: usize, expected: usize, last: String },
    /// A column or an array is of a type that is never read.
    #[error("{path}: {reason}; leave it out with {DROP}")]
    UnreadableColumn { path: PathBuf, reason: String },
    /// The keys of two files that are matched by order disagree.
    #[error(
        "{path}, {place}: `{}` stands beside `{}` in {table}; put the rows in one order, or give \
         this file to {LABELS}",
        shown(&keys[0]),
        shown(&keys[1])
    )]
    OtherOrder { path: PathBuf, place: Place, table: PathBuf, keys: Box<[String; 2]> },
    /// The file lacks columns that a model needs.
    #[error("{path} lacks columns that the model needs: {}", listed(names))]
    MissingColumns { path: PathBuf, names: Vec<String> },
    /// No column, or more than one, has a usual name for a label.
    #[error(
        "{path}: cannot tell which column is the label; name it with {LABEL}, from {}, or give a file of labels with {LABELS}",
        listed(choices)
    )]
    UnknownLabel { path: PathBuf, choices: Vec<String> },
    /// The malware class, or the label that marks rows without one, is not known.
    #[error("{path}, column `{}`: {cause}{}", shown(column), match **cause {
        qmal_core::Error::UnknownPositive { .. } => format!("; correct {POSITIVE} or leave it out"),
        _ => String::new(),
    })]
    UnknownPositive { path: PathBuf, column: String, cause: Box<qmal_core::Error> },
    /// A rare class is one letter, or some markup, away from `malware`, `benign` or the like.
    #[error("{cell} would be a class of its own beside `{meant}`; correct or empty the cell")]
    MistypedLabel { cell: Box<Cell>, meant: String },
    /// No column is left to be a feature.
    #[error("{path} has no column of numbers to learn from; {CATEGORICAL} makes features of text")]
    NoFeatures { path: PathBuf },
    /// A column of numbers holds a word.
    #[error(
        "{0} is not a number; give {COERCE} to read such cells as missing, or name the column in {DROP} or {CATEGORICAL}"
    )]
    NotANumber(Cell),
    /// A column that a model reads as numbers holds a word.
    #[error(
        "{0} is not a number, which the model needs here; correct the cell, or give {COERCE} to read such cells as missing"
    )]
    NotAModelInput(Cell),
    /// A number's value depends on a decimal mark that the file does not settle.
    #[error(
        "{cell} depends on the decimal mark; give {} or {}, or correct the cell",
        DECIMAL.set_to("point"),
        DECIMAL.set_to("comma"),
        cell = .0
    )]
    AmbiguousNumber(Cell),
    /// A cell of the time column is empty or no time.
    #[error(
        "{0} is not a time such as 2024, 2024-01 or 2024-01-31; correct it, or give {TIME} another column or `none`"
    )]
    NotATime(Cell),
    /// No date in a column shows whether the day, the month or the year comes first.
    #[error(
        "{cell} can be read as more than one date; give {}, month-first or year-first",
        DATE_ORDER.set_to("day-first"),
        cell = .0
    )]
    AmbiguousDate(Cell),
    /// Several columns could be the time.
    #[error(
        "{path} has several date columns, {}; give {TIME} one of them, or `none`",
        listed(columns)
    )]
    SeveralTimes { path: PathBuf, columns: Vec<String> },
    /// A cell of the split column names no side.
    #[error("{0} is neither `train` nor `test`, as {SPLIT} needs")]
    NotASide(Cell),
    /// A cell in a file of predictions is not what its column must hold.
    #[error("{cell} is not {expected}")]
    UnexpectedCell { cell: Box<Cell>, expected: String },
    /// Columns give the label away.
    #[error("{path}: {cause}")]
    Leak { path: PathBuf, cause: LeakError },
    /// A parameter is out of range, the table does not fit the budget, or the work was cancelled.
    #[error(transparent)]
    Core(#[from] qmal_core::Error),
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read { path: path.into(), cause }
    }

    pub(crate) fn malformed(path: &Path, reason: impl fmt::Display) -> Self {
        Self::Malformed { path: path.into(), reason: reason.to_string() }
    }

    pub(crate) fn in_row(path: &Path, place: Place, reason: impl fmt::Display) -> Self {
        Self::MalformedRow { path: path.into(), place, reason: reason.to_string() }
    }

    /// Leaves out the parser's own position, which is within a block.
    pub(crate) fn in_json(
        path: &Path,
        place: Place,
        expected: &str,
        fault: &serde_json::Error,
    ) -> Self {
        let message = fault.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |parts| parts.0);
        let hint = if cause == "expected value" {
            "; JSON has no NaN or Infinity, so write null"
        } else {
            ""
        };
        Self::in_row(path, place, format_args!("this is not {expected}: {}{hint}", shown(cause)))
    }
}

impl SettingError for Error {
    fn settings(&self) -> Vec<Setting> {
        match self {
            Self::UnknownColumn { option, .. } | Self::NeededByModel { option, .. } => {
                vec![option.clone()]
            }
            Self::TwoRoles { options, .. } => options.to_vec(),
            Self::WiderThanModel { .. } | Self::UnreadableColumn { .. } => vec![DROP],
            Self::OtherOrder { .. } => vec![LABELS],
            Self::UnknownLabel { .. } => vec![LABEL, LABELS],
            Self::UnknownPositive { cause, .. } => [cause.settings(), vec![POSITIVE]].concat(),
            Self::NoFeatures { .. } => vec![CATEGORICAL],
            Self::NotANumber(_) => vec![COERCE, DROP, CATEGORICAL],
            Self::NotAModelInput(_) => vec![COERCE],
            Self::NotText { .. } => vec![ENCODING.set_to("latin1")],
            Self::NoHeader { .. } => vec![HEADER.set_to("no"), HEADER.set_to("yes")],
            Self::SummaryRow { .. } => {
                vec![SUMMARY_ROWS.set_to("skip"), SUMMARY_ROWS.set_to("keep")]
            }
            Self::UnequalFiles { .. } => vec![DROP],
            Self::UnmatchedKeys { .. } => vec![ID, LABELS_IN_ORDER],
            Self::AmbiguousNumber(_) => vec![DECIMAL.set_to("point"), DECIMAL.set_to("comma")],
            Self::NotATime(_) | Self::SeveralTimes { .. } => vec![TIME],
            Self::AmbiguousDate(_) => vec![DATE_ORDER.set_to("day-first")],
            Self::NotASide(_) => vec![SPLIT],
            Self::Leak { cause, .. } => cause.settings(),
            Self::Core(error) => error.settings(),
            _ => Vec::new(),
        }
    }
}

impl From<OverBudget> for Error {
    fn from(refusal: OverBudget) -> Self {
        Self::Core(refusal.into())
    }
}

impl From<Cancelled> for Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::Core(cancelled.into())
    }
}

impl From<Error> for qmal_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Core(error) => error,
            error => Self::of_settings(error),
        }
    }
}

/// Where a row is in its file, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The line on which it starts.
    Line(usize),
    /// Its number, in a format that has no lines.
    Row(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(formatter, "line {number}"),
            Self::Row(number) => write!(formatter, "row {number}"),
        }
    }
}

/// The cell that an [`Error`] is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    /// The file.
    pub path: PathBuf,
    /// Its row.
    pub place: Place,
    /// The name of its column.
    pub column: String,
    /// The file that the column was joined from, if it is not the table's own.
    pub origin: Option<Box<Path>>,
    /// Its text.
    pub value: String,
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, place) = (self.path.display(), self.place);
        write!(formatter, "{path}, {place}, column `{}`", shown(&self.column))?;
        self.origin.iter().try_for_each(|file| write!(formatter, " from {}", file.display()))?;
        formatter.write_str(": ")?;
        match self.value.as_str() {
            "" => formatter.write_str("an empty cell"),
            value => write!(formatter, "`{}`", shown(value)),
        }
    }
}

/// A file's text, cut short and without the control characters that would steer a terminal.
pub(crate) fn shown(text: &str) -> String {
    const CHARACTERS: usize = 120;
    match text.char_indices().nth(CHARACTERS) {
        Some((end, _)) => format!("{}...", printable(&text[..end])),
        None => printable(text).into(),
    }
}

pub(crate) fn listed(names: &[String]) -> String {
    const NAMES: usize = 30;
    let mut parts: Vec<_> =
        names.iter().take(NAMES).map(|name| format!("`{}`", shown(name))).collect();
    if names.len() > NAMES {
        parts.push(format!("and {} more", names.len() - NAMES));
    }
    parts.join(", ")
}
