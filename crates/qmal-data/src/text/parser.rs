//! The parser's inner loop: a block of text to sparse rows.

use super::dialect::Dialect;
use super::number::Notation;
use super::source::{Block, as_text};
use super::syntax::{Cursor, UnclosedQuote};
use crate::names::names_a_total;
use crate::read::{Chunk, Header, Reading};
use crate::{Error, Result};

/// How many of a file's last rows are searched for a cell such as `Total`.
const LAST_ROWS: usize = 4;

pub(crate) struct Parser<'a> {
    /// A row with these cells repeats the header.
    header_row: &'a [String],
    header: &'a Header,
    separator: u8,
    notation: Notation,
    readings: &'a [Reading],
    /// For each column, the end of the run of numeric columns that it is in.
    run_ends: Vec<usize>,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(header: &'a Header, dialect: &'a Dialect, readings: &'a [Reading]) -> Self {
        let mut run_ends = vec![0; readings.len()];
        let mut end = readings.len();
        for (column, &reading) in readings.iter().enumerate().rev() {
            end = if reading == Reading::Numbers { end } else { column };
            run_ends[column] = end;
        }
        let Dialect { separator, notation, ref header_row, .. } = *dialect;
        Self { header_row, header, separator, notation, readings, run_ends }
    }

    pub(crate) fn parse(&self, block: &Block) -> Result<Chunk> {
        let path = &self.header.path;
        let text = as_text(&block.bytes, path, block.first_line)?;
        let mut cursor =
            Cursor { text, position: 0, line: block.first_line, separator: self.separator };
        let (mut chunk, mut last_rows) = (Chunk::default(), [None; LAST_ROWS]);
        while cursor.next_row_noting(|| chunk.empty_rows.push(chunk.lines.len())) {
            if cursor.skip_row_of(self.header_row) {
                continue;
            }
            last_rows[chunk.lines.len() % LAST_ROWS] = Some(cursor);
            let (line, expected) = (cursor.line, self.readings.len());
            let found = self.parse_row(&mut cursor, &mut chunk);
            let found =
                found.map_err(|UnclosedQuote| Error::UnclosedQuote { path: path.clone(), line })?;
            // Some programs end the header with a separator, and not the rows.
            let lacks_unnamed = found + 1 == expected && self.header.is_unnamed(found);
            if lacks_unnamed {
                chunk.push_text(found, "", self.readings[found], self.notation);
            } else if found != expected {
                return Err(Error::RaggedRow { path: path.clone(), line, found, expected });
            }
            chunk.end_row(line);
        }
        let last_rows = last_rows
            .into_iter()
            .flatten()
            .filter(|_| block.is_last)
            .filter_map(|mut start| start.row().ok());
        chunk.named_totals =
            last_rows.filter(|row| names_a_total(&row.cells)).map(|row| row.line).collect();
        Ok(chunk.shrunk())
    }

    /// Returns the number of cells, not counting empty ones past the last column.
    fn parse_row(
        &self,
        cursor: &mut Cursor<'_>,
        chunk: &mut Chunk,
    ) -> Result<usize, UnclosedQuote> {
        let mut column = 0;
        while column < self.readings.len() {
            column = self.parse_plain_run(cursor, column, chunk);
            chunk.push_text(column, &cursor.cell()?, self.readings[column], self.notation);
            column += 1;
            if !cursor.next_cell() {
                return Ok(column);
            }
        }
        let mut found = column;
        loop {
            column += 1;
            found = if cursor.cell()?.is_empty() { found } else { column };
            if !cursor.next_cell() {
                return Ok(found);
            }
        }
    }

    /// The fast path: takes bare numbers, each with its separator, and returns the next column.
    #[inline]
    fn parse_plain_run(
        &self,
        cursor: &mut Cursor<'_>,
        mut column: usize,
        chunk: &mut Chunk,
    ) -> usize {
        let separator = self.separator;
        let end = self.run_ends[column].min(self.readings.len() - 1);
        let mut rest = cursor.rest();
        while column < end {
            let (value, length) = match *rest {
                [b'0', next, ..] if next == separator => {
                    let cells = leading_zero_cells(rest, separator).clamp(1, end - column);
                    column += cells;
                    rest = &rest[2 * cells..];
                    continue;
                }
                [digit @ b'1'..=b'9', next, ..] if next == separator => {
                    (f64::from(digit - b'0'), 1)
                }
                _ => match self.plain_number(rest) {
                    Some(number) => number,
                    None => break,
                },
            };
            chunk.push_number(column, value);
            column += 1;
            rest = &rest[length + 1..];
        }
        cursor.position = cursor.text.len() - rest.len();
        column
    }

    /// The finite number that stands before a separator, and its length.
    #[inline]
    fn plain_number(&self, text: &[u8]) -> Option<(f64, usize)> {
        let (value, length) = fast_float2::parse_partial::<f64, _>(text).ok()?;
        let is_plain = text.get(length) == Some(&self.separator)
            && value.is_finite()
            && (self.notation.has_decimal_point || !text[..length].contains(&b'.'));
        is_plain.then_some((value, length))
    }
}

/// How many `0,` start the text, eight to a comparison. It may miss some in the last 15 bytes.
#[inline]
fn leading_zero_cells(text: &[u8], separator: u8) -> usize {
    let zeros = u128::from_le_bytes(bytemuck::cast([[b'0', separator]; 8]));
    let mut cells = 0;
    for window in text.as_chunks().0 {
        let difference = u128::from_le_bytes(*window) ^ zeros;
        if difference != 0 {
            return cells + difference.trailing_zeros() as usize / 16;
        }
        cells += 8;
    }
    cells
}
