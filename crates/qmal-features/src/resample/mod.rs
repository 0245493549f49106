//! Adding and removing training rows, to even out the classes or clean their border.
//!
//! Every method takes any number of classes, and dense or sparse rows. Classes are measured in rows,
//! not weight. A new row has the weight, time and group of the row that it comes from. Rows without
//! a label or a weight pass through untouched. Where a method must depart from its settings, its
//! [`Stage`](qmal_core::Stage) says so.

mod centroids;
mod clean;
mod interpolate;
mod over;
mod parse;
mod random;
mod rows;

use qmal_core::{Context, Dataset, Resampled, Resampler, Result};
use serde::{Deserialize, Serialize};

pub use self::centroids::Centroids;
pub use self::clean::{Cleaned, Enn, Keep, Tomek};
pub use self::interpolate::Bits;
pub use self::over::{Adasyn, Smote};
pub use self::random::{RandomOver, RandomUnder};

/// Resamplers, one after another; by default none.
///
/// It parses from steps joined by `+`. A step is a name, then perhaps `:` and settings joined by
/// commas, where a bare number is the ratio. `smote-enn` and `smote-tomek` are SMOTE, with the
/// settings, and then cleaning of every class. It prints as text that parses back, without the
/// settings that are at their defaults.
///
/// ```
/// use ndarray::Array2;
/// use qmal_core::{Context, Dataset, Resampler};
/// use qmal_features::Resampling;
///
/// let rows = Array2::from_shape_fn((100, 2), |(row, column)| (row * (column + 1)) as f64);
/// let data = Dataset::labelled(rows, (0..100).map(|row| row < 10))?;
/// let resampling: Resampling = "smote:0.5,k=3+under".parse()?;
/// let resampled = resampling.resample(&data, &Context::default())?;
/// assert_eq!(resampled.stages[0].counts, [90, 45]);
/// assert_eq!(resampled.data.class_counts(), [45, 45]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resampling(pub Vec<Step>);

/// One step of a [`Resampling`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Step {
    /// `smote`, with `ratio`, `k` and `bits`.
    Smote(Smote),
    /// `adasyn`, with `ratio`, `k`, `bits` and `total`.
    Adasyn(Adasyn),
    /// `centroids`, with `ratio` and `rows`.
    Centroids(Centroids),
    /// `enn`, with `k`, `keep` and `classes`.
    Enn(Enn),
    /// `tomek`, with `classes`.
    Tomek(Tomek),
    /// `over`, with `ratio`.
    Over(RandomOver),
    /// `under`, with `ratio`.
    Under(RandomUnder),
}

impl Step {
    fn resampler(&self) -> &dyn Resampler {
        match self {
            Self::Smote(step) => step,
            Self::Adasyn(step) => step,
            Self::Centroids(step) => step,
            Self::Enn(step) => step,
            Self::Tomek(step) => step,
            Self::Over(step) => step,
            Self::Under(step) => step,
        }
    }
}

impl Resampler for Resampling {
    fn resample(&self, data: &Dataset, context: &Context) -> Result<Resampled> {
        let mut all = Resampled { data: data.clone(), stages: Vec::new() };
        for (number, step) in self.0.iter().enumerate() {
            let next = step.resampler().resample(&all.data, &context.nth(number))?;
            all.data = next.data;
            all.stages.extend(next.stages);
        }
        Ok(all)
    }
}
