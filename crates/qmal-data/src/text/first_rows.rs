//! Checks that a CSV file's first row is a header, and that the next is a sample.
//!
//! They choose no reading. Where one fails, the read stops until a setting decides.

use super::dialect::{column, is_number, numbers};
use super::number::{Notation, Value};
use super::syntax::Row;
use super::time::is_date;
use crate::names::{digest, is_label_name, names_a_total};

/// Whether a first row is a sample: it has numbers, dates or hashes, and no sign of being a header.
pub(super) fn is_data(cells: &[String], below: &[Row<'_>], label: Option<&str>) -> bool {
    let is_value = |cell: &str| {
        is_number(cell)
            || digest(cell).is_some()
            || (cell.starts_with(char::is_numeric) && is_date(cell))
    };
    let filled = (0..cells.len()).filter(|&at| Notation::PLAIN.read(&cells[at]) != Value::Missing);
    let (values, words): (Vec<_>, Vec<_>) = filled.partition(|&at| is_value(&cells[at]));
    if values.is_empty() {
        return false;
    }
    let over_numbers = words.iter().filter(|&&at| holds_numbers(below, at)).count();
    let recurs = |&at: &usize| column(below, at).any(|cell| cell == cells[at]);
    let names_label = |name: &str| {
        Some(name) == label || (is_label_name(name) && qmal_core::names_malware(name).is_none())
    };
    // pandas names unnamed columns 0, 1, 2 and so on.
    let counts_up =
        values.len() > 2 && values.iter().zip(0..).all(|(&at, n)| cells[at].parse() == Ok(n));
    let has_names =
        over_numbers > 0 || counts_up || words.iter().any(|&at| names_label(&cells[at]));
    over_numbers < values.len() && (!has_names || words.iter().any(recurs))
}

/// Whether the row under the header is one of totals, or of units: words or dashes above numbers.
pub(super) fn is_summary(row: &Row<'_>, below: &[Row<'_>]) -> bool {
    let numeric = |&at: &usize| holds_numbers(below, at);
    let is_unit = |&at: &usize| {
        !is_number(&row.cells[at]) && Notation::PLAIN.category(&row.cells[at]).is_some()
    };
    let recurs = |at: usize| {
        is_unit(&at) && !numeric(&at) && column(below, at).any(|cell| cell == row.cells[at])
    };
    let (units, columns) =
        ((0..row.cells.len()).filter(is_unit).filter(numeric), 0..row.cells.len());
    (names_a_total(&row.cells) || units.count() > numbers(row)) && !columns.into_iter().any(recurs)
}

fn holds_numbers(rows: &[Row<'_>], at: usize) -> bool {
    2 * column(rows, at).take(20).filter(|cell| is_number(cell)).count() > rows.len().min(20)
}
