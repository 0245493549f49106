//! The compressed layout of a sparse tensor for one mode.

use std::ops::Range;

use qmal_core::Result;
use rayon::prelude::*;

use super::factors::running_totals;
use super::kernel::{self, Piece, VALUE_WORDS};
use super::{Factors, Occupied};
use crate::tensor::{MAX_MODE_SIZE, ensure_count};
use crate::{SparseTensor, items_per_thread};

/// The cells that one thread takes at a time, whichever slices they lie in.
const PIECE: usize = 1 << 14;

/// The cells grouped by their index in one mode, as a CSR matrix groups them by row.
pub(crate) struct Slices {
    /// The first cell of each occupied slice, and then the end.
    starts: Vec<usize>,
    /// For each cell, its value and then the other modes' rows in the stack of [`Factors`].
    records: Vec<u32>,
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

    /// The peak memory of [`Slices::build`] for this many modes.
    pub(crate) fn bytes(tensor: &SparseTensor, modes: usize) -> u128 {
        (modes as u128 + 1) * SparseTensor::bytes(tensor.shape().len(), tensor.values().len())
    }

    fn new(values: &[f64], places: &[Vec<u32>], first_rows: &[usize], mode: usize) -> Self {
        let mut counts = vec![0_u32; first_rows[mode + 1] - first_rows[mode]];
        places[mode].iter().for_each(|&slice| counts[slice as usize] += 1);
        let starts = running_totals(counts.iter().map(|&count| count as usize));

        let others: Vec<_> = (0..places.len())
            .filter(|&other| other != mode)
            .map(|other| (places[other].as_slice(), first_rows[other] as u32))
            .collect();
        let record_length = VALUE_WORDS + others.len();
        let mut records = vec![0; values.len() * record_length];
        let mut next: Vec<_> = starts.iter().map(|&start| start as u32).collect();
        for (cell, (&slice, &value)) in places[mode].iter().zip(values).enumerate() {
            let next = &mut next[slice as usize];
            let record = &mut records[*next as usize * record_length..][..record_length];
            *next += 1;
            record[..VALUE_WORDS].copy_from_slice(&kernel::value_words(value));
            for (row, (places, first_row)) in record[VALUE_WORDS..].iter_mut().zip(&others) {
                *row = first_row + places[cell];
            }
        }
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
