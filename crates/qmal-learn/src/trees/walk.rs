//! Sending a block of rows down trees. Every method adds a row's leaves in the order of the trees.

use std::ops::Range;

use qmal_core::{Features, Row};

use super::nodes::{Block, LANES, Scratch, order_key};
use super::tree::Tree;

/// Rows pass through a tree in blocks, while its nodes are in the cache. This is the size of a
/// block of flags, and the most for other sparse rows.
const BLOCK_ROWS: usize = 512;
/// A block of dense rows has this many values in use, which stay in the first-level cache.
const BLOCK_VALUES: usize = 3000;
/// It has at least this many rows, and this many values for each leaf of the largest tree.
const LEAST_DENSE_ROWS: usize = 32;
const VALUES_PER_LEAF: usize = 64;
/// Fewer rows than this share too few nodes to gain from walking as sets.
const LEAST_SET_ROWS: usize = 32;
/// A block takes at most this many values, or is one row.
const MOST_VALUES: usize = 1 << 18;

/// A bit for each row of a block.
type RowSet = [u64; BLOCK_ROWS / 64];

/// The form in which a block of rows is walked.
#[derive(Clone)]
pub(super) enum Walker {
    /// Any rows, as a [`Block`].
    Keys {
        /// All are those of 0 between blocks of sparse rows.
        keys: Vec<u64>,
        lanes: usize,
        /// The features that are read from dense rows: at least those that the trees split on.
        used: Vec<usize>,
    },
    /// Rows of 0 and 1, as the set of rows that have each feature.
    Sets(Vec<RowSet>),
}

impl Walker {
    /// The fastest walker for these rows, and the number of rows in its blocks.
    pub(super) fn choose(trees: &[Tree], features: &Features) -> (Self, usize) {
        let (rows, width) = (features.nrows(), features.ncols());
        if rows >= LEAST_SET_ROWS && features.all_stored(|value| (value == 0.0) | (value == 1.0)) {
            return (Self::Sets(Vec::new()), BLOCK_ROWS);
        }
        let (used, wanted) = match features.as_sparse() {
            Some(_) => (Vec::new(), BLOCK_ROWS),
            None => {
                let used = used_features(trees, rows, width);
                let wanted = dense_block_rows(trees, rows, used.len());
                (used, wanted)
            }
        };
        let most = wanted.min(rows).min(MOST_VALUES / width).max(1);
        let lanes = if most >= LANES { LANES } else { 1 };
        (Self::Keys { keys: Vec::new(), lanes, used }, most / lanes * lanes)
    }

    /// Adds the leaves that `rows` reach to their `sums`, which have a row of outputs for each.
    pub(super) fn add_leaves(
        &mut self,
        trees: &[Tree],
        features: &Features,
        rows: Range<usize>,
        sums: &mut [f64],
    ) {
        let (width, outputs) = (features.ncols(), sums.len() / rows.len());
        let rows = rows.map(|row| features.row(row)).enumerate();
        match self {
            Self::Keys { keys, lanes, used } => {
                let (lanes, zero) = (*lanes, order_key(0.0));
                keys.resize(rows.len().next_multiple_of(lanes) * width, zero);
                let start = |at: usize| at / lanes * lanes * width + at % lanes;
                for (at, row) in rows.clone() {
                    write_keys(row, used, &mut keys[start(at)..], lanes);
                }
                let (block, mut scratch) =
                    (Block { keys, rows: rows.len(), width, lanes }, Scratch::default());
                trees.iter().for_each(|tree| tree.add_leaves(block, &mut scratch, sums, outputs));
                for (at, row) in rows.filter(|(_, row)| matches!(row, Row::Sparse { .. })) {
                    row.non_zeros().for_each(|(column, _)| keys[start(at) + column * lanes] = zero);
                }
            }
            Self::Sets(having) => {
                having.clear();
                having.resize(width, RowSet::default());
                for (at, row) in rows.clone() {
                    row.non_zeros().for_each(|(column, _)| insert(&mut having[column], at));
                }
                walk_sets(trees, having, rows.len(), |row, leaf| {
                    leaf.iter().for_each(|&(output, value)| sums[row * outputs + output] += value);
                });
            }
        }
    }
}

/// The features that the trees split on, or all if reading those is quicker than finding out.
fn used_features(trees: &[Tree], rows: usize, width: usize) -> Vec<usize> {
    let nodes: usize = trees.iter().map(|tree| tree.nodes.len()).sum();
    if rows * width <= 4 * nodes {
        return (0..width).collect();
    }
    let mut is_used = vec![false; width];
    trees.iter().flat_map(Tree::features).for_each(|feature| is_used[feature] = true);
    (0..width).filter(|&feature| is_used[feature]).collect()
}

/// Each block fetches every tree from memory, so large trees need large blocks, and equal ones.
fn dense_block_rows(trees: &[Tree], rows: usize, width: usize) -> usize {
    let leaves = trees.iter().map(Tree::leaf_count).max().unwrap_or(0);
    let most = (VALUES_PER_LEAF * leaves).max(BLOCK_VALUES) / width.max(1);
    let blocks = rows.div_ceil(most.max(1)).next_multiple_of(rayon::current_num_threads());
    rows.div_ceil(blocks.max(1)).max(LEAST_DENSE_ROWS).next_multiple_of(LANES)
}

/// Writes a row's keys `lanes` apart.
fn write_keys(row: Row<'_>, used: &[usize], keys: &mut [u64], lanes: usize) {
    let mut write = |column: usize, value: f64| keys[column * lanes] = order_key(value);
    match row {
        Row::Sparse { .. } => row.non_zeros().for_each(|(column, value)| write(column, value)),
        _ => used.iter().for_each(|&column| write(column, row.get(column))),
    }
}

/// Visits each node once, with the set of all rows that reach it.
fn walk_sets(
    trees: &[Tree],
    having: &[RowSet],
    row_count: usize,
    mut reach: impl FnMut(usize, &[(usize, f64)]),
) {
    let mut all = RowSet::default();
    (0..row_count).for_each(|row| insert(&mut all, row));
    let mut waiting = Vec::new();
    for tree in trees {
        waiting.push((0, all));
        while let Some((node, rows)) = waiting.pop() {
            let Some((feature, threshold, left)) = tree.split(node) else {
                let leaf = tree.leaf(node);
                for (mut word, first) in rows.into_iter().zip((0..).step_by(64)) {
                    while word != 0 {
                        reach(first + word.trailing_zeros() as usize, leaf);
                        word &= word - 1;
                    }
                }
                continue;
            };
            // A tree may have seen other values than 0 and 1, and then send both one way.
            let [zeros, ones] =
                [0.0, 1.0].map(|value| if value > threshold { u64::MAX } else { 0 });
            let right: RowSet =
                std::array::from_fn(|word| rows[word] & (zeros | (ones & having[feature][word])));
            let rest = std::array::from_fn(|word| rows[word] ^ right[word]);
            for (child, rows) in [(left, rest), (left + 1, right)] {
                if rows.iter().fold(0, |any, word| any | word) != 0 {
                    waiting.push((child, rows));
                }
            }
        }
    }
}

fn insert(set: &mut RowSet, row: usize) {
    set[row / 64] |= 1 << (row % 64);
}
