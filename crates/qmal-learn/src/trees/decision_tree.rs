//! One classification tree.

use qmal_core::{
    Classifier, Context, Dataset, Diagnostics, Features, Model, Predictions, Result, ensure,
};
use serde::{Deserialize, Serialize};

use super::TreeShap;
use super::gini::{ShareTrees, grow_tree};
use super::grow::{Grower, MOST_BINS, Plan, Table};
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
}

impl Default for DecisionTree {
    fn default() -> Self {
        Self { max_depth: usize::MAX, min_leaf_weight: None, max_bins: MOST_BINS }
    }
}

impl Classifier for DecisionTree {
    type Model = DecisionTreeModel;

    fn name(&self) -> String {
        "tree".into()
    }

    fn needs_scaling(&self) -> bool {
        false
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        ensure::at_least("max_depth", self.max_depth, 1)?;
        ensure::non_negative("min_leaf_weight", self.min_leaf_weight.unwrap_or(0.0))?;
        Table::check(data, self.max_bins, context)
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<DecisionTreeModel> {
        self.check(data, context)?;
        let task = context.task("growing a tree", 1);
        let table = Table::new(data, self.max_bins)?;
        let plan = Plan {
            max_depth: self.max_depth,
            min_cover: self.min_leaf_weight.unwrap_or(0.0),
            min_gain: None,
            columns_per_split: usize::MAX,
            random_cuts: false,
            inherits_dense: false,
            concurrent_trees: 1,
        };
        let grower = Grower::new(&table, plan, context);
        let mut trees = ShareTrees::new(&table, 1, context)?;
        trees.push(grow_tree(&grower, &table, &table.weights, grower.seed())?);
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

    fn diagnostics(&self) -> Diagnostics {
        let ShareTrees(ensemble) = &self.0;
        Diagnostics::default()
            .with("depth", ensemble.trees[0].depth())
            .with("leaves", ensemble.leaf_count())
            .with("importances", self.importances())
    }
}
