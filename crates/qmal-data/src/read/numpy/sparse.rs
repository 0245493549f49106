//! What `scipy.sparse.save_npz` writes. CSR is streamed; CSC and COO are held whole, to be sorted.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;

use qmal_core::Context;

use super::archive::Archive;
use super::array::Array;
use crate::error::shown;
use crate::{Error, Result, limits};

/// The entries that are read at a time.
const PIECE: usize = 1 << 16;

/// A row, a column and a value.
type Entry = (u32, u32, f64);

pub(super) struct Sparse {
    pub shape: (usize, usize),
    source: Source,
    /// A row that had to be put in order.
    columns: Vec<usize>,
    values: Vec<f64>,
}

enum Source {
    Streamed(Box<Compressed>),
    /// By descending row and column.
    Held(Vec<Entry>),
}

impl Sparse {
    /// Takes the matrix's arrays out of the archive, if it has such a matrix.
    pub(super) fn open(archive: &mut Archive, context: &Context) -> Result<Option<Self>> {
        let Some(mut format) = archive.take("format") else { return Ok(None) };
        let (format, mut sides) = (format.words(1, context)?.concat(), Vec::new());
        let mut shape = archive.require("shape")?;
        if shape.shape != [2] {
            return Err(shape.fault("must have two entries"));
        }
        shape.indices(2, usize::MAX, &mut sides)?;
        let shape = (sides[0], sides[1]);
        if shape.1 > limits::COLUMNS {
            return Err(limits::too_many_columns(&archive.path));
        }
        let data = archive.require("data")?;
        let stored = data.length().ok_or_else(|| data.fault("must be a vector"))?;
        let source = match &*format {
            "csr" => Source::Streamed(Box::new(Compressed::new(archive, data, shape)?)),
            _ => {
                let what = format_args!("sorting {} by row", archive.path.display());
                let entries = stored as u128 + shape.0 as u128;
                context.budget().require(what, entries * size_of::<Entry>() as u128)?;
                Source::Held(sorted_entries(archive, &format, data, shape, stored)?)
            }
        };
        Ok(Some(Self { shape, source, columns: Vec::new(), values: Vec::new() }))
    }

    pub(super) fn bytes_left(&self) -> u128 {
        match &self.source {
            Source::Streamed(rows) => {
                rows.piece.data.bytes_left.saturating_add(rows.piece.index_array.bytes_left)
            }
            Source::Held(_) => 0,
        }
    }

    /// A row's ascending columns and their values. SciPy adds any that repeat.
    pub(super) fn next_row(&mut self, row: usize) -> Result<(&[usize], &[f64])> {
        let mut cells = Vec::new();
        match &mut self.source {
            Source::Streamed(rows) => {
                let (columns, values) = rows.next()?;
                if columns.is_sorted_by(|left, right| left < right) {
                    return Ok((columns, values));
                }
                cells.extend(columns.iter().copied().zip(values.iter().copied()));
                cells.sort_by_key(|&(column, _)| column);
            }
            Source::Held(held) => {
                let own = std::iter::from_fn(|| held.pop_if(|entry| entry.0 as usize == row));
                cells.extend(own.map(|(_, column, value)| (column as usize, value)));
                if held.capacity() - held.len() > PIECE {
                    held.shrink_to_fit();
                }
            }
        }
        self.columns.clear();
        self.values.clear();
        for equal in cells.chunk_by(|left, right| left.0 == right.0) {
            self.columns.push(equal[0].0);
            self.values.push(equal.iter().map(|cell| cell.1).sum());
        }
        Ok((&self.columns, &self.values))
    }
}

/// All the `stored` entries of a CSC or COO matrix, the last row's first.
fn sorted_entries(
    archive: &mut Archive,
    format: &str,
    data: Array,
    (rows, columns): (usize, usize),
    stored: usize,
) -> Result<Vec<Entry>> {
    if u32::try_from(rows).is_err() {
        return Err(limits::past(&archive.path, u32::MAX as usize, "rows in a CSC or COO matrix"));
    }
    let mut held = Vec::new();
    match format {
        "csc" => {
            let mut by_column = Compressed::new(archive, data, (columns, rows))?;
            for column in 0..columns as u32 {
                let (rows, values) = by_column.next()?;
                held.extend(rows.iter().zip(values).map(|(&row, &it)| (row as u32, column, it)));
            }
        }
        "coo" => {
            let mut of_rows = archive.require("row")?;
            let mut piece = Piece::new(archive.require("col")?, data, columns);
            while held.len() < stored {
                let (count, mut row_indices) = (PIECE.min(stored - held.len()), Vec::new());
                piece.read(count)?;
                of_rows.indices(count, rows, &mut row_indices)?;
                let cells = row_indices.iter().zip(&piece.indices).zip(&piece.values);
                held.extend(cells.map(|((&row, &column), &it)| (row as u32, column as u32, it)));
            }
        }
        other => {
            let reason = format_args!(
                "the sparse format `{}` is not read; save it with .tocsr()",
                shown(other)
            );
            return Err(Error::malformed(&archive.path, reason));
        }
    }
    held.sort_unstable_by_key(|&(row, column, _)| {
        Reverse(u64::from(row) << 32 | u64::from(column))
    });
    Ok(held)
}

/// Some consecutive values, each with an index below a bound.
struct Piece {
    index_array: Array,
    data: Array,
    bound: usize,
    indices: Vec<usize>,
    values: Vec<f64>,
}

impl Piece {
    fn new(index_array: Array, data: Array, bound: usize) -> Self {
        Self { index_array, data, bound, indices: Vec::new(), values: Vec::new() }
    }

    /// Moves on to the next `count`. The two arrays are decompressed at the same time.
    fn read(&mut self, count: usize) -> Result<()> {
        let Self { index_array, data, bound, indices, values } = self;
        indices.clear();
        values.clear();
        let counts = || (0..count).step_by(PIECE).map(|start| PIECE.min(count - start));
        let (of_indices, of_values) = rayon::join(
            || counts().try_for_each(|count| index_array.indices(count, *bound, indices)),
            || counts().try_for_each(|count| data.numbers(count, values)),
        );
        of_indices.and(of_values)
    }
}

/// The rows of a CSR matrix, or the columns of a CSC one.
struct Compressed {
    offsets: Array,
    /// The slices whose offsets have not been read.
    unread: usize,
    /// The last offset that was read.
    end: usize,
    /// The lengths of the next slices.
    lengths: VecDeque<usize>,
    piece: Piece,
    /// What has not been handed out of the piece, which ends where a slice does.
    left: Range<usize>,
}

impl Compressed {
    fn new(archive: &mut Archive, data: Array, (slices, bound): (usize, usize)) -> Result<Self> {
        let mut offsets = archive.require("indptr")?;
        offsets.indices(1, 1, &mut Vec::new())?;
        let piece = Piece::new(archive.require("indices")?, data, bound);
        Ok(Self { offsets, unread: slices, end: 0, lengths: VecDeque::new(), piece, left: 0..0 })
    }

    /// The indices and values of the next slice.
    fn next(&mut self) -> Result<(&[usize], &[f64])> {
        if self.lengths.is_empty() {
            self.read_lengths()?;
        }
        let length = self.lengths.pop_front().unwrap_or(0);
        if self.left.len() < length {
            let mut count = length;
            for &next in &self.lengths {
                if count >= PIECE {
                    break;
                }
                count += next;
            }
            self.piece.read(count)?;
            self.left = 0..count;
        }
        let span = self.left.start..self.left.start + length;
        self.left.start = span.end;
        Ok((&self.piece.indices[span.clone()], &self.piece.values[span]))
    }

    fn read_lengths(&mut self) -> Result<()> {
        let (count, mut ends) = (PIECE.min(self.unread), Vec::new());
        self.offsets.indices(count, usize::MAX, &mut ends)?;
        self.unread -= count;
        let most = self.piece.bound.max(limits::COLUMNS);
        for end in ends {
            let length = end.checked_sub(self.end).filter(|&length| length <= most);
            let fault = || self.offsets.fault("must rise, by no more than a side of the matrix");
            self.lengths.push_back(length.ok_or_else(fault)?);
            self.end = end;
        }
        Ok(())
    }
}
