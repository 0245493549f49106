//! Cells of typed formats, such as JSON, NumPy and Parquet, and how they fill a chunk.

use std::borrow::Cow;

use jiff::Timestamp;

use super::{Chunk, Reading, Request};
use crate::{Result, limits};

/// A chunk of a format without blocks is full at this many [`Chunk::peak_bytes`].
const FULL_BYTES: usize = 16 << 20;
pub(super) const NANOSECONDS_IN_A_DAY: i128 = 86_400_000_000_000;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content<'a> {
    /// NaN is a missing cell.
    Number(f64),
    Word(Cow<'a, str>),
}

impl From<f64> for Content<'_> {
    fn from(value: f64) -> Self {
        Self::Number(value)
    }
}

impl<'a> From<&'a str> for Content<'a> {
    fn from(text: &'a str) -> Self {
        Self::Word(text.into())
    }
}

impl From<String> for Content<'_> {
    fn from(text: String) -> Self {
        Self::Word(text.into())
    }
}

impl Content<'_> {
    pub(super) const MISSING: Self = Self::Number(f64::NAN);

    /// A long id keeps all its digits.
    #[inline]
    pub(super) fn integer(value: i128) -> Self {
        if value.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS {
            return Self::Number(value as i64 as f64);
        }
        value.to_string().into()
    }

    /// From the bits of a 16-bit float.
    pub(super) fn half(bits: u16) -> Self {
        let (exponent, fraction) = (i32::from(bits >> 10 & 0x1f), f64::from(bits & 0x3ff));
        let magnitude = match exponent {
            0 => fraction * 2_f64.powi(-24),
            0x1f if fraction == 0.0 => f64::INFINITY,
            0x1f => f64::NAN,
            _ => (1024.0 + fraction) * 2_f64.powi(exponent - 25),
        };
        Self::Number(if bits >> 15 == 0 { magnitude } else { -magnitude })
    }

    /// From the nanoseconds since 1970. A time beyond the calendar is missing.
    pub(super) fn instant(nanoseconds: i128) -> Self {
        let seconds = i64::try_from(nanoseconds.div_euclid(1_000_000_000)).ok();
        let time = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok());
        time.map_or(Self::MISSING, |time| time.to_string().into())
    }
}

/// Makes a chunk as the CSV parser would of the same cells.
pub(super) struct ChunkBuilder<'a> {
    request: Request<'a>,
    /// The columns that are read as words, and so need one in every row.
    text_columns: Vec<usize>,
    /// The word for a cell that a row leaves out.
    absent: &'static str,
    chunk: Chunk,
}

impl<'a> ChunkBuilder<'a> {
    pub(super) fn new(request: &Request<'a>, absent: &'static str) -> Self {
        let columns = 0..request.readings.len();
        let text_columns =
            columns.filter(|&column| request.readings[column] == Reading::Words).collect();
        Self { request: *request, text_columns, absent, chunk: Chunk::default() }
    }

    /// An empty builder with the same settings, for another thread.
    pub(super) fn fresh(&self) -> Self {
        Self { text_columns: self.text_columns.clone(), chunk: Chunk::default(), ..*self }
    }

    /// Adds a row from its cells, by ascending column.
    pub(super) fn row<'b>(
        &mut self,
        line: usize,
        cells: impl IntoIterator<Item = (usize, Content<'b>)>,
    ) -> Result<()> {
        let Self { request, text_columns, absent, chunk, .. } = self;
        let (mut text_columns, mut bytes_of_text) = (text_columns.iter().peekable(), 0);
        for (column, content) in cells {
            while let Some(&passed) = text_columns.next_if(|&&passed| passed <= column) {
                if passed < column {
                    chunk.push_word(passed, absent);
                }
            }
            let reading = request.readings[column];
            let text = match (content, reading) {
                (_, Reading::Nothing) => continue,
                (Content::Number(value), Reading::Numbers) => {
                    chunk.push_number(column, if value.is_finite() { value } else { f64::NAN });
                    continue;
                }
                (Content::Number(value), _) if value.is_nan() => "".into(),
                (Content::Number(value), _) => value.to_string().into(),
                (Content::Word(text), _) => text,
            };
            bytes_of_text += text.len();
            if bytes_of_text > limits::LINE_BYTES {
                return Err(limits::row_too_long(&request.header.path));
            }
            chunk.push_text(column, text.trim(), reading, request.notation);
        }
        text_columns.for_each(|&passed| chunk.push_word(passed, absent));
        chunk.end_row(line);
        Ok(())
    }

    pub(super) fn is_full(&self) -> bool {
        self.chunk.peak_bytes() >= FULL_BYTES
    }

    /// The rows since the last call.
    pub(super) fn take(&mut self) -> Chunk {
        std::mem::take(&mut self.chunk).shrunk()
    }

    /// The rows as a batch, which has no chunk if there are none.
    pub(super) fn into_batch(mut self) -> Vec<Chunk> {
        Vec::from_iter(Some(self.take()).filter(|chunk| !chunk.lines.is_empty()))
    }
}
