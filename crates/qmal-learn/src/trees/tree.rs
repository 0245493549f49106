//! One fitted tree, as flat arrays.

use super::nodes::{Block, Nodes, Scratch, Split};

/// No sum of values within this limit overflows.
pub(crate) const LARGEST_VALUE: f64 = 1e100;

/// A tree in breadth-first order, whose leaves add values to some of the outputs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tree {
    pub(super) nodes: Nodes,
    /// Where each node's `(output, value)` pairs start, and where the last one's end.
    starts: Vec<u32>,
    values: Vec<(usize, f64)>,
    /// For each node, the training weight that reached it. A model file of format 1 has none.
    covers: Vec<f64>,
    /// If each leaf adds one value, and all to the same output: that, and the value at each node.
    single_output: Option<(usize, Vec<f64>)>,
}

impl Tree {
    /// A node's feature, threshold and left child, unless it is a leaf.
    #[inline]
    pub(crate) fn split(&self, node: usize) -> Option<(usize, f64, usize)> {
        let (feature, threshold, left) = self.nodes.split(node)?;
        Some((feature as usize, threshold, left as usize))
    }

    /// The feature of each split.
    pub(super) fn features(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter_map(|node| Some(self.split(node)?.0))
    }

    /// Adds the leaf of each row of `block` to its `outputs` sums.
    pub(super) fn add_leaves(
        &self,
        block: Block<'_>,
        scratch: &mut Scratch,
        sums: &mut [f64],
        outputs: usize,
    ) {
        let leaves = self.nodes.descend(block, scratch).iter().map(|&leaf| leaf as usize);
        let rows = sums.chunks_exact_mut(outputs).zip(leaves);
        match &self.single_output {
            Some((output, values)) => rows.for_each(|(sums, leaf)| sums[*output] += values[leaf]),
            None => rows.for_each(|(sums, leaf)| {
                self.leaf(leaf).iter().for_each(|&(output, value)| sums[output] += value);
            }),
        }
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

    /// The memory that its lists take.
    pub(super) fn bytes(&self) -> usize {
        let numbers = self.covers.len() + self.single_output.as_ref().map_or(0, |one| one.1.len());
        self.nodes.len() * Nodes::BYTES_PER_NODE
            + size_of_val(self.starts.as_slice())
            + size_of_val(self.values.as_slice())
            + numbers * size_of::<f64>()
    }

    /// The number of splits on the longest path.
    pub(super) fn depth(&self) -> usize {
        self.nodes.depth()
    }

    /// With each feature at its new place, unless one that it splits on has none.
    pub(super) fn renumbered(&self, places: &[Option<u32>]) -> Option<Self> {
        let moved = |node| match self.nodes.split(node) {
            Some((feature, threshold, left)) => {
                Some(Some((places[feature as usize]?, threshold, left)))
            }
            None => Some(None),
        };
        let splits: Vec<_> = (0..self.nodes.len()).map(moved).collect::<Option<_>>()?;
        Some(Self { nodes: Nodes::new(&splits), ..self.clone() })
    }

    /// Whether it reads only features below `width`, and adds only to outputs below `outputs`.
    pub(super) fn fits(&self, width: usize, outputs: usize) -> bool {
        self.nodes.width() <= width && self.values.iter().all(|&(output, _)| output < outputs)
    }
}

/// Takes nodes in breadth-first order.
pub(crate) struct TreeBuilder {
    splits: Vec<Option<Split>>,
    starts: Vec<u32>,
    values: Vec<(usize, f64)>,
    next_child: u32,
}

impl TreeBuilder {
    pub(crate) fn with_capacity(nodes: usize) -> Self {
        let mut starts = Vec::with_capacity(nodes + 1);
        starts.push(0);
        let values = Vec::with_capacity(nodes.div_ceil(2));
        Self { splits: Vec::with_capacity(nodes), starts, values, next_child: 1 }
    }

    pub(crate) fn push_split(&mut self, feature: u32, threshold: f64) {
        self.push(Some((feature, threshold, self.next_child)));
        self.next_child += 2;
    }

    pub(crate) fn push_leaf(&mut self, values: impl IntoIterator<Item = (usize, f64)>) {
        self.values.extend(values);
        self.push(None);
    }

    fn push(&mut self, split: Option<Split>) {
        self.splits.push(split);
        self.starts.push(self.values.len() as u32);
    }

    /// The tree, given a cover for each leaf or for none.
    pub(crate) fn finish(self, mut leaf_covers: Vec<f64>) -> Tree {
        let Self { splits, starts, values, .. } = self;
        let mut covers = vec![0.0; if leaf_covers.is_empty() { 0 } else { splits.len() }];
        for node in (0..covers.len()).rev() {
            covers[node] = match splits[node] {
                Some((.., left)) => covers[left as usize] + covers[left as usize + 1],
                None => leaf_covers.pop().unwrap_or_default(),
            };
        }
        let has_one = |node: usize| splits[node].is_some() || starts[node + 1] - starts[node] == 1;
        let is_single =
            (0..splits.len()).all(has_one) && values.iter().all(|value| value.0 == values[0].0);
        let value_at = |&start: &u32| values[start as usize].1;
        let single_output =
            is_single.then(|| (values[0].0, starts[..splits.len()].iter().map(value_at).collect()));
        Tree { nodes: Nodes::new(&splits), starts, values, covers, single_output }
    }
}
