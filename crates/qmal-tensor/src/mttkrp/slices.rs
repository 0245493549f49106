//! The compressed layout of a sparse tensor for one mode.

use std::borrow::Cow;
use std::ops::Range;

use qmal_core::Result;
use qmal_runtime::Buffer;
use rayon::prelude::*;

use super::factors::running_totals;
use super::kernel::{self, Piece, VALUE_WORDS};
use super::{Factors, Occupied};
use crate::tensor::{MAX_MODE_SIZE, ensure_count};
use crate::{GRAIN, HUGE_PAGES_FROM, SparseTensor, items_per_thread};

/// The cells that one thread takes at a time, whichever slices they lie in.
const PIECE: usize = 1 << 14;

/// The most threads that share one mode's layout. Each reads all the indices in that mode.
const MOST_PARTS: usize = 6;
/// The cells among which such a thread picks its own at a time.
const PICKED_AT_ONCE: usize = 1 << 10;

/// The cells grouped by their index in one mode, as a CSR matrix groups them by row.
pub(crate) struct Slices {
    /// The first cell of each occupied slice, and then the end.
    starts: Vec<usize>,
    /// For each cell, its value and then the other modes' rows in the stack of [`Factors`].
    records: Buffer<u32>,
    record_length: usize,
}

impl Slices {
    /// The layouts for `modes`, each by one counting sort.
    pub(crate) fn build(
        tensor: &SparseTensor,
        modes: Range<usize>,
    ) -> Result<(Occupied, Vec<Self>)> {
        let (occupied, places) = Occupied::of(tensor);
        let first_rows = running_totals(occupied.heights());
        ensure_count(
            "the number of indices in use",
            first_rows[places.len()].max(1),
            MAX_MODE_SIZE,
        )?;
        let modes = modes.into_par_iter().with_min_len(items_per_thread(tensor.values().len()));
        let slices = modes.map(|mode| Self::new(tensor.values(), &places, &first_rows, mode));
        Ok((occupied, slices.collect()))
    }

    /// The peak memory of [`Slices::build`] for this many modes, with the tensor itself.
    pub(crate) fn bytes(tensor: &SparseTensor, modes: usize) -> u128 {
        (modes as u128 + 1) * SparseTensor::bytes(tensor.shape().len(), tensor.values().len())
    }

    fn new(values: &[f64], places: &[Cow<'_, [u32]>], first_rows: &[usize], mode: usize) -> Self {
        let mut counts = vec![0_u32; first_rows[mode + 1] - first_rows[mode]];
        places[mode].iter().for_each(|&slice| counts[slice as usize] += 1);
        let starts = running_totals(counts.iter().map(|&count| count as usize));

        let others: Vec<_> = (0..places.len())
            .filter(|&other| other != mode)
            .map(|other| (&*places[other], first_rows[other] as u32))
            .collect();
        let record_length = VALUE_WORDS + others.len();
        let words = values.len() * record_length;
        let mut records = Buffer::zeroed_with_huge_pages_from(HUGE_PAGES_FROM, words);
        let fill = |(slices, records): (Range<usize>, &mut [u32])| {
            let own = &starts[slices.clone()];
            let mut next: Vec<_> = own.iter().map(|&start| (start - own[0]) as u32).collect();
            for_each_within(&places[mode], slices, |cell, slice| {
                let record = &mut records[next[slice] as usize * record_length..][..record_length];
                next[slice] += 1;
                record[..VALUE_WORDS].copy_from_slice(&kernel::value_words(values[cell]));
                for (row, (places, first_row)) in record[VALUE_WORDS..].iter_mut().zip(&others) {
                    *row = first_row + places[cell];
                }
            });
        };
        // The layout is the same however the slices are shared out.
        let parts = values.len().div_ceil(GRAIN).min(rayon::current_num_threads()).min(MOST_PARTS);
        let first_slice = |part| starts.partition_point(|&at| at * parts < values.len() * part);
        let mut rest = &mut *records;
        let part = |part| {
            let slices = first_slice(part)..first_slice(part + 1);
            let words = (starts[slices.end] - starts[slices.start]) * record_length;
            (slices, rest.split_off_mut(..words).expect("a record a cell"))
        };
        (0..parts).map(part).collect::<Vec<_>>().into_par_iter().for_each(fill);
        Self { starts, records, record_length }
    }

    /// Writes the MTTKRP into `output`, a padded row for each slice.
    ///
    /// Given this mode's `own` factor, each value is first divided by the model's value of its cell.
    pub(crate) fn sum(&self, factors: &Factors, own: Option<&[f64]>, output: &mut [f64]) {
        let width = factors.width();
        let cells = self.records.len() / self.record_length;
        // A piece writes the rows of the slices that start in it. Its share of a slice that started
        // earlier is added afterwards, in a fixed order.
        let mut rest = &mut *output;
        let pieces: Vec<_> = (0..cells)
            .step_by(PIECE)
            .map(|first| {
                let cells = first..cells.min(first + PIECE);
                let [first, end] = [cells.start, cells.end]
                    .map(|cell| self.starts.partition_point(|&start| start < cell));
                let output = rest.split_off_mut(..(end - first) * width).expect("a row a slice");
                (cells, first, output)
            })
            .collect();
        let shares: Vec<_> = pieces
            .into_par_iter()
            .map(|(cells, first, output)| {
                let sum = |first_slice: usize, output: &mut [f64]| {
                    let piece = Piece {
                        records: &self.records,
                        record_length: self.record_length,
                        cells: cells.clone(),
                        starts: &self.starts[first_slice..],
                        stack: factors.stack(),
                        own: own.map(|own| &own[first_slice * width..]),
                        output,
                        width,
                    };
                    kernel::instruction_set(factors.rank()).dispatch(piece);
                };
                sum(first, output);
                (self.starts[first] > cells.start).then(|| {
                    let mut share = vec![0.0; width];
                    sum(first - 1, &mut share);
                    (first - 1, share)
                })
            })
            .collect();
        for (slice, share) in shares.into_iter().flatten() {
            output[slice * width..].iter_mut().zip(share).for_each(|(sum, share)| *sum += share);
        }
    }

    /// Hands each cell's value and the model's to `visitor`, where `own` is this mode's factor.
    pub(crate) fn visit(&self, factors: &Factors, own: &[f64], mut visitor: impl FnMut(f64, f64)) {
        let (width, stack) = (factors.width(), factors.stack());
        let mut product = vec![0.0; width];
        for (own, cells) in own.chunks_exact(width).zip(self.starts.windows(2)) {
            let records =
                &self.records[cells[0] * self.record_length..cells[1] * self.record_length];
            for record in records.chunks_exact(self.record_length) {
                product.copy_from_slice(own);
                for &row in &record[VALUE_WORDS..] {
                    let row = &stack[row as usize * width..];
                    product.iter_mut().zip(row).for_each(|(product, entry)| *product *= entry);
                }
                visitor(kernel::value(record), product.iter().sum());
            }
        }
    }
}

/// Calls `visit` with each cell whose place is among `slices`, and that place counted from their first.
fn for_each_within(places: &[u32], slices: Range<usize>, mut visit: impl FnMut(usize, usize)) {
    let mut picked = [0; PICKED_AT_ONCE];
    for (first, some) in (0..).step_by(PICKED_AT_ONCE).zip(places.chunks(PICKED_AT_ONCE)) {
        // A branch on each place could not be predicted.
        let mut count = 0;
        for (at, &place) in (0_u16..).zip(some) {
            picked[count] = at;
            count += usize::from((place as usize).wrapping_sub(slices.start) < slices.len());
        }
        for at in picked[..count].iter().map(|&at| usize::from(at)) {
            visit(first + at, some[at] as usize - slices.start);
        }
    }
}
