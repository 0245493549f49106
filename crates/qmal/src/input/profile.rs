//! What training saw of each column.

use std::ops::Range;

use bytemuck::Zeroable;
use qmal_core::{Column, Dataset, Row};
use rayon::prelude::*;

/// Fewer non-zero values than this say nothing sure about a column.
pub(crate) const ENOUGH_VALUES: usize = 20;

/// What a pipeline's training rows held, against which new rows are checked.
///
/// It takes one pass over the non-zero values. Rare columns are left out, so it stays small for a
/// table of a million sparse columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InputProfile {
    /// The number of training rows.
    pub rows: usize,
    /// How many of them were 0 in every column.
    pub empty_rows: usize,
    /// The columns that had a missing cell or at least 20 non-zero values, by ascending position.
    pub columns: Vec<ColumnProfile>,
    /// Whether any columns of PE files are known to follow EMBER's definitions, as today's extraction does.
    pub has_current_definitions: bool,
}

/// What one column held.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ColumnProfile {
    /// The column's position.
    pub column: usize,
    /// Its missing cells. Those of a categorical column are counted at its first indicator.
    pub missing: usize,
    /// Its values that were neither 0 nor missing.
    pub non_zeros: usize,
    /// How many of those were 1.
    pub ones: usize,
    /// How many of those were not whole numbers.
    pub fractions: usize,
    /// The least of their absolute values, or 0 if there were none.
    pub smallest: f64,
    /// The greatest of their absolute values, or 0 if there were none.
    pub largest: f64,
}

impl InputProfile {
    /// The profile of the rows whose weight is above 0.
    pub(crate) fn of(data: &Dataset) -> Self {
        let (features, width) = (data.features(), data.ncols());
        let count = |rows: Range<usize>| {
            let mut tally = Tally::new(width);
            rows.filter(|&row| data.weight(row) > 0.0)
                .for_each(|row| _ = tally.add(features.row(row)));
            tally
        };
        let shares = shares(data.nrows(), features.stored_count(), width);
        let merged = |mut tally: Tally, other: Tally| {
            tally.merge(&other);
            tally
        };
        let mut tally = shares.map(count).reduce_with(merged).unwrap_or_else(|| count(0..0));
        for levels in categorical_columns(data.columns()) {
            let set: usize = levels.clone().map(|level| tally.column(level).non_zeros).sum();
            *tally.missing_mut(levels.start) = tally.rows.saturating_sub(set);
        }
        let profiles = (0..width).map(|column| tally.column(column).profile(column));
        let is_listed = |each: &ColumnProfile| each.missing > 0 || each.non_zeros >= ENOUGH_VALUES;
        let columns = profiles.filter(is_listed).collect();
        Self {
            rows: tally.rows,
            empty_rows: tally.empty_rows,
            columns,
            has_current_definitions: true,
        }
    }

    /// A column's profile, which is all zeros for a rare one.
    pub(crate) fn column(&self, column: usize) -> ColumnProfile {
        let found = self.columns.binary_search_by_key(&column, |each| each.column);
        found.map_or_else(|_| ColumnProfile::default(), |at| self.columns[at])
    }

    /// A number of rows as a share of the training rows.
    pub(super) fn share(&self, rows: usize) -> f64 {
        (rows as f64 / self.rows as f64).min(1.0)
    }
}

impl ColumnProfile {
    /// Whether it was 0 in none of the training `rows`, and enough of them had it.
    pub(super) fn is_never_zero(&self, rows: usize) -> bool {
        self.non_zeros >= ENOUGH_VALUES && self.non_zeros.saturating_add(self.missing) == rows
    }
}

/// The positions of each categorical column's indicators.
pub(crate) fn categorical_columns(columns: &[Column]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    let are_one = |left: &Column, right: &Column| {
        left.level().is_some() && right.level().is_some() && left.name() == right.name()
    };
    columns.chunk_by(are_one).filter_map(move |run| {
        end += run.len();
        run[0].level().is_some().then_some(end - run.len()..end)
    })
}

/// The rows in a range for each thread, or in fewer if a [`Tally`] would cost more than its rows.
pub(super) fn shares(
    rows: usize,
    values: usize,
    width: usize,
) -> impl IndexedParallelIterator<Item = Range<usize>> {
    let count = (values / (16 * width + (1 << 16))).clamp(1, rayon::current_num_threads());
    (0..count).into_par_iter().map(move |share| share * rows / count..(share + 1) * rows / count)
}

/// Running counts over rows. They are exact, so the order of the rows does not matter.
#[derive(Clone, Debug)]
pub(super) struct Tally {
    pub rows: usize,
    pub empty_rows: usize,
    /// By column. They are counted apart, so that a wide table of flags leaves `others` untouched.
    ones: Vec<usize>,
    others: Vec<ColumnTally>,
}

#[derive(Clone, Copy, Debug, Zeroable)]
pub(super) struct ColumnTally {
    pub missing: usize,
    pub non_zeros: usize,
    /// The non-zero values other than 1, which alone count in the fields below.
    others: usize,
    pub fractions: usize,
    smallest: f64,
    largest: f64,
    /// The sum of their binary logarithms, roughly, in units of [`LOG_UNIT`].
    logarithms: i64,
}

/// A positive number's exponent and first eight bits of fraction are its logarithm in this unit.
const LOG_UNIT: f64 = 1.0 / 256.0;

impl Tally {
    /// Zeroed memory costs nothing until it is used, which a rare column's seldom is.
    pub(super) fn new(width: usize) -> Self {
        Self { rows: 0, empty_rows: 0, ones: vec![0; width], others: bytemuck::zeroed_vec(width) }
    }

    pub(super) fn column(&self, column: usize) -> ColumnTally {
        let others = self.others[column];
        ColumnTally { non_zeros: others.non_zeros + self.ones[column], ..others }
    }

    pub(super) fn missing_mut(&mut self, column: usize) -> &mut usize {
        &mut self.others[column].missing
    }

    /// Counts a row, and says whether it has no missing cell.
    pub(super) fn add(&mut self, row: Row<'_>) -> bool {
        let (mut is_empty, mut is_complete) = (true, true);
        row.non_zeros().for_each(|(column, value)| {
            match value {
                1.0 => self.ones[column] += 1,
                _ => self.others[column].add(value),
            }
            (is_empty, is_complete) = (false, is_complete & !value.is_nan());
        });
        self.rows += 1;
        self.empty_rows += usize::from(is_empty);
        is_complete
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        self.empty_rows += other.empty_rows;
        self.ones.iter_mut().zip(&other.ones).for_each(|(ones, more)| *ones += more);
        let pairs = self.others.iter_mut().zip(&other.others);
        for (column, other) in pairs.filter(|(_, other)| other.missing + other.non_zeros > 0) {
            column.missing += other.missing;
            column.non_zeros += other.non_zeros;
            if other.others > 0 {
                column.widen(other.smallest, other.largest);
                column.others += other.others;
                column.fractions += other.fractions;
                column.logarithms += other.logarithms;
            }
        }
    }
}

impl ColumnTally {
    /// Counts a value other than 0 and 1.
    #[inline]
    fn add(&mut self, value: f64) {
        if value.is_nan() {
            self.missing += 1;
            return;
        }
        self.non_zeros += 1;
        let size = value.abs();
        self.widen(size, size);
        self.others += 1;
        self.fractions += usize::from(size < i64::MAX as f64 && size as i64 as f64 != size);
        self.logarithms += (size.to_bits() >> 44) as i64 - (1023 << 8);
    }

    #[inline]
    fn widen(&mut self, smallest: f64, largest: f64) {
        self.smallest = if self.others == 0 { smallest } else { self.smallest.min(smallest) };
        self.largest = self.largest.max(largest);
    }

    /// The geometric mean of the absolute non-zero values, to within 7%.
    pub(super) fn typical(&self) -> f64 {
        (self.logarithms as f64 * LOG_UNIT / self.non_zeros as f64).exp2()
    }

    pub(super) fn ones(&self) -> usize {
        self.non_zeros - self.others
    }

    pub(super) fn profile(&self, column: usize) -> ColumnProfile {
        let mut all = *self;
        if self.ones() > 0 {
            all.widen(1.0, 1.0);
        }
        let Self { missing, non_zeros, fractions, smallest, largest, .. } = all;
        ColumnProfile {
            column,
            missing,
            non_zeros,
            ones: self.ones(),
            fractions,
            smallest,
            largest,
        }
    }
}
