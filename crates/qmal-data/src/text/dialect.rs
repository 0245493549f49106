//! The separator, header and decimal mark, from a file's first lines.

use std::borrow::Cow;
use std::path::Path;

use super::number::{Notation, Value};
use super::syntax::Cursor;
use crate::{DecimalMark, Error, Result, limits};

/// A later one wins a tie, since text often holds commas and seldom tabs.
const SEPARATORS: [u8; 4] = [b'|', b',', b';', b'\t'];

pub(crate) struct Dialect {
    pub separator: u8,
    pub notation: Notation,
    pub names: Vec<String>,
    /// Where the header ends.
    pub header_end: usize,
}

struct Row<'a> {
    cells: Vec<Cow<'a, str>>,
    line: usize,
    end: usize,
}

impl Row<'_> {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn numbers(&self) -> usize {
        let notation = Notation::new(None, b';');
        let is_number =
            |cell: &str| matches!(notation.read(cell), Value::Number(_) | Value::Ambiguous);
        self.cells.iter().filter(|cell| is_number(cell)).count()
    }
}

impl Dialect {
    pub(crate) fn of(head: &str, mark: Option<DecimalMark>, path: &Path) -> Result<Self> {
        let start = |separator, position| Cursor { text: head, position, line: 1, separator };
        let cursor = match declared_separator(head) {
            Some((separator, end)) => start(separator, end),
            None => {
                let fits = SEPARATORS
                    .map(|separator| (fit(&sample(start(separator, 0), 50, 5_000).0), separator));
                let best = fits.into_iter().max_by(|left, right| left.0.total_cmp(&right.0));
                start(best.filter(|best| best.0 > 0.0).map_or(b',', |best| best.1), 0)
            }
        };
        let separator = cursor.separator;
        let (rows, unclosed) = sample(cursor, usize::MAX, 50_000);
        if rows.iter().any(|row| row.cells.len() > limits::COLUMNS) {
            return Err(limits::too_many_columns(path));
        }
        let Some((header, data)) = rows[titles(&rows)..].split_first() else {
            let path = path.into();
            return Err(match unclosed {
                Some(line) => Error::UnclosedQuote { path, line },
                None => Error::NoRows { path },
            });
        };
        // pandas names unnamed columns 0, 1, 2 and so on.
        let names = header.cells.iter().filter(|cell| !cell.is_empty());
        let counts_up =
            header.filled() > 2 && names.zip(0..).all(|(name, index)| name.parse() == Ok(index));
        if header.numbers() == header.filled() && !counts_up {
            return Err(Error::NoHeader { path: path.into(), line: header.line });
        }
        Ok(Self {
            separator,
            notation: Notation::new(mark.or_else(|| usual_mark(data, separator)), separator),
            names: header.cells.iter().map(|name| name.to_string()).collect(),
            header_end: header.end,
        })
    }
}

/// The separator of Excel's `sep=;` line, and where that line ends.
fn declared_separator(head: &str) -> Option<(u8, usize)> {
    let line = head.split(['\n', '\r']).next()?;
    match line.trim_matches('"').as_bytes() {
        &[b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator]
            if SEPARATORS.contains(&separator) =>
        {
            Some((separator, line.len()))
        }
        _ => None,
    }
}

/// The first rows, and the line of an unclosed quote that cut them short.
fn sample(
    mut cursor: Cursor<'_>,
    most_rows: usize,
    enough_cells: usize,
) -> (Vec<Row<'_>>, Option<usize>) {
    const LEAST_ROWS: usize = 4;
    let (mut rows, mut total) = (Vec::new(), 0);
    while rows.len() < most_rows
        && (total < enough_cells || rows.len() < LEAST_ROWS)
        && cursor.next_row()
    {
        let (line, mut cells) = (cursor.line, Vec::new());
        while cells.is_empty() || (cells.len() <= limits::COLUMNS && cursor.next_cell()) {
            let Ok(cell) = cursor.cell() else { return (rows, Some(line)) };
            cells.push(cell);
        }
        total += cells.len();
        rows.push(Row { cells, line, end: cursor.position });
    }
    (rows, None)
}

/// The commonest number of cells in a row, and how many rows have it.
fn usual_width(rows: &[Row<'_>]) -> (usize, usize) {
    let mut widths: Vec<_> = rows.iter().map(|row| row.cells.len()).collect();
    widths.sort_unstable();
    let runs = widths.chunk_by(|left, right| left == right);
    runs.map(|run| (run[0], run.len())).max_by_key(|&(_, count)| count).unwrap_or_default()
}

/// How well a separator explains the rows: they should be equally wide, and full of numbers.
fn fit(rows: &[Row<'_>]) -> f64 {
    let (width, count) = usual_width(rows);
    if width < 2 {
        return 0.0;
    }
    let numbers: f64 = rows.iter().map(|row| row.numbers() as f64 / row.cells.len() as f64).sum();
    (count as f64 + numbers) / rows.len() as f64
}

/// The number of rows above the header.
fn titles(rows: &[Row<'_>]) -> usize {
    let (width, _) = usual_width(rows);
    let fullest = rows.iter().map(Row::filled).max().unwrap_or(0).min(width);
    let is_header = |(index, row): (usize, &Row<'_>)| {
        let above_data = rows.get(index + 1).is_none_or(|next| next.numbers() > 0);
        let is_full = 2 * row.filled() > fullest;
        let is_pandas_index = row.cells.len() == 2 && row.cells[0].is_empty();
        (is_full && (row.cells.len() >= width || above_data)) || (is_pandas_index && above_data)
    };
    rows.iter().enumerate().position(is_header).unwrap_or(0)
}

fn usual_mark(rows: &[Row<'_>], separator: u8) -> Option<DecimalMark> {
    let undecided = Notation::new(None, separator);
    let marks =
        rows.iter().flat_map(|row| &row.cells).filter_map(|cell| undecided.mark_shown_by(cell));
    let lead: isize = marks.map(|mark| if mark == DecimalMark::Point { 1 } else { -1 }).sum();
    match lead {
        0 => None,
        1.. => Some(DecimalMark::Point),
        _ => Some(DecimalMark::Comma),
    }
}
