//! A tree as the grower leaves it, with the rows and sums of each node.

use std::ops::Range;

use crate::trees::tree::{Tree, TreeBuilder};

pub(crate) struct GrownNode<S> {
    pub(super) depth: usize,
    /// Where its rows are in the list that the tree was grown from.
    pub(crate) rows: Range<usize>,
    pub(crate) total: S,
    pub(super) cover: f64,
    pub(crate) rule: Option<Rule>,
}

/// Rows go left if their `feature` is at most `threshold`.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub(crate) feature: usize,
    pub(crate) threshold: f64,
    pub(crate) gain: f64,
    /// The cover of the node that it splits.
    pub(crate) cover: f64,
}

/// The nodes in breadth-first order: the children of the k-th split are nodes 2k + 1 and 2k + 2.
pub(crate) struct Grown<S>(Vec<GrownNode<S>>);

impl<S> Grown<S> {
    pub(super) fn new(mut nodes: Vec<GrownNode<S>>) -> Self {
        nodes.sort_unstable_by_key(|node| (node.depth as u64) << 32 | node.rows.start as u64);
        Self(nodes)
    }

    /// Undoes, from the leaves up, the splits that gain less than `min_gain`.
    pub(crate) fn prune(&mut self, min_gain: f64) {
        let nodes = &mut self.0;
        let mut kept = vec![true; nodes.len()];
        let mut children_end = nodes.len();
        for at in (0..nodes.len()).rev() {
            let Some(rule) = nodes[at].rule else { continue };
            let children = children_end - 2..children_end;
            children_end = children.start;
            if rule.gain < min_gain && nodes[children.clone()].iter().all(|c| c.rule.is_none()) {
                nodes[at].rule = None;
                kept[children].fill(false);
            }
        }
        let mut kept = kept.into_iter();
        nodes.retain(|_| kept.next() == Some(true));
    }

    pub(crate) fn rules(&self) -> Vec<Rule> {
        self.0.iter().filter_map(|node| node.rule).collect()
    }

    /// The finished tree, with the `(output, value)` pairs that `leaf` gives each leaf.
    pub(crate) fn finish<'a, L: IntoIterator<Item = (usize, f64)>>(
        &'a self,
        mut leaf: impl FnMut(&'a GrownNode<S>) -> L,
    ) -> Tree {
        let mut tree = TreeBuilder::with_capacity(self.0.len());
        for node in &self.0 {
            match node.rule {
                Some(rule) => tree.push_split(rule.feature as u32, rule.threshold),
                None => tree.push_leaf(leaf(node)),
            }
        }
        let leaves = self.0.iter().filter(|node| node.rule.is_none());
        tree.finish(leaves.map(|leaf| leaf.cover).collect())
    }
}
