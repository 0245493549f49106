//! Trees whose leaves are summed: what all three models are made of.

use ndarray::Array2;
use qmal_core::{Context, Error, Features, Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::grow::Rule;
use super::tree::{LARGEST_VALUE, Tree};

/// This many walks advance in step, so that their loads overlap.
const LANES: usize = 8;
/// Rows pass through a tree in blocks of this many, while its nodes are in the cache.
const BLOCK_ROWS: usize = 256;
/// A block of sparse rows is spread over at most this many values, or is one row.
const BLOCK_VALUES: usize = 1 << 18;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub(super) struct Ensemble {
    /// Where the sum of each output starts.
    pub(super) intercepts: Vec<f64>,
    pub(super) trees: Vec<Tree>,
    /// For each feature, the gain of all splits on it.
    pub(super) gains: Vec<f64>,
}

#[derive(Deserialize)]
struct Parts {
    intercepts: Vec<f64>,
    trees: Vec<Tree>,
    gains: Vec<f64>,
}

impl TryFrom<Parts> for Ensemble {
    type Error = Error;

    fn try_from(Parts { intercepts, trees, gains }: Parts) -> Result<Self> {
        let holds = |invariant, reason| ensure::well_formed("tree model", invariant, reason);
        holds(!trees.is_empty() && !intercepts.is_empty(), "it has no trees or no outputs")?;
        let fit = trees.iter().all(|tree| tree.fits(gains.len(), intercepts.len()));
        holds(fit, "a tree names a feature or an output that does not exist")?;
        let in_range = intercepts.iter().all(|intercept| intercept.abs() <= LARGEST_VALUE);
        holds(in_range && are_totals(&gains), "an intercept or a gain is out of range")?;
        Ok(Self { intercepts, trees, gains })
    }
}

/// Whether these could be sums of gains or covers.
pub(super) fn are_totals(values: &[f64]) -> bool {
    values.iter().all(|value| (0.0..=LARGEST_VALUE * LARGEST_VALUE).contains(value))
}

/// Scales values to a sum of 1, unless all are 0.
pub(super) fn normalised(values: &[f64]) -> Vec<f64> {
    let sum: f64 = values.iter().sum();
    values.iter().map(|value| if sum > 0.0 { value / sum } else { 0.0 }).collect()
}

impl Ensemble {
    /// No trees yet, but room for `tree_count` if even that many single leaves fit the budget.
    pub(super) fn new(
        intercepts: Vec<f64>,
        width: usize,
        tree_count: usize,
        context: &Context,
    ) -> Result<Self> {
        let bytes = tree_count as u128 * 2 * size_of::<Tree>() as u128;
        context.budget().require(format_args!("a model of {tree_count} trees"), bytes)?;
        Ok(Self { intercepts, trees: Vec::with_capacity(tree_count), gains: vec![0.0; width] })
    }

    /// Adds a tree, and the gains of its `rules` times `scale`.
    pub(super) fn push(&mut self, tree: Tree, rules: &[Rule], scale: f64) {
        self.trees.push(tree);
        rules.iter().for_each(|rule| self.gains[rule.feature] += rule.gain.max(0.0) * scale);
    }

    pub(super) fn leaf_count(&self) -> usize {
        self.trees.iter().map(Tree::leaf_count).sum()
    }

    /// For each row and output, the intercept plus the leaves of the first `tree_count` trees.
    pub(super) fn sums(
        &self,
        tree_count: usize,
        features: &Features,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let (rows, width, outputs) = (features.nrows(), self.gains.len(), self.intercepts.len());
        features.check_complete(width)?;
        let bytes = rows as u128 * (outputs * size_of::<f64>()) as u128;
        context.budget().require(format_args!("a table of {rows} x {outputs} scores"), bytes)?;

        let is_sparse = features.as_sparse().is_some();
        let most_rows = if is_sparse { BLOCK_ROWS.min(BLOCK_VALUES / width) } else { BLOCK_ROWS };
        let block_rows = most_rows.min(rows).max(1);
        let task = context.task("scoring rows", rows);
        let score_block = |spread: &mut Vec<f64>, (block, sums): (usize, &mut [f64])| {
            let rows = block * block_rows..block * block_rows + sums.len() / outputs;
            let trees = &self.trees[..tree_count];
            if is_sparse {
                let entries = rows.clone().enumerate().flat_map(|(at, row)| {
                    let placed = move |(column, value)| (at * width + column, value);
                    features.row(row).non_zeros().map(placed)
                });
                entries.clone().for_each(|(place, value)| spread[place] = value);
                add_leaves(trees, &spread[..rows.len() * width], width, sums);
                entries.for_each(|(place, _)| spread[place] = 0.0);
            } else {
                let values = &features.stored_values()[rows.start * width..rows.end * width];
                add_leaves(trees, values, width, sums);
            }
            task.advance(rows.len())
        };
        let mut sums = self.intercepts.repeat(rows);
        let spread = || vec![0.0; if is_sparse { block_rows * width } else { 0 }];
        sums.par_chunks_mut(block_rows * outputs)
            .enumerate()
            .try_for_each_init(spread, score_block)?;
        Array2::from_shape_vec((rows, outputs), sums).map_err(Error::other)
    }
}

/// Walks each of `rows` down each tree. The lanes hold several rows or, of few rows, several trees.
fn add_leaves(trees: &[Tree], rows: &[f64], width: usize, sums: &mut [f64]) {
    let row_count = rows.len() / width;
    let outputs = sums.len() / row_count;
    let (mut tree, mut row) = (0, 0);
    let walk_count = trees.len() * row_count;
    for done in (0..walk_count).step_by(LANES) {
        // Lanes past the end repeat walks in the last tree, and are ignored.
        let walks: [_; LANES] = std::array::from_fn(|_| {
            let walk = (&trees[tree.min(trees.len() - 1)], row);
            (tree, row) = if row + 1 == row_count { (tree + 1, 0) } else { (tree, row + 1) };
            walk
        });
        let lanes = walks.map(|(tree, row)| (tree.nodes(), &rows[row * width..][..width]));
        let mut places = [0; LANES];
        let mut moved = true;
        while moved {
            moved = false;
            for (place, (nodes, row)) in places.iter_mut().zip(&lanes) {
                let next = nodes[*place].step(row);
                moved |= std::mem::replace(place, next) != next;
            }
        }
        for ((tree, row), leaf) in walks.into_iter().zip(places).take(walk_count - done) {
            tree.leaf(leaf)
                .iter()
                .for_each(|&(output, value)| sums[row * outputs + output] += value);
        }
    }
}
