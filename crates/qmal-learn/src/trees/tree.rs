//! One fitted tree, as flat arrays.

/// No sum of values within this limit overflows.
pub(crate) const LARGEST_VALUE: f64 = 1e100;

/// A tree in breadth-first order, whose leaves add values to some of the outputs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tree {
    nodes: Vec<Node>,
    /// Where each node's `(output, value)` pairs start, and where the last one's end.
    starts: Vec<u32>,
    values: Vec<(usize, f64)>,
    /// For each node, the training weight that reached it. A model file of format 1 has none.
    covers: Vec<f64>,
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
    pub(crate) fn split(&self, node: usize) -> Option<(usize, f64, usize)> {
        let Node { threshold, feature, left } = self.nodes[node];
        (left as usize != node).then_some((feature as usize, threshold, left as usize))
    }

    /// What a leaf adds to which outputs.
    #[inline]
    pub(super) fn leaf(&self, node: usize) -> &[(usize, f64)] {
        &self.values[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    pub(crate) fn leaves(&self) -> impl Iterator<Item = &[(usize, f64)]> {
        (0..self.nodes.len()).filter(|&node| self.split(node).is_none()).map(|node| self.leaf(node))
    }

    /// What all the leaves add, one after another.
    pub(crate) fn values(&self) -> &[(usize, f64)] {
        &self.values
    }

    /// The training weight that reached each node or, in boosting, the sum of those rows' Hessians.
    pub(crate) fn covers(&self) -> &[f64] {
        &self.covers
    }

    pub(crate) fn leaf_count(&self) -> usize {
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
pub(crate) struct TreeBuilder {
    tree: Tree,
    next_child: u32,
}

impl TreeBuilder {
    pub(crate) fn with_capacity(nodes: usize) -> Self {
        let mut starts = Vec::with_capacity(nodes + 1);
        starts.push(0);
        let values = Vec::with_capacity(nodes.div_ceil(2));
        let nodes = Vec::with_capacity(nodes);
        Self { tree: Tree { nodes, starts, values, covers: Vec::new(), depth: 0 }, next_child: 1 }
    }

    pub(crate) fn push_split(&mut self, feature: u32, threshold: f64) {
        self.push(Node { threshold, feature, left: self.next_child });
        self.next_child += 2;
    }

    pub(crate) fn push_leaf(&mut self, values: impl IntoIterator<Item = (usize, f64)>) {
        self.tree.values.extend(values);
        let left = self.tree.nodes.len() as u32;
        self.push(Node { threshold: f64::INFINITY, feature: 0, left });
    }

    fn push(&mut self, node: Node) {
        self.tree.nodes.push(node);
        self.tree.starts.push(self.tree.values.len() as u32);
    }

    /// The tree, given a cover for each leaf or for none.
    pub(crate) fn finish(self, mut leaf_covers: Vec<f64>) -> Tree {
        let mut tree = self.tree;
        tree.covers = vec![0.0; if leaf_covers.is_empty() { 0 } else { tree.nodes.len() }];
        for node in (0..tree.covers.len()).rev() {
            tree.covers[node] = match tree.split(node) {
                Some((.., left)) => tree.covers[left] + tree.covers[left + 1],
                None => leaf_covers.pop().unwrap_or_default(),
            };
        }
        let splits: Vec<_> =
            (0..tree.nodes.len()).filter(|&node| tree.split(node).is_some()).collect();
        let parent = |&node: &usize| Some(splits[node.checked_sub(1)? / 2]);
        Tree {
            depth: std::iter::successors(Some(tree.nodes.len() - 1), parent).count() - 1,
            ..tree
        }
    }
}
