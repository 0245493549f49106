//! The nodes of a tree, and the kernel that moves rows down them.
//!
//! It checks no index, which would cost more than the steps do. [`Nodes::new`] checks that every
//! step from a node leads to a node, and each descent that its rows have every feature.
#![allow(unsafe_code)]

/// The rows that step together, so that their loads overlap.
pub(super) const LANES: usize = 8;
/// The steps that a row takes between two checks of whether it is at a leaf.
const STRIDE: usize = 3;
const SIGN: u64 = 1 << 63;

/// An integer that compares as this finite number does, and faster.
#[inline]
pub(super) fn order_key(value: f64) -> u64 {
    // Adding 0 turns -0 into 0.
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | SIGN)
}

#[inline]
pub(super) fn from_order_key(key: u64) -> f64 {
    f64::from_bits(key ^ ((!key as i64 >> 63) as u64 | SIGN))
}

/// A split's feature, its threshold, and its left child. The right child comes next.
pub(super) type Split = (u32, f64, u32);

/// A leaf is its own left child and sends every row left, so a step from it needs no branch.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Nodes {
    /// The [`order_key`] of each threshold.
    thresholds: Vec<u64>,
    /// Each node's feature and left child.
    links: Vec<[u32; 2]>,
    /// One more than the highest feature.
    width: usize,
    depth: usize,
}

/// Rows as [`order_key`]s, in groups of `lanes` rows. A group is stored feature after feature.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub(super) keys: &'a [u64],
    pub(super) rows: usize,
    pub(super) width: usize,
    pub(super) lanes: usize,
}

/// Memory in which rows go down lopsided trees.
#[derive(Default)]
pub(super) struct Scratch {
    /// The node that each row is at.
    nodes: Vec<u32>,
    /// The rows that are not yet at a leaf: each one's number, first key and node.
    moving: Vec<[u32; 3]>,
}

impl Nodes {
    pub(super) const BYTES_PER_NODE: usize = size_of::<u64>() + size_of::<[u32; 2]>();

    /// Panics unless there is a root, and the children of each split are among the later nodes.
    pub(super) fn new(splits: &[Option<Split>]) -> Self {
        let mut depths = vec![0; splits.len()];
        let (thresholds, links): (_, Vec<_>) = (splits.iter().zip(0..))
            .map(|(&split, node)| {
                let Some((feature, threshold, left)) = split else { return (u64::MAX, [0, node]) };
                assert!(node < left && (left as usize) < splits.len() - 1, "a child is missing");
                let depth = depths[node as usize] + 1;
                depths[left as usize..][..2].fill(depth);
                (order_key(threshold), [feature, left])
            })
            .unzip();
        let highest = links.iter().map(|&[feature, _]| feature).max().expect("a tree has a root");
        let depth = depths.into_iter().max().unwrap_or(0);
        Self { thresholds, links, width: highest as usize + 1, depth }
    }

    pub(super) fn len(&self) -> usize {
        self.links.len()
    }

    /// The number of features that a row must have.
    pub(super) fn width(&self) -> usize {
        self.width
    }

    /// The number of splits on the longest path.
    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    #[inline]
    pub(super) fn split(&self, node: usize) -> Option<Split> {
        let [feature, left] = self.links[node];
        (left as usize != node).then(|| (feature, from_order_key(self.thresholds[node]), left))
    }

    /// The leaf that each row of `block` reaches.
    pub(super) fn descend<'a>(&self, block: Block<'_>, scratch: &'a mut Scratch) -> &'a [u32] {
        let Block { keys, rows, width, lanes } = block;
        let padded = rows.next_multiple_of(lanes);
        assert!(self.width <= width && padded * width <= keys.len());
        // In a lopsided tree, most rows are at a leaf long before the last.
        let balanced = self.len().ilog2() as usize + 1;
        let together = if self.depth > balanced + 2 { balanced } else { self.depth };
        scratch.nodes.resize(padded, 0);
        if lanes == LANES {
            self.step_together(keys, width, together, scratch.nodes.as_chunks_mut().0);
        } else {
            scratch.nodes.fill(0);
        }
        if lanes != LANES || together < self.depth {
            self.step_apart(block, scratch);
        }
        &scratch.nodes[..rows]
    }

    /// Notes where each group of [`LANES`] rows is after so many `steps`, but at least one.
    // Inlined, the loop would have too few registers for its rows.
    #[inline(never)]
    fn step_together(&self, keys: &[u64], width: usize, steps: usize, ends: &mut [[u32; LANES]]) {
        assert!(self.width <= width);
        for (group, ends) in keys.chunks_exact(LANES * width).zip(ends) {
            // SAFETY: the node is the root or from a step, and the group has every feature.
            let step = |node, lane| unsafe { self.step(node, group, lane, LANES) };
            // The first step is apart, so that the root is loaded once.
            let mut nodes: [_; LANES] = std::array::from_fn(|lane| step(0, lane));
            for _ in 1..steps {
                nodes.iter_mut().enumerate().for_each(|(lane, node)| *node = step(*node, lane));
            }
            *ends = nodes.map(|node| node as u32);
        }
    }

    /// Moves each row on from its node in `scratch` to its leaf.
    fn step_apart(&self, block: Block<'_>, scratch: &mut Scratch) {
        let Block { keys, rows, width, lanes } = block;
        let (leaves, moving) = (&mut scratch.nodes[..rows], &mut scratch.moving);
        // Rows move a few steps at a time. No branch depends on a row, so their loads overlap.
        assert!(u32::try_from(keys.len()).is_ok() || leaves.len() == 1);
        moving.resize(leaves.len(), [0; 3]);
        let (moving, mut count) = (moving.as_mut_slice(), 0);
        for (group, nodes) in leaves.chunks(lanes).enumerate() {
            for (lane, &node) in nodes.iter().enumerate() {
                let (row, start) = (group * lanes + lane, group * lanes * width + lane);
                moving[count] = [row as u32, start as u32, node];
                count += usize::from(self.links[node as usize][1] != node);
            }
        }
        while count > 0 {
            for at in 0..std::mem::take(&mut count) {
                let [row, start, node] = moving[at];
                // SAFETY: the node is the root or from a step, and `descend` checked the block.
                let step = |node, _| unsafe { self.step(node, keys, start as usize, lanes) };
                let node = (0..STRIDE).fold(node as usize, step);
                leaves[row as usize] = node as u32;
                moving[count] = [row, start, node as u32];
                count += usize::from(self.links[node][1] as usize != node);
            }
        }
    }

    /// The node that a row goes to from this one. The row's keys are `lanes` apart from `start` on.
    ///
    /// # Safety
    /// The node must exist, and the row must have [`Self::width`] keys.
    #[inline(always)]
    unsafe fn step(&self, node: usize, keys: &[u64], start: usize, lanes: usize) -> usize {
        // SAFETY: both lists have each node, and its feature is below the width.
        unsafe {
            let [feature, left] = self.links.get_unchecked(node);
            let key = keys.get_unchecked(start + *feature as usize * lanes);
            *left as usize + usize::from(self.thresholds.get_unchecked(node) < key)
        }
    }
}
