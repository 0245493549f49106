//! From support vectors to margins, and from margins to scores.

use ndarray::{Array2, ArrayViewMut1, ArrayViewMut2, Axis, aview1};
use qmal_core::{Context, Features, Predictions, Result};
use rayon::prelude::*;

use super::combine::{add_rows, vectorised};
use super::kernel::row_major;
use super::{Kernel, StopReason};

/// The queries that one thread sums margins for at a time.
const QUERIES_PER_JOB: usize = 128;

/// The most queries in a tile of kernel values, if the kernel is cheap by row.
const QUERIES_PER_TILE: usize = 1024;

/// The boundary between two classes. A row's margin is the intercept plus the sum of each
/// coefficient times the kernel of that row and a support vector.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Machine {
    /// The two class numbers, ascending. A margin above 0 votes for the second.
    pub classes: [usize; 2],
    /// Positions among the model's [support vectors](super::SvmModel::support_vectors).
    pub support: Vec<usize>,
    /// `y * alpha` for each of them, summed over the training rows that are equal to it.
    pub coefficients: Vec<f64>,
    /// The constant term.
    pub intercept: f64,
    /// The steps that the solver took.
    pub steps: usize,
    /// Why it stopped.
    pub stop: StopReason,
}

/// Writes a row for each of some queries, from each support vector's kernel values with them.
type Convert<'a> = dyn Fn(&[&[f64]], ArrayViewMut2<'_, f64>) -> Result<()> + Sync + 'a;

/// Machines over one kernel and one set of support vectors.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expansion<K> {
    pub(crate) kernel: K,
    pub(crate) class_count: usize,
    pub(crate) support_vectors: Features,
    pub(crate) machines: Vec<Machine>,
}

impl<K: Kernel> Expansion<K> {
    /// The predictions of each of the `models` equal runs that the machines form.
    pub(super) fn predict(
        &self,
        models: usize,
        queries: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        let (classes, pairs) = (self.class_count, self.machines.len() / models);
        let scores = self.tabulate(queries, models * classes, context, &|values, mut scores| {
            let by_model = scores.axis_chunks_iter_mut(Axis(1), classes);
            (self.machines.chunks(pairs).zip(by_model))
                .try_for_each(|(machines, scores)| vote(machines, values, scores))
        })?;
        let by_model = scores.axis_chunks_iter(Axis(1), classes);
        Ok(by_model.map(|scores| Predictions::from_scores(scores.to_owned())).collect())
    }

    /// The `queries x machines` margins.
    pub(super) fn margins(&self, queries: &Features, context: &Context) -> Result<Array2<f64>> {
        self.tabulate(queries, self.machines.len(), context, &|values, mut out| {
            for_each_margin(&self.machines, values, out.nrows(), |at, margins| {
                out.column_mut(at).assign(&aview1(margins));
            })
        })
    }

    /// A table of `width` columns, whose rows `convert` writes.
    fn tabulate(
        &self,
        queries: &Features,
        width: usize,
        context: &Context,
        convert: &Convert<'_>,
    ) -> Result<Array2<f64>> {
        queries.check_complete(self.support_vectors.ncols())?;
        self.kernel.check(queries.ncols(), context)?;
        let bytes = queries.nrows() as u128 * width as u128 * size_of::<f64>() as u128;
        context.budget().require("the table of predictions", bytes)?;
        let distinct = queries.distinct_rows();
        let mut table = Array2::zeros((distinct.first.len(), width));

        let tile = self.queries_per_tile(context);
        let task = context.task("predicting", distinct.first.len());
        let is_one_tile = distinct.first.len() <= tile;
        let each = if is_one_tile { context.clone() } else { context.clone().with_observer(()) };
        for (rows, mut out) in
            distinct.first.chunks(tile).zip(table.axis_chunks_iter_mut(Axis(0), tile))
        {
            let values =
                self.kernel.block(&self.support_vectors, &queries.select_rows(rows), &each)?;
            let values = row_major(values, self.support_vectors.nrows(), rows.len())?;
            (out.axis_chunks_iter_mut(Axis(0), QUERIES_PER_JOB).into_par_iter())
                .zip(values.axis_chunks_iter(Axis(1), QUERIES_PER_JOB))
                .try_for_each(|(out, values)| {
                    let rows = values.outer_iter().filter_map(|row| row.to_slice());
                    convert(&Vec::from_iter(rows), out)
                })?;
            task.advance(rows.len())?;
        }
        Ok(table.select(Axis(0), &distinct.group_of))
    }

    fn queries_per_tile(&self, context: &Context) -> usize {
        let per_query = self.support_vectors.nrows().max(1) * size_of::<f64>();
        let fitting = (context.budget().as_bytes() / 4 / per_query).max(1);
        match self.kernel.is_cheap_by_row(&self.support_vectors) {
            true => fitting.min(QUERIES_PER_TILE),
            false => fitting,
        }
    }
}

/// Shows `visit` each machine's position and its margins of `count` queries. `values` has a row of
/// kernel values for each support vector.
fn for_each_margin(
    machines: &[Machine],
    values: &[&[f64]],
    count: usize,
    mut visit: impl FnMut(usize, &[f64]),
) -> Result<()> {
    let (mut margins, mut faults) = (vec![0.0; count], 0);
    vectorised(
        #[inline(always)]
        || {
            for (at, Machine { support, coefficients, intercept, .. }) in
                machines.iter().enumerate()
            {
                margins.fill(*intercept);
                add_rows(&mut margins, support.len(), |at| (coefficients[at], values[support[at]]));
                faults += margins.iter().filter(|margin| !margin.is_finite()).count();
                visit(at, &margins);
            }
        },
    );
    qmal_core::ensure::well_formed("kernel values", faults == 0, "a row's margin is not finite")
}

/// Writes the `queries x classes` scores, which start at 0.
///
/// Each lost duel multiplies a class's odds by `1 / (1 + 2 |margin|)`, which never saturates.
fn vote(machines: &[Machine], values: &[&[f64]], mut scores: ArrayViewMut2<'_, f64>) -> Result<()> {
    let (count, classes) = scores.dim();
    // Both have a run of queries for each class, so that a duel is vectorised across them.
    let (mut odds, mut losses) = (vec![1.0_f64; classes * count], vec![0_u64; classes * count]);
    let mut has_duel = vec![false; classes];
    for_each_margin(
        machines,
        values,
        count,
        #[inline(always)]
        |at, margins| {
            let [first, second] = machines[at].classes;
            (has_duel[first], has_duel[second]) = (true, true);
            let (odds, losses) =
                (runs(&mut odds, first, second, count), runs(&mut losses, first, second, count));
            duel(&margins[..count], odds.0, odds.1, losses.0, losses.1);
        },
    )?;
    for (query, mut scores) in scores.outer_iter_mut().enumerate() {
        // A class without training rows is in no duel, and keeps its score of 0.
        let duelling = || (0..classes).filter(|&class| has_duel[class]);
        duelling().for_each(|class| scores[class] = odds[class * count + query]);
        let lost = |class: usize| losses[class * count + query];
        let fewest = duelling().map(lost).min();
        favour(&Vec::from_iter(duelling().filter(|&class| Some(lost(class)) == fewest)), scores);
    }
    Ok(())
}

/// Two of the runs of `length` values, of which `first` is the earlier.
#[inline(always)]
fn runs<T>(values: &mut [T], first: usize, second: usize, length: usize) -> (&mut [T], &mut [T]) {
    let (before, after) = values.split_at_mut(second * length);
    (&mut before[first * length..][..length], &mut after[..length])
}

/// Charges each query's duel to its loser, without a branch.
#[inline(always)]
fn duel(
    margins: &[f64],
    first_odds: &mut [f64],
    second_odds: &mut [f64],
    first_losses: &mut [u64],
    second_losses: &mut [u64],
) {
    let odds = first_odds.iter_mut().zip(second_odds);
    for ((&margin, (first, second)), losses) in
        margins.iter().zip(odds).zip(first_losses.iter_mut().zip(second_losses))
    {
        let (first_loses, before) = (margin > 0.0, (*first, *second));
        let loser = if first_loses { before.0 } else { before.1 };
        let lowered = (loser / (1.0 + 2.0 * margin.abs())).max(f64::MIN_POSITIVE);
        *first = if first_loses { lowered } else { before.0 };
        *second = if first_loses { before.1 } else { lowered };
        *losses.0 += u64::from(first_loses);
        *losses.1 += u64::from(!first_loses);
    }
}

/// Turns odds into scores. Of the `leaders`, which have the fewest losses, the one with the best odds
/// scores highest.
fn favour(leaders: &[usize], mut odds: ArrayViewMut1<'_, f64>) {
    let best = leaders.iter().map(|&class| odds[class]).fold(0.0, f64::max);
    leaders.iter().for_each(|&class| odds[class] /= best);
    let total = odds.sum();
    odds /= total;
}

/// Each two of `classes`, in the order of a model's machines.
pub(super) fn pairs<T>(classes: &[T]) -> impl Iterator<Item = [&T; 2]> {
    let with_later = |(at, first)| classes.iter().skip(at + 1).map(move |second| [first, second]);
    classes.iter().enumerate().flat_map(with_later)
}
