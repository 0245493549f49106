//! The decision tree, the forest and the boosted trees of a [`Recipe`](crate::Recipe).

use qmal_learn::trees::{Adaptive, BoostedTrees, DecisionTree, RandomForest};
use serde::{Deserialize, Serialize};

use crate::AnyClassifier;
use crate::ModelKind::{Boosted, Forest, Tree};
use crate::settings::values::{at_least, non_negative, share_or_all, whole};
use crate::settings::{Declaration, field, section};

type Declared = Declaration<TreeRecipe>;

/// The settings of the tree models. Each that is `None` has the model's own default.
///
/// ```
/// use qmal::{AnyClassifier, ModelKind, Recipe, TreeRecipe};
///
/// let trees = TreeRecipe { trees: Some(50), ..TreeRecipe::default() };
/// let forest = Recipe { trees, ..Recipe::default() }.classifier(ModelKind::Forest);
/// assert!(matches!(forest, AnyClassifier::Forest(forest) if forest.trees == 50));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TreeRecipe {
    /// The trees of a forest, or the rounds of boosting.
    pub trees: Option<usize>,
    /// The most splits on a path.
    pub depth: Option<usize>,
    /// The learning rate of boosting.
    pub rate: Option<f64>,
    /// The weight of rows that a leaf needs or, in boosting, the sum of their Hessians.
    pub min_leaf: Option<f64>,
    /// The random columns that a node of a forest tries.
    pub columns_per_split: Option<usize>,
    /// The share of the columns that a node of a boosted tree tries.
    pub column_share: Option<f64>,
    /// The share of the rows among which a boosted tree looks for its splits.
    pub row_share: Option<f64>,
    /// Boosting's penalty on the squares of the leaf values.
    pub l2: Option<f64>,
    /// The least gain for which a boosted tree keeps a split.
    pub min_gain: Option<f64>,
    /// The most values into which a column is cut.
    pub bins: Option<usize>,
}

pub(super) fn declarations() -> impl Iterator<Item = Declared> {
    let all = vec![
        Declared::optional("trees", at_least(1), field!(trees))
            .help("The trees of a forest, or the rounds of boosting")
            .otherwise("100; 60 to 500 for boosted, to suit the table")
            .of(&[Forest, Boosted]),
        Declared::optional("depth", at_least(1), field!(depth))
            .help("The most splits on a path")
            .otherwise("no limit; 10 or 16 for boosted, to suit the table"),
        Declared::optional("rate", share_or_all(), field!(rate))
            .help("The learning rate of boosted")
            .otherwise("0.15 to 0.3, to suit the table")
            .of(&[Boosted]),
        Declared::optional("min_leaf", non_negative(), field!(min_leaf))
            .help("The rows that a leaf needs or, in boosted, the sum of their Hessians")
            .otherwise("tuned for tree; 0 for forest; 1 for boosted"),
        Declared::optional("columns_per_split", at_least(1), field!(columns_per_split))
            .help("The random columns that a node of forest tries")
            .otherwise("the square root of their number")
            .of(&[Forest]),
        Declared::optional("column_share", share_or_all(), field!(column_share))
            .help("The share of the columns that a node of boosted tries")
            .otherwise("0.1, but at least 10 columns; a shortlist of many continuous ones")
            .of(&[Boosted]),
        Declared::optional("row_share", share_or_all(), field!(row_share))
            .help("The share of the rows among which a tree of boosted looks for its splits")
            .otherwise("1, or less if the table is large or has many classes")
            .of(&[Boosted]),
        Declared::optional("l2", non_negative(), field!(l2))
            .help("The penalty of boosted on the squares of its leaf values")
            .otherwise("5")
            .of(&[Boosted]),
        Declared::optional("min_gain", non_negative(), field!(min_gain))
            .help("The least gain for which boosted keeps a split")
            .otherwise("0")
            .of(&[Boosted]),
        Declared::optional("bins", whole(2..=1 << 16), field!(bins))
            .help("The most values into which a column is cut")
            .otherwise("256; 65536 for tree, unless the table is large"),
    ];
    section("Trees", all).map(|each| each.of(&[Tree, Forest, Boosted]))
}

impl TreeRecipe {
    /// These settings, with the values that a tuned classifier has for those that were left open.
    /// Those that each fit suits to its table stay open.
    pub(super) fn resolved(&self, tuned: &AnyClassifier) -> Self {
        let mut all = self.clone();
        match tuned {
            AnyClassifier::Tree(tree) => all.min_leaf = tree.min_leaf_weight,
            AnyClassifier::Forest(forest) => {
                (all.trees, all.min_leaf, all.bins) =
                    (Some(forest.trees), Some(forest.min_leaf_weight), Some(forest.max_bins));
            }
            AnyClassifier::Boosted(boosted) => {
                (all.l2, all.min_gain) = (Some(boosted.lambda), Some(boosted.gamma));
                (all.min_leaf, all.bins) = (Some(boosted.min_child_weight), Some(boosted.max_bins));
            }
            _ => {}
        }
        all
    }

    pub(super) fn tree(&self) -> DecisionTree {
        let usual = DecisionTree::default();
        DecisionTree {
            max_depth: self.depth.unwrap_or(usual.max_depth),
            min_leaf_weight: self.min_leaf,
            max_bins: self.bins.unwrap_or(usual.max_bins),
            large_table: self.bins.map_or(usual.large_table, |_| usize::MAX),
        }
    }

    pub(super) fn forest(&self) -> RandomForest {
        let usual = RandomForest::default();
        RandomForest {
            trees: self.trees.unwrap_or(usual.trees),
            max_depth: self.depth.unwrap_or(usual.max_depth),
            min_leaf_weight: self.min_leaf.unwrap_or(usual.min_leaf_weight),
            columns_per_split: self.columns_per_split,
            max_bins: self.bins.unwrap_or(usual.max_bins),
        }
    }

    /// Unless it `balances` the classes, it leaves their weights as the rows have them.
    pub(super) fn boosted(&self, balances: bool) -> BoostedTrees {
        let usual = BoostedTrees::detector();
        BoostedTrees {
            rounds: self.trees.or(usual.rounds),
            max_depth: self.depth.or(usual.max_depth),
            learning_rate: self.rate.unwrap_or(usual.learning_rate),
            lambda: self.l2.unwrap_or(usual.lambda),
            gamma: self.min_gain.unwrap_or(usual.gamma),
            min_child_weight: self.min_leaf.unwrap_or(usual.min_child_weight),
            column_share: self.column_share.unwrap_or(usual.column_share),
            min_columns: self.column_share.map_or(usual.min_columns, |_| 1),
            row_share: self.row_share,
            balance: if balances { usual.balance } else { 0.0 },
            max_bins: self.bins.unwrap_or(usual.max_bins),
            adaptive: Adaptive {
                depth: self.depth.is_none(),
                rounds: self.trees.is_none(),
                rate: self.rate.is_none(),
                columns: self.column_share.is_none(),
            },
            ..usual
        }
    }
}
