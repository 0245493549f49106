//! One fitted tree, as flat arrays.

use qmal_core::{Error, Result, ensure};
use serde::{Deserialize, Serialize, Serializer};

/// No sum of values within this limit overflows.
pub(super) const LARGEST_VALUE: f64 = 1e100;

/// A tree in breadth-first order, whose leaves add values to some of the outputs.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "StoredTree")]
pub(super) struct Tree {
    nodes: Vec<Node>,
    /// Where each node's `(output, value)` pairs start, and where the last one's end.
    starts: Vec<u32>,
    values: Vec<(usize, f64)>,
    depth: usize,
}

/// A leaf is its own left child and sends every row left, so a step from it needs no branch.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Node {
    threshold: f64,
    feature: u32,
    /// The right child comes next.
    left: u32,
}

impl Tree {
    /// The node that the row of finite `values` at `start` goes to from this one.
    #[inline]
    pub(super) fn step(&self, node: usize, values: &[f64], start: usize) -> usize {
        let Node { threshold, feature, left } = self.nodes[node];
        left as usize + usize::from(values[start + feature as usize] > threshold)
    }

    /// A node's feature, threshold and left child, unless it is a leaf.
    #[inline]
    pub(super) fn split(&self, node: usize) -> Option<(usize, f64, usize)> {
        let Node { threshold, feature, left } = self.nodes[node];
        (left as usize != node).then_some((feature as usize, threshold, left as usize))
    }

    /// What a leaf adds to which outputs.
    #[inline]
    pub(super) fn leaf(&self, node: usize) -> &[(usize, f64)] {
        &self.values[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    pub(super) fn leaves(&self) -> impl Iterator<Item = &[(usize, f64)]> {
        (0..self.nodes.len()).filter(|&node| self.split(node).is_none()).map(|node| self.leaf(node))
    }

    pub(super) fn leaf_count(&self) -> usize {
        self.nodes.len().div_ceil(2)
    }

    /// The number of splits on the longest path.
    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    /// With each feature at its new place, unless one that it splits on has none.
    pub(super) fn renumbered(&self, places: &[Option<u32>]) -> Option<Self> {
        let mut tree = self.clone();
        for node in (0..self.nodes.len()).filter(|&node| self.split(node).is_some()) {
            tree.nodes[node].feature = places[self.nodes[node].feature as usize]?;
        }
        Some(tree)
    }

    /// Whether it reads only features below `width`, and adds only to outputs below `outputs`.
    pub(super) fn fits(&self, width: usize, outputs: usize) -> bool {
        self.nodes.iter().all(|node| (node.feature as usize) < width)
            && self.values.iter().all(|&(output, _)| output < outputs)
    }
}

/// Takes nodes in breadth-first order.
pub(super) struct TreeBuilder {
    tree: Tree,
    next_child: u32,
}

impl TreeBuilder {
    pub(super) fn with_capacity(nodes: usize) -> Self {
        let mut starts = Vec::with_capacity(nodes + 1);
        starts.push(0);
        let values = Vec::with_capacity(nodes.div_ceil(2));
        Self {
            tree: Tree { nodes: Vec::with_capacity(nodes), starts, values, depth: 0 },
            next_child: 1,
        }
    }

    pub(super) fn push_split(&mut self, feature: u32, threshold: f64) {
        self.push(Node { threshold, feature, left: self.next_child });
        self.next_child += 2;
    }

    pub(super) fn push_leaf(&mut self, values: impl IntoIterator<Item = (usize, f64)>) {
        self.tree.values.extend(values);
        let left = self.tree.nodes.len() as u32;
        self.push(Node { threshold: f64::INFINITY, feature: 0, left });
    }

    fn push(&mut self, node: Node) {
        self.tree.nodes.push(node);
        self.tree.starts.push(self.tree.values.len() as u32);
    }

    pub(super) fn finish(self) -> Tree {
        let tree = self.tree;
        let splits: Vec<_> =
            (0..tree.nodes.len()).filter(|&node| tree.split(node).is_some()).collect();
        let parent = |&node: &usize| Some(splits[node.checked_sub(1)? / 2]);
        Tree {
            depth: std::iter::successors(Some(tree.nodes.len() - 1), parent).count() - 1,
            ..tree
        }
    }
}

/// A tree in a model file. The children of the k-th split are nodes 2k + 1 and 2k + 2.
#[derive(Serialize, Deserialize)]
struct StoredTree {
    /// For each node, the feature that it splits on, or none for a leaf.
    features: Vec<Option<u32>>,
    /// For each split, the highest value that goes left.
    thresholds: Vec<f64>,
    /// For each leaf, how many of `outputs` and `values` are its own.
    leaf_sizes: Vec<u32>,
    outputs: Vec<usize>,
    values: Vec<f64>,
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let splits = (0..self.nodes.len()).map(|node| self.split(node));
        let (outputs, values) = self.values.iter().copied().unzip();
        StoredTree {
            features: splits.clone().map(|split| Some(split?.0 as u32)).collect(),
            thresholds: splits.flatten().map(|(_, threshold, _)| threshold).collect(),
            leaf_sizes: self.leaves().map(|leaf| leaf.len() as u32).collect(),
            outputs,
            values,
        }
        .serialize(serializer)
    }
}

impl TryFrom<StoredTree> for Tree {
    type Error = Error;

    fn try_from(stored: StoredTree) -> Result<Self> {
        let StoredTree { features, thresholds, leaf_sizes, outputs, values } = stored;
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

        let mut tree = TreeBuilder::with_capacity(features.len());
        let mut values = outputs.into_iter().zip(values);
        for (node, feature) in features.into_iter().enumerate() {
            holds(node < tree.next_child as usize, "a node has no parent before it")?;
            let splits_before = tree.next_child as usize / 2;
            match feature {
                Some(feature) => tree.push_split(feature, thresholds[splits_before]),
                None => {
                    tree.push_leaf(values.by_ref().take(leaf_sizes[node - splits_before] as usize));
                }
            }
        }
        Ok(tree.finish())
    }
}
