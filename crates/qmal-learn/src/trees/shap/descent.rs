//! One pass through a tree, which gives a block of rows its Shapley values.
//!
//! On the way down, each node gets the product of its path's factors `z + (o − z) t` at each point.
//! On the way up, it gets the sum of its leaves' values times their products. Each edge then credits
//! its column with the integral of that sum times `(o − z) / (z + (o − z) t)`, less what an earlier
//! edge on the same column credits for those leaves. No branch depends on a row.

use std::array::from_fn;

use qmal_core::Row;

use super::leaf_value;
use super::quadrature::Point;
use crate::svm::vectorised;
use crate::trees::tree::Tree;

/// What the splits on one column let through, on the path so far.
#[derive(Clone, Copy)]
struct Passed<const ROWS: usize> {
    /// `z`, the share of the training weight.
    share: f64,
    /// `o`, which is 1 for each row that passes and 0 for the others.
    rows: [f64; ROWS],
}

/// The step from a split to one of its children.
struct Edge<const ROWS: usize> {
    parent: usize,
    is_right: bool,
    place: usize,
    /// What had passed the column's splits above this one.
    before: Passed<ROWS>,
}

/// A block of rows. Everything by column is indexed by the column's place among those in use.
pub(super) struct Descent<'a, const ROWS: usize> {
    places: &'a [Option<usize>],
    cells: Vec<[f64; ROWS]>,
    /// The Shapley values of the trees so far.
    pub(super) sums: Vec<[f64; ROWS]>,
    passed: Vec<Passed<ROWS>>,
    path: Vec<Edge<ROWS>>,
    /// For each node on the path and each point, the product of the factors above it.
    products: Vec<[f64; ROWS]>,
    /// For each node on the path and each point, the sum over its finished leaves.
    below: Vec<[f64; ROWS]>,
}

impl<'a, const ROWS: usize> Descent<'a, ROWS> {
    pub(super) fn new<'r>(
        rows: impl Iterator<Item = Row<'r>>,
        places: &'a [Option<usize>],
        width: usize,
    ) -> Self {
        let mut cells = vec![[0.0; ROWS]; width];
        for (at, row) in rows.enumerate() {
            let used = row.non_zeros().filter_map(|(column, value)| Some((places[column]?, value)));
            used.for_each(|(place, value)| cells[place][at] = value);
        }
        let (sums, all) = (vec![[0.0; ROWS]; width], Passed { share: 1.0, rows: [1.0; ROWS] });
        let (passed, path) = (vec![all; width], Vec::new());
        Self { places, cells, sums, passed, path, products: Vec::new(), below: Vec::new() }
    }

    /// Adds the Shapley values of one output of `tree`.
    pub(super) fn add(&mut self, tree: &Tree, output: usize, points: &[Point]) {
        let length = self.products.len().max((tree.depth() + 1) * points.len());
        self.products.resize(length, [0.0; ROWS]);
        self.below.resize(length, [0.0; ROWS]);
        self.products[..points.len()].fill([1.0; ROWS]);
        vectorised(
            #[inline(always)]
            || self.visit_every_node(tree, output, points),
        );
    }

    #[inline(always)]
    fn visit_every_node(&mut self, tree: &Tree, output: usize, points: &[Point]) {
        let (mut node, mut is_right) = (0, false);
        loop {
            while let Some(child) = self.descend(tree, node, is_right, points) {
                (node, is_right) = (child, false);
            }
            let (value, start) = (leaf_value(tree, node, output), self.path.len() * points.len());
            for at in start..start + points.len() {
                let product = &self.products[at];
                self.below[at] = from_fn(|row| product[row] * value);
            }
            loop {
                let Some(edge) = self.path.pop() else { return };
                self.ascend(&edge, points);
                if !edge.is_right {
                    (node, is_right) = (edge.parent, true);
                    break;
                }
            }
        }
    }

    /// Goes to a child of `parent` and returns it, unless that is a leaf and has none.
    #[inline(always)]
    fn descend(
        &mut self,
        tree: &Tree,
        parent: usize,
        is_right: bool,
        points: &[Point],
    ) -> Option<usize> {
        let (column, threshold, left) = tree.split(parent)?;
        let (place, child) = (self.places[column]?, left + usize::from(is_right));
        let (before, cells) = (self.passed[place], &self.cells[place]);
        let fraction = tree.covers()[child] / tree.covers()[parent];
        let side = f64::from(is_right);
        let goes = |row: usize| if cells[row] > threshold { side } else { 1.0 - side };
        let now = Passed {
            share: before.share * fraction,
            rows: from_fn(|row| before.rows[row] * goes(row)),
        };
        let (upper, lower) = self.products.split_at_mut((self.path.len() + 1) * points.len());
        let upper = &upper[self.path.len() * points.len()..];
        for ((above, product), &Point { t, .. }) in upper.iter().zip(lower).zip(points) {
            // The column's new factor over its old one is `fraction` for a row that was stopped
            // earlier, and otherwise one of these.
            let undo = factor(before.share, t).recip();
            let (if_stopped, if_passing) =
                (now.share * (1.0 - t) * undo, factor(now.share, t) * undo);
            let (for_reaching, for_passing) = (if_stopped - fraction, if_passing - if_stopped);
            for row in 0..ROWS {
                let ratio =
                    fraction + before.rows[row] * for_reaching + now.rows[row] * for_passing;
                product[row] = above[row] * ratio;
            }
        }
        self.passed[place] = now;
        self.path.push(Edge { parent, is_right, place, before });
        Some(child)
    }

    /// Credits the edge's column for all the leaves below it, and hands their sum to the parent.
    #[inline(always)]
    fn ascend(&mut self, edge: &Edge<ROWS>, points: &[Point]) {
        let (before, now) = (&edge.before, &self.passed[edge.place]);
        let (upper, lower) = self.below.split_at_mut((self.path.len() + 1) * points.len());
        let upper = &mut upper[self.path.len() * points.len()..];
        let (mut of_passing, mut of_stopped) = ([0.0; ROWS], [0.0; ROWS]);
        for ((parent, child), &Point { t, weight }) in upper.iter_mut().zip(&*lower).zip(points) {
            let earlier = (1.0 - before.share) / factor(before.share, t);
            let if_passing = weight * ((1.0 - now.share) / factor(now.share, t) - earlier);
            let if_stopped = weight * ((t - 1.0).recip() - earlier);
            for row in 0..ROWS {
                of_passing[row] += child[row] * if_passing;
                of_stopped[row] += child[row] * if_stopped;
            }
            *parent = if edge.is_right { from_fn(|row| parent[row] + child[row]) } else { *child };
        }
        for (row, sum) in self.sums[edge.place].iter_mut().enumerate() {
            let (passes, is_stopped) = (now.rows[row], before.rows[row] - now.rows[row]);
            *sum += passes * of_passing[row] + is_stopped * of_stopped[row];
        }
        self.passed[edge.place] = *before;
    }
}

/// A column's factor for a row that passes its splits.
#[inline(always)]
fn factor(share: f64, t: f64) -> f64 {
    share + (1.0 - share) * t
}
