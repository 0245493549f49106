//! Shapley values of any model, from random orders of the columns.
//!
//! A walk starts at a background row, and takes over the explained row's cells one column at a time.
//! Each column is credited with the change in the score at its step, so every walk adds up exactly.
//! Each order is also walked backwards, which is exact where columns act together only in pairs
//! (Mitchell et al., JMLR 23, 2022).

use std::collections::BTreeMap;

use qmal_core::{Context, Features, Model, Result, Row, SparseMatrix, ensure};
use qmal_runtime::Task;
use rayon::prelude::*;

use super::listing::TableColumns;
use super::{Breakdown, Part, Unit};

/// A row of few columns gets more orders, until it has about this many steps.
const LEAST_STEPS: usize = 512;
const MOST_ORDERS: usize = 32;
/// Rows are scored once they hold this many values.
const BATCH_VALUES: usize = 1 << 20;

pub(super) struct Sampler<'a> {
    /// The whole pipeline, so that contributions are those of the table's columns.
    pub(super) model: &'a dyn Model,
    pub(super) table: &'a TableColumns<'a>,
    pub(super) background: &'a Features,
    pub(super) class: usize,
}

/// The way from one background row to the explained row.
struct Way {
    /// Each feature that is not 0 in both, ascending.
    cells: Vec<Cell>,
    /// The table's columns in which the two differ, ascending.
    columns: Vec<usize>,
}

struct Cell {
    feature: usize,
    from: f64,
    to: f64,
    /// Its column's position among those that differ, unless the cell stays as it is.
    change: Option<usize>,
}

impl Sampler<'_> {
    /// The parts of the scores of rows that have no missing cell.
    pub(super) fn breakdowns(
        &self,
        rows: &Features,
        task: &Task<'_>,
        context: &Context,
    ) -> Result<Vec<Breakdown>> {
        ensure::length("columns of the background", self.table.width(), self.background.ncols())?;
        ensure::at_least("the number of background rows", self.background.nrows(), 1)?;
        // The many small predictions neither report progress nor fill a checkpoint.
        let quiet = Context::default().with_budget(context.budget()).with_seed(context.seed());
        let quiet = quiet.with_accelerator(context.accelerator().cloned());
        let starts = self.scores(self.background, &quiet)?;
        let of_row = |row| {
            let breakdown = self.breakdown(rows.row(row), &starts, &quiet)?;
            task.advance(1)?;
            Ok(breakdown)
        };
        (0..rows.nrows()).into_par_iter().map(of_row).collect()
    }

    /// A row's steps are scored apart from any other's, so that not even rounding depends on them.
    fn breakdown(&self, row: Row<'_>, starts: &[f64], context: &Context) -> Result<Breakdown> {
        let ways = Vec::from_iter(self.background.rows().map(|start| self.way(start, row)));
        let steps: usize = ways.iter().map(|way| 2 * way.columns.len()).sum();
        let orders = (LEAST_STEPS / steps.max(1)).clamp(1, MOST_ORDERS);
        let seed = row.seed(context.seed().child("explanation"));
        let mut walks = Vec::new();
        for (number, way) in ways.iter().enumerate() {
            for seed in (0..orders).map(|order| seed.nth(number).nth(order)) {
                let mut order = Vec::from_iter(0..way.columns.len());
                order.sort_by_cached_key(|&change| seed.nth(change).value());
                walks.push((way, starts[number], order.iter().copied().rev().collect()));
                walks.push((way, starts[number], order));
            }
        }

        let scores = self.scores_on_the_way(row, &walks, context)?;
        let (total, mut between) = (scores[0], scores[1..].iter().copied());
        let mut sums = BTreeMap::<usize, f64>::new();
        for (way, start, order) in &walks {
            let mut before = *start;
            let afters = between.by_ref().take(order.len().saturating_sub(1)).chain([total]);
            for (&change, after) in order.iter().zip(afters) {
                *sums.entry(way.columns[change]).or_default() += after - before;
                before = after;
            }
        }
        let parts =
            sums.into_iter().map(|(column, sum)| Part::new(column, sum / walks.len() as f64));
        let base = starts.iter().sum::<f64>() / starts.len() as f64;
        Ok(Breakdown { base, parts: parts.collect(), total, unit: Unit::Score })
    }

    fn way(&self, start: Row<'_>, end: Row<'_>) -> Way {
        let mut features = Vec::from_iter(start.non_zeros().chain(end.non_zeros()).map(|it| it.0));
        features.sort_unstable();
        features.dedup();
        let mut columns = Vec::new();
        let cell = |feature| {
            let (from, to, column) =
                (start.get(feature), end.get(feature), self.table.column_of(feature));
            if from != to && columns.last() != Some(&column) {
                columns.push(column);
            }
            Cell { feature, from, to, change: (from != to).then(|| columns.len() - 1) }
        };
        Way { cells: features.into_iter().map(cell).collect(), columns }
    }

    /// The score of `row`, and then of the rows between the two ends of each walk.
    fn scores_on_the_way(
        &self,
        row: Row<'_>,
        walks: &[(&Way, f64, Vec<usize>)],
        context: &Context,
    ) -> Result<Vec<f64>> {
        let empty = || SparseMatrix::new(self.table.width());
        let (mut waiting, mut scores) = (empty(), Vec::new());
        waiting.push_row(row.non_zeros())?;
        for (way, _, order) in walks {
            let mut is_taken = vec![false; order.len()];
            for &change in order.iter().take(order.len().saturating_sub(1)) {
                if waiting.values().len() >= BATCH_VALUES {
                    let full = std::mem::replace(&mut waiting, empty());
                    scores.extend(self.scores(&full.into(), context)?);
                }
                is_taken[change] = true;
                waiting.push_row(way.cells.iter().map(|cell| match cell.change {
                    Some(change) if is_taken[change] => (cell.feature, cell.to),
                    _ => (cell.feature, cell.from),
                }))?;
            }
        }
        scores.extend(self.scores(&waiting.into(), context)?);
        Ok(scores)
    }

    fn scores(&self, rows: &Features, context: &Context) -> Result<Vec<f64>> {
        let distinct = rows.distinct_rows();
        let said = self.model.predict(&rows.select_rows(&distinct.first), context)?;
        Ok(distinct.group_of.iter().map(|&group| said.scores()[[group, self.class]]).collect())
    }
}
