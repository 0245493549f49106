//! Kernel values of sparse rows, through an index from each feature to the rows that have it.

use qmal_core::{DistinctRows, SparseMatrix};
use rayon::prelude::*;

use super::pairwise::Formula;
use crate::svm::combine::vectorised;

/// Sparse rows over the features that occur, so that no table grows with the nominal width.
pub(super) struct SparseRows {
    offsets: Vec<usize>,
    entries: Vec<(usize, f64)>,
    squared_lengths: Vec<f64>,
    features: usize,
}

impl SparseRows {
    pub(super) fn new(matrix: &SparseMatrix) -> Self {
        let DistinctRows { first, group_of } = DistinctRows::of(matrix.columns().iter());
        let squares = |span: &[usize]| {
            matrix.values()[span[0]..span[1]].iter().map(|value| value * value).sum()
        };
        Self {
            offsets: matrix.offsets().to_vec(),
            entries: group_of.into_iter().zip(matrix.values().iter().copied()).collect(),
            squared_lengths: matrix.offsets().windows(2).map(squares).collect(),
            features: first.len(),
        }
    }

    /// [`GramParts::fill`](super::GramParts::fill), in parallel over rows.
    pub(super) fn fill(
        &self,
        formula: Formula,
        rows: &[usize],
        columns: &[usize],
        out: &mut [&mut [f64]],
    ) {
        let (starts, postings) = self.index(rows, columns);
        let lengths: Vec<_> = columns.iter().map(|&row| self.squared_lengths[row]).collect();
        rows.par_iter().zip(out).with_min_len(8).for_each(|(&row, out)| {
            out.fill(0.0);
            for &(feature, value) in self.row(row) {
                for &(at, other) in &postings[starts[feature]..starts[feature + 1]] {
                    out[at] += value * other;
                }
            }
            let own_length = self.squared_lengths[row];
            vectorised(
                #[inline(always)]
                || {
                    if formula.uses_distance() {
                        for (value, length) in out.iter_mut().zip(&lengths) {
                            *value = (own_length + length - 2.0 * *value).abs();
                        }
                    }
                    formula.apply(out);
                },
            );
        });
    }

    fn row(&self, row: usize) -> &[(usize, f64)] {
        &self.entries[self.offsets[row]..self.offsets[row + 1]]
    }

    /// Where each feature's postings start, and the postings: `(position in columns, value)`.
    /// Only features that `rows` have get any.
    fn index(&self, rows: &[usize], columns: &[usize]) -> (Vec<usize>, Vec<(usize, f64)>) {
        let mut wanted = vec![false; self.features];
        rows.iter().flat_map(|&row| self.row(row)).for_each(|&(feature, _)| wanted[feature] = true);
        let entries = || {
            let of_row = |(at, &row)| self.row(row).iter().map(move |&entry| (at, entry));
            columns.iter().enumerate().rev().flat_map(of_row).filter(|(_, entry)| wanted[entry.0])
        };
        let mut starts = vec![0; self.features + 1];
        entries().for_each(|(_, (feature, _))| starts[feature] += 1);
        (0..self.features).for_each(|feature| starts[feature + 1] += starts[feature]);
        // Filled from the back, so each end moves down to its start.
        let mut postings = vec![(0, 0.0); starts[self.features]];
        entries().for_each(|(at, (feature, value))| {
            starts[feature] -= 1;
            postings[starts[feature]] = (at, value);
        });
        (starts, postings)
    }
}
