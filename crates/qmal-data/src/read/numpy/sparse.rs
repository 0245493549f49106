//! What `scipy.sparse.save_npz` writes. CSR is streamed; CSC and COO are held whole, to be sorted.

use qmal_core::Context;

use super::Cells;
use super::archive::Archive;
use super::array::Array;
use crate::error::shown;
use crate::read::Content;
use crate::{Error, Result, limits};

/// The entries that are read at a time.
const PIECE: usize = 1 << 16;

/// A row, a column and a value.
type Entry = (usize, usize, f64);

pub(super) struct Sparse {
    pub shape: (usize, usize),
    source: Source,
    row: Vec<Entry>,
}

enum Source {
    Streamed(Box<Compressed>),
    /// By descending row.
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
        let (rows, columns, path) = (sides[0], sides[1], archive.path.clone());
        if columns > limits::COLUMNS {
            return Err(limits::too_many_columns(&path));
        }
        let data = archive.require("data")?;
        let stored = data.length().ok_or_else(|| data.fault("must be a vector"))?;
        if format != "csr" {
            let bytes = (2 * stored as u128 + rows as u128) * size_of::<Entry>() as u128;
            context.budget().require(format_args!("sorting {} by row", path.display()), bytes)?;
        }

        let mut held = Vec::new();
        match &*format {
            "csr" => {
                let source = Source::Streamed(Box::new(Compressed::new(archive, data, columns)?));
                return Ok(Some(Self { shape: (rows, columns), source, row: Vec::new() }));
            }
            "csc" => {
                let mut by_column = Compressed::new(archive, data, rows)?;
                (0..columns).try_for_each(|column| by_column.next(column, &mut held))?;
                held.iter_mut().for_each(|entry| *entry = (entry.1, entry.0, entry.2));
            }
            "coo" => {
                let (mut of_rows, mut row_indices) = (archive.require("row")?, Vec::new());
                let indices = archive.require("col")?;
                Values { indices, data, bound: columns }.read(0, stored, &mut held)?;
                for piece in held.chunks_mut(PIECE) {
                    of_rows.indices(piece.len(), rows, &mut row_indices)?;
                    piece
                        .iter_mut()
                        .zip(row_indices.drain(..))
                        .for_each(|(entry, row)| entry.0 = row);
                }
            }
            other => {
                let reason = format_args!(
                    "the sparse format `{}` is not read; save it with .tocsr()",
                    shown(other)
                );
                return Err(Error::malformed(&path, reason));
            }
        }
        held.sort_by_key(|&(row, ..)| std::cmp::Reverse(row));
        Ok(Some(Self { shape: (rows, columns), source: Source::Held(held), row: Vec::new() }))
    }

    pub(super) fn bytes_left(&self) -> u128 {
        match &self.source {
            Source::Streamed(rows) => {
                rows.values.data.bytes_left.saturating_add(rows.values.indices.bytes_left)
            }
            Source::Held(_) => 0,
        }
    }

    /// Appends a row's cells, of which SciPy adds any that repeat, and returns how many it read.
    pub(super) fn next_row(&mut self, row: usize, cells: &mut Cells) -> Result<usize> {
        self.row.clear();
        match &mut self.source {
            Source::Streamed(rows) => rows.next(row, &mut self.row)?,
            Source::Held(held) => {
                self.row.extend(std::iter::from_fn(|| held.pop_if(|entry| entry.0 == row)))
            }
        }
        self.row.sort_by_key(|&(_, column, _)| column);
        let sum =
            |equal: &[Entry]| (equal[0].1, equal.iter().map(|entry| entry.2).sum::<f64>().into());
        cells.extend(self.row.chunk_by(|left, right| left.1 == right.1).map(sum));
        Ok(self.row.len())
    }
}

/// Values, each with an index below a bound.
struct Values {
    indices: Array,
    data: Array,
    bound: usize,
}

impl Values {
    /// Appends `(slice, index, value)` for the next `count`.
    fn read(&mut self, slice: usize, count: usize, entries: &mut Vec<Entry>) -> Result<()> {
        let (wanted, mut indices) = (entries.len() + count, Vec::with_capacity(PIECE.min(count)));
        for start in (0..count).step_by(PIECE) {
            let piece = PIECE.min(count - start);
            self.indices.indices(piece, self.bound, &mut indices)?;
            let entry = |(index, content)| match content {
                Content::Number(value) => Some((slice, index, value)),
                Content::Word(text) => Some((slice, index, text.parse().ok()?)),
            };
            entries.extend(indices.drain(..).zip(self.data.contents(piece)?).filter_map(entry));
        }
        if entries.len() < wanted {
            return Err(self.data.fault("must hold numbers"));
        }
        Ok(())
    }
}

/// The rows of a CSR matrix, or the columns of a CSC one.
struct Compressed {
    offsets: Array,
    values: Values,
    /// Where the last slice ended.
    end: usize,
}

impl Compressed {
    fn new(archive: &mut Archive, data: Array, bound: usize) -> Result<Self> {
        let mut offsets = archive.require("indptr")?;
        offsets.indices(1, 1, &mut Vec::new())?;
        Ok(Self {
            offsets,
            values: Values { indices: archive.require("indices")?, data, bound },
            end: 0,
        })
    }

    fn next(&mut self, slice: usize, entries: &mut Vec<Entry>) -> Result<()> {
        let mut end = Vec::new();
        self.offsets.indices(1, usize::MAX, &mut end)?;
        let most = self.values.bound.max(limits::COLUMNS);
        let count = end[0].checked_sub(self.end).filter(|&count| count <= most);
        let count = count
            .ok_or_else(|| self.offsets.fault("must rise, by no more than a side of the matrix"))?;
        self.end = end[0];
        self.values.read(slice, count, entries)
    }
}
