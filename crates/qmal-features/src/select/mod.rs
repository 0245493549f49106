//! Keeping the most useful columns.

mod filters;
mod information;

use std::fmt;
use std::str::FromStr;

use qmal_core::{
    Classifier, Column, Context, Dataset, Error, Features, Result, Transform, Transformer, ensure,
};
use qmal_learn::trees::{BoostedTrees, DecisionTree};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

pub(crate) use self::filters::means;
use self::information::Levels;
use crate::{Pca, Projection, Scaler, Scaling};

/// Which columns to keep. It parses from `all`, or from a method and a count, as in `xgboost:20`.
///
/// ```
/// use ndarray::Array2;
/// use qmal_core::{Context, Dataset, Transform, Transformer};
/// use qmal_features::Selector;
///
/// let bits = Array2::from_shape_fn((64, 4), |(row, bit)| (row >> bit & 1) as f64);
/// let data = Dataset::labelled(bits, (0..64).map(|row| row >> 2 & 1))?;
/// let selection = "xgboost:1".parse::<Selector>()?.fit(&data, &Context::default())?;
/// assert_eq!(selection.columns(data.columns()), ["x2".into()]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Selector {
    /// Every column, in the table's order.
    #[default]
    All,
    /// This many columns, or all if there are fewer, the best first. Ties keep the table's order.
    Top(Ranking, usize),
    /// `mrmr`: this many columns, each the one whose [information](Ranking::MutualInformation) about
    /// the label most exceeds its mean information about those before it (Peng et al., 2005). Each
    /// costs a pass over the stored values.
    Mrmr(usize),
    /// `pca`: this many [principal components](Pca), after [quantile scaling](Scaler::Quantile), so
    /// that no column wins by its unit.
    Pca(usize),
}

/// How columns are scored. Trees cost a fit with default parameters, and the others a few passes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Ranking {
    /// The total gain of a column's splits in boosted trees. XGBoost's own default, the mean gain,
    /// favours rare columns and selects worse.
    Xgboost,
    /// The Gini decrease of a column's splits in one decision tree.
    Tree,
    /// `chi2`: Σ (observed - expected)² / expected over the classes' sums of a column, as in
    /// scikit-learn. No value may be negative, and a column in large units scores high.
    #[serde(rename = "chi2")]
    #[strum(serialize = "chi2")]
    ChiSquared,
    /// `mutual-info`: the plug-in estimate of a column's information about the label, in nats.
    /// A column of more than 16 distinct values is cut at its quantiles into 16.
    #[serde(rename = "mutual-info")]
    #[strum(serialize = "mutual-info")]
    MutualInformation,
    /// `variance`: in the column's own units. It needs no labels.
    Variance,
}

impl Ranking {
    /// A score for each column; higher is better.
    pub fn scores(self, data: &Dataset, context: &Context) -> Result<Vec<f64>> {
        Ok(match self {
            Self::Xgboost => BoostedTrees::default().fit(data, context)?.importances(),
            Self::Tree => DecisionTree::default().fit(data, context)?.importances(),
            Self::ChiSquared => filters::chi_squared(data)?,
            Self::MutualInformation => Levels::new(data, context)?.about_label(),
            Self::Variance => filters::variances(data)?,
        })
    }
}

impl Selector {
    /// The method's name and the number of columns, unless all are kept.
    fn parts(self) -> Option<(&'static str, usize)> {
        match self {
            Self::All => None,
            Self::Top(ranking, count) => Some((ranking.into(), count)),
            Self::Mrmr(count) => Some(("mrmr", count)),
            Self::Pca(count) => Some(("pca", count)),
        }
    }

    /// Every method, with this count.
    fn methods(count: usize) -> impl Iterator<Item = Self> {
        let tops = Ranking::VARIANTS.iter().map(move |&ranking| Self::Top(ranking, count));
        tops.chain([Self::Mrmr(count), Self::Pca(count)])
    }
}

impl Transformer for Selector {
    type Fitted = Reduction;

    fn is_fixed_by_seed(&self) -> bool {
        true
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Reduction> {
        let count = self.parts().map_or(1, |(_, count)| count);
        ensure::at_least("the number of features to select", count, 1)?;
        let mut kept: Vec<_> = (0..data.ncols()).collect();
        match *self {
            Self::All => {}
            Self::Top(ranking, _) => {
                let scores = ranking.scores(data, context)?;
                kept.sort_by(|&left, &right| scores[right].total_cmp(&scores[left]));
                kept.truncate(count);
                kept.shrink_to_fit();
            }
            Self::Mrmr(_) => kept = Levels::new(data, context)?.mrmr(count, context)?,
            Self::Pca(components) => {
                let scaling = Scaler::Quantile.fit(data, context)?;
                let scaled = scaling.transform_dataset(data, context)?;
                let context = &context.holding(scaling.bytes() + scaled.bytes_beside(data));
                let projection = Pca { components }.fit(&scaled, context)?;
                return Ok(Reduction::Components(scaling, projection));
            }
        }
        Ok(Reduction::Columns(Selection::new(data.ncols(), kept)))
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name_of = |method: Self| method.parts().map_or("all", |(name, _)| name);
        let counted = || {
            let (name, count) = text.split_once(':')?;
            let count = count.trim().parse().ok().filter(|&count| count > 0)?;
            Self::methods(count).find(|&method| name_of(method).eq_ignore_ascii_case(name.trim()))
        };
        let all = text.trim().eq_ignore_ascii_case("all").then_some(Self::All);
        all.or_else(counted).ok_or_else(|| {
            let choices: Vec<_> = Self::methods(1).map(name_of).collect();
            let expected = format!("{}:N or all, with N above 0", choices.join(":N, "));
            Error::parameter("the selection", text, expected)
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts() {
            None => formatter.write_str("all"),
            Some((name, count)) => write!(formatter, "{name}:{count}"),
        }
    }
}

/// A fitted [`Selector`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reduction {
    /// Some of the columns.
    Columns(Selection),
    /// The principal components of the scaled columns.
    Components(Scaling, Projection),
}

impl Transform for Reduction {
    fn transform(&self, features: &Features, context: &Context) -> Result<Features> {
        match self {
            Self::Columns(selection) => selection.transform(features, context),
            Self::Components(scaling, projection) => {
                let scaled = scaling.transform(features, context)?;
                projection.transform(&scaled, &context.holding(scaled.bytes_beside(features)))
            }
        }
    }

    fn columns(&self, input: &[Column]) -> Vec<Column> {
        match self {
            Self::Columns(selection) => selection.columns(input),
            Self::Components(_, projection) => projection.columns(input),
        }
    }

    fn used_columns(&self) -> Option<&[usize]> {
        match self {
            Self::Columns(selection) => selection.used_columns(),
            Self::Components(..) => None,
        }
    }
}

/// Some of a table's columns, in a fixed order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    pub(crate) width: usize,
    pub(crate) kept: Vec<usize>,
}

impl Selection {
    /// Keeps the columns `kept`, in that order, of a table of `width` columns.
    pub fn new(width: usize, kept: Vec<usize>) -> Self {
        Self { width, kept }
    }

    /// The positions of the kept columns in the input.
    pub fn kept(&self) -> &[usize] {
        &self.kept
    }

    /// Those of `input` that are not kept.
    pub fn dropped<'a>(&self, input: &'a [Column]) -> Vec<&'a Column> {
        let mut kept = self.kept.clone();
        kept.sort_unstable();
        let dropped = (0..input.len()).filter(|column| kept.binary_search(column).is_err());
        dropped.map(|column| &input[column]).collect()
    }
}

impl Transform for Selection {
    fn transform(&self, features: &Features, context: &Context) -> Result<Features> {
        ensure::length("feature columns", self.width, features.ncols())?;
        features.select_columns_within(&self.kept, context)
    }

    fn columns(&self, input: &[Column]) -> Vec<Column> {
        self.kept.iter().filter_map(|&column| input.get(column).cloned()).collect()
    }

    fn used_columns(&self) -> Option<&[usize]> {
        Some(&self.kept)
    }
}
