//! Sending a block of rows down trees. Every method adds a row's leaves in the order of the trees.

use std::ops::Range;

use qmal_core::Features;

use super::tree::Tree;

/// Rows pass through a tree in blocks, while its nodes are in the cache. This is the size of a
/// block of flags, the most for other sparse rows, and the least for dense ones.
const BLOCK_ROWS: usize = 512;
/// A block of dense rows grows to this many values for each leaf of the largest tree.
const VALUES_PER_LEAF: usize = 64;
/// Fewer rows than this share too few nodes to gain from walking as sets.
const LEAST_SET_ROWS: usize = 32;
/// A block of sparse rows is spread over at most this many values, or is one row.
const SPREAD_VALUES: usize = 1 << 18;
/// The steps that a row takes between two checks of whether it is at a leaf.
const STRIDE: usize = 3;
/// In a tree no deeper than this, rows take all the steps without that check, this many at a time.
const SHALLOW: usize = 10;
const ABREAST: usize = 8;

/// A bit for each row of a block.
type RowSet = [u64; BLOCK_ROWS / 64];

/// The form in which a block of rows is walked.
#[derive(Clone)]
pub(super) enum Walker {
    /// Dense rows, read where they are.
    InPlace,
    /// Sparse rows, spread out to dense ones. All is 0 between blocks.
    Spread(Vec<f64>),
    /// Rows of 0 and 1, as the set of rows that have each feature.
    Sets(Vec<RowSet>),
}

impl Walker {
    /// The fastest walker for these rows, and the number of rows in its blocks.
    pub(super) fn choose(trees: &[Tree], features: &Features) -> (Self, usize) {
        let (rows, width) = (features.nrows(), features.ncols());
        let are_flags = |values: &[f64]| {
            values.iter().fold(true, |all, &value| all & ((value == 0.0) | (value == 1.0)))
        };
        if rows >= LEAST_SET_ROWS && features.stored_values().chunks(1024).all(are_flags) {
            (Self::Sets(Vec::new()), BLOCK_ROWS)
        } else if features.as_sparse().is_some() {
            (Self::Spread(Vec::new()), (SPREAD_VALUES / width).min(rows).clamp(1, BLOCK_ROWS))
        } else {
            (Self::InPlace, dense_block_rows(trees, rows, width))
        }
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
        let add = |row: usize, leaf: &[(usize, f64)]| {
            leaf.iter().for_each(|&(output, value)| sums[row * outputs + output] += value);
        };
        let entries = rows.clone().enumerate().flat_map(|(at, row)| {
            features.row(row).non_zeros().map(move |(column, value)| (at, column, value))
        });
        match self {
            Self::InPlace => {
                let values = &features.stored_values()[rows.start * width..rows.end * width];
                walk_rows(trees, values, width, add);
            }
            Self::Spread(values) => {
                if values.len() < rows.len() * width {
                    *values = vec![0.0; rows.len() * width];
                }
                entries.clone().for_each(|(at, column, value)| values[at * width + column] = value);
                walk_rows(trees, &values[..rows.len() * width], width, add);
                entries.for_each(|(at, column, _)| values[at * width + column] = 0.0);
            }
            Self::Sets(having) => {
                having.clear();
                having.resize(width, RowSet::default());
                entries.for_each(|(at, column, _)| insert(&mut having[column], at));
                walk_sets(trees, having, rows.len(), add);
            }
        }
    }
}

/// Each block fetches every tree from memory, so large trees need large blocks, and equal ones.
fn dense_block_rows(trees: &[Tree], rows: usize, width: usize) -> usize {
    let leaves = trees.iter().map(Tree::leaf_count).max().unwrap_or(0);
    let most = VALUES_PER_LEAF * leaves / width.max(1);
    let blocks = rows.div_ceil(most.max(1)).next_multiple_of(rayon::current_num_threads());
    rows.div_ceil(blocks.max(1)).max(BLOCK_ROWS)
}

/// Moves all rows that are not yet at a leaf a few steps at a time. No branch depends on a row, so
/// the loads of many overlap.
fn walk_rows(
    trees: &[Tree],
    values: &[f64],
    width: usize,
    mut reach: impl FnMut(usize, &[(usize, f64)]),
) {
    let row_count = values.len() / width;
    let (mut places, mut moving) = (vec![0; row_count], Vec::with_capacity(row_count));
    for tree in trees {
        let abreast = if tree.depth() <= SHALLOW { row_count / ABREAST * ABREAST } else { 0 };
        for first in (0..abreast).step_by(ABREAST) {
            let (values, mut places) = (&values[first * width..], [0; ABREAST]);
            for _ in 0..tree.depth() {
                for (row, place) in places.iter_mut().enumerate() {
                    *place = tree.step(*place, values, row * width);
                }
            }
            (first..).zip(places).for_each(|(row, leaf)| reach(row, tree.leaf(leaf)));
        }
        places[abreast..].fill(0);
        moving.extend(abreast..row_count);
        while !moving.is_empty() {
            let mut still_moving = 0;
            for at in 0..moving.len() {
                let row = moving[at];
                let place =
                    (0..STRIDE).fold(places[row], |place, _| tree.step(place, values, row * width));
                places[row] = place;
                moving[still_moving] = row;
                still_moving += usize::from(tree.split(place).is_some());
            }
            moving.truncate(still_moving);
        }
        (abreast..row_count).for_each(|row| reach(row, tree.leaf(places[row])));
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
