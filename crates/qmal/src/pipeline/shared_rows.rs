//! Tuning folds that see the same columns, and so can share work such as a Gram matrix.

use qmal_core::metrics::Confusion;
use qmal_core::split::Split;
use qmal_core::{Classifier, Context, Dataset, Result, Transform, ensure};

use super::{Preparation, folds, tuning};

/// The tuning sample as the final fit prepares it, for the folds that select the same columns.
///
/// Medians, scales and the columns that vary then come from all training rows. None of those looks at
/// a label. A fold also has the final model's qubits, on whose number a scale's meaning depends.
pub(super) struct SharedRows {
    pub(super) rows: Dataset,
    /// Whether the selector kept every column, so that no fold needs to run it.
    pub(super) keeps_all: bool,
}

impl SharedRows {
    /// `prepared` is `sample` after `preparation`. `None` if its selector does more than pick
    /// columns, because its values may then depend on labels.
    pub(super) fn new<S: Transform>(
        preparation: &Preparation<S>,
        sample: &Dataset,
        prepared: Dataset,
        context: &Context,
    ) -> Result<Option<Self>> {
        let Preparation { imputation, selection, .. } = preparation;
        let imputed = imputation.transform(sample.features(), context)?;
        let Some(picked) = selection.used_columns() else { return Ok(None) };
        let is_pick =
            imputed.select_columns(picked).ok() == Some(selection.transform(&imputed, context)?);
        Ok(is_pick.then_some(Self { rows: prepared, keeps_all: picked.len() == imputed.ncols() }))
    }

    /// Adds each candidate's answers on all `folds` to its confusion matrix.
    pub(super) fn score<C: Classifier>(
        &self,
        candidates: &[C],
        data: &Dataset,
        folds: &[&Split],
        confusions: &mut [Confusion],
        context: &Context,
    ) -> Result<()> {
        let counted = |fold: &&Split| Split {
            train: fold.train.clone(),
            test: folds::rows_once_each(data, &fold.test),
        };
        let folds = Vec::from_iter(folds.iter().map(counted));
        let answers = C::predict_folds(candidates, &self.rows, &folds, context)?;
        ensure::length("lists of predictions, one for each fold", folds.len(), answers.len())?;
        for (fold, answers) in folds.iter().zip(answers) {
            tuning::count(&answers, &self.rows.select_rows(&fold.test), confusions)?;
        }
        Ok(())
    }
}
