//! One classification tree.

use qmal_core::{
    Classifier, Context, Dataset, Diagnostics, Features, Model, Predictions, Result, Row, ensure,
};
use serde::{Deserialize, Serialize};

use super::TreeShap;
use super::gini::{ShareTrees, grow_tree};
use super::grow::{Binned, Grower, MOST_BINS, Plan, Table};
use crate::scores::normalised;

/// A CART tree. Each split most lowers the weighted Gini impurity W (1 − Σ pₖ²).
///
/// The defaults are scikit-learn's: it grows until each leaf is pure or cannot be split. A level
/// costs at most one pass over the stored values. See the [module](super) for an example.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DecisionTree {
    /// The most splits on a path. By default there is no limit.
    pub max_depth: usize,
    /// The weight that a leaf needs: its number of rows, unless they are weighted.
    /// `None` is 0, and open to tuning.
    pub min_leaf_weight: Option<f64>,
    /// A column with more distinct values than this is cut at its quantiles. From 2 to 65,536,
    /// which is the default.
    pub max_bins: usize,
    /// A table with more values than this that are not 0 gets 256 bins at most, which take a byte a
    /// value. With more bins a value can take eighteen. 2^24 by default.
    pub large_table: usize,
}

impl Default for DecisionTree {
    fn default() -> Self {
        Self {
            max_depth: usize::MAX,
            min_leaf_weight: None,
            max_bins: MOST_BINS,
            large_table: 1 << 24,
        }
    }
}

impl DecisionTree {
    fn bins_for(&self, data: &Dataset) -> usize {
        let mut values = data.features().rows().flat_map(Row::non_zeros);
        let is_large = data.nrows().saturating_mul(data.ncols()) > self.large_table
            && values.nth(self.large_table).is_some();
        // A number out of range is left for the check to refuse.
        if is_large && self.max_bins <= MOST_BINS { self.max_bins.min(256) } else { self.max_bins }
    }
}

impl Classifier for DecisionTree {
    type Model = DecisionTreeModel;

    fn name(&self) -> String {
        "tree".into()
    }

    fn reads_single_precision(&self) -> bool {
        true
    }

    fn needs_scaling(&self) -> bool {
        false
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        ensure::at_least("max_depth", self.max_depth, 1)?;
        ensure::non_negative("min_leaf_weight", self.min_leaf_weight.unwrap_or(0.0))?;
        Binned::check(data, self.bins_for(data), context)
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<DecisionTreeModel> {
        self.check(data, context)?;
        let task = context.task("growing a tree", 1);
        let binned = Binned::new(data, self.bins_for(data))?;
        let table = Table::new(&binned, None, context)?;
        let plan = Plan {
            max_depth: self.max_depth,
            min_cover: self.min_leaf_weight.unwrap_or(0.0),
            min_gain: None,
            columns_per_split: usize::MAX,
            random_cuts: false,
            inherits_dense: false,
            concurrent_trees: 1,
        };
        plan.room_for_trees(&table, binned.class_count, context)?;
        let grower = Grower::new(&table, plan, context);
        let mut trees = ShareTrees::new(&binned, 1, context)?;
        trees.push(grow_tree(&grower, &binned, &binned.weights, context.seed_if(false))?);
        task.advance(1)?;
        Ok(DecisionTreeModel(trees))
    }

    fn candidates(&self, data: &Dataset) -> Vec<Self> {
        if self.min_leaf_weight.is_some() {
            return Vec::new();
        }
        let rows = data.labelled_rows();
        let total_weight: f64 = rows.iter().map(|&row| data.weight(row)).sum();
        let mean_weight = total_weight / rows.len().max(1) as f64;
        let with_leaves_of = |rows| Self { min_leaf_weight: Some(rows * mean_weight), ..*self };
        [16.0, 4.0, 0.0].map(with_leaves_of).into()
    }
}

/// A fitted [`DecisionTree`]. A row's scores are the class shares of its leaf.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DecisionTreeModel(ShareTrees);

impl DecisionTreeModel {
    /// Each column's share of the decrease in Gini impurity. All are 0 if nothing was gained.
    pub fn importances(&self) -> Vec<f64> {
        normalised(&self.0.0.gains)
    }

    /// Explains a class's score, unless the tree is from a model file of format 1.
    pub fn shap(&self, class: usize) -> Option<TreeShap<'_>> {
        self.0.shap(class)
    }
}

impl Model for DecisionTreeModel {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        self.0.predict(features, context)
    }

    fn reads_single_precision(&self) -> bool {
        true
    }

    fn diagnostics(&self) -> Diagnostics {
        let ShareTrees(ensemble) = &self.0;
        Diagnostics::default()
            .with("depth", ensemble.trees[0].depth())
            .with("leaves", ensemble.leaf_count())
            .with("importances", self.importances())
    }
}
