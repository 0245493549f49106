//! The rows of SciPy's CSR matrix, or the columns of its CSC matrix, a batch at a time.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::archive::Archive;
use super::array::Array;
use crate::{Result, limits};

/// The entries of an array that are decompressed at a time, and the most slices in a batch.
pub(super) const PIECE: usize = 1 << 16;
/// A batch ends with the slice that brings it to this many entries.
pub(super) const BATCH: usize = 1 << 19;

/// Consecutive rows or columns.
#[derive(Default)]
pub(super) struct Slices {
    /// Where each one ends in the other two.
    pub ends: Vec<usize>,
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
}

impl Slices {
    pub(super) fn cells(&self, slice: usize) -> impl Iterator<Item = (u32, f64)> {
        self.span(slice).map(|at| (self.indices[at], self.values[at]))
    }

    /// Appends a slice from cells that are sorted by index. SciPy adds any that repeat.
    pub(super) fn push(&mut self, cells: &[(u32, f64)]) {
        for equal in cells.chunk_by(|left, right| left.0 == right.0) {
            self.indices.push(equal[0].0);
            self.values.push(equal.iter().map(|cell| cell.1).sum());
        }
        self.ends.push(self.values.len());
    }

    fn span(&self, slice: usize) -> std::ops::Range<usize> {
        slice.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[slice]
    }

    /// The same slices, each with ascending indices.
    fn sorted(self) -> Self {
        let ascends =
            |slice| self.indices[self.span(slice)].is_sorted_by(|left, right| left < right);
        if (0..self.ends.len()).into_par_iter().all(ascends) {
            return self;
        }
        let mut sorted = Self::default();
        for slice in 0..self.ends.len() {
            let mut cells = Vec::from_iter(self.cells(slice));
            cells.sort_by_key(|&(index, _)| index);
            sorted.push(&cells);
        }
        sorted
    }
}

/// Two arrays that give each value an index below a bound, which fits 32 bits.
pub(super) struct Entries {
    pub indices: Array,
    pub data: Array,
    pub bound: usize,
}

impl Entries {
    /// The next `count`. The two arrays are decompressed at the same time.
    pub(super) fn read(&mut self, count: usize) -> Result<(Vec<u32>, Vec<f64>)> {
        // A damaged file may declare far more than it has.
        let room = count.min(2 * BATCH);
        let (mut indices, mut values) = (Vec::with_capacity(room), Vec::with_capacity(room));
        let counts = || (0..count).step_by(PIECE).map(|start| PIECE.min(count - start));
        let mut wide = Vec::new();
        let read_indices = |count| {
            let read = self.indices.indices(count, self.bound, &mut wide);
            read.map(|()| indices.extend(wide.drain(..).map(|index| index as u32)))
        };
        let (of_indices, of_values) = rayon::join(
            || counts().try_for_each(read_indices),
            || counts().try_for_each(|count| self.data.numbers(count, &mut values)),
        );
        of_indices.and(of_values).map(|()| (indices, values))
    }
}

pub(super) struct Compressed {
    offsets: Array,
    /// The slices whose offsets have not been read.
    unread: usize,
    /// The last offset that was read.
    end: usize,
    /// The lengths of the next slices.
    lengths: VecDeque<usize>,
    entries: Entries,
}

impl Compressed {
    pub(super) fn new(
        archive: &mut Archive,
        data: Array,
        (slices, bound): (usize, usize),
    ) -> Result<Self> {
        let mut offsets = archive.require("indptr")?;
        offsets.indices(1, 1, &mut Vec::new())?;
        let entries = Entries { indices: archive.require("indices")?, data, bound };
        Ok(Self { offsets, unread: slices, end: 0, lengths: VecDeque::new(), entries })
    }

    pub(super) fn bytes_left(&self) -> u128 {
        self.entries.data.bytes_left.saturating_add(self.entries.indices.bytes_left)
    }

    /// At least one slice, unless all have been read.
    pub(super) fn next_batch(&mut self) -> Result<Slices> {
        if self.lengths.is_empty() {
            self.read_lengths()?;
        }
        let (mut ends, mut count) = (Vec::new(), 0);
        while count < BATCH
            && let Some(length) = self.lengths.pop_front()
        {
            count += length;
            ends.push(count);
        }
        let (indices, values) = self.entries.read(count)?;
        Ok(Slices { ends, indices, values }.sorted())
    }

    fn read_lengths(&mut self) -> Result<()> {
        let (count, mut ends) = (PIECE.min(self.unread), Vec::new());
        self.offsets.indices(count, usize::MAX, &mut ends)?;
        self.unread -= count;
        let most = self.entries.bound.max(limits::COLUMNS);
        for end in ends {
            let length = end.checked_sub(self.end).filter(|&length| length <= most);
            let fault = || self.offsets.fault("must rise, by no more than a side of the matrix");
            self.lengths.push_back(length.ok_or_else(fault)?);
            self.end = end;
        }
        Ok(())
    }
}
