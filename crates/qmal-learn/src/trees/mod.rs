//! A decision tree, a random forest and boosted trees, all from one histogram grower.
//!
//! ```
//! use ndarray::array;
//! use qmal_core::{Classifier, Context, Dataset, Model};
//! use qmal_learn::trees::DecisionTree;
//!
//! let data = Dataset::labelled(array![[7.0, 0.0], [7.0, 1.0], [3.0, 1.0]], [0, 1, 1])?;
//! let context = Context::default();
//! let model = DecisionTree::default().fit(&data, &context)?;
//! assert_eq!(model.importances(), [0.0, 1.0]);
//! assert_eq!(model.predict(data.features(), &context)?.labels(), data.labels());
//! # Ok::<(), qmal_core::Error>(())
//! ```

mod boosted;
mod decision_tree;
pub(crate) mod ensemble;
mod forest;
mod gini;
mod grow;
mod nodes;
mod shap;
pub(crate) mod tree;
mod walk;

pub use boosted::{Adaptive, BoostedTrees, BoostedTreesModel, Importance};
pub use decision_tree::{DecisionTree, DecisionTreeModel};
pub use forest::{RandomForest, RandomForestModel};
pub use shap::TreeShap;
