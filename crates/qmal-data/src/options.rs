//! What the user says about a table.

use std::path::{Path, PathBuf};

use crate::read::usual_companions;

/// The roles of a table's columns, and how an ambiguous file is spelled.
///
/// A name matches a column exactly or else, if only one does, ignoring letter case and padding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TableOptions {
    /// The label column. By default it is the one with a usual name, such as `label` or `class`.
    pub label: Option<String>,
    /// A file that holds the labels, and perhaps times and ids. Rows are matched by the `id`, or by
    /// a column such as `sha256`, if both files have it, and otherwise by their order. By default
    /// JSON or NumPy rows in `apps-X.*` have those of `apps-y.*` and `apps-meta.*`.
    pub labels: Option<PathBuf>,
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
    /// A column that says `train` or `test`, or a flag with a name such as `is_test` or `hidden`.
    pub split: Option<String>,
    /// How to read `01/02/2024`, where no other date in the column settles it.
    pub date_order: Option<DateOrder>,
    /// How to read `1,234`, where no other number near the top of the file settles it.
    pub decimal_mark: Option<DecimalMark>,
}

impl TableOptions {
    /// Every file that reading the table at `path` may open, which no output should replace.
    pub fn files(&self, path: &Path) -> Vec<PathBuf> {
        let named = [Some(path.into()), self.labels.clone()];
        named.into_iter().chain(usual_companions(path)).flatten().collect()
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

/// Which of the small numbers in a date is the day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// `31/01/2024`
    DayFirst,
    /// `01/31/2024`
    MonthFirst,
    /// `24-01-31`
    YearFirst,
}

/// What stands before a number's fraction. The other mark may separate thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}
