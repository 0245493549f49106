//! Trees whose leaves are summed: what all three models are made of.

use ndarray::Array2;
use qmal_core::{Context, Error, Features, Result, ensure};
use rayon::prelude::*;

use super::grow::Rule;
use super::tree::{LARGEST_VALUE, Tree};
use super::walk::Walker;
use crate::columns::gathered;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ensemble {
    /// Where the sum of each output starts.
    pub(crate) intercepts: Vec<f64>,
    pub(crate) trees: Vec<Tree>,
    /// For each feature, the gain of all splits on it.
    pub(crate) gains: Vec<f64>,
}

impl Ensemble {
    /// Fails unless a fit could have made this.
    pub(crate) fn check(&self) -> Result<()> {
        let Self { intercepts, trees, gains } = self;
        let holds = |invariant, reason| ensure::well_formed("tree model", invariant, reason);
        holds(!trees.is_empty() && !intercepts.is_empty(), "it has no trees or no outputs")?;
        let fit = trees.iter().all(|tree| tree.fits(gains.len(), intercepts.len()));
        holds(fit, "a tree names a feature or an output that does not exist")?;
        let in_range = intercepts.iter().all(|intercept| intercept.abs() <= LARGEST_VALUE);
        holds(in_range && are_totals(gains), "an intercept or a gain is out of range")
    }
}

/// Whether these could be sums of gains or covers.
pub(super) fn are_totals(values: &[f64]) -> bool {
    values.iter().all(|value| (0.0..=LARGEST_VALUE * LARGEST_VALUE).contains(value))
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

    /// The same trees on the columns at `sources`, unless a column that they split on is gone.
    pub(super) fn on_columns(&self, sources: &[Option<usize>]) -> Option<Self> {
        let gains = gathered(&self.gains, sources).filter(|gains| !gains.is_empty())?;
        let mut places = vec![None; self.gains.len()];
        for (place, source) in (0..).zip(sources) {
            source.inspect(|&source| places[source] = Some(place));
        }
        let trees =
            self.trees.iter().map(|tree| tree.renumbered(&places)).collect::<Option<_>>()?;
        Some(Self { intercepts: self.intercepts.clone(), trees, gains })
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

        let (walker, block_rows) = Walker::choose(&self.trees, features);
        let task = context.task("scoring rows", rows);
        let score_block = |walker: &mut Walker, (block, sums): (usize, &mut [f64])| {
            let (first, count) = (block * block_rows, sums.len() / outputs);
            walker.add_leaves(&self.trees[..tree_count], features, first..first + count, sums);
            task.advance(count)
        };
        let mut sums = self.intercepts.repeat(rows);
        sums.par_chunks_mut(block_rows * outputs)
            .enumerate()
            .try_for_each_with(walker, score_block)?;
        Array2::from_shape_vec((rows, outputs), sums).map_err(Error::other)
    }
}
