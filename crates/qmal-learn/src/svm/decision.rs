//! From support vectors to margins, and from margins to scores.

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, Axis, Zip, s};
use qmal_core::{Context, Features, Predictions, Result};
use rayon::prelude::*;

use super::combine::add_rows;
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
        let scores =
            self.tabulate(queries, models * classes, context, &|margins, mut scores| {
                for (model, machines) in self.machines.chunks(pairs).enumerate() {
                    let scores = scores.slice_mut(s![model * classes..(model + 1) * classes]);
                    vote(machines, margins.slice(s![model * pairs..]), scores);
                }
            })?;
        let by_model = scores.axis_chunks_iter(Axis(1), classes);
        Ok(by_model.map(|scores| Predictions::from_scores(scores.to_owned())).collect())
    }

    /// A table of `width` columns in which `convert` writes each query's row from its margins.
    pub(super) fn tabulate(
        &self,
        queries: &Features,
        width: usize,
        context: &Context,
        convert: &(dyn Fn(ArrayView1<'_, f64>, ArrayViewMut1<'_, f64>) + Sync),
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
                .try_for_each(|(mut out, values)| {
                    let margins = margins(&self.machines, values)?;
                    Zip::from(margins.columns()).and(out.rows_mut()).for_each(convert);
                    Ok::<_, qmal_core::Error>(())
                })?;
            task.advance(rows.len())?;
        }
        Ok(table.select(Axis(0), &distinct.group_of))
    }

    fn queries_per_tile(&self, context: &Context) -> usize {
        let per_query = (self.support_vectors.nrows() + self.machines.len()) * size_of::<f64>();
        let fitting = (context.budget().as_bytes() / 4 / per_query).max(1);
        match self.kernel.is_cheap_by_row(&self.support_vectors) {
            true => fitting.min(QUERIES_PER_TILE),
            false => fitting,
        }
    }
}

/// The `machines x queries` margins, from `support vectors x queries` kernel values.
fn margins(machines: &[Machine], values: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
    let rows: Vec<_> = values.outer_iter().filter_map(|row| row.to_slice()).collect();
    let mut margins = Array2::zeros((machines.len(), values.ncols()));
    let all_sums = margins.outer_iter_mut().filter_map(|sums| sums.into_slice());
    for (machine, sums) in machines.iter().zip(all_sums) {
        sums.fill(machine.intercept);
        let support = machine.support.iter().map(|&position| rows[position]);
        add_rows(sums, machine.coefficients.iter().copied().zip(support));
    }
    let finite = margins.iter().all(|margin| margin.is_finite());
    qmal_core::ensure::well_formed("kernel values", finite, "a row's margin is not finite")?;
    Ok(margins)
}

/// Turns one query's margins into scores, which start at 0.
///
/// Each lost duel multiplies a class's odds by `1 / (1 + 2 |margin|)`, which never saturates. The
/// leader has the fewest losses, and of those the best odds; it scores highest.
fn vote(machines: &[Machine], margins: ArrayView1<'_, f64>, mut scores: ArrayViewMut1<'_, f64>) {
    // A class without training rows is in no duel, and keeps its score of 0.
    let mut losses = vec![usize::MAX; scores.len()];
    for (machine, &margin) in machines.iter().zip(margins) {
        for class in machine.classes {
            if losses[class] == usize::MAX {
                (losses[class], scores[class]) = (0, 1.0);
            }
        }
        let loser = machine.classes[usize::from(margin <= 0.0)];
        losses[loser] += 1;
        scores[loser] = (scores[loser] / (1.0 + 2.0 * margin.abs())).max(f64::MIN_POSITIVE);
    }
    let fewest = losses.iter().min();
    let leads = |class: &usize| Some(&losses[*class]) == fewest;
    let best = (0..scores.len()).filter(leads).map(|class| scores[class]).fold(0.0, f64::max);
    (0..scores.len()).filter(leads).for_each(|class| scores[class] /= best);
    let total = scores.sum();
    scores /= total;
}

/// Each two of `classes`, in the order of a model's machines.
pub(super) fn pairs<T>(classes: &[T]) -> impl Iterator<Item = [&T; 2]> {
    let with_later = |(at, first)| classes.iter().skip(at + 1).map(move |second| [first, second]);
    classes.iter().enumerate().flat_map(with_later)
}
