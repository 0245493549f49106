//! Some rows of a file, as every format hands them on.

use std::ops::Range;

use qmal_core::Row;

use super::Content;
use super::singles::Singles;
use crate::Result;
use crate::text::{Notation, Value};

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
    /// The line on which each row starts or, in a file without lines, its number from 1.
    pub lines: Vec<usize>,
    /// For each row of empty cells, which is not among the rows, the number of rows before it.
    pub empty_rows: Vec<usize>,
    /// The lines of those among a CSV file's last rows that have a cell such as `Total`.
    pub named_totals: Vec<usize>,
    /// Where each row ends in `columns` and `values`.
    ends: Vec<usize>,
    /// The file's column of each number that is not zero.
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
    /// The numbers of a format that stores `f32`. They are not among those above.
    pub singles: Option<Singles>,
    words: Vec<Word>,
    text: String,
}

struct Word {
    row: u32,
    column: u32,
    text: Range<u32>,
}

impl Chunk {
    /// Rows of finite numbers other than 0, which follow `rows_before` in a file without lines.
    pub(super) fn of_numbers(
        rows_before: usize,
        ends: Vec<usize>,
        columns: Vec<u32>,
        values: Vec<f64>,
    ) -> Self {
        let lines = (rows_before + 1..).take(ends.len()).collect();
        Self { lines, ends, columns, values, ..Self::default() }
    }

    /// A row's `(column, number)` pairs, without zeros.
    pub(crate) fn numbers(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let span = self.span(row);
        let columns = self.columns[span.clone()].iter().map(|&column| column as usize);
        let singles = self.singles(row).iter().map(|&value| f64::from(value)).enumerate();
        singles.filter(|cell| cell.1 != 0.0).chain(columns.zip(self.values[span].iter().copied()))
    }

    /// The number in a cell, or 0 if it is a word.
    pub(crate) fn number(&self, row: usize, column: usize) -> f64 {
        if let Some(&value) = self.singles(row).get(column).filter(|&&value| value != 0.0) {
            return value.into();
        }
        let span = self.span(row);
        Row::Sparse { columns: &self.columns[span.clone()], values: &self.values[span] }.get(column)
    }

    fn singles(&self, row: usize) -> &[f32] {
        self.singles.as_ref().map_or(&[], |singles| singles.block.row(row))
    }

    /// How many numbers are not zero.
    pub(crate) fn non_zeros(&self) -> usize {
        self.values.len() + self.singles.as_ref().map_or(0, |singles| singles.non_zeros)
    }

    fn span(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |above| self.ends[above])..self.ends[row]
    }

    /// Each word with its row and column, in the file's order.
    pub(crate) fn words(&self) -> impl Iterator<Item = (usize, usize, &str)> {
        self.words.iter().map(|Word { row, column, text }| {
            (*row as usize, *column as usize, &self.text[text.start as usize..text.end as usize])
        })
    }

    /// The number of cells that are stored.
    pub(super) fn cells(&self) -> usize {
        self.non_zeros() + self.words.len()
    }

    pub(crate) fn bytes_of_singles(&self) -> usize {
        self.singles.as_ref().map_or(0, |singles| size_of_val(singles.block.cells()))
    }

    /// The memory that these rows take, with their share of a finished table that is sparse.
    pub(crate) fn peak_bytes(&self) -> usize {
        self.bytes() + 12 * self.values.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes_of_singles()
            + 128 * self.lines.len()
            + 12 * self.values.len()
            + 40 * self.words.len()
            + self.text.len()
    }

    #[inline]
    pub(crate) fn push_number(&mut self, column: usize, value: f64) {
        if value != 0.0 {
            self.columns.push(column as u32);
            self.values.push(value);
        }
    }

    pub(super) fn push_word(&mut self, column: usize, text: &str) {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        let text = start..self.text.len() as u32;
        self.words.push(Word { row: self.lines.len() as u32, column: column as u32, text });
    }

    #[inline]
    pub(crate) fn push_text(
        &mut self,
        column: usize,
        text: &str,
        reading: Reading,
        notation: Notation,
    ) {
        match reading {
            Reading::Numbers => match notation.read(text) {
                Value::Number(value) => self.push_number(column, value),
                Value::Missing => self.push_number(column, f64::NAN),
                _ => self.push_word(column, text),
            },
            Reading::Words => self.push_word(column, text),
            Reading::Nothing => {}
        }
    }

    /// Stores a cell unparsed, even a zero. Such a chunk is only for [`Self::replay`].
    pub(super) fn hold(&mut self, column: usize, content: &Content<'_>) {
        match content {
            Content::Word(text) => self.push_word(column, text),
            Content::Number(value) => {
                self.columns.push(column as u32);
                self.values.push(*value);
            }
        }
    }

    pub(crate) fn end_row(&mut self, line: usize) {
        self.lines.push(line);
        self.ends.push(self.values.len());
    }

    /// Takes over the words of `other`, which has the same rows and later columns.
    pub(super) fn add_words(&mut self, other: Self) {
        let start = self.text.len() as u32;
        self.text.push_str(&other.text);
        let moved =
            |word: Word| Word { text: start + word.text.start..start + word.text.end, ..word };
        self.words.extend(other.words.into_iter().map(moved));
        self.words.sort_by_key(|word| word.row);
    }

    /// Removes the last row.
    pub(super) fn pop_row(&mut self) {
        let row = self.lines.len() - 1;
        let start = self.span(row).start;
        self.columns.truncate(start);
        self.values.truncate(start);
        self.words.retain(|word| (word.row as usize) < row);
        self.empty_rows.retain(|&rows_before| rows_before < row);
        self.lines.pop();
        self.ends.pop();
    }

    pub(crate) fn shrunk(mut self) -> Self {
        self.columns.shrink_to_fit();
        self.values.shrink_to_fit();
        self
    }

    /// Calls `visit` with each row's line and cells: the numbers, then the words.
    pub(super) fn replay<'a>(
        &'a self,
        mut visit: impl FnMut(usize, &mut Vec<(usize, Content<'a>)>) -> Result<()>,
    ) -> Result<()> {
        let (mut cells, mut words) = (Vec::new(), self.words().peekable());
        for (row, &line) in self.lines.iter().enumerate() {
            cells.clear();
            cells.extend(self.numbers(row).map(|(column, value)| (column, value.into())));
            while let Some((_, column, text)) = words.next_if(|word| word.0 == row) {
                cells.push((column, text.into()));
            }
            visit(line, &mut cells)?;
        }
        Ok(())
    }
}
