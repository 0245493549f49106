//! Search among dense rows: a k-d tree, walked by a block of close queries at once.
//!
//! With few columns most boxes are skipped. With many, none is, and the walk is a plain scan that
//! meets the nearest rows early.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis};

use super::{Aligned, Best, LANES};
use crate::svm::vectorised;

const LEAF_ROWS: usize = 64;
/// The rows that choose the column of a split.
const SAMPLED_ROWS: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct BoxTree {
    /// The rows, leaf after leaf.
    cells: Array2<f64>,
    /// Where each of them was.
    rows: Vec<usize>,
    /// The root is last.
    nodes: Vec<Node>,
}

#[derive(Clone, Debug)]
struct Node {
    span: Range<usize>,
    /// Each column's least and greatest value.
    bounds: Vec<[f64; 2]>,
    children: Option<[usize; 2]>,
}

/// The size of the first part of a split, which keeps whole blocks of queries together.
fn half(rows: usize) -> usize {
    (rows / 2).next_multiple_of(LANES)
}

/// Splits `order` at the median of its widest column, and so on down to parts of `leaf` rows.
fn arrange(cells: ArrayView2<'_, f64>, order: &mut [usize], leaf: usize) {
    if order.len() <= leaf {
        return;
    }
    let sample = order.iter().step_by(order.len().div_ceil(SAMPLED_ROWS));
    let spreads =
        cells.select(Axis(0), &sample.copied().collect::<Vec<_>>()).var_axis(Axis(0), 0.0);
    let widest =
        (0..spreads.len()).max_by(|&left, &right| spreads[left].total_cmp(&spreads[right]));
    let (column, middle) = (cells.column(widest.unwrap_or(0)), half(order.len()));
    order.select_nth_unstable_by(middle, |&left, &right| column[left].total_cmp(&column[right]));
    let (low, high) = order.split_at_mut(middle);
    rayon::join(|| arrange(cells, low, leaf), || arrange(cells, high, leaf));
}

/// Each row's place in an order in which every block of queries is close together.
pub(super) fn places(cells: ArrayView2<'_, f64>) -> Vec<usize> {
    let mut order: Vec<_> = (0..cells.nrows()).collect();
    arrange(cells, &mut order, LANES);
    let mut places = vec![0; order.len()];
    order.into_iter().enumerate().for_each(|(place, row)| places[row] = place);
    places
}

impl BoxTree {
    pub(super) fn new(cells: ArrayView2<'_, f64>) -> Self {
        let mut rows: Vec<_> = (0..cells.nrows()).collect();
        arrange(cells, &mut rows, LEAF_ROWS);
        let mut tree = Self { cells: cells.select(Axis(0), &rows), rows, nodes: Vec::new() };
        tree.add_node(0..cells.nrows());
        tree
    }

    fn add_node(&mut self, span: Range<usize>) -> usize {
        let middle = span.start + half(span.len());
        let children = (span.len() > LEAF_ROWS)
            .then(|| [span.start..middle, middle..span.end].map(|part| self.add_node(part)));
        let mut bounds = vec![[f64::INFINITY, f64::NEG_INFINITY]; self.cells.ncols()];
        let mut widen = |column: usize, [low, high]: [f64; 2]| {
            bounds[column] = [low.min(bounds[column][0]), high.max(bounds[column][1])];
        };
        match children {
            Some(children) => (children.iter())
                .flat_map(|&child| self.nodes[child].bounds.iter().enumerate())
                .for_each(|(column, &ends)| widen(column, ends)),
            None => (span.clone())
                .flat_map(|place| self.cells.row(place).into_iter().enumerate())
                .for_each(|(column, &value)| widen(column, [value; 2])),
        }
        self.nodes.push(Node { span, bounds, children });
        self.nodes.len() - 1
    }

    pub(super) fn search(&self, queries: ArrayView2<'_, f64>, block: &mut [(usize, Best<'_>)]) {
        // An idle lane repeats the first query, and admits no row.
        let query = |lane: usize| block.get(lane).unwrap_or(&block[0]).0;
        let column = |column| Aligned(std::array::from_fn(|lane| queries[[query(lane), column]]));
        let panel: Vec<_> = (0..queries.ncols()).map(column).collect();
        let mut reach: [f64; LANES] =
            std::array::from_fn(|lane| if lane < block.len() { f64::INFINITY } else { -1.0 });
        let mut waiting = vec![(self.nodes.len() - 1, [0.0; LANES])];
        vectorised(
            #[inline(always)]
            || {
                while let Some((node, gaps)) = waiting.pop() {
                    if !any_within(&gaps, &reach) {
                        continue;
                    }
                    let node = &self.nodes[node];
                    if let Some([low, high]) = node.children {
                        let low = (low, gaps_to(&self.nodes[low].bounds, &panel));
                        let high = (high, gaps_to(&self.nodes[high].bounds, &panel));
                        let is_low_nearer = low.1.iter().sum::<f64>() < high.1.iter().sum();
                        waiting.extend(if is_low_nearer { [high, low] } else { [low, high] });
                        continue;
                    }
                    self.scan(node.span.clone(), &panel, &mut reach, block);
                }
            },
        );
    }

    /// Takes two rows at a time, which keeps twice as many sums in flight.
    #[inline(always)]
    fn scan(
        &self,
        span: Range<usize>,
        panel: &[Aligned<[f64; LANES]>],
        reach: &mut [f64; LANES],
        block: &mut [(usize, Best<'_>)],
    ) {
        let (cells, width) =
            (self.cells.as_slice().expect("selected rows are row-major"), panel.len());
        let row = |place: usize| &cells[place * width..][..width];
        for first in span.clone().step_by(2) {
            let second = (first + 1).min(span.end - 1);
            let (mut firsts, mut seconds) = ([0.0; LANES], [0.0; LANES]);
            for ((one, other), Aligned(asked)) in row(first).iter().zip(row(second)).zip(panel) {
                for lane in 0..LANES {
                    let gaps = (asked[lane] - one, asked[lane] - other);
                    firsts[lane] = gaps.0.mul_add(gaps.0, firsts[lane]);
                    seconds[lane] = gaps.1.mul_add(gaps.1, seconds[lane]);
                }
            }
            if any_within(&firsts, reach) {
                admit(self.rows[first], firsts, reach, block);
            }
            if any_within(&seconds, reach) && second > first {
                admit(self.rows[second], seconds, reach, block);
            }
        }
    }
}

#[inline(always)]
fn admit(
    row: usize,
    distances: [f64; LANES],
    reach: &mut [f64; LANES],
    block: &mut [(usize, Best<'_>)],
) {
    let mut entering = 0u32;
    for lane in 0..LANES {
        entering |= u32::from(distances[lane] <= reach[lane]) << lane;
    }
    while entering != 0 {
        let lane = entering.trailing_zeros() as usize;
        entering &= entering - 1;
        block[lane].1.offer(row, distances[lane]);
        reach[lane] = block[lane].1.reach();
    }
}

#[inline(always)]
fn any_within(distances: &[f64; LANES], reach: &[f64; LANES]) -> bool {
    distances.iter().zip(reach).fold(false, |any, (distance, reach)| any | (distance <= reach))
}

/// Each query's squared distance to a box. It is summed as a row's is, so it never rounds above one.
#[inline(always)]
fn gaps_to(bounds: &[[f64; 2]], panel: &[Aligned<[f64; LANES]>]) -> [f64; LANES] {
    let mut sums = [0.0; LANES];
    for (&[low, high], Aligned(asked)) in bounds.iter().zip(panel) {
        for lane in 0..LANES {
            let raised = if asked[lane] < low { low } else { asked[lane] };
            let gap = asked[lane] - if raised > high { high } else { raised };
            sums[lane] = gap.mul_add(gap, sums[lane]);
        }
    }
    sums
}
