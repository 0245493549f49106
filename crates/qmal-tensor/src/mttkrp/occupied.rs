//! The indices that hold a cell. The other rows of a fitted factor are zeros, and cost no work.

use std::borrow::Cow;

use ndarray::{Array2, ArrayView1, ArrayView2};
use rayon::prelude::*;

use super::factors::running_totals;
use crate::{GRAIN, SparseTensor, items_per_thread};

/// For each mode, the indices that hold a cell, ascending.
pub(crate) struct Occupied {
    shape: Vec<usize>,
    indices: Vec<Vec<u32>>,
}

impl Occupied {
    pub(crate) fn all(shape: &[usize]) -> Self {
        let indices = shape.iter().map(|&size| (0..size as u32).collect()).collect();
        Self { shape: shape.to_vec(), indices }
    }

    /// The occupied indices, and for each mode the place of every cell's index among them.
    pub(crate) fn of(tensor: &SparseTensor) -> (Self, Vec<Cow<'_, [u32]>>) {
        let modes = tensor.shape().par_iter().enumerate();
        let (indices, places) = modes
            .with_min_len(items_per_thread(tensor.values().len()))
            .map(|(mode, &size)| renumber(tensor.indices(mode), size))
            .unzip();
        (Self { shape: tensor.shape().to_vec(), indices }, places)
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn indices(&self, mode: usize) -> &[u32] {
        &self.indices[mode]
    }

    pub(crate) fn heights(&self) -> impl Iterator<Item = usize> {
        self.indices.iter().map(Vec::len)
    }

    /// The whole matrix of one mode, from its occupied rows.
    pub(crate) fn expand(&self, mode: usize, rows: Array2<f64>) -> Array2<f64> {
        if rows.nrows() == self.shape[mode] {
            return rows;
        }
        self.expand_with(mode, rows.view(), &|row, whole| {
            whole.iter_mut().zip(row).for_each(|(whole, &entry)| *whole = entry);
        })
    }

    /// The same, where `write` makes each row of the whole matrix from its occupied row.
    pub(crate) fn expand_with(
        &self,
        mode: usize,
        rows: ArrayView2<'_, f64>,
        write: &(dyn Fn(ArrayView1<'_, f64>, &mut [f64]) + Sync),
    ) -> Array2<f64> {
        let (indices, rank) = (self.indices(mode), rows.ncols());
        let (mut whole, height) = (Array2::zeros((self.shape[mode], rank)), items_per_thread(rank));
        let parts = whole.as_slice_mut().expect("it is new").par_chunks_mut(height * rank);
        parts.enumerate().for_each(|(number, part)| {
            let first = number * height;
            let [start, end] = [first, first + height]
                .map(|bound| indices.partition_point(|&index| (index as usize) < bound));
            for (place, &index) in (start..).zip(&indices[start..end]) {
                write(rows.row(place), &mut part[(index as usize - first) * rank..][..rank]);
            }
        });
        whole
    }
}

/// The distinct indices and each index's place among them, by a bit for each possible index.
fn renumber(indices: &[u32], size: usize) -> (Vec<u32>, Cow<'_, [u32]>) {
    let mut words = vec![0_u64; size.div_ceil(64)];
    for &index in indices {
        let (word, bit) = (&mut words[index as usize / 64], 1 << (index % 64));
        // Most bits are set already, and a store would hold up the next load of its word.
        if *word & bit == 0 {
            *word |= bit;
        }
    }
    let mut distinct = Vec::new();
    for (number, mut word) in (0..).zip(words.iter().copied()) {
        while word != 0 {
            distinct.push(number * 64 + word.trailing_zeros());
            word &= word - 1;
        }
    }
    if distinct.len() == size {
        return (distinct, indices.into());
    }
    let before = running_totals(words.iter().map(|word| word.count_ones() as usize));
    let place = |&index: &u32| {
        let word = index as usize / 64;
        before[word] as u32 + (words[word] & ((1 << (index % 64)) - 1)).count_ones()
    };
    (distinct, indices.par_iter().with_min_len(GRAIN).map(place).collect::<Vec<_>>().into())
}
