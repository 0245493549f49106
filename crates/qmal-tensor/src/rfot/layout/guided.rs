//! Features and cuts chosen by how they separate the labelled rows.

use qmal_core::{Context, Error, Result};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use super::partition::Partition;
use super::{Bins, Entry, Layout, Plan, between};
use crate::rfot::Rfot;
use crate::rfot::columns::{Columns, distinct};
use crate::rfot::labelled::LabelledRows;

/// The most labelled rows that are used to choose one grove's cuts, and the most values of a column
/// that are considered as cuts.
const SAMPLE: usize = 2_000;
/// The probability that a labelled row is used to choose one tensor's cuts, as in bagging.
const BAG_SHARE: f64 = 0.75;
/// The cuts that are tried in each column.
const CUTS_TRIED: usize = 3;
/// A row that earlier tensors all get wrong counts `exp(2 FOCUS)` times one that they all get right.
const BOOSTING_STRENGTH: f64 = 4.0;
/// Added to the number of earlier tensors when their support for a row is averaged, so that the
/// first few tensors change the rows' weights only a little.
const PRIOR_TENSORS: usize = 3;

/// `count` tensors, chosen as in boosting: each gives more weight to the rows that earlier ones get
/// wrong.
pub(in crate::rfot) fn guided(
    rfot: &Rfot,
    known: &LabelledRows,
    table: &Columns,
    count: usize,
    context: &Context,
) -> Result<Vec<Plan>> {
    let (known, sample) = known.sample(SAMPLE, table, &context.child("sample"))?;
    let varying = (0..table.features().ncols()).filter(|&column| sample.varies(column));
    let candidates: Vec<_> = varying.map(|column| Candidate::new(column, &sample, table)).collect();
    if candidates.is_empty() {
        return Err(Error::NoFeatures);
    }

    let mut rng = context.seed().rng();
    let mut support = vec![0.0; known.rows.len()];
    let mut plans = Vec::new();
    for earlier in PRIOR_TENSORS..PRIOR_TENSORS + count {
        context.check_cancelled()?;
        let boosted = known.rows.iter().zip(&support).map(|(known, support): (_, &f64)| {
            known.weight * (-BOOSTING_STRENGTH * support / earlier as f64).exp()
        });
        let mean = boosted.clone().sum::<f64>() / known.rows.len() as f64;
        let bagged = boosted.map(|weight| f64::from(rng.random_bool(BAG_SHARE)) * weight / mean);
        let mut partition = Partition::new(&known, bagged);

        let order = rng.random_range(rfot.order.clone());
        let layout = choose_layout(order, &candidates, &mut partition, &mut rng);
        support.iter_mut().zip(partition.support()).for_each(|(sum, more)| *sum += more);
        plans.push(Plan { layout, rank: rng.random_range(rfot.rank.clone()) });
    }
    Ok(plans)
}

/// Makes `order` cuts, each the best among the square root of the number of columns. The last
/// column to be added gives the cells' values.
fn choose_layout(
    order: usize,
    candidates: &[Candidate],
    partition: &mut Partition<'_>,
    rng: &mut impl Rng,
) -> Layout {
    let mut modes: Vec<Bins> = Vec::new();
    for _ in 0..order {
        let mut best = (f64::NEG_INFINITY, &candidates[0], 0);
        for candidate in candidates.sample(rng, candidates.len().isqrt()) {
            for _ in 0..CUTS_TRIED.min(candidate.levels.len() - 1) {
                let gap = candidate.draw_gap(rng);
                let agreement = partition.agreement_after(candidate.side(gap));
                if agreement > best.0 {
                    best = (agreement, candidate, gap);
                }
            }
        }
        let (_, candidate, gap) = best;
        partition.cut(candidate.side(gap));
        let (column, cut) =
            (candidate.column, between(candidate.levels[gap], candidate.levels[gap + 1]));
        match modes.iter_mut().find(|bins| bins.column == column) {
            Some(bins) => bins.cuts = distinct(bins.cuts.iter().copied().chain([cut])),
            None => modes.push(Bins { column, cuts: vec![cut] }),
        }
    }
    let entry = if modes.len() > 1 { modes.remove(modes.len() - 1) } else { modes[0].clone() };
    Layout { modes, entry: Entry::Bin(entry) }
}

/// A column that varies among the sampled rows. Gap `g` lies between levels `g` and `g + 1`.
struct Candidate {
    column: usize,
    /// Its distinct values, ascending, in unlabelled rows too.
    levels: Vec<f64>,
    /// The sampled rows in which it is not 0, by ascending value, and the level of each.
    rows: Vec<usize>,
    row_levels: Vec<usize>,
    /// The number of those rows that are below 0, and of sampled rows that are 0.
    negatives: usize,
    zeros: usize,
}

impl Candidate {
    fn new(column: usize, sample: &Columns, table: &Columns) -> Self {
        let levels =
            distinct(sample.values(column, usize::MAX).chain(table.values(column, SAMPLE)));
        let mut entries: Vec<_> = sample.non_zeros(column).collect();
        entries.sort_by(|left, right| left.1.total_cmp(&right.1));
        let level = |value: f64| levels.partition_point(|&level| level < value);
        let (rows, row_levels) = entries.iter().map(|&(row, value)| (row, level(value))).unzip();
        let negatives = entries.partition_point(|&(_, value)| value < 0.0);
        let zeros = sample.features().nrows() - entries.len();
        Self { column, levels, rows, row_levels, negatives, zeros }
    }

    /// The level of the sampled row of this rank.
    fn level_at(&self, rank: usize) -> usize {
        match rank.checked_sub(self.negatives) {
            None => self.row_levels[rank],
            Some(past) if past < self.zeros => self.levels.partition_point(|&level| level < 0.0),
            Some(_) => self.row_levels[rank - self.zeros],
        }
    }

    /// A gap between two random sampled rows or, if they are equal, next to them. Only the order of
    /// the values matters, so a heavy tail gets cuts in proportion to its rows, not to its range.
    fn draw_gap(&self, rng: &mut impl Rng) -> usize {
        let count = self.rows.len() + self.zeros;
        let [first, second] = [(); 2].map(|()| self.level_at(rng.random_range(0..count)));
        if first != second {
            return rng.random_range(first.min(second)..first.max(second));
        }
        let (least, greatest) = (self.level_at(0), self.level_at(count - 1));
        first - usize::from(first == greatest || (first > least && rng.random()))
    }

    /// The sampled rows on the side of a gap that holds no zeros.
    fn side(&self, gap: usize) -> &[usize] {
        let (below, above) = self.rows.split_at(self.row_levels.partition_point(|&at| at <= gap));
        if self.levels[gap] < 0.0 { below } else { above }
    }
}
