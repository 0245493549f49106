//! A pipeline's fit, stopped just before its classifier's.

use qmal_core::{Context, Dataset, Model, Result, Stage, Transform};
use qmal_features::Reduction;

use super::threshold::Validation;
use super::tuning::Tuned;
use super::{Describe, FittedPipeline, Preparation};
use crate::learning::TrainingRecord;

/// All of a fit but the classifier's own, from [`Pipeline::begin`](super::Pipeline::begin). That
/// part can then run anywhere, as [a forest's tasks](crate::tasks) do.
pub struct PendingFit<C, S = Reduction> {
    /// The classifier, with the settings that tuning chose.
    pub classifier: C,
    /// The rows that it is to be fitted on: imputed, selected, scaled and resampled.
    pub training: Dataset,
    /// The context for that fit.
    pub context: Context,
    pub(super) given: Dataset,
    pub(super) record: TrainingRecord,
    pub(super) preparation: Preparation<S>,
    pub(super) stages: Vec<Stage>,
    pub(super) tuned: Option<Tuned>,
    pub(super) validation: Option<Validation>,
    pub(super) describe: Option<Describe<C>>,
}

impl<C, S: Transform> PendingFit<C, S> {
    /// The trained pipeline around the classifier's `model`.
    pub fn finish<M: Model>(self, model: M) -> Result<FittedPipeline<M, S>> {
        let settings =
            self.describe.map(|describe| describe(&self.classifier, &model.diagnostics()));
        let mut fitted = FittedPipeline::new(
            &self.given,
            self.preparation,
            self.stages,
            self.tuned,
            // It is only stored here. A model that takes shots reads it as it predicts.
            self.context.seed_if(false),
            model,
        );
        fitted.record = Some(self.record);
        fitted.settings = settings.unwrap_or_default();
        if let Some(validation) = self.validation {
            fitted.threshold = Some(validation.threshold(&fitted, &self.given, &self.context)?);
        }
        Ok(fitted)
    }
}
