//! The separator, header and decimal mark, from a file's first lines.

use std::path::Path;

use super::first_rows::{is_data, is_summary};
use super::number::{Notation, Value};
use super::syntax::{Cursor, Row};
use crate::{DecimalMark, Error, Result, SummaryRows, TableOptions, limits};

/// A later one wins a tie, since text often holds commas and seldom tabs.
const SEPARATORS: [u8; 4] = [b'|', b',', b';', b'\t'];

pub(crate) struct Dialect {
    pub separator: u8,
    pub notation: Notation,
    /// Empty cells if the file has no header.
    pub names: Vec<String>,
    /// The header's cells, unless a sample could have the same ones.
    pub header_row: Vec<String>,
    /// Where the rows start.
    pub header_end: usize,
}

impl Dialect {
    /// `header` says whether the file has one. By default the rows must show that it has.
    pub(crate) fn of(
        head: &str,
        header: Option<bool>,
        options: &TableOptions,
        path: &Path,
    ) -> Result<Self> {
        let cursor = start(head);
        let (separator, top) = (cursor.separator, cursor.position);
        let (mut rows, unclosed) = cursor.sample(usize::MAX, 50_000);
        if rows.iter().any(|row| row.cells.len() > limits::COLUMNS) {
            return Err(limits::too_many_columns(path));
        }
        let (path, has_header) = (path.to_owned(), header != Some(false));
        rows.drain(..if has_header { titles(&rows) } else { 0 });
        let mut names: Vec<_> =
            rows.iter().take(1).flat_map(|row| &row.cells).map(|name| name.to_string()).collect();
        let is_distinct = has_header
            && names.len() > 1
            && names.iter().any(|name| !name.is_empty() && !is_number(name));
        let header_row = if is_distinct { names.clone() } else { Vec::new() };
        let first_line = rows.first().map(|row| row.line);
        rows.retain(|row| Some(row.line) == first_line || row.cells != header_row);
        let [first, below @ ..] = &rows[..] else {
            return Err(match unclosed {
                Some(line) => Error::UnclosedQuote { path, line },
                None => Error::NoRows { path },
            });
        };
        let (mut data, mut header_end) = (below, first.end);
        if !has_header {
            names.fill(String::new());
            (data, header_end) = (&rows, top);
        } else if has_row_names(names.len(), below) {
            names.insert(0, String::new());
        } else if header.is_none() && is_data(&names, below, options.label.as_deref()) {
            return Err(Error::NoHeader { path, line: first.line });
        }
        while let [row, rest @ ..] = data
            && options.summary_rows != SummaryRows::Keep
            && is_summary(row, rest)
        {
            if options.summary_rows == SummaryRows::Stop {
                return Err(Error::SummaryRow { path, line: row.line });
            }
            (data, header_end) = (rest, row.end);
        }
        let mark = options.decimal_mark.or_else(|| usual_mark(data, separator));
        Ok(Self {
            separator,
            notation: Notation::new(mark, separator),
            names,
            header_row,
            header_end,
        })
    }
}

/// The separator that Excel's `sep=;` line declares, or else the one that gives the most rows of one width.
fn start(text: &str) -> Cursor<'_> {
    let at = |separator, position| Cursor { text, position, line: 1, separator };
    let first = text.split(['\n', '\r']).next().unwrap_or_default();
    if let &[b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator] =
        first.trim_matches('"').as_bytes()
        && SEPARATORS.contains(&separator)
    {
        return at(separator, first.len());
    }
    let fit = |separator| {
        let rows = at(separator, 0).sample(50, 5_000).0;
        let (width, count) = usual_width(&rows);
        (width > 1).then(|| (count as f64 / rows.len() as f64, separator))
    };
    let best =
        SEPARATORS.into_iter().filter_map(fit).max_by(|left, right| left.0.total_cmp(&right.0));
    // R's `write.table` puts spaces between quoted names.
    at(best.map_or(if first.contains("\" \"") { b' ' } else { b',' }, |best| best.1), 0)
}

pub(super) fn is_number(cell: &str) -> bool {
    matches!(Notation::new(None, b';').read(cell), Value::Number(_) | Value::Ambiguous)
}

pub(super) fn numbers(row: &Row<'_>) -> usize {
    row.cells.iter().filter(|cell| is_number(cell)).count()
}

pub(super) fn column<'a>(rows: &'a [Row<'_>], at: usize) -> impl Iterator<Item = &'a str> {
    rows.iter().filter_map(move |row| row.cells.get(at).map(|cell| &**cell))
}

/// The commonest number of cells in a row, and how many rows have it.
fn usual_width(rows: &[Row<'_>]) -> (usize, usize) {
    let mut widths: Vec<_> = rows.iter().map(|row| row.cells.len()).collect();
    widths.sort_unstable();
    let runs = widths.chunk_by(|left, right| left == right);
    runs.map(|run| (run[0], run.len())).max_by_key(|&(_, count)| count).unwrap_or_default()
}

/// The number of rows above the header.
fn titles(rows: &[Row<'_>]) -> usize {
    let (width, _) = usual_width(rows);
    let fullest = rows.iter().map(Row::filled).max().unwrap_or(0).min(width);
    let is_header = |(index, row): (usize, &Row<'_>)| {
        let above_data = rows.get(index + 1).is_none_or(|next| numbers(next) > 0);
        let is_pandas_index = row.cells.len() == 2 && row.cells[0].is_empty();
        let is_full = 2 * row.filled() > fullest;
        (is_full && row.cells.len() >= width) || ((is_full || is_pandas_index) && above_data)
    };
    rows.iter().enumerate().position(is_header).unwrap_or(0)
}

/// R gives each row a cell more than the header: a distinct name, in quotes or as a whole number.
fn has_row_names(width: usize, rows: &[Row<'_>]) -> bool {
    let is_named = |row: &Row<'_>| row.starts_quoted || row.cells[0].parse::<u64>().is_ok();
    rows.iter().all(|row| row.cells.len() == width + 1 && is_named(row))
        && column(rows, width).any(|cell| !cell.is_empty())
        && column(rows, 0).collect::<foldhash::HashSet<_>>().len() == rows.len()
}

fn usual_mark(rows: &[Row<'_>], separator: u8) -> Option<DecimalMark> {
    let undecided = Notation::new(None, separator);
    let marks =
        rows.iter().flat_map(|row| &row.cells).filter_map(|cell| undecided.mark_shown_by(cell));
    let lead: isize = marks.map(|mark| if mark == DecimalMark::Point { 1 } else { -1 }).sum();
    (lead != 0).then_some(if lead > 0 { DecimalMark::Point } else { DecimalMark::Comma })
}
