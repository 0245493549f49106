//! Filling missing cells, and dropping columns that say nothing.

use qmal_core::{
    Column, Context, Dataset, Error, Features, Result, Transform, Transformer, ensure,
};
use serde::{Deserialize, Serialize};

use crate::Selection;
use crate::distribution::Values;

/// Fills each missing cell with its column's training median, and drops the columns that are empty
/// or constant in training.
///
/// The median is the lower one, so a 0/1 column stays 0/1. Fitting takes time linear in the stored values.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Context, Dataset, Transform, Transformer};
/// use qmal_features::Imputer;
///
/// let data = Dataset::new(array![[7.0, 1.0], [7.0, f64::NAN], [7.0, 4.0], [7.0, 9.0]]);
/// let context = Context::default();
/// let filled = Imputer::default().fit(&data, &context)?.transform(data.features(), &context)?;
/// assert_eq!(filled.stored_values(), [1.0, 4.0, 4.0, 9.0]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Imputer {
    /// Keeps every column; an empty one is filled with 0.
    pub keep_constant_columns: bool,
}

/// A fitted [`Imputer`].
#[derive(Clone, Debug, PartialEq)]
pub struct Imputation {
    pub(crate) kept: Selection,
    /// One for each kept column.
    pub(crate) medians: Vec<f64>,
    pub(crate) missing_cells: usize,
}

impl Transformer for Imputer {
    type Fitted = Imputation;

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Imputation> {
        let columns = Values::of_columns(data, context, |mut values| {
            let stays = self.keep_constant_columns || values.vary();
            stays.then(|| (values.median().unwrap_or(0.0), values.missing_cells))
        })?;
        let kept: Vec<_> = (0..data.ncols()).filter(|&column| columns[column].is_some()).collect();
        if kept.is_empty() {
            return Err(Error::NoFeatures);
        }
        Ok(Imputation {
            medians: columns.iter().flatten().map(|&(median, _)| median).collect(),
            missing_cells: columns.iter().flatten().map(|&(_, missing)| missing).sum(),
            kept: Selection::new(data.ncols(), kept),
        })
    }
}

impl Imputation {
    /// The columns that vary in training.
    pub fn kept(&self) -> &Selection {
        &self.kept
    }

    /// The number of training cells that were filled.
    pub fn missing_cells(&self) -> usize {
        self.missing_cells
    }
}

impl Transform for Imputation {
    fn transform(&self, features: &Features, context: &Context) -> Result<Features> {
        let kept = self.kept.transform(features, context)?;
        ensure::length("medians", kept.ncols(), self.medians.len())?;
        if kept.is_finite() {
            return Ok(kept);
        }
        features.check_values(|value| !value.is_infinite())?;
        if !kept.is_single() {
            kept.require_new_values(context.budget().less(kept.bytes_beside(features)))?;
        }
        kept.fill_missing(&self.medians)
    }

    fn columns(&self, input: &[Column]) -> Vec<Column> {
        self.kept.columns(input)
    }
}
