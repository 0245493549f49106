//! Whether a column that no option names holds numbers, text or dates.

use super::cells::Cells;
use super::identifiers::is_identifier;
use super::roles::Roles;
use super::rows::{TEST_FLAGS, TRAINING_FLAGS};
use crate::names::{LABEL_NAMES, letters};
use crate::read::{Header, Reading, can_coerce};
use crate::text::{Value, is_date, is_numeric_date};
use crate::{Error, Result, TableOptions, TimeColumn};

/// Names, as [`letters`], that promise dates.
const DATE_NAMES: &[&str] = &[
    "date",
    "datetime",
    "timestamp",
    "firstseen",
    "firstseenutc",
    "firstsubmission",
    "scandate",
    "dexdate",
    "appeared",
];
/// Further names under which plain numbers may be dates.
const VAGUE_DATE_NAMES: &[&str] = &["time", "period", "month", "yearmonth"];
/// Under those, larger numbers are Unix seconds only from 2000 to 2039; others may be durations.
const LIKELY_SECONDS: std::ops::Range<f64> = 9.467e8..2.2e9;

/// Names, as [`letters`], of numbers that say how rows were divided or labelled. A new sample has none.
const BOOKKEEPING_NAMES: &[&str] = &[
    "split",
    "fold",
    "cvfold",
    "kfold",
    "qid",
    "vtcount",
    "vtdetection",
    "vtdetections",
    "vtpositives",
    "vtscore",
];

/// Columns by kind, each ascending.
#[derive(Default)]
pub(super) struct Kinds {
    pub numeric: Vec<usize>,
    pub identifiers: Vec<usize>,
    /// The dates are among them.
    pub text: Vec<usize>,
    pub dates: Vec<usize>,
    pub bookkeeping: Vec<usize>,
    /// Columns of numbers that hold something else, each with the first such cell.
    pub faulty: Vec<(usize, Error)>,
}

impl Kinds {
    pub(super) fn of(cells: &Cells<'_>, roles: &Roles, coerce: bool) -> Self {
        let mut kinds =
            Self { numeric: Vec::with_capacity(roles.readings.len()), ..Self::default() };
        let is_open = |column: &usize| {
            roles.readings[*column] == Reading::Numbers && !roles.labels.contains(column)
        };
        let has_bookkeeping_name = |column: usize| {
            column >= cells.header.numbered && is_bookkeeping(&cells.header.names[column])
        };
        // Nothing sets these apart, and a sparse matrix may have a million.
        let is_plain = |column: usize| {
            column < cells.header.numbered.min(cells.header.first_metadata)
                && cells.counts[column].integers == 0
                && cells.words[column].is_empty()
                && roles.by != Some(column)
        };
        for column in (0..roles.readings.len()).filter(is_open) {
            if is_plain(column) {
                kinds.numeric.push(column);
                continue;
            }
            let (is_kept, is_unnamed) = (roles.is_kept[column], cells.header.is_unnamed(column));
            let (is_metadata, words) =
                (column >= cells.header.first_metadata, &cells.words[column]);
            let may_be_text = !is_kept && !words.is_empty();
            let is_refused =
                |word: &&(_, &str)| !coerce || !can_coerce(word.1, cells.header, cells.notation);
            if may_be_text && holds_dates(cells, column) {
                kinds.dates.push(column);
                kinds.text.push(column);
            } else if may_be_text && (is_unnamed || is_metadata || holds_text(cells, column)) {
                kinds.text.push(column);
            } else if !is_kept && roles.by == Some(column) && holds_codes(cells, column) {
                // Numbered families would give the label away.
                kinds.text.push(column);
            } else if let Some(&(row, text)) = words.iter().find(is_refused) {
                let cell = cells.cell(row, column, text);
                kinds.faulty.push((column, cells.notation.refusal(cell, Error::NotANumber)));
            } else if !is_kept && holds_numeric_dates(cells, column) {
                kinds.dates.push(column);
                kinds.text.push(column);
            } else if !is_kept && (is_metadata || has_bookkeeping_name(column)) {
                kinds
                    .bookkeeping
                    .extend((cells.counts[column].missing < cells.rows()).then_some(column));
            } else if is_kept || !(is_unnamed || is_identifier(cells, column)) {
                kinds.numeric.push(column);
            } else if cells.counts[column].missing < cells.rows() {
                kinds.identifiers.push(column);
            }
        }
        kinds
    }

    /// The column that was named, or else the only one of dates.
    pub(super) fn time(
        &self,
        roles: &Roles,
        options: &TableOptions,
        header: &Header,
    ) -> Result<Option<usize>> {
        if roles.time.is_some() || options.time != TimeColumn::Automatic {
            return Ok(roles.time);
        }
        if self.dates.len() > 1 {
            let columns = header.names_of(self.dates.iter().copied());
            return Err(Error::SeveralTimes { path: header.path.clone(), columns });
        }
        // Dates that cannot be read must stop the run, or it would fall back to a random split.
        let promises = |&&column: &&usize| promises_dates(&header.names[column]);
        Ok(self.dates.first().or_else(|| self.text.iter().find(promises)).copied())
    }
}

/// Whether a column of this name says how rows were divided or labelled, as `fold` and `vt_count` do.
pub fn is_bookkeeping(name: &str) -> bool {
    let name = letters(name);
    [BOOKKEEPING_NAMES, LABEL_NAMES[0], TEST_FLAGS, TRAINING_FLAGS]
        .iter()
        .any(|names| names.contains(&&*name))
}

/// The share of a column's words that pass a test, judged on a few from top to bottom.
fn share_of_words(cells: &Cells<'_>, column: usize, test: impl Fn(&str) -> bool) -> f64 {
    const SAMPLE: usize = 200;
    let sample = cells.words(column).step_by(cells.words[column].len().div_ceil(SAMPLE));
    sample.clone().filter(|text| test(text)).count() as f64 / sample.len() as f64
}

/// Whether words outnumber numbers.
fn holds_text(cells: &Cells<'_>, column: usize) -> bool {
    let share = share_of_words(cells, column, |text| cells.notation.read(text) == Value::Word);
    2.0 * share * cells.words[column].len() as f64
        > (cells.rows() - cells.counts[column].missing) as f64
}

/// Whether most cells are dates, where years count beside them.
fn holds_dates(cells: &Cells<'_>, column: usize) -> bool {
    let share = share_of_words(cells, column, is_date);
    let years =
        || cells.numbers(column).iter().filter(|value| (1970.0..2100.0).contains(*value)).count();
    let present = cells.rows() - cells.counts[column].missing;
    share > 0.5 && 2 * (cells.words[column].len() + years()) > present
}

/// Whether a column holds words, or whole numbers that are neither flags nor dates.
fn holds_codes(cells: &Cells<'_>, column: usize) -> bool {
    (cells.counts[column].integers > 0 || !cells.words[column].is_empty())
        && !holds_numeric_dates(cells, column)
}

fn holds_numeric_dates(cells: &Cells<'_>, column: usize) -> bool {
    cells.counts[column].integers > 0
        && are_numeric_dates(&cells.header.names[column], || cells.numbers(column))
}

/// Whether a column of numbers is called a date, varies, and reads as dates throughout. Its `values`
/// are asked for only if the name fits.
pub fn are_numeric_dates(name: &str, values: impl FnOnce() -> Vec<f64>) -> bool {
    let is_vague = || VAGUE_DATE_NAMES.contains(&&*letters(name));
    if !may_name_times(name) {
        return false;
    }
    let mut values = values();
    values.retain(|value| !value.is_nan());
    values.dedup();
    let is_likely = |value: &f64| *value < 1e8 || LIKELY_SECONDS.contains(value);
    values.len() > 1
        && (!is_vague() || values.iter().all(is_likely))
        && values.into_iter().all(is_numeric_date)
}

/// Whether a name promises dates, or is like `period` and `month`.
pub(crate) fn may_name_times(name: &str) -> bool {
    promises_dates(name) || VAGUE_DATE_NAMES.contains(&&*letters(name))
}

/// Whether a name is like `timestamp`, `scan_date` or `LastSeen`, and not like `update`.
fn promises_dates(name: &str) -> bool {
    let mut words = name.split(|letter: char| !letter.is_alphabetic());
    let last = words.next_back().unwrap_or_default().to_lowercase();
    let is_camel = name.ends_with("Date") || name.ends_with("Seen");
    is_camel || last == "date" || last == "seen" || DATE_NAMES.contains(&&*letters(name))
}
