//! The fitted steps between a table's columns and a classifier's.

use qmal_core::{
    Column, Context, Dataset, Diagnostics, Features, Names, Result, SparseMatrix, Transform,
    Transformer,
};
use qmal_features::{Imputation, Imputer, Scaler, Scaling};

/// A varying column's median, and its places in the imputation and the selection.
const BYTES_PER_COLUMN: usize = 24;

#[derive(Clone, Debug)]
pub(crate) struct Preparation<S> {
    pub(crate) imputation: Imputation,
    pub(crate) selection: S,
    pub(crate) scaling: Scaling,
}

impl<S: Transform> Preparation<S> {
    /// Fits each step on the output of the one before, and returns the last output too.
    pub(crate) fn fit(
        imputer: Imputer,
        selector: &impl Transformer<Fitted = S>,
        scaler: Scaler,
        data: &Dataset,
        context: &Context,
    ) -> Result<(Self, Dataset)> {
        let (imputation, imputed) = fit_and_apply(&imputer, data, context)?;
        let context = context.holding(BYTES_PER_COLUMN * imputed.ncols());
        let selecting = context.holding(imputed.bytes_beside(data)).child("selection");
        let (selection, selected) = fit_and_apply(selector, &imputed, &selecting)?;
        drop(imputed);
        let context = context.holding(selected.bytes_beside(data));
        let (scaling, scaled) = fit_and_apply(&scaler, &selected, &context)?;
        Ok((Self { imputation, selection, scaling }, scaled))
    }

    /// About the memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        BYTES_PER_COLUMN * self.imputation.kept().kept().len() + self.scaling.bytes()
    }

    /// The positions of the input columns on which the output depends.
    pub(crate) fn used_columns(&self) -> Vec<usize> {
        let varying = self.imputation.kept().kept();
        match self.selection.used_columns() {
            Some(used) => used.iter().filter_map(|&at| varying.get(at).copied()).collect(),
            None => varying.to_vec(),
        }
    }

    /// Raw rows with their missing cells filled, and 0 in the columns that are not used.
    pub(crate) fn filled(&self, rows: &Features, context: &Context) -> Result<Features> {
        let (varying, mut used) = (self.imputation.kept().kept(), self.used_columns());
        used.sort_unstable();
        let mut filled = SparseMatrix::new(rows.ncols());
        for row in self.imputation.transform(rows, context)?.rows() {
            let cells = row.non_zeros().map(|(at, value)| (varying[at], value));
            filled.push_row(cells.filter(|(column, _)| used.binary_search(column).is_ok()))?;
        }
        Ok(filled.into())
    }

    pub(crate) fn diagnostics(&self, input: &[Column]) -> Diagnostics {
        Diagnostics::default()
            .with("features", Names::printed(self.columns(input)))
            .with("constant_columns", Names::printed(self.imputation.kept().dropped(input)))
            .with("imputed_cells", self.imputation.missing_cells())
    }
}

impl<S: Transform> Transform for Preparation<S> {
    fn transform(&self, features: &Features, context: &Context) -> Result<Features> {
        let imputed = self.imputation.transform(features, context)?;
        let beside = |rows: &Features| context.holding(rows.bytes_beside(features));
        let selected = self.selection.transform(&imputed, &beside(&imputed))?;
        drop(imputed);
        self.scaling.transform(&selected, &beside(&selected))
    }

    fn columns(&self, input: &[Column]) -> Vec<Column> {
        self.selection.columns(&self.imputation.columns(input))
    }
}

fn fit_and_apply<T: Transformer>(
    step: &T,
    data: &Dataset,
    context: &Context,
) -> Result<(T::Fitted, Dataset)> {
    let fitted = step.fit(data, context)?;
    let output = fitted.transform_dataset(data, context)?;
    Ok((fitted, output))
}
