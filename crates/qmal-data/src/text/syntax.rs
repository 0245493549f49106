//! Where cells, rows and lines end.
//!
//! This is RFC 4180, and also takes any line ending and padding around quotes.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memrchr};

use crate::limits;

/// A quoted cell that does not end.
pub(super) struct UnclosedQuote;

/// One row with all its cells, for the few that are looked at closely.
pub(super) struct Row<'a> {
    pub cells: Vec<Cow<'a, str>>,
    pub starts_quoted: bool,
    pub line: usize,
    pub end: usize,
}

impl Row<'_> {
    pub(super) fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// A place in text that starts with a row.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub text: &'a str,
    pub position: usize,
    pub line: usize,
    pub separator: u8,
}

impl<'a> Cursor<'a> {
    /// The bytes that are still to be read.
    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    /// Passes line endings and rows of empty cells, and says whether a row follows.
    pub(super) fn next_row(&mut self) -> bool {
        self.next_row_noting(|| {})
    }

    /// The same, with a call for each row of empty cells. A blank line is no row.
    pub(super) fn next_row_noting(&mut self, mut empty_row: impl FnMut()) -> bool {
        let rest = self.rest();
        let mut start = 0;
        let mut end = 0;
        loop {
            match rest[end..] {
                [] => return false,
                [b'\n' | b'\r', ..] => {
                    if rest[start..end].iter().any(|&byte| byte == self.separator || byte == b'"') {
                        empty_row();
                    }
                    (start, end) = (end + 1, end + 1);
                }
                [b'"', b'"', ..] => end += 2,
                [byte, ..] if byte == self.separator || is_padding(byte) => end += 1,
                // The end-of-file mark of DOS.
                [0x1a] => return false,
                _ => break,
            }
        }
        self.line += count_lines(&rest[..start]);
        self.position += start;
        true
    }

    /// Reads the row that starts here, up to one cell past the limit.
    pub(super) fn row(&mut self) -> Result<Row<'a>, UnclosedQuote> {
        let (line, starts_quoted) = (self.line, self.rest().starts_with(b"\""));
        let mut cells = vec![self.cell()?];
        while cells.len() <= limits::COLUMNS && self.next_cell() {
            cells.push(self.cell()?);
        }
        Ok(Row { cells, starts_quoted, line, end: self.position })
    }

    /// The next rows, and the line of an unclosed quote that cut them short.
    pub(super) fn sample(
        mut self,
        most_rows: usize,
        enough_cells: usize,
    ) -> (Vec<Row<'a>>, Option<usize>) {
        const LEAST_ROWS: usize = 4;
        let (mut rows, mut total) = (Vec::new(), 0);
        while rows.len() < most_rows
            && (total < enough_cells || rows.len() < LEAST_ROWS)
            && self.next_row()
        {
            let line = self.line;
            let Ok(row) = self.row() else { return (rows, Some(line)) };
            total += row.cells.len();
            rows.push(row);
        }
        (rows, None)
    }

    /// Passes the row that starts here if it has exactly these `cells`, and says whether it has.
    pub(super) fn skip_row_of(&mut self, cells: &[String]) -> bool {
        let (mut next, Some(first)) = (*self, cells.first()) else { return false };
        // Nearly every row is ruled out by its first byte.
        let byte = self.rest()[0];
        if matches!(byte, b'-'..=b'z')
            && byte != self.separator
            && first.as_bytes().first() != Some(&byte)
        {
            return false;
        }
        // Files that were joined with `cat` keep their byte-order marks.
        next.position += if self.text[self.position..].starts_with('\u{feff}') { 3 } else { 0 };
        let is_equal = |(at, name): (usize, &String)| {
            (at == 0 || next.next_cell()) && next.cell().is_ok_and(|cell| cell == **name)
        };
        let is_same = cells.iter().enumerate().all(is_equal) && !next.next_cell();
        if is_same {
            *self = next;
        }
        is_same
    }

    /// Passes a separator, and says whether there was one.
    #[inline]
    pub(super) fn next_cell(&mut self) -> bool {
        let found = self.rest().first() == Some(&self.separator);
        self.position += usize::from(found);
        found
    }

    #[inline]
    fn is_end(&self, byte: u8) -> bool {
        byte == self.separator || byte == b'\n' || byte == b'\r'
    }

    /// Reads a cell, without its quotes and padding, and stops at its end.
    pub(super) fn cell(&mut self) -> Result<Cow<'a, str>, UnclosedQuote> {
        let (text, start) = (self.text, self.position);
        let padding = |&&byte: &&u8| is_padding(byte) && byte != self.separator;
        let open = start + self.rest().iter().take_while(padding).count();
        let mut quoted = None;
        if text.as_bytes().get(open) == Some(&b'"') {
            let close = closing_quote(text.as_bytes(), open).ok_or(UnclosedQuote)?;
            quoted = Some(&text[open + 1..close]);
            self.position = close + 1;
        }
        let tail = self.position;
        self.position += self.rest().iter().take_while(|&&byte| !self.is_end(byte)).count();
        let lines = quoted.map_or(0, |inner| count_lines(inner.as_bytes()));
        match quoted {
            Some(inner) if text[tail..self.position].trim().is_empty() => {
                self.line += lines;
                let inner = inner.trim();
                Ok(if inner.contains('"') {
                    inner.replace("\"\"", "\"").into()
                } else {
                    inner.into()
                })
            }
            // A stray quote has swallowed the rows up to the next one.
            _ if lines > 0 => Err(UnclosedQuote),
            _ => Ok(text[start..self.position].trim().into()),
        }
    }
}

fn is_padding(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut position = open + 1;
    loop {
        position += memchr(b'"', &bytes[position..])?;
        if bytes.get(position + 1) != Some(&b'"') {
            return Some(position);
        }
        position += 2;
    }
}

/// The number of line endings: line feeds or, where there are none, carriage returns.
pub(crate) fn count_lines(bytes: &[u8]) -> usize {
    match memchr_iter(b'\n', bytes).count() {
        0 => memchr_iter(b'\r', bytes).count(),
        lines => lines,
    }
}

/// Each line with its ending, and its number from `first`.
pub(crate) fn numbered_lines(text: &str, first: usize) -> impl Iterator<Item = (usize, &str)> {
    (first..).zip(text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' }))
}

/// The position after the last line ending.
pub(crate) fn end_of_lines(bytes: &[u8]) -> Option<usize> {
    // A carriage return in the last byte may be half of an ending.
    let last = memrchr(b'\n', bytes).or_else(|| memrchr(b'\r', bytes.split_last()?.1))?;
    Some(last + 1)
}

/// The position after the last line ending that is outside quotes.
pub(crate) fn end_of_rows(bytes: &[u8], separator: u8) -> Option<usize> {
    let mut end = end_of_lines(bytes)?;
    let mut spanning = Vec::new();
    let mut position = 0;
    while let Some(open) = bytes.get(position..end).and_then(|rest| memchr(b'"', rest)) {
        let open = position + open;
        let before = bytes[..open].iter().rfind(|&&byte| !is_padding(byte) || byte == separator);
        position = open + 1;
        if before.is_none_or(|byte| [separator, b'\n', b'\r'].contains(byte)) {
            position = closing_quote(bytes, open).map_or(bytes.len(), |close| close + 1);
            if bytes[open..position].iter().any(|byte| matches!(byte, b'\n' | b'\r')) {
                spanning.push(open..position);
            }
        }
    }
    for cell in spanning.iter().rev() {
        if cell.contains(&(end - 1)) {
            end = end_of_lines(&bytes[..=cell.start])?;
        }
    }
    Some(end)
}
