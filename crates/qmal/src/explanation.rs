//! Why a linear model or a forest of tensors says what it says.

use std::fmt;

use qmal_core::{Column, Context, Error, Features, Model, Result};
use qmal_learn::linear::Planes;
use qmal_tensor::rfot::{Evidence, Span};

use crate::{AnyModel, SavedModel};

/// One row's verdict, with the features that speak for it most.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The predicted class number. An abstention has none, and no reasons.
    pub class: Option<usize>,
    /// The strongest first.
    pub reasons: Vec<Reason>,
}

/// One feature's part in a verdict. It prints as the feature with any bin: `4.5 < sections <= 7`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reason {
    /// The feature.
    pub column: Column,
    /// Its value as the classifier sees it, after any scaling.
    pub value: f64,
    /// The row's bin in a forest of tensors. A linear model's has no bounds.
    pub bin: Span,
    /// What the feature adds to the class's margin, or to its lead in votes.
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

/// A feature's position, bin and margin.
type Part = (usize, Span, f64);

impl SavedModel {
    /// For each raw row, up to `most` of the features that speak for its predicted class.
    ///
    /// `linear-svm` and `logistic` name features that are present in the row, as Drebin does. `rfot`
    /// names the row's bins; its own [`explain`](qmal_tensor::rfot::RfotModel::explain) also lists
    /// single votes. Other models have no explanations.
    ///
    /// ```
    /// use qmal::core::{Classifier, Context};
    /// use qmal::{ModelKind, Recipe};
    ///
    /// let context = Context::default();
    /// let data = qmal::data::Synthetic::default().generate(&context)?;
    /// let model = Recipe::default().pipeline(ModelKind::LinearSvm).fit(&data, &context)?;
    /// let explanations = model.explain(data.features(), 3, &context)?;
    /// assert!(explanations[0].reasons.iter().all(|reason| reason.margin > 0.0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explain(
        &self,
        features: &Features,
        most: usize,
        context: &Context,
    ) -> Result<Vec<Explanation>> {
        let (predictions, columns) = (self.predict(features, context)?, self.selected_columns());
        let (prepared, classes) = (self.prepare(features, context)?, predictions.labels());
        let parts: Vec<Vec<Part>> = match self.model() {
            AnyModel::LinearSvm(model) => linear_parts(model.planes(), &prepared, classes, most),
            AnyModel::Logistic(model) => linear_parts(model.planes(), &prepared, classes, most),
            AnyModel::Rfot(forest) => {
                let part =
                    |found: &Evidence| (found.condition.column, found.condition.bin, found.weight);
                let rows = forest.explain(&prepared, most, context)?;
                rows.iter().map(|row| row.evidence.iter().map(part).collect()).collect()
            }
            _ => {
                return Err(Error::unsuitable(
                    "only an rfot, linear-svm or logistic model explains its verdicts",
                ));
            }
        };
        let explain = |(row, (parts, &class)): (usize, (Vec<Part>, &Option<usize>))| {
            let named = |(at, bin, margin): Part| {
                let column = columns.get(at).filter(|_| class.is_some())?.clone();
                Some(Reason { column, value: prepared.row(row).get(at), bin, margin })
            };
            Explanation { class, reasons: parts.into_iter().filter_map(named).collect() }
        };
        Ok(parts.into_iter().zip(classes).enumerate().map(explain).collect())
    }
}

fn linear_parts(
    planes: &Planes,
    rows: &Features,
    classes: &[Option<usize>],
    most: usize,
) -> Vec<Vec<Part>> {
    let parts = |(row, &class)| {
        let parts = planes.explain(row, class).into_iter().take_while(|part| part.margin > 0.0);
        parts.take(most).map(|part| (part.column, Span::default(), part.margin)).collect()
    };
    rows.rows().zip(classes.iter().flatten()).map(parts).collect()
}
