//! What `scipy.sparse.save_npz` writes. CSR is streamed; CSC and COO are held whole, to be sorted.

use std::cmp::Reverse;

use qmal_core::Context;

use super::archive::Archive;
use super::array::Array;
use super::compressed::{BATCH, Compressed, Entries, PIECE, Slices};
use crate::error::shown;
use crate::read::Chunk;
use crate::{Error, Result, limits};

/// A row, a column and a value.
type Entry = (u32, u32, f64);

pub(super) struct Sparse {
    pub shape: (usize, usize),
    source: Source,
    /// The rows that were read last, each in order, and how many of them have been handed out.
    rows: Slices,
    taken: usize,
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
        Ok(Some(Self { shape, source, rows: Slices::default(), taken: 0 }))
    }

    pub(super) fn bytes_left(&self) -> u128 {
        match &self.source {
            Source::Streamed(rows) => rows.bytes_left(),
            Source::Held(_) => 0,
        }
    }

    /// The ascending columns of `row`, which is the next, with their values.
    pub(super) fn next_row(&mut self, row: usize) -> Result<impl Iterator<Item = (usize, f64)>> {
        self.read_on(row)?;
        self.taken += 1;
        Ok(self.rows.cells(self.taken - 1).map(|(column, value)| (column as usize, value)))
    }

    /// Many rows from `row` on without a copy, if no value among them is 0 or missing.
    pub(super) fn next_chunk(&mut self, row: usize) -> Result<Option<Chunk>> {
        self.read_on(row)?;
        let is_plain = |all, value: &f64| all & value.is_finite() & (*value != 0.0);
        if self.taken > 0 || !self.rows.values.iter().fold(true, is_plain) {
            return Ok(None);
        }
        let Slices { ends, indices, values } = std::mem::take(&mut self.rows);
        Ok(Some(Chunk::of_numbers(row, ends, indices, values).shrunk()))
    }

    /// Reads a batch from `row` on, unless some rows are left.
    fn read_on(&mut self, row: usize) -> Result<()> {
        if self.taken < self.rows.ends.len() {
            return Ok(());
        }
        self.taken = 0;
        self.rows = match &mut self.source {
            Source::Streamed(rows) => rows.next_batch()?,
            Source::Held(held) => {
                let mut rows = Slices::default();
                for row in (row..self.shape.0).take(PIECE) {
                    let own = std::iter::from_fn(|| held.pop_if(|entry| entry.0 as usize == row));
                    rows.push(&Vec::from_iter(own.map(|(_, column, value)| (column, value))));
                    if rows.values.len() >= BATCH {
                        break;
                    }
                }
                held.shrink_to_fit();
                rows
            }
        };
        Ok(())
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
            let mut numbers = 0..columns as u32;
            while !numbers.is_empty() {
                let batch = by_column.next_batch()?;
                for (at, column) in (0..batch.ends.len()).zip(&mut numbers) {
                    held.extend(batch.cells(at).map(|(row, value)| (row, column, value)));
                }
            }
        }
        "coo" => {
            let mut of_rows = archive.require("row")?;
            let mut entries = Entries { indices: archive.require("col")?, data, bound: columns };
            while held.len() < stored {
                let (count, mut row_indices) = (PIECE.min(stored - held.len()), Vec::new());
                let (columns, values) = entries.read(count)?;
                of_rows.indices(count, rows, &mut row_indices)?;
                let cells = row_indices.into_iter().zip(columns).zip(values);
                held.extend(cells.map(|((row, column), value)| (row as u32, column, value)));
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
