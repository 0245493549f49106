//! The cuts that are a wide tensor's modes, and the rows that they are drawn from.

use ndarray::{Array2, Axis};
use qmal_core::{Context, Error, Features, Result};
use qmal_linalg::{Update, mirror_lower, rank_update};
use rand::distr::weighted::WeightedIndex;
use rand::seq::index;
use rand::{Rng, RngExt};

use crate::rfot::Span;
use crate::rfot::columns::{Columns, distinct};
use crate::rfot::layout::between;

/// The rows, labelled or not, that shape one grove's cuts and factors.
pub(super) const POOL_ROWS: usize = 2_000;
/// Only this many columns, the most useful, are cut.
pub(super) const MOST_COLUMNS: usize = 1_000;

/// One mode of two bins. The far bin is the one that does not hold 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cut {
    pub(crate) column: usize,
    /// The upper end of the lower bin.
    pub(crate) at: f64,
    /// The share of the pool's rows that are in the far bin.
    pub(crate) share: f32,
}

impl Cut {
    #[inline(always)]
    pub(super) fn is_far(&self, value: f64) -> bool {
        (value > self.at) != (0.0 > self.at)
    }

    /// The bin that holds a value.
    pub(super) fn span(&self, value: f64) -> Span {
        let is_above = value > self.at;
        Span { above: is_above.then_some(self.at), at_most: (!is_above).then_some(self.at) }
    }
}

/// A random sample of at most `size` rows.
pub(super) fn sample(features: &Features, size: usize, rng: &mut impl Rng) -> Features {
    let rows = index::sample(rng, features.nrows(), size.min(features.nrows()));
    features.select_rows(&rows.into_vec())
}

/// Draws cuts. A column's chance is the square root of its usefulness, divided by the number of
/// columns that say the same. So fifty copies of one fact do not crowd out the others.
pub(super) struct Cutter {
    columns: Vec<RankedColumn>,
    chances: WeightedIndex<f64>,
}

impl Cutter {
    /// `None` if no useful column varies in the pool.
    pub(super) fn new(
        pool: &Columns,
        usefulness: &[f64],
        context: &Context,
    ) -> Result<Option<Self>> {
        let is_candidate = |&column: &usize| usefulness[column] > 0.0 && pool.varies(column);
        let mut numbers: Vec<_> = (0..usefulness.len()).filter(is_candidate).collect();
        if numbers.is_empty() {
            return Ok(None);
        }
        numbers.sort_by(|&left, &right| usefulness[right].total_cmp(&usefulness[left]));
        numbers.truncate(MOST_COLUMNS);
        context.check_cancelled()?;

        let columns: Vec<_> =
            numbers.iter().map(|&column| RankedColumn::new(column, pool)).collect();
        let copies = copies(&columns, pool)?;
        let chances = numbers.iter().zip(copies);
        let chances = chances.map(|(&column, copies)| (usefulness[column] / copies).sqrt());
        Ok(Some(Self { chances: WeightedIndex::new(chances).map_err(Error::other)?, columns }))
    }

    pub(super) fn draw(&self, rng: &mut impl Rng) -> Cut {
        self.columns[rng.sample(&self.chances)].draw(rng)
    }
}

/// For each column, the sum over all columns of the fourth power of their rank correlation: 1 for a
/// column like no other, and `n` for each of `n` copies.
fn copies(columns: &[RankedColumn], pool: &Columns) -> Result<Vec<f64>> {
    let mut ranks = Array2::zeros((columns.len(), pool.features().nrows()));
    for (mut ranks, column) in ranks.outer_iter_mut().zip(columns) {
        ranks.fill(column.rank(0.0));
        pool.non_zeros(column.number).for_each(|(row, value)| ranks[row] = column.rank(value));
        ranks -= ranks.sum() / ranks.len() as f64;
        ranks /= ranks.dot(&ranks).sqrt();
    }
    let mut correlations = Array2::zeros((columns.len(), columns.len()));
    rank_update(correlations.view_mut(), Update::Overwrite, ranks.view()).map_err(Error::other)?;
    mirror_lower(correlations.view_mut()).map_err(Error::other)?;
    Ok(correlations.powi(4).sum_axis(Axis(1)).to_vec())
}

/// A column that varies in the pool.
struct RankedColumn {
    number: usize,
    /// Its distinct values, ascending.
    levels: Vec<f64>,
    /// The share of rows below each level, and then 1.
    below: Vec<f64>,
}

impl RankedColumn {
    fn new(number: usize, pool: &Columns) -> Self {
        let (levels, rows) = (distinct(pool.values(number)), pool.features().nrows());
        let level = |value: f64| levels.partition_point(|&level| level < value);
        let mut counts = vec![0; levels.len() + 1];
        pool.non_zeros(number).for_each(|(_, value)| counts[level(value)] += 1);
        counts[level(0.0)] += rows - pool.non_zeros(number).len();
        let mut passed = 0;
        let share_before = |count| {
            passed += count;
            (passed - count) as f64 / rows as f64
        };
        Self { number, below: counts.into_iter().map(share_before).collect(), levels }
    }

    /// The mean rank of a level's rows, from 0 to 1.
    fn rank_of_level(&self, level: usize) -> f64 {
        self.below[level].midpoint(self.below[level + 1])
    }

    fn rank(&self, value: f64) -> f64 {
        let level = self.levels.partition_point(|&level| level < value);
        self.rank_of_level(level.min(self.levels.len() - 1))
    }

    /// A cut at an even draw of the rank. So a heavy tail gets cuts in proportion to its rows, and
    /// not to its range.
    fn draw(&self, rng: &mut impl Rng) -> Cut {
        let last = self.levels.len() - 1;
        let rank = rng.random_range(self.rank_of_level(0)..self.rank_of_level(last));
        let above = (1..last).find(|&level| self.rank_of_level(level) > rank).unwrap_or(last);
        let at = between(self.levels[above - 1], self.levels[above]);
        let share = if at < 0.0 { self.below[above] } else { 1.0 - self.below[above] };
        Cut { column: self.number, at, share: share as f32 }
    }
}
