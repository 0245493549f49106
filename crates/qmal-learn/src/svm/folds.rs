//! One Gram matrix for all folds of a cross-validation.

use std::sync::Arc;

use ndarray::Array2;
use qmal_core::split::Split;
use qmal_core::{
    Classifier, Column, Context, Dataset, Features, MemoryBudget, Predictions, Result,
};

use super::Kernel;
use super::kernel::row_major;
use super::training::{at_most, at_once};

/// A kernel whose values are known already. A row's only feature is its place in the matrix.
#[derive(Clone, Debug)]
pub(super) struct Known(Arc<Array2<f64>>);

impl PartialEq for Known {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Kernel for Known {
    fn svm_name(&self) -> String {
        "svm".to_owned()
    }

    fn block(&self, left: &Features, right: &Features, _: &Context) -> Result<Array2<f64>> {
        let places = |side: &Features| Vec::from_iter(side.rows().map(|row| row.get(0) as usize));
        let (rows, columns) = (places(left), places(right));
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        for known in rows.iter().filter_map(|&row| self.0.row(row).to_slice()) {
            values.extend(columns.iter().map(|&column| known[column]));
        }
        Array2::from_shape_vec((rows.len(), columns.len()), values).map_err(qmal_core::Error::other)
    }
}

/// How to read a candidate's kernel, and how to replace it.
type KernelAccess<C, K, OnKnown> = (fn(&C) -> &K, fn(&C, Known) -> OnKnown);

/// [`Classifier::predict_folds`] for a kernel machine.
///
/// Neighbours among `candidates` that have the same `kernel_of` share its Gram matrix on all of
/// `data`, if that fits. `on_known` is a candidate with that matrix in its kernel's place.
pub(super) fn predict_folds<C: Classifier, K: Kernel, OnKnown: Classifier>(
    candidates: &[C],
    (kernel_of, on_known): KernelAccess<C, K, OnKnown>,
    data: &Dataset,
    folds: &[Split],
    context: &Context,
) -> Result<Vec<Vec<Predictions>>> {
    let distinct = data.features().distinct_rows();
    let (rows, count) = (data.features().select_rows(&distinct.first), distinct.first.len());
    let bytes = count.saturating_pow(2).saturating_mul(size_of::<f64>());
    if bytes > context.budget().as_bytes() / 4 {
        return qmal_core::predict_each_fold(candidates, data, folds, context);
    }
    let places = Array2::from_shape_fn((data.nrows(), 1), |(row, _)| distinct.group_of[row] as f64);
    let places = data.clone().with_features(places.into(), vec![Column::from("place")])?;

    let runs = Vec::from_iter(candidates.chunk_by(|a, b| kernel_of(a) == kernel_of(b)));
    // A kernel that needs whole blocks gets all the memory.
    let is_cheap = runs.iter().all(|run| kernel_of(&run[0]).is_cheap_by_row(&rows));
    let together = if is_cheap { at_once(runs.len(), count, context.budget().split(2)) } else { 1 };
    let task = context.task("tuning a kernel", runs.len());
    let by_run = at_most(together, &runs, |run| {
        let part = task.part(1)?;
        let each = part.clone().with_budget(context.budget().split(together));
        let rest = each.clone().with_budget(MemoryBudget::bytes(each.budget().as_bytes() - bytes));
        let kernel = kernel_of(&run[0]).resolve(data.features());
        kernel.check_rows(&rows, &each)?;
        let known = Known(Arc::new(row_major(kernel.gram(&rows, &each)?, count, count)?));
        drop(kernel);
        let run = Vec::from_iter(run.iter().map(|candidate| on_known(candidate, known.clone())));
        let together = at_once(folds.len(), count, rest.budget());
        let task = rest.task("folds", folds.len());
        at_most(together, &Vec::from_iter(folds.iter().enumerate()), |&(number, fold)| {
            let part = task.part(1)?;
            let each = part.nth(number).with_budget(rest.budget().split(together));
            let validation = places.features().select_rows(&fold.test);
            OnKnown::predict_grid(&run, &places.select_rows(&fold.train), &validation, &each)
        })
    })?;
    let of_fold = |fold: usize| by_run.iter().flat_map(|run| run[fold].clone()).collect();
    Ok((0..folds.len()).map(of_fold).collect())
}
