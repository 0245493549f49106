//! How far a feature has moved between two sets of rows.

use serde::{Deserialize, Serialize};

use crate::Row;

/// Means that differ by less than this share of their size differ only by rounding.
const ROUNDING: f64 = 1e-9;

/// What one column held in some rows. The default is a column of zeros.
///
/// The moments are those of `asinh(value)`, which is the value near 0 and its logarithm far from
/// it, so that one huge count does not decide them. Missing cells are left out.
///
/// ```
/// use qmal_core::{ColumnSummary, Features};
///
/// let summaries = |rows| ColumnSummary::of_rows(2, Features::from(rows).rows());
/// let before = summaries(ndarray::array![[0.0, 1.0], [0.0, 0.0]]);
/// let after = summaries(ndarray::array![[1.0, 0.0], [1.0, 1.0]]);
/// assert_eq!([before[0].shift(&after[0]), before[1].shift(&after[1])], [1.0, 0.0]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnSummary {
    /// The share of its values that are not 0.
    pub non_zero_share: f64,
    /// The mean of `asinh(value)`.
    pub mean: f64,
    /// The variance of `asinh(value)`.
    pub variance: f64,
}

impl ColumnSummary {
    /// The summary of each of `width` columns, in O(width + non-zero values).
    pub fn of_rows<'a>(width: usize, rows: impl IntoIterator<Item = Row<'a>>) -> Vec<Self> {
        let mut sums = ColumnSums::new(width);
        rows.into_iter().for_each(|row| sums.add(row));
        sums.summaries()
    }

    /// The summary of rows that are drawn from several sets, each with its share. They sum to 1.
    pub fn mixed(parts: &[(f64, Self)]) -> Self {
        let average = |of: &dyn Fn(&Self) -> f64| -> f64 {
            parts.iter().map(|(share, part)| share * of(part)).sum()
        };
        let mean = average(&|part| part.mean);
        Self {
            non_zero_share: average(&|part| part.non_zero_share),
            variance: average(&|part| part.variance + (part.mean - mean).powi(2)),
            mean,
        }
    }

    /// How far the column moved, from 0 to 1, where it alone tells the two sets of rows apart.
    ///
    /// It is the column's correlation with the set, if both were equally large:
    /// `|m1 - m2| / sqrt((m1 - m2)^2 + 2 (v1 + v2))`, for means `m` and variances `v`.
    pub fn shift(&self, later: &Self) -> f64 {
        let gap = (later.mean - self.mean).abs();
        if gap <= ROUNDING * self.mean.abs() {
            return 0.0;
        }
        gap / gap.hypot((2.0 * (self.variance + later.variance)).sqrt())
    }

    /// The standard error of a [`shift`](Self::shift) between two samples of one distribution, with
    /// these numbers of rows: `sqrt(1/n1 + 1/n2) / 2`. A shift divided by it is a z-score.
    pub fn shift_by_chance(rows_before: usize, rows_after: usize) -> f64 {
        (1.0 / rows_before as f64 + 1.0 / rows_after as f64).sqrt() / 2.0
    }

    /// A typical value, in the column's own unit. For large values it is their geometric mean.
    pub fn typical(&self) -> f64 {
        self.mean.sinh()
    }
}

/// `asinh` to 11 digits. The definition is several times faster than the library's function, which
/// is needed only where it would cancel or overflow.
#[inline]
pub(crate) fn asinh(value: f64) -> f64 {
    match value.abs() {
        size @ 1e-5..1e150 => (size + (size * size + 1.0).sqrt()).ln().copysign(value),
        _ => value.asinh(),
    }
}

/// Running sums over rows, for the [`ColumnSummary`] of rows that come in batches.
#[derive(Clone, Debug)]
pub struct ColumnSums {
    rows: f64,
    columns: Vec<Sums>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    missing: f64,
    non_zeros: f64,
    values: f64,
    squares: f64,
}

impl ColumnSums {
    /// The sums of `width` columns before any row.
    pub fn new(width: usize) -> Self {
        Self { rows: 0.0, columns: vec![Sums::default(); width] }
    }

    /// Counts a row, in O(its non-zero values). Panics if it is wider than the sums.
    pub fn add(&mut self, row: Row<'_>) {
        let of_one = 1.0_f64.asinh();
        self.rows += 1.0;
        for (column, value) in row.non_zeros() {
            let sums = &mut self.columns[column];
            let damped = if value == 1.0 { of_one } else { asinh(value) };
            if damped.is_finite() {
                sums.non_zeros += 1.0;
                sums.values += damped;
                sums.squares += damped * damped;
            } else {
                sums.missing += 1.0;
            }
        }
    }

    /// Counts the rows of other sums of the same width.
    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        for (sums, other) in self.columns.iter_mut().zip(&other.columns) {
            sums.missing += other.missing;
            sums.non_zeros += other.non_zeros;
            sums.values += other.values;
            sums.squares += other.squares;
        }
    }

    /// The summary of each column.
    pub fn summaries(&self) -> Vec<ColumnSummary> {
        let summary = |sums: &Sums| {
            let present = (self.rows - sums.missing).max(1.0);
            let mean = sums.values / present;
            let variance = (sums.squares / present - mean * mean).max(0.0);
            ColumnSummary { non_zero_share: sums.non_zeros / present, mean, variance }
        };
        self.columns.iter().map(summary).collect()
    }
}
