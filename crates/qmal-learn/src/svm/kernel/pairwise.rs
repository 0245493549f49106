//! Kernels that are a function of a distance or an inner product, on rows in their fastest form.

use std::ops::Range;

use ndarray::Array2;
use qmal_core::{Context, Features, Result};

use super::GramParts;
use super::panels::Table;
use super::postings::SparseRows;

/// How a kernel value follows from two rows.
#[derive(Clone, Copy, Debug)]
pub(super) enum Formula {
    /// Of their squared distance.
    Gaussian { gamma: f64 },
    /// Of their inner product.
    Polynomial { gamma: f64, offset: f64, degree: u8 },
}

impl Formula {
    pub(super) fn uses_distance(self) -> bool {
        matches!(self, Self::Gaussian { .. })
    }

    /// Turns squared distances or inner products into kernel values.
    #[inline(always)]
    pub(super) fn apply(self, values: &mut [f64]) {
        match self {
            Self::Gaussian { gamma } => {
                for value in values {
                    *value = decay(gamma * *value);
                }
            }
            Self::Polynomial { gamma, offset, degree } => {
                for values in values.chunks_mut(64) {
                    let mut bases = [0.0; 64];
                    for (base, value) in bases.iter_mut().zip(&mut *values) {
                        *base = gamma * *value + offset;
                        *value = *base;
                    }
                    for _ in 1..degree {
                        values.iter_mut().zip(&bases).for_each(|(value, base)| *value *= base);
                    }
                }
            }
        }
    }
}

/// `exp(-x)` for `x >= 0` within a few roundings, in a form that vectorises, as libm's does not.
#[inline(always)]
fn decay(x: f64) -> f64 {
    /// Past this the result is 0, so that products with it never become slow subnormal numbers.
    const NEGLIGIBLE: f64 = 300.0;
    /// Adding this rounds to an integer, and leaves it in the lowest bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    /// ln 2 in two parts, the first so short that its multiples are exact.
    const LN_2: (f64, f64) = (0.693_145_751_953_125, 1.428_606_820_309_417_3e-6);
    const TAYLOR: [f64; 13] = {
        let (mut terms, mut power) = ([1.0; 13], 1);
        while power < terms.len() {
            terms[power] = terms[power - 1] / power as f64;
            power += 1;
        }
        terms
    };

    let rounded = ROUNDER - x * std::f64::consts::LOG2_E;
    let exponent = rounded - ROUNDER;
    let rest = (-x - exponent * LN_2.0) - exponent * LN_2.1;
    // Even and odd powers apart make two short chains of operations in place of one long one.
    let (square, mut even, mut odd) = (rest * rest, TAYLOR[12], 0.0);
    for half in (0..6).rev() {
        even = even * square + TAYLOR[2 * half];
        odd = odd * square + TAYLOR[2 * half + 1];
    }
    let scaled = (even + odd * rest).to_bits().wrapping_add(rounded.to_bits() << 52);
    if x > NEGLIGIBLE { 0.0 } else { f64::from_bits(scaled) }
}

/// Rows that are ready for any part of their Gram matrix.
pub(super) struct Pairwise {
    rows: Encoded,
    formula: Formula,
}

enum Encoded {
    Bits { words: Vec<u64>, width: usize },
    Dense(Features),
    Sparse(SparseRows),
}

impl Pairwise {
    pub(super) fn new(rows: &Features, formula: Formula) -> Self {
        let rows = as_bits(rows).unwrap_or_else(|| match rows.as_sparse() {
            Some(matrix) => Encoded::Sparse(SparseRows::new(matrix)),
            None => Encoded::Dense(rows.clone()),
        });
        Self { rows, formula }
    }

    pub(super) fn block(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        super::block_of(self, &Vec::from_iter(rows), &Vec::from_iter(columns), context)
    }
}

impl GramParts for Pairwise {
    fn fill(
        &self,
        rows: &[usize],
        columns: &[usize],
        out: &mut [&mut [f64]],
        context: &Context,
    ) -> Result<()> {
        match &self.rows {
            Encoded::Bits { words, width } => {
                Table { cells: words, width: *width }.fill(self.formula, rows, columns, out);
            }
            Encoded::Dense(features) => {
                let table = Table { cells: features.stored_values(), width: features.ncols() };
                table.fill(self.formula, rows, columns, out);
            }
            Encoded::Sparse(sparse) => sparse.fill(self.formula, rows, columns, out),
        }
        Ok(context.check_cancelled()?)
    }
}

/// Rows of 0 and 1 at 64 columns a word, unless they are so sparse that most words would be empty.
fn as_bits(rows: &Features) -> Option<Encoded> {
    let (stored, width) = (rows.stored_values(), rows.ncols().div_ceil(64).max(1));
    let is_bit = |value: &f64| (*value == 0.0) | (*value == 1.0);
    let all_bits = |values: &[f64]| values.iter().fold(true, |all, value| all & is_bit(value));
    if width.saturating_mul(rows.nrows()) > stored.len() || !stored.chunks(1024).all(all_bits) {
        return None;
    }
    let mut words = vec![0; width * rows.nrows()];
    for (words, row) in words.chunks_mut(width).zip(rows.rows()) {
        if let qmal_core::Row::Dense(values) = row {
            for (word, values) in words.iter_mut().zip(values.chunks(64)) {
                *word = values.iter().rfold(0, |word, &value| word << 1 | u64::from(value != 0.0));
            }
        } else {
            row.non_zeros().for_each(|(column, _)| words[column / 64] |= 1 << (column % 64));
        }
    }
    Some(Encoded::Bits { words, width })
}

#[cfg(test)]
mod tests {
    use super::decay;

    #[test]
    fn decay_is_the_exponential_within_a_few_roundings() {
        for x in (0..30_000).map(|step| f64::from(step) * 0.009_973) {
            assert!((decay(x) / (-x).exp() - 1.0).abs() < 1e-15, "at {x}");
        }
        assert_eq!([0.0, 1e3, f64::INFINITY].map(decay), [1.0, 0.0, 0.0]);
    }
}
