//! The random forest.

use std::sync::atomic::{AtomicUsize, Ordering};

use qmal_core::{
    Classifier, Context, Dataset, Diagnostics, DistinctRows, Features, Model, Predictions, Result,
    Seed, ensure,
};
use rand::RngExt;
use rand::distr::Uniform;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::TreeShap;
use super::gini::{ShareTrees, grow_tree};
use super::grow::{Binned, Grower, Plan, Rounding, Table};
use crate::scores::normalised;

/// Breiman's random forest: Gini trees on bootstrap samples, each split among random columns.
///
/// The rows of one [id](Dataset::with_ids) are drawn together.
///
/// The defaults are scikit-learn's, but for the binning. The trees grow in parallel, and a level
/// of one costs at most one pass over the stored values.
///
/// ```
/// use ndarray::{Array2, array};
/// use qmal_core::{Classifier, Context, Dataset, Model};
/// use qmal_learn::trees::RandomForest;
///
/// let sizes = Array2::from_shape_fn((40, 1), |(row, _)| row as f64);
/// let data = Dataset::labelled(sizes, (0..40).map(|row| row / 20))?;
/// let context = Context::default();
/// let model = RandomForest::default().fit(&data, &context)?;
/// assert_eq!(model.predict(&array![[3.5], [99.0]].into(), &context)?.labels(), [Some(0), Some(1)]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RandomForest {
    /// The number of trees: 100 by default.
    pub trees: usize,
    /// The most splits on a path. By default there is no limit.
    pub max_depth: usize,
    /// The weight that a leaf needs in its tree's sample: 0 by default.
    pub min_leaf_weight: f64,
    /// The random columns that a node tries; it draws more while none of them can split it.
    /// `None` is the square root of the number of columns.
    pub columns_per_split: Option<usize>,
    /// A column with more distinct values than this is cut at its quantiles. From 2 to 65,536;
    /// 256 by default.
    pub max_bins: usize,
}

impl Default for RandomForest {
    fn default() -> Self {
        Self {
            trees: 100,
            max_depth: usize::MAX,
            min_leaf_weight: 0.0,
            columns_per_split: None,
            max_bins: 256,
        }
    }
}

impl Classifier for RandomForest {
    type Model = RandomForestModel;

    fn name(&self) -> String {
        "forest".into()
    }

    fn reads_single_precision(&self) -> bool {
        true
    }

    fn needs_scaling(&self) -> bool {
        false
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        ensure::at_least("trees", self.trees, 1)?;
        ensure::at_least("max_depth", self.max_depth, 1)?;
        ensure::non_negative("min_leaf_weight", self.min_leaf_weight)?;
        ensure::at_least("columns_per_split", self.columns_per_split.unwrap_or(1), 1)?;
        Binned::check(data, self.max_bins, context)
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<RandomForestModel> {
        self.grow(data, false, context)
    }
}

impl RandomForest {
    /// Extremely randomised trees, after Geurts and others: every tree sees every row, and a column
    /// offers a node one random cut between its bins. A column that mostly holds one value still
    /// offers its best.
    pub fn fit_extra_trees(&self, data: &Dataset, context: &Context) -> Result<RandomForestModel> {
        self.grow(data, true, context)
    }

    fn grow(&self, data: &Dataset, is_extra: bool, context: &Context) -> Result<RandomForestModel> {
        self.check(data, context)?;
        let binned = Binned::new(data, self.max_bins)?;
        let table = Table::new(&binned, None, context)?;
        let mut trees = ShareTrees::new(&binned, self.trees, context)?;
        let plan = Plan {
            max_depth: self.max_depth,
            min_cover: self.min_leaf_weight,
            min_gain: None,
            columns_per_split: self.columns_per_split.unwrap_or(binned.width.isqrt()),
            random_cuts: is_extra,
            inherits_dense: false,
            concurrent_trees: self.trees,
        };
        let room = plan.room_for_trees(&table, binned.class_count, context)?;
        let held = AtomicUsize::new(0);
        let samples = samples(data);
        let task = context.task("growing a forest", self.trees);
        let grow = |grower: &mut Grower<'_>, tree: usize| {
            let seed = context.seed().child("forest").nth(tree);
            let weights = if is_extra {
                drawn_weights(&binned, |_| 1)
            } else {
                bootstrap(&binned, samples.as_ref(), seed.child("rows"))
            };
            let (tree, rules) = grow_tree(grower, &binned, &weights, seed)?;
            let bytes = tree.bytes() + size_of_val(rules.as_slice());
            let so_far = held.fetch_add(bytes, Ordering::Relaxed) + bytes;
            room.require("the part of the forest that is grown so far", so_far as u128)?;
            task.advance(1)?;
            Ok((tree, rules))
        };
        let grown: Vec<_> = (0..self.trees)
            .into_par_iter()
            .map_init(|| Grower::new(&table, plan, context), grow)
            .collect::<Result<_>>()?;
        grown.into_iter().for_each(|tree| trees.push(tree));
        Ok(RandomForestModel(trees))
    }
}

/// Which labelled rows share an id, if there are ids.
fn samples(data: &Dataset) -> Option<DistinctRows> {
    let ids = data.ids()?;
    Some(DistinctRows::of(data.labelled_rows().iter().map(|&row| ids[row])))
}

/// The rows' weights after as many draws, with replacement, as there are rows or `samples`.
fn bootstrap(binned: &Binned, samples: Option<&DistinctRows>, seed: Seed) -> Vec<f64> {
    let count = samples.map_or(binned.originals.len(), |samples| samples.first.len());
    let any_one = Uniform::new(0, count as u32).expect("two classes have some rows");
    let mut draws = vec![0_u32; count];
    seed.rng().sample_iter(any_one).take(count).for_each(|draw| draws[draw as usize] += 1);
    drawn_weights(binned, |at| draws[samples.map_or(at, |samples| samples.group_of[at])])
}

/// The rows' weights when the labelled row at each position is drawn so many `times`.
fn drawn_weights(binned: &Binned, times: impl Fn(usize) -> u32) -> Vec<f64> {
    let mut weights = vec![0.0; binned.nrows()];
    for (at, &(row, weight)) in binned.originals.iter().enumerate() {
        weights[row] += weight * f64::from(times(at));
    }
    let rounding = Rounding::for_total(weights.iter().sum());
    weights.into_iter().map(|weight| rounding.nearest(weight)).collect()
}

/// A fitted [`RandomForest`]. A row's scores are the mean class shares of its leaves, not votes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RandomForestModel(ShareTrees);

impl RandomForestModel {
    /// Each column's share of the decrease in Gini impurity, averaged over the trees.
    pub fn importances(&self) -> Vec<f64> {
        normalised(&self.0.0.gains)
    }

    /// Explains a class's score, unless the forest is from a model file of format 1.
    pub fn shap(&self, class: usize) -> Option<TreeShap<'_>> {
        self.0.shap(class)
    }
}

impl Model for RandomForestModel {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        self.0.predict(features, context)
    }

    fn reads_single_precision(&self) -> bool {
        true
    }

    fn diagnostics(&self) -> Diagnostics {
        let ShareTrees(ensemble) = &self.0;
        Diagnostics::default()
            .with("trees", ensemble.trees.len())
            .with("leaves", ensemble.leaf_count())
            .with("importances", self.importances())
    }
}
