//! Why a linear model says what it says.

use qmal_core::{Column, Context, Error, Features, Model, Result};
use qmal_learn::linear::Contribution;

use crate::{AnyModel, SavedModel};

/// One row's verdict, with the features that speak for it most.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The predicted class number.
    pub class: usize,
    /// The features, the strongest first. Their values are as the classifier sees them, after scaling.
    pub reasons: Vec<(Column, Contribution)>,
}

impl SavedModel {
    /// Drebin's explanations: for each raw row, up to `most` of the features that are present in it
    /// and speak for its predicted class. Only `linear-svm` and `logistic` models have them.
    ///
    /// ```
    /// use qmal::core::{Classifier, Context};
    /// use qmal::{ModelKind, Recipe};
    ///
    /// let context = Context::default();
    /// let data = qmal::data::Synthetic::default().generate(&context)?;
    /// let model = Recipe::default().pipeline(ModelKind::LinearSvm).fit(&data, &context)?;
    /// let explanations = model.explain(data.features(), 3, &context)?;
    /// assert!(explanations[0].reasons.iter().all(|(_, part)| part.margin > 0.0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explain(
        &self,
        features: &Features,
        most: usize,
        context: &Context,
    ) -> Result<Vec<Explanation>> {
        let planes = match self.model() {
            AnyModel::LinearSvm(model) => model.planes(),
            AnyModel::Logistic(model) => model.planes(),
            _ => {
                return Err(Error::other(
                    "only a linear-svm or logistic model explains its verdicts",
                ));
            }
        };
        let (predictions, columns) = (self.predict(features, context)?, self.selected_columns());
        let prepared = self.prepare(features, context)?;
        let explain = |(row, &class)| {
            let parts = planes.explain(row, class).into_iter().take_while(|part| part.margin > 0.0);
            let named = parts.filter_map(|part| Some((columns.get(part.column)?.clone(), part)));
            Explanation { class, reasons: named.take(most).collect() }
        };
        Ok(prepared.rows().zip(predictions.labels().iter().flatten()).map(explain).collect())
    }
}
