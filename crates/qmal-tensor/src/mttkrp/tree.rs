//! Dense MTTKRP by a dimension tree.
//!
//! The modes are cut into a leading and a trailing group, which makes the tensor a matrix without
//! moving a cell. One matrix product sums out a whole group, and serves every mode of the other. So
//! a sweep reads the tensor twice, whatever its order.

use std::ops::Range;

use ndarray::ArrayView2;
use qmal_core::{Error, Result};
use qmal_linalg::{Update, multiply};
use rayon::prelude::*;

use super::{Factors, Rows};
use crate::{DenseTensor, items_per_thread};

pub(super) struct Tree<'a> {
    tensor: &'a DenseTensor,
    /// The first mode of the trailing group.
    cut: usize,
    /// A row for each combination of indices: of the leading group, and of the trailing group.
    groups: [Rows; 2],
    /// The group whose rows hold the tensor with the other group summed out.
    kept: Option<usize>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(tensor: &'a DenseTensor, rank: usize) -> Self {
        let cut = best_cut(tensor.shape());
        let groups = sides(tensor.shape(), cut).map(|height| Rows::zeros(height, rank));
        Self { tensor, cut, groups, kept: None }
    }

    pub(super) fn bytes(shape: &[usize], rank: usize) -> u128 {
        2 * Rows::bytes(sides(shape, best_cut(shape)).iter().sum(), rank)
    }

    /// Drops the partial result, after factors have changed outside the order of a sweep.
    pub(super) fn forget(&mut self) {
        self.kept = None;
    }

    pub(super) fn mttkrp(
        &mut self,
        factors: &Factors,
        mode: usize,
        output: &mut [f64],
    ) -> Result<()> {
        let group = usize::from(mode >= self.cut);
        if self.kept != Some(group) {
            self.keep(group, factors)?;
        }
        let modes = self.modes(group);
        let partial = self.groups[group].flat(0..combinations(factors, modes.clone()));
        let [before, after] = [modes.start..mode, mode + 1..modes.end].map(|modes| {
            let mut rows = vec![0.0; combinations(factors, modes.clone()) * factors.width()];
            khatri_rao(factors, modes, &mut rows);
            rows
        });
        contract(partial, &before, &after, factors.width(), output);
        Ok(())
    }

    fn modes(&self, group: usize) -> Range<usize> {
        if group == 0 { 0..self.cut } else { self.cut..self.tensor.shape().len() }
    }

    /// Sums out the modes that are not in `group`.
    fn keep(&mut self, group: usize, factors: &Factors) -> Result<()> {
        let [leading, trailing] = sides(self.tensor.shape(), self.cut);
        let matrix = ArrayView2::from_shape((leading, trailing), self.tensor.values());
        let mut matrix = matrix.map_err(Error::other)?;
        let summed_modes = self.modes(1 - group);
        let [mut kept, mut summed] = self.groups.each_mut();
        if group == 1 {
            matrix = matrix.reversed_axes();
            (kept, summed) = (summed, kept);
        }
        khatri_rao(factors, summed_modes, summed.flat_mut(0..matrix.ncols()));
        let output = kept.view_mut(0..matrix.nrows());
        multiply(output, Update::Overwrite, matrix, summed.view(0..matrix.ncols()))
            .map_err(Error::other)?;
        self.kept = Some(group);
        Ok(())
    }
}

/// The rows and columns of the matrix that a cut makes.
fn sides(shape: &[usize], cut: usize) -> [usize; 2] {
    [shape[..cut].iter().product(), shape[cut..].iter().product()]
}

/// The cut with the smallest partial results.
fn best_cut(shape: &[usize]) -> usize {
    (1..shape.len()).min_by_key(|&cut| sides(shape, cut).iter().sum::<usize>()).unwrap_or(1)
}

fn combinations(factors: &Factors, modes: Range<usize>) -> usize {
    modes.map(|mode| factors.height(mode)).product()
}

/// Writes the product of one row from each of `modes`, for every choice, the last mode fastest.
fn khatri_rao(factors: &Factors, mut modes: Range<usize>, output: &mut [f64]) {
    let Some(last) = modes.next_back() else { return output.fill(1.0) };
    let (width, last) = (factors.width(), factors.flat(last));
    let mut prefixes = vec![0.0; output.len() / last.len() * width];
    khatri_rao(factors, modes, &mut prefixes);
    let blocks = output.par_chunks_exact_mut(last.len()).zip(prefixes.par_chunks_exact(width));
    blocks.with_min_len(items_per_thread(last.len())).for_each(|(block, prefix)| {
        for (output, row) in block.chunks_exact_mut(width).zip(last.chunks_exact(width)) {
            for ((output, entry), prefix) in output.iter_mut().zip(row).zip(prefix) {
                *output = entry * prefix;
            }
        }
    });
}

/// `output[i] = sum over b and a of before[b] partial[b, i, a] after[a]`, row by row.
fn contract(partial: &[f64], before: &[f64], after: &[f64], width: usize, output: &mut [f64]) {
    let height = output.len() / width;
    let rows = items_per_thread(partial.len() / height);
    output.par_chunks_mut(rows * width).enumerate().for_each(|(chunk, output)| {
        output.fill(0.0);
        let slabs = partial.chunks_exact(height * after.len());
        for (slab, before) in slabs.zip(before.chunks_exact(width)) {
            let fibres = slab[chunk * rows * after.len()..].chunks_exact(after.len());
            for (output, fibre) in output.chunks_exact_mut(width).zip(fibres) {
                for (row, after) in fibre.chunks_exact(width).zip(after.chunks_exact(width)) {
                    for (((sum, entry), before), after) in
                        output.iter_mut().zip(row).zip(before).zip(after)
                    {
                        *sum += before * entry * after;
                    }
                }
            }
        }
    });
}
