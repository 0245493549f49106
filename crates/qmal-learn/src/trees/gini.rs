//! What the decision tree and the forest share: Gini trees, and the mean of their leaves.

use qmal_core::{Context, Error, Features, Predictions, Result, Seed, ensure};
use serde::{Deserialize, Serialize};

use super::TreeShap;
use super::ensemble::Ensemble;
use super::grow::{Binned, Gini, Grower, GrownNode, Newton, Rule, Splits};
use super::tree::Tree;

/// Grows a tree on the rows whose weight is above 0. Its leaves hold the shares of the classes.
pub(super) fn grow_tree(
    grower: &Grower<'_>,
    binned: &Binned,
    weights: &[f64],
    seed: Seed,
) -> Result<(Tree, Vec<Rule>)> {
    let mut rows = vec![0; weights.len()];
    let mut count = 0;
    for (row, &weight) in (0..).zip(weights) {
        rows[count] = row;
        count += usize::from(weight > 0.0);
    }
    let rows = &mut rows[..count];

    if binned.class_count > 2 {
        let criterion = Gini { labels: &binned.labels, weights, class_count: binned.class_count };
        let grown = grower.grow(&criterion, rows, seed, Splits::Best)?;
        return Ok((grown.finish(|leaf| shares(leaf.total.iter().copied())), grown.rules()));
    }
    let signed = |(&label, &weight): (&usize, &f64)| [weight * (2.0 * label as f64 - 1.0), weight];
    let pairs: Vec<_> = binned.labels.iter().zip(weights).map(signed).collect();
    let grown = grower.grow(
        &Newton { pairs: &pairs, lambda: 0.0, is_gini: true },
        rows,
        seed,
        Splits::Best,
    )?;
    let leaf = |&GrownNode { total: [excess, weight], .. }: &GrownNode<[f64; 2]>| {
        shares([(0, weight - excess), (1, weight + excess)].into_iter())
    };
    Ok((grown.finish(leaf), grown.rules()))
}

fn shares(
    weights: impl Iterator<Item = (usize, f64)> + Clone,
) -> impl Iterator<Item = (usize, f64)> {
    let total: f64 = weights.clone().map(|(_, weight)| weight).sum();
    weights.filter(|&(_, weight)| weight > 0.0).map(move |(class, weight)| (class, weight / total))
}

/// Trees whose leaves hold class shares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Ensemble")]
pub(super) struct ShareTrees(pub(super) Ensemble);

impl TryFrom<Ensemble> for ShareTrees {
    type Error = Error;

    fn try_from(ensemble: Ensemble) -> Result<Self> {
        let are_shares = |leaf: &[(usize, f64)]| {
            let shares = leaf.iter().map(|&(_, share)| share);
            shares.clone().all(|share| share > 0.0) && (shares.sum::<f64>() - 1.0).abs() < 1e-9
        };
        let holds = ensemble.trees.iter().flat_map(Tree::leaves).all(are_shares)
            && ensemble.intercepts.iter().all(|&intercept| intercept == 0.0);
        ensure::well_formed("tree model", holds, "the class shares of a leaf must sum to 1")?;
        Ok(Self(ensemble))
    }
}

impl ShareTrees {
    /// No trees yet, and room for `tree_count`.
    pub(super) fn new(binned: &Binned, tree_count: usize, context: &Context) -> Result<Self> {
        Ensemble::new(vec![0.0; binned.class_count], binned.width, tree_count, context).map(Self)
    }

    /// Adds a tree. Every tree with any gain has the same weight in the importances.
    pub(super) fn push(&mut self, (tree, rules): (Tree, Vec<Rule>)) {
        let gain: f64 = rules.iter().map(|rule| rule.gain.max(0.0)).sum();
        self.0.push(tree, &rules, if gain > 0.0 { gain.recip() } else { 0.0 });
    }

    pub(super) fn shap(&self, class: usize) -> Option<TreeShap<'_>> {
        TreeShap::new(&self.0, class, (self.0.trees.len() as f64).recip())
    }

    pub(super) fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        let count = self.0.trees.len();
        Ok(Predictions::from_scores(self.0.sums(count, features, context)? / count as f64))
    }
}
