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
/// After this many bytes of a block, its rows show how many numbers all of it will hold.
const SAMPLE_BYTES: usize = 8 << 10;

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
        let mut has_room = false;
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
            if !has_room && cursor.position >= SAMPLE_BYTES {
                has_room = true;
                let more = chunk.values.len() * (text.len() - cursor.position) / cursor.position;
                chunk.columns.reserve_exact(more + more / 32);
                chunk.values.reserve_exact(more + more / 32);
            }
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
            if !self.parse_last_number(cursor, column, chunk) {
                chunk.push_text(column, &cursor.cell()?, self.readings[column], self.notation);
            }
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
            // The separator is tested first: in a long number, the first byte is unpredictable.
            let (value, length) = match (rest.get(1) == Some(&separator)).then(|| rest[0]) {
                Some(b'0') => {
                    let cells = leading_zero_cells(rest, separator).clamp(1, end - column);
                    column += cells;
                    rest = &rest[2 * cells..];
                    continue;
                }
                Some(digit @ b'1'..=b'9') => (f64::from(digit - b'0'), 1),
                _ => match self.plain_number(rest, |byte| byte == separator) {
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

    /// Takes a bare number that ends its line, and says whether there was one.
    #[inline]
    fn parse_last_number(&self, cursor: &mut Cursor<'_>, column: usize, chunk: &mut Chunk) -> bool {
        if column + 1 < self.readings.len() || self.readings[column] != Reading::Numbers {
            return false;
        }
        let number = self.plain_number(cursor.rest(), |byte| byte == b'\n' || byte == b'\r');
        let Some((value, length)) = number else { return false };
        chunk.push_number(column, value);
        cursor.position += length;
        true
    }

    /// The finite number that stands before a byte that `ends` it, and its length.
    #[inline(always)]
    fn plain_number(&self, text: &[u8], ends: impl Fn(u8) -> bool) -> Option<(f64, usize)> {
        let is_whole_cell =
            |&(_, length): &(f64, usize)| text.get(length).is_some_and(|&byte| ends(byte));
        let (value, length) = qmal_io::leading_number(text)
            .filter(is_whole_cell)
            .or_else(|| any_finite_number(text).filter(is_whole_cell))?;
        (self.notation.has_decimal_point || !text[..length].contains(&b'.'))
            .then_some((value, length))
    }
}

#[inline(never)]
fn any_finite_number(text: &[u8]) -> Option<(f64, usize)> {
    fast_float2::parse_partial(text).ok().filter(|(value, _): &(f64, _)| value.is_finite())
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
