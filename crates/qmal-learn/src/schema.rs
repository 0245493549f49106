//! The stored forms of the classical models, which `docs/model-file.md` describes.
//!
//! These keys are the model file's format; [`qmal_core::schema`](mod@qmal_core::schema) says how they are declared.

use qmal_core::schema::Matrix;
use qmal_core::{Error, Features, Result, ensure, schema, stored_as};
use serde::{Deserialize, Serialize};

use crate::linear::{self, LinearModel, Loss};
use crate::svm::decision::Expansion;
use crate::svm::{self, Kernel, StopReason, SvmModel};
use crate::trees::tree::{self, LARGEST_VALUE, TreeBuilder};
use crate::{neighbours, trees};

schema! {
    struct Rbf for svm::Rbf {
        gamma: Option<f64>,
    }
}

schema! {
    struct Polynomial for svm::Polynomial {
        degree: u8,
        gamma: Option<f64>,
        offset: f64,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Svm<K> {
    kernel: K,
    c: f64,
    #[serde(default)]
    on_landmarks: bool,
    class_count: usize,
    support_vectors: Features,
    support_rows: Vec<usize>,
    machines: Vec<svm::Machine>,
}

impl<K: Kernel> From<&SvmModel<K>> for Svm<K> {
    fn from(model: &SvmModel<K>) -> Self {
        Self {
            kernel: model.kernel().clone(),
            c: model.c(),
            on_landmarks: model.on_landmarks,
            class_count: model.class_count(),
            support_vectors: model.support_vectors().clone(),
            support_rows: model.support_rows().to_vec(),
            machines: model.machines().to_vec(),
        }
    }
}

impl<K: Kernel> TryFrom<Svm<K>> for SvmModel<K> {
    type Error = Error;

    fn try_from(stored: Svm<K>) -> Result<Self> {
        let expansion = Expansion {
            kernel: stored.kernel,
            class_count: stored.class_count,
            support_vectors: stored.support_vectors,
            machines: stored.machines,
        };
        let model = Self::new(expansion, stored.c, stored.on_landmarks, stored.support_rows, None);
        model.check().map(|()| model)
    }
}

stored_as!(SvmModel<K> => Svm<K> where K: Kernel);

schema! {
    struct OneClass<K: Kernel> for svm::OneClassModel<K> {
        nu: f64,
        svm: SvmModel<K>,
    } checked by Self::check
}

schema! {
    /// The boundary between two classes.
    struct Machine for svm::Machine {
        classes: [usize; 2],
        support: Vec<usize>,
        coefficients: Vec<f64>,
        intercept: f64,
        steps: usize,
        stop: StopReason,
    }
}

schema! {
    struct LsSvm<K: Kernel> for svm::least_squares::model::Parts<K> {
        kernel: K,
        c: f64,
        class_count: usize,
        classes: Vec<usize>,
        training_rows = rows: Features,
        weight_roots = roots: Vec<f64>,
        solutions: Matrix<f64>,
        rows_used: usize,
        rows_given: usize,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Linear {
    planes: linear::Planes,
    c: f64,
    steps: usize,
    stop: StopReason,
}

impl<L> From<&LinearModel<L>> for Linear {
    fn from(model: &LinearModel<L>) -> Self {
        Self { planes: model.planes.clone(), c: model.c, steps: model.steps, stop: model.stop }
    }
}

impl<L> From<Linear> for LinearModel<L> {
    fn from(stored: Linear) -> Self {
        Self::new(stored.planes, stored.c, stored.steps, stored.stop)
    }
}

stored_as!(LinearModel<L> => Linear where L: Loss);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Planes {
    class_count: usize,
    classes: Vec<usize>,
    /// For each plane, a weight for every column and then the intercept.
    coefficients: Vec<Vec<f64>>,
}

impl From<&linear::Planes> for Planes {
    fn from(planes: &linear::Planes) -> Self {
        let linear::Planes { class_count, classes, planes: coefficients } = planes.clone();
        Self { class_count, classes, coefficients }
    }
}

impl TryFrom<Planes> for linear::Planes {
    type Error = Error;

    fn try_from(stored: Planes) -> Result<Self> {
        Self::new(stored.class_count, stored.classes, stored.coefficients)
    }
}

stored_as!(linear::Planes => Planes);

schema! {
    struct Knn for neighbours::classifier::Voters {
        k: usize,
        class_count: usize,
        training_rows = rows: Features,
        /// For each row, its `(class, weight)` pairs.
        votes: Vec<Vec<(usize, f64)>>,
    }
}

schema! {
    /// A forest, a single tree, or the trees of a boosted model.
    struct Ensemble for trees::ensemble::Ensemble {
        intercepts: Vec<f64>,
        trees: Vec<tree::Tree>,
        gains: Vec<f64>,
    } checked by trees::ensemble::Ensemble::check
}

schema! {
    struct Boosted for trees::BoostedTreesModel {
        ensemble: trees::ensemble::Ensemble,
        splits: Vec<usize>,
        covers: Vec<f64>,
        max_depth: usize,
        refits: usize,
    } checked by trees::BoostedTreesModel::check
}

/// Nodes in breadth-first order. The children of the k-th split are nodes 2k + 1 and 2k + 2.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tree {
    /// For each node, the feature that it splits on, or none for a leaf.
    features: Vec<Option<u32>>,
    /// For each split, the highest value that goes left.
    thresholds: Vec<f64>,
    /// For each leaf, how many of `outputs` and `values` are its own.
    leaf_sizes: Vec<u32>,
    outputs: Vec<usize>,
    values: Vec<f64>,
    /// For each leaf, the training weight that reached it. Format 1 has none.
    #[serde(default)]
    leaf_covers: Vec<f64>,
}

impl From<&tree::Tree> for Tree {
    fn from(tree: &tree::Tree) -> Self {
        let splits = (0..2 * tree.leaf_count() - 1).map(|node| tree.split(node));
        let (outputs, values) = tree.values().iter().copied().unzip();
        let covers = splits.clone().zip(tree.covers());
        Self {
            leaf_covers: covers
                .filter(|(split, _)| split.is_none())
                .map(|(_, &cover)| cover)
                .collect(),
            features: splits.clone().map(|split| Some(split?.0 as u32)).collect(),
            thresholds: splits.flatten().map(|(_, threshold, _)| threshold).collect(),
            leaf_sizes: tree.leaves().map(|leaf| leaf.len() as u32).collect(),
            outputs,
            values,
        }
    }
}

impl TryFrom<Tree> for tree::Tree {
    type Error = Error;

    fn try_from(stored: Tree) -> Result<Self> {
        let Tree { features, thresholds, leaf_sizes, outputs, values, leaf_covers } = stored;
        let holds = |invariant, reason| ensure::well_formed("tree", invariant, reason);
        let splits = features.iter().flatten().count();
        ensure::length("nodes of a tree", 2 * splits + 1, features.len())?;
        ensure::length("thresholds of a tree", splits, thresholds.len())?;
        ensure::length("leaves of a tree", splits + 1, leaf_sizes.len())?;
        let value_count = leaf_sizes.iter().map(|&size| size as usize).sum();
        ensure::length("leaf outputs of a tree", value_count, outputs.len())?;
        ensure::length("leaf values of a tree", value_count, values.len())?;
        holds(features.len().max(value_count) < u32::MAX as usize, "it is too large")?;
        holds(thresholds.iter().all(|value| value.is_finite()), "a threshold is not finite")?;
        holds(values.iter().all(|value| value.abs() <= LARGEST_VALUE), "a value is out of range")?;
        if !leaf_covers.is_empty() {
            ensure::length("leaf covers of a tree", splits + 1, leaf_covers.len())?;
        }
        let in_range = |&cover: &f64| cover > 0.0 && cover <= LARGEST_VALUE;
        holds(leaf_covers.iter().all(in_range), "a cover is out of range")?;

        let (mut tree, mut splits_before) = (TreeBuilder::with_capacity(features.len()), 0);
        let mut values = outputs.into_iter().zip(values);
        for (node, feature) in features.into_iter().enumerate() {
            holds(node <= 2 * splits_before, "a node has no parent before it")?;
            match feature {
                Some(feature) => {
                    tree.push_split(feature, thresholds[splits_before]);
                    splits_before += 1;
                }
                None => {
                    tree.push_leaf(values.by_ref().take(leaf_sizes[node - splits_before] as usize));
                }
            }
        }
        Ok(tree.finish(leaf_covers))
    }
}

stored_as!(tree::Tree => Tree);
