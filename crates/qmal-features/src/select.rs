//! Keeping the most useful columns.

use std::fmt;
use std::str::FromStr;

use qmal_core::{
    Classifier, Column, Context, Dataset, Error, Features, Result, Transform, Transformer, ensure,
};
use qmal_learn::trees::{BoostedTrees, DecisionTree};
use serde::{Deserialize, Serialize};

/// Which columns to keep. It parses from `xgboost:20`, `tree:20` or `all`.
///
/// ```
/// use ndarray::Array2;
/// use qmal_core::{Context, Dataset, Transformer};
/// use qmal_features::Selector;
///
/// let bits = Array2::from_shape_fn((64, 4), |(row, bit)| (row >> bit & 1) as f64);
/// let data = Dataset::labelled(bits, (0..64).map(|row| row >> 2 & 1))?;
/// let selection = "xgboost:1".parse::<Selector>()?.fit(&data, &Context::default())?;
/// assert_eq!(selection.kept(), [2]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selector {
    /// Every column, in the table's order.
    #[default]
    All,
    /// This many columns, or all if there are fewer, the best first. Ties keep the table's order.
    Top(Ranking, usize),
}

/// How columns are scored. Each costs one fit of its model with default parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ranking {
    /// The total gain of a column's splits in boosted trees. XGBoost's own default, the mean gain,
    /// favours rare columns and selects worse.
    Xgboost,
    /// The Gini decrease of a column's splits in one decision tree.
    Tree,
}

impl Ranking {
    const ALL: [Self; 2] = [Self::Xgboost, Self::Tree];

    fn name(self) -> &'static str {
        match self {
            Self::Xgboost => "xgboost",
            Self::Tree => "tree",
        }
    }

    /// A score for each column; higher is better.
    pub fn scores(self, data: &Dataset, context: &Context) -> Result<Vec<f64>> {
        Ok(match self {
            Self::Xgboost => BoostedTrees::default().fit(data, context)?.importances(),
            Self::Tree => DecisionTree::default().fit(data, context)?.importances(),
        })
    }
}

impl Transformer for Selector {
    type Fitted = Selection;

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Selection> {
        let mut kept: Vec<_> = (0..data.ncols()).collect();
        if let Self::Top(ranking, count) = *self {
            ensure::at_least("the number of features to select", count, 1)?;
            let scores = ranking.scores(data, context)?;
            kept.sort_by(|&left, &right| scores[right].total_cmp(&scores[left]));
            kept.truncate(count);
        }
        Ok(Selection::new(data.ncols(), kept))
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let top = || {
            let (name, count) = text.split_once(':')?;
            let named = |ranking: &Ranking| ranking.name().eq_ignore_ascii_case(name.trim());
            let count = count.trim().parse().ok().filter(|&count| count > 0)?;
            Some(Self::Top(Ranking::ALL.into_iter().find(named)?, count))
        };
        let all = text.trim().eq_ignore_ascii_case("all").then_some(Self::All);
        all.or_else(top).ok_or_else(|| {
            let choices = Ranking::ALL.map(|ranking| format!("{}:N", ranking.name())).join(", ");
            Error::parameter("the selection", text, format!("{choices} or all, with N above 0"))
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => formatter.write_str("all"),
            Self::Top(ranking, count) => write!(formatter, "{}:{count}", ranking.name()),
        }
    }
}

/// Some of a table's columns, in a fixed order: a fitted [`Selector`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    width: usize,
    kept: Vec<usize>,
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
    fn transform(&self, features: &Features, _: &Context) -> Result<Features> {
        ensure::length("feature columns", self.width, features.ncols())?;
        features.select_columns(&self.kept)
    }

    fn columns(&self, input: &[Column]) -> Vec<Column> {
        self.kept.iter().filter_map(|&column| input.get(column).cloned()).collect()
    }
}
