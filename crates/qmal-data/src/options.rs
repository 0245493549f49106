//! What the user says about a table.

use std::path::PathBuf;

use qmal_core::{Unlabelled, choices};
use qmal_io::Encoding;
use strum::{Display, VariantArray};

use crate::TableSource;
use crate::read::usual_companions;

/// The roles of a table's columns, and how an ambiguous file is spelled.
///
/// A name matches a column exactly or else, if only one does, ignoring letter case and padding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TableOptions {
    /// The label column. By default it is the one with a usual name, such as `label` or `class`,
    /// or else the only one that holds words such as `benign` and `malware`.
    pub label: Option<String>,
    /// A file that holds the labels, and perhaps times and ids. Rows are matched by a column whose
    /// values both files have, such as hashes, and by their order if there is none. By default
    /// JSON or NumPy rows in `apps-X.*` have those of `apps-y.*` and `apps-meta.*`.
    pub labels: Option<PathBuf>,
    /// Matches the rows of `labels` by their order, whatever their columns hold.
    pub labels_in_order: bool,
    /// Which label marks a row that has none.
    pub unlabelled: Unlabelled,
    /// Which of two classes is malware. By default usual names, such as `malware` or `1`, decide.
    pub positive: Option<String>,
    /// Which column says when a row appeared.
    pub time: TimeColumn,
    /// Columns that are not features.
    pub drop: Vec<String>,
    /// Columns that stay features although they give the label away or look like row numbers.
    pub keep: Vec<String>,
    /// Whether every column that gives the label away stays as it is, as a feature or left out.
    pub keep_leaks: bool,
    /// Columns that become one 0/1 feature for each of their values.
    pub categorical: Vec<String>,
    /// A column that says which sample each row is about, and is not a feature.
    pub id: Option<String>,
    /// A column whose equal values mark rows that a random split keeps together.
    pub group: Option<String>,
    /// A column that figures are broken down by. By default it is one of text that is called `family`.
    ///
    /// If it holds text, or whole numbers other than 0 and 1, it is no feature unless `keep` or
    /// `categorical` names it.
    pub by: Option<String>,
    /// A column that says `train` or `test`, or a flag with a name such as `is_test` or `hidden`.
    pub split: Option<String>,
    /// How to read `01/02/2024`, where no other date in the column settles it.
    pub date_order: Option<DateOrder>,
    /// How to read `1,234`, where no other number near the top of the file settles it.
    #[doc(alias = "decimal")]
    pub decimal_mark: Option<DecimalMark>,
    /// The encoding of text without a byte-order mark. By default it is UTF-8.
    pub encoding: Option<Encoding>,
    /// Whether a CSV file starts with the names of its columns. Without them they are `x0`, `x1` and
    /// so on. By default a first row that could be a sample is an error.
    pub header: Option<bool>,
    /// What becomes of a CSV file's row of units or totals.
    pub summary_rows: SummaryRows,
    /// Reads a cell such as `2(1)` in a column of numbers as missing. Otherwise it is an error.
    pub coerce: bool,
}

impl TableOptions {
    /// Every file that reading the `table` may open, which no output should replace.
    pub fn files(&self, table: impl TableSource) -> Vec<PathBuf> {
        let paths = table.paths();
        let companions = paths.iter().flat_map(|path| usual_companions(path)).flatten();
        paths.iter().map(PathBuf::from).chain(self.labels.clone()).chain(companions).collect()
    }
}

/// Where the rows' times come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum TimeColumn {
    /// The table's only column of dates, if it has one. Plain numbers count only under a
    /// name such as `date` or `timestamp`.
    #[default]
    Automatic,
    /// This column, whatever its name.
    Named(String),
    /// The rows have no times.
    None,
}

impl TimeColumn {
    /// As users give it: a column's name, `none`, or nothing.
    pub fn of(name: Option<&str>) -> Self {
        match name {
            None => Self::Automatic,
            Some("none") => Self::None,
            Some(name) => Self::Named(name.into()),
        }
    }
}

/// Which of the small numbers in a date is the day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum DateOrder {
    /// `31/01/2024`
    DayFirst,
    /// `01/31/2024`
    MonthFirst,
    /// `24-01-31`
    YearFirst,
}

/// What stands before a number's fraction. The other mark may separate thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// What becomes of a row of units or totals under the header, or of totals at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum SummaryRows {
    /// It is an error.
    #[default]
    Stop,
    /// It is left out.
    Skip,
    /// It is a sample like any other.
    Keep,
}

choices!(DateOrder, "the order of a date");
choices!(DecimalMark, "the decimal mark");
choices!(SummaryRows, "what becomes of summary rows");
