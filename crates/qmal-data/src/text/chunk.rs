//! The parser's inner loop: a block of text to sparse rows.

use std::ops::Range;

use qmal_core::Row;

use super::header::Header;
use super::number::{Notation, Value};
use super::source::{Block, as_text};
use super::syntax::{Cursor, UnclosedQuote};
use crate::{Error, Result};

/// What is kept of a column's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// Numbers as numbers, missing cells as NaN, and the rest as words.
    Numbers,
    /// Every cell as a word.
    Words,
    Nothing,
}

/// The rows of one block.
#[derive(Default)]
pub(crate) struct Chunk {
    /// The line on which each row starts.
    pub lines: Vec<usize>,
    /// Where each row ends in `columns` and `values`.
    ends: Vec<usize>,
    /// The file's column of each number that is not zero.
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
    words: Vec<Word>,
    letters: String,
}

struct Word {
    row: u32,
    column: u32,
    letters: Range<u32>,
}

impl Chunk {
    /// A row's `(column, number)` pairs, without zeros.
    pub(crate) fn numbers(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let span = self.span(row);
        let columns = self.columns[span.clone()].iter().map(|&column| column as usize);
        columns.zip(self.values[span].iter().copied())
    }

    /// The number in a cell, or 0 if it is a word.
    pub(crate) fn number(&self, row: usize, column: usize) -> f64 {
        let span = self.span(row);
        Row::Sparse { columns: &self.columns[span.clone()], values: &self.values[span] }.get(column)
    }

    fn span(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |above| self.ends[above])..self.ends[row]
    }

    /// Each word with its row and column, in the file's order.
    pub(crate) fn words(&self) -> impl Iterator<Item = (usize, usize, &str)> {
        self.words.iter().map(|Word { row, column, letters }| {
            (
                *row as usize,
                *column as usize,
                &self.letters[letters.start as usize..letters.end as usize],
            )
        })
    }

    /// The memory that these rows take, with their share of the finished table.
    pub(super) fn peak_bytes(&self) -> usize {
        128 * self.lines.len() + 24 * self.values.len() + 40 * self.words.len() + self.letters.len()
    }

    #[inline]
    fn push_number(&mut self, column: usize, value: f64) {
        if value != 0.0 {
            self.columns.push(column as u32);
            self.values.push(value);
        }
    }

    fn push_word(&mut self, column: usize, text: &str) {
        let start = self.letters.len() as u32;
        self.letters.push_str(text);
        let letters = start..self.letters.len() as u32;
        self.words.push(Word { row: self.lines.len() as u32, column: column as u32, letters });
    }
}

pub(super) struct Parser<'a> {
    header: &'a Header,
    separator: u8,
    notation: Notation,
    readings: &'a [Reading],
    /// For each column, the end of the run of numeric columns that it is in.
    run_ends: Vec<usize>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(
        header: &'a Header,
        separator: u8,
        notation: Notation,
        readings: &'a [Reading],
    ) -> Self {
        let mut run_ends = vec![0; readings.len()];
        let mut end = readings.len();
        for (column, &reading) in readings.iter().enumerate().rev() {
            end = if reading == Reading::Numbers { end } else { column };
            run_ends[column] = end;
        }
        Self { header, separator, notation, readings, run_ends }
    }

    pub(super) fn parse(&self, block: &Block) -> Result<Chunk> {
        let path = &self.header.path;
        let text = as_text(&block.bytes, path, block.first_line)?;
        let mut cursor =
            Cursor { text, position: 0, line: block.first_line, separator: self.separator };
        let mut chunk = Chunk::default();
        while cursor.next_row() {
            let (line, expected) = (cursor.line, self.readings.len());
            let found = self.parse_row(&mut cursor, &mut chunk);
            let found =
                found.map_err(|UnclosedQuote| Error::UnclosedQuote { path: path.clone(), line })?;
            // Some programs end the header with a separator, and not the rows.
            let lacks_unnamed = found + 1 == expected && self.header.is_unnamed(found);
            if lacks_unnamed && self.readings[found] == Reading::Words {
                chunk.push_word(found, "");
            } else if lacks_unnamed {
                chunk.push_number(found, f64::NAN);
            } else if found != expected {
                return Err(Error::RaggedRow { path: path.clone(), line, found, expected });
            }
            chunk.lines.push(line);
            chunk.ends.push(chunk.values.len());
        }
        chunk.columns.shrink_to_fit();
        chunk.values.shrink_to_fit();
        Ok(chunk)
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
            let text = cursor.cell()?;
            match self.readings[column] {
                Reading::Numbers => match self.notation.read(&text) {
                    Value::Number(value) => chunk.push_number(column, value),
                    Value::Missing => chunk.push_number(column, f64::NAN),
                    _ => chunk.push_word(column, &text),
                },
                Reading::Words => chunk.push_word(column, &text),
                Reading::Nothing => {}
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
