//! Why a model says what it says, in the columns and units of the user's table.

mod exact;
mod listing;
mod sampled;

use std::any::Any;
use std::fmt;

use qmal_core::{Column, Context, Features, Model, Result, Transform, ensure};
use qmal_features::Reduction;
use qmal_tensor::rfot::Span;

use self::listing::{Listing, TableColumns};
use self::sampled::Sampler;
use crate::{AnyModel, FittedPipeline, ModelKind};

/// All the contributions of this many rows are held at once.
const CHUNK_ROWS: usize = 512;

/// One row's verdict, taken apart: `base`, the reasons' margins and `rest` add up to `total`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The predicted class number. An abstention has none, no reasons, and 0 for each figure.
    pub class: Option<usize>,
    /// From the one that speaks most for the class downwards.
    pub reasons: Vec<Reason>,
    /// What the model gives the class before it looks at the row.
    pub base: f64,
    /// The sum over the features that are not among the reasons.
    pub rest: f64,
    /// What the model gives the class for this row.
    pub total: f64,
    /// What those figures measure.
    pub unit: Unit,
}

/// What the figures of an [`Explanation`] measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// The class's score, from 0 to 1.
    #[default]
    Score,
    /// The margin from which boosted trees or a linear model compute the score.
    Margin,
    /// The votes for the class in a forest of tensors, less those for all others.
    Votes,
}

/// One column's part in a verdict. It prints as the column with any bin: `4.5 < sections <= 7`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reason {
    /// The table's column. A categorical one counts once, and has the row's level if training saw it.
    pub column: Column,
    /// The row's cell as it was given: 1 for a level, and NaN for a missing cell or a new level.
    pub value: f64,
    /// The row's bin in a forest of tensors. Any other model's has no bounds.
    pub bin: Span,
    /// What the column adds to the explanation's total.
    pub margin: f64,
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = &self.column;
        match (self.bin.above, self.bin.at_most) {
            (None, None) => write!(out, "{column}"),
            (Some(above), None) => write!(out, "{column} > {above}"),
            (None, Some(at_most)) => write!(out, "{column} <= {at_most}"),
            (Some(above), Some(at_most)) => write!(out, "{above} < {column} <= {at_most}"),
        }
    }
}

/// What one feature adds, before the levels of a categorical column are summed.
#[derive(Clone, Copy)]
struct Part {
    column: usize,
    bin: Span,
    amount: f64,
}

impl Part {
    fn new(column: usize, amount: f64) -> Self {
        Self { column, bin: Span::default(), amount }
    }
}

/// All the parts of one row's total.
struct Breakdown {
    base: f64,
    parts: Vec<Part>,
    total: f64,
    unit: Unit,
}

impl<M: Model + 'static, S: Transform + 'static> FittedPipeline<M, S> {
    /// For each raw row, up to `most` of the columns that speak for its predicted class.
    ///
    /// | Model | A column's contribution |
    /// |---|---|
    /// | `tree`, `forest`, `boosted` | Its exact Shapley value, by [`TreeShap`](qmal_learn::trees::TreeShap) |
    /// | `linear-svm`, `logistic` | Its weight times its scaled value, as in Drebin |
    /// | `rfot` | Its [share of the votes](qmal_tensor::rfot::RfotModel::explain) |
    /// | Any other, and any after PCA | Its Shapley value against 16 training rows, from random orders of the columns |
    ///
    /// The first three need the model as an [`AnyModel`]; see [`convert`](Self::convert). The last
    /// costs 32 predictions for each column in which a row differs from a training row, and about 512
    /// at least. The context's seed fixes its orders, whatever other rows are explained.
    ///
    /// ```
    /// use qmal::core::{Classifier, Context};
    /// use qmal::{ModelKind, Recipe};
    ///
    /// let context = Context::default();
    /// let data = qmal::data::Synthetic::default().generate(&context)?;
    /// let model = Recipe::default().pipeline(ModelKind::Tree).fit(&data, &context)?;
    /// let why = &model.explain(data.features(), 3, &context)?[0];
    /// let listed: f64 = why.reasons.iter().map(|reason| reason.margin).sum();
    /// assert!((why.base + listed + why.rest - why.total).abs() < 1e-9);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explain(
        &self,
        features: &Features,
        most: usize,
        context: &Context,
    ) -> Result<Vec<Explanation>> {
        self.explanations(features, Listing::Strongest(most), context)
    }

    /// [`explain`](Self::explain) with every column that contributes, for the class or against it.
    pub fn explain_all(&self, features: &Features, context: &Context) -> Result<Vec<Explanation>> {
        self.explanations(features, Listing::All, context)
    }

    /// What the user should know of these explanations, if the model's file is too old for the usual ones.
    pub fn explanation_note(&self) -> Option<&'static str> {
        use ModelKind::{LinearSvm, Logistic, Rfot};
        let kind = self.on_table_columns().map(AnyModel::kind);
        (self.record.is_none() && !matches!(kind, Some(LinearSvm | Logistic | Rfot))).then_some(
            "the model was first saved in format 1, which keeps too little of its training rows, so \
             contributions are sampled against one row of medians; train it again for the usual ones",
        )
    }

    /// The classifier's model, if it is one of qmal's and each of its columns is one of the table's.
    fn on_table_columns(&self) -> Option<&AnyModel> {
        let selection = (&self.preparation.selection as &dyn Any).downcast_ref();
        let model = (&self.model as &dyn Any).downcast_ref();
        model.filter(|_| matches!(selection, Some(Reduction::Columns(_))))
    }

    fn explanations(
        &self,
        features: &Features,
        listing: Listing,
        context: &Context,
    ) -> Result<Vec<Explanation>> {
        ensure::length("feature columns", self.columns.len(), features.ncols())?;
        let (said, distinct) = (self.predict(features, context)?, features.distinct_rows());
        let (table, sources) = (TableColumns::of(&self.columns), self.used_columns());
        let class_of = |group: usize| said.labels()[distinct.first[group]];
        let mut groups = Vec::from_iter(0..distinct.first.len());
        groups.sort_by_key(|&group| class_of(group));

        let task = context.task("explaining rows", groups.len());
        let mut found = vec![Explanation::default(); groups.len()];
        let by_class = groups.chunk_by(|&one, &next| class_of(one) == class_of(next));
        for chunk in by_class.flat_map(|groups| groups.chunks(CHUNK_ROWS)) {
            let Some(class) = class_of(chunk[0]) else {
                task.advance(chunk.len())?;
                continue;
            };
            let rows = features
                .select_rows(&Vec::from_iter(chunk.iter().map(|&group| distinct.first[group])));
            let exact = self.on_table_columns().map(|model| {
                exact::breakdowns(model, &self.prepare(&rows, context)?, class, context)
            });
            let breakdowns = match exact.transpose()?.flatten() {
                Some(mut exact) => {
                    let parts = exact.iter_mut().flat_map(|row| &mut row.parts);
                    parts.for_each(|part| *part = self.in_table_units(*part, &sources));
                    task.advance(chunk.len()).map(|()| exact)?
                }
                None => {
                    let background = &self.background(context)?;
                    let sampler = Sampler { model: self, table: &table, background, class };
                    sampler.breakdowns(&self.preparation.filled(&rows, context)?, &task, context)?
                }
            };
            for ((&group, row), breakdown) in chunk.iter().zip(rows.rows()).zip(breakdowns) {
                found[group] = table.explanation(row, class, breakdown, listing);
            }
        }
        Ok(distinct.group_of.iter().map(|&group| found[group].clone()).collect())
    }

    /// A part of one of the classifier's columns, which came from the table's at `sources`.
    fn in_table_units(&self, Part { column, bin, amount }: Part, sources: &[usize]) -> Part {
        let unscaled = |bound| self.preparation.scaling.unscaled(column, bound);
        let bin = Span { above: bin.above.map(unscaled), at_most: bin.at_most.map(unscaled) };
        Part { column: sources[column], bin, amount }
    }

    fn background(&self, context: &Context) -> Result<Features> {
        if let Some(record) = &self.record {
            return Ok(record.background.clone());
        }
        let all_missing = ndarray::Array2::from_elem((1, self.columns.len()), f64::NAN);
        self.preparation.filled(&all_missing.into(), context)
    }
}
