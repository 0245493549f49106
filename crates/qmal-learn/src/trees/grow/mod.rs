//! The histogram tree grower.
//!
//! A [`Table`] has columns of the [`Binned`] rows. A [`Criterion`] says what to sum over them. The [`Grower`]
//! splits one node after another, following the larger child, which inherits its parent's
//! histogram less the rows of the smaller one.

mod binned;
mod bins;
mod column;
mod criterion;
mod grown;
mod histogram;
mod partition;
mod screen;
mod search;
mod table;

use std::sync::{Mutex, MutexGuard, PoisonError};

use qmal_core::{Context, MemoryBudget, Result, Seed};
use rayon::Scope;

pub(crate) use self::binned::{Binned, MOST_BINS};
pub(crate) use self::criterion::{Criterion, Gini, Newton, Rounding};
pub(crate) use self::grown::{Grown, GrownNode, Rule};
use self::histogram::{Histograms, most_bins};
use self::partition::partition;
pub(crate) use self::screen::gain_of_noise;
use self::search::{Best, Scratch, Search, Split};
pub(crate) use self::table::Table;
use super::tree::Tree;

/// Work of fewer additions than this is not worth handing to another thread.
const PARALLEL_WORK: usize = 20_000;
/// About what a growing tree holds for each row: its gradients, its place and its share of the nodes.
const GROWING_BYTES: usize = 64;

/// How a tree is grown.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub(crate) max_depth: usize,
    /// The cover that each side of a split needs.
    pub(crate) min_cover: f64,
    /// The gain that a split must exceed. Without one, an impure node is split even for no gain.
    pub(crate) min_gain: Option<f64>,
    /// The number of random columns that a node tries.
    pub(crate) columns_per_split: usize,
    /// Whether a dense column that is not inherited offers a node one random cut, and not all.
    pub(crate) random_cuts: bool,
    /// Whether dense columns are in the inherited histogram. That pays in shallow trees; in deep
    /// ones, most nodes have far fewer rows than a column has bins.
    pub(crate) inherits_dense: bool,
    /// The number of trees that are grown at the same time.
    pub(crate) concurrent_trees: usize,
}

impl Plan {
    fn inherited_columns(&self, table: &Table<'_>) -> usize {
        if self.inherits_dense { table.columns.len() } else { table.sparse_count }
    }

    /// What the budget leaves for finished trees. Fails unless it has room for the table, and for
    /// each thread's rows and histogram of `width` numbers a cell.
    pub(crate) fn room_for_trees(
        &self,
        table: &Table<'_>,
        width: usize,
        context: &Context,
    ) -> Result<MemoryBudget> {
        let (covered, others) = table.columns.split_at(self.inherited_columns(table));
        let cells = covered.last().map_or(0, |last| last.cells.end) + most_bins(others);
        let threads = rayon::current_num_threads();
        let growing = threads.min(self.concurrent_trees) * table.nrows() * GROWING_BYTES;
        let bytes = cells as u128 * (threads * width * size_of::<f64>()) as u128
            + (table.bytes + Histograms::bytes(table, covered.len()) + growing) as u128;
        let what = format_args!("a binned table with a histogram of {cells} bins for each thread");
        context.budget().require(what, bytes)?;
        Ok(context.budget().less(bytes as usize))
    }
}

/// Where a tree's splits come from.
#[derive(Clone, Copy)]
pub(crate) enum Splits<'a> {
    /// Each is the best that its node finds.
    Best,
    /// The same, but past so many `levels` a split must also exceed this `gain`.
    Significant { levels: usize, gain: f64 },
    /// They are those of another tree, the guide, where they are allowed.
    Guided(&'a Tree),
}

/// Grows trees on one table, and keeps its memory from one to the next.
pub(crate) struct Grower<'a> {
    table: &'a Table<'a>,
    plan: Plan,
    context: &'a Context,
    threads: usize,
    histograms: Histograms<'a>,
    workspaces: Mutex<Vec<Workspace>>,
}

struct Workspace {
    search: Scratch,
    spare_rows: Vec<u32>,
}

impl<'a> Grower<'a> {
    pub(crate) fn new(table: &'a Table<'a>, plan: Plan, context: &'a Context) -> Self {
        Self {
            table,
            plan: Plan { min_cover: plan.min_cover.max(f64::MIN_POSITIVE), ..plan },
            context,
            threads: rayon::current_num_threads().div_ceil(plan.concurrent_trees),
            histograms: Histograms::new(table, plan.inherited_columns(table)),
            workspaces: Mutex::default(),
        }
    }

    /// Grows a tree on `rows`, which it orders by leaf.
    pub(crate) fn grow<C: Criterion>(
        &self,
        criterion: &C,
        rows: &mut [u32],
        seed: Seed,
        splits: Splits<'_>,
    ) -> Result<Grown<C::Sums>> {
        let growth = Growth { grower: self, criterion, splits, nodes: Mutex::default() };
        let total = criterion.total(rows);
        let root = Node { rows, start: 0, depth: 0, total, histogram: None, seed, guide_node: 0 };
        rayon::in_place_scope(|scope| growth.grow_branch(root, scope));
        self.context.check_cancelled()?;
        Ok(Grown::new(std::mem::take(&mut locked(&growth.nodes))))
    }
}

/// A node that is yet to be split or made a leaf.
struct Node<'a, S> {
    rows: &'a mut [u32],
    /// Where `rows` starts among those of the root.
    start: usize,
    depth: usize,
    total: S,
    histogram: Option<Vec<f64>>,
    seed: Seed,
    /// Its counterpart in the guide, if there is one.
    guide_node: usize,
}

/// A split whose rows are partitioned.
struct Cut<S> {
    rule: Rule,
    left_count: usize,
    totals: [S; 2],
    guide_nodes: [usize; 2],
}

/// The growth of one tree.
struct Growth<'a, C: Criterion> {
    grower: &'a Grower<'a>,
    criterion: &'a C,
    splits: Splits<'a>,
    nodes: Mutex<Vec<GrownNode<C::Sums>>>,
}

impl<C: Criterion> Growth<'_, C> {
    fn grow_branch<'s>(&'s self, top: Node<'s, C::Sums>, scope: &Scope<'s>) {
        let Grower { table, histograms, workspaces, threads, .. } = self.grower;
        let mut workspace = locked(workspaces).pop().unwrap_or_else(|| Workspace {
            search: Scratch::new(table, histograms, self.criterion.width()),
            spare_rows: Vec::new(),
        });
        let (mut waiting, mut grown) = (vec![top], Vec::new());
        while let Some(mut node) = waiting.pop() {
            let cut = match self.splits {
                _ if !self.can_split(&node) => None,
                Splits::Guided(guide) => self.follow(guide, &mut node, &mut workspace),
                _ => self.search(&mut node, &mut workspace),
            };
            grown.push(GrownNode {
                depth: node.depth,
                rows: node.start..node.start + node.rows.len(),
                cover: self.criterion.whole(&node.total).cover,
                total: std::mem::take(&mut node.total),
                rule: cut.as_ref().map(|cut| cut.rule),
            });
            let Some(cut) = cut else {
                if let Some(histogram) = node.histogram {
                    histograms.recycle(self.criterion, histogram, [node.rows, &[]]);
                }
                continue;
            };
            let [smaller, larger] = self.children(node, cut);
            if *threads > 1 && self.can_split(&smaller) && self.work(&smaller) > PARALLEL_WORK {
                scope.spawn(move |scope| self.grow_branch(smaller, scope));
            } else {
                waiting.push(smaller);
            }
            waiting.push(larger);
        }
        locked(workspaces).push(workspace);
        locked(&self.nodes).append(&mut grown);
    }

    /// A rough count of the additions that a node and the first levels below it take.
    fn work(&self, node: &Node<'_, C::Sums>) -> usize {
        let Grower { table, histograms, plan, .. } = self.grower;
        let levels = (plan.max_depth - node.depth).min(4);
        let routing = 4 * node.rows.len();
        if matches!(self.splits, Splits::Guided(_)) {
            return routing * levels;
        }
        let summing = node.rows.len() * (table.columns.len() - histograms.column_count);
        (routing + summing + histograms.work(node.rows) + 2 * histograms.cell_count) * levels
    }

    fn can_split(&self, node: &Node<'_, C::Sums>) -> bool {
        let plan = &self.grower.plan;
        node.depth < plan.max_depth
            && node.rows.len() > 1
            && !self.criterion.is_pure(&node.total)
            && self.criterion.whole(&node.total).cover >= 2.0 * plan.min_cover
            && (node.rows.len() < 1000 || self.grower.context.check_cancelled().is_ok())
    }

    fn search(
        &self,
        node: &mut Node<'_, C::Sums>,
        workspace: &mut Workspace,
    ) -> Option<Cut<C::Sums>> {
        let Grower { table, histograms, plan, threads, .. } = self.grower;
        let min_gain = match self.splits {
            Splits::Significant { levels, gain } if node.depth >= levels => {
                plan.min_gain.map(|least| least.max(gain))
            }
            _ => plan.min_gain,
        };
        let to_beat =
            min_gain.map_or(-1.0, |gain| self.criterion.whole(&node.total).score() + gain);
        let build = || histograms.build(self.criterion, node.rows, *threads);
        let search = Search {
            table,
            rows: node.rows,
            histogram: match histograms.cell_count {
                0 => &mut [],
                _ => node.histogram.get_or_insert_with(build),
            },
            covered: histograms.column_count,
            cut_seed: plan.random_cuts.then(|| node.seed.nth(3)),
            best: Best::new(self.criterion, &node.total, plan.min_cover, to_beat),
        };
        let split = if plan.columns_per_split < table.columns.len() {
            let (persistent, seed) = (plan.min_gain.is_none(), node.seed.nth(2));
            search.among_random(plan.columns_per_split, persistent, seed, &mut workspace.search)
        } else {
            search.among_all(&mut workspace.search)
        };
        Some(self.cut(node, split?, workspace))
    }

    /// Reuses the guide's split. If that is not allowed, it tries the guide's child that gets more
    /// rows.
    fn follow(
        &self,
        guide: &Tree,
        node: &mut Node<'_, C::Sums>,
        workspace: &mut Workspace,
    ) -> Option<Cut<C::Sums>> {
        let Grower { table, plan, .. } = self.grower;
        loop {
            let (feature, threshold, left) = guide.split(node.guide_node)?;
            let column = table.column_of(feature)?;
            let ranges = &table.columns[column].ranges;
            let left_bins = ranges.partition_point(|&[low, high]| low.midpoint(high) <= threshold);
            let split = Split { column, last_left: left_bins.clamp(1, ranges.len() - 1) - 1 };
            let cut = self.cut(node, split, workspace);
            let covers = cut.totals.each_ref().map(|total| self.criterion.whole(total).cover);
            if covers.iter().all(|&cover| cover >= plan.min_cover) {
                return Some(Cut { guide_nodes: [left, left + 1], ..cut });
            }
            node.guide_node = left + usize::from(covers[1] > covers[0]);
        }
    }

    fn cut(
        &self,
        node: &mut Node<'_, C::Sums>,
        split: Split,
        workspace: &mut Workspace,
    ) -> Cut<C::Sums> {
        let table = self.grower.table;
        let (left_count, threshold) = partition(table, split, node.rows, &mut workspace.spare_rows);
        let (left, right) = node.rows.split_at(left_count);
        let is_left_smaller = left.len() <= right.len();
        let mut totals =
            self.criterion.divide(&node.total, if is_left_smaller { left } else { right });
        if !is_left_smaller {
            totals.reverse();
        }
        let [whole, left, right] =
            [&node.total, &totals[0], &totals[1]].map(|total| self.criterion.whole(total));
        let rule = Rule {
            feature: table.columns[split.column].feature,
            threshold,
            gain: left.score() + right.score() - whole.score(),
            cover: whole.cover,
        };
        Cut { rule, left_count, totals, guide_nodes: [0; 2] }
    }

    /// The smaller child and the larger one, each with its histogram if that is cheap to get.
    fn children<'s>(&self, parent: Node<'s, C::Sums>, cut: Cut<C::Sums>) -> [Node<'s, C::Sums>; 2] {
        let Grower { histograms, threads, .. } = self.grower;
        let (left_rows, right_rows) = parent.rows.split_at_mut(cut.left_count);
        let [left_total, right_total] = cut.totals;
        let child = |side: usize, rows, total| Node {
            rows,
            start: parent.start + side * cut.left_count,
            depth: parent.depth + 1,
            total,
            histogram: None,
            seed: parent.seed.nth(side),
            guide_node: cut.guide_nodes[side],
        };
        let (left, right) = (child(0, left_rows, left_total), child(1, right_rows, right_total));
        let [mut smaller, mut larger] =
            if left.rows.len() <= right.rows.len() { [left, right] } else { [right, left] };
        match parent.histogram {
            Some(mut whole) if self.can_split(&larger) => {
                let wanted = self.can_split(&smaller);
                smaller.histogram =
                    histograms.subtract(self.criterion, &mut whole, smaller.rows, wanted, *threads);
                larger.histogram = Some(whole);
            }
            Some(whole) => histograms.recycle(self.criterion, whole, [smaller.rows, larger.rows]),
            None => {}
        }
        [smaller, larger]
    }
}

/// Locks a list that no panic can leave half changed.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
