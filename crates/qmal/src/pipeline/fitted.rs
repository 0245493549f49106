//! A trained pipeline.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, s};
use qmal_core::{
    Classes, Column, Context, Dataset, Diagnostics, Features, Model, Predictions, Result, Seed,
    Stage, Transform,
};
use qmal_features::Reduction;
use rayon::prelude::*;

use super::preparation::Preparation;
use super::resampling;
use super::threshold::Threshold;
use super::tuning::Tuned;
use crate::InputProfile;
use crate::Settings;
use crate::learning::TrainingRecord;
use crate::service::InService;

/// A trained [`Pipeline`](super::Pipeline). It takes raw rows, missing cells and all, whose columns
/// are [those of the training table](Self::columns).
#[derive(Clone, Debug)]
pub struct FittedPipeline<M, S = Reduction> {
    pub(crate) columns: Arc<[Column]>,
    /// Model files of format 1 have none.
    pub(crate) input: Option<InputProfile>,
    /// Nor this.
    pub(crate) record: Option<TrainingRecord>,
    pub(crate) classes: Classes,
    pub(crate) settings: Settings,
    pub(crate) preparation: Preparation<S>,
    pub(crate) stages: Vec<Stage>,
    pub(crate) tuned: Option<Tuned>,
    pub(crate) threshold: Option<Threshold>,
    pub(crate) in_service: InService,
    /// Fixes the shots of every prediction, for a model that takes any.
    pub(crate) seed: u64,
    pub(crate) model: M,
}

impl<M: Model, S: Transform> FittedPipeline<M, S> {
    pub(super) fn new(
        data: &Dataset,
        preparation: Preparation<S>,
        stages: Vec<Stage>,
        tuned: Option<Tuned>,
        seed: Seed,
        model: M,
    ) -> Self {
        let (columns, classes) = (data.shared_columns(), data.classes().clone());
        Self {
            columns,
            input: Some(InputProfile::of(data)),
            record: None,
            classes,
            settings: Settings::default(),
            preparation,
            stages,
            tuned,
            threshold: None,
            in_service: InService::default(),
            seed: seed.value(),
            model,
        }
    }

    /// About the memory that it takes where there is no training table to share the columns with.
    pub fn bytes_with_columns(&self) -> usize {
        self.bytes() + Column::bytes_of(&self.columns)
    }

    pub(super) fn tuned(&self) -> Option<&Tuned> {
        self.tuned.as_ref()
    }

    /// The columns that rows to classify must have, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// What training saw of those columns. A model from a file of format 1 does not know.
    pub fn input_profile(&self) -> Option<&InputProfile> {
        self.input.as_ref()
    }

    /// The columns that reach the classifier, in its order.
    pub fn selected_columns(&self) -> Vec<Column> {
        self.preparation.columns(&self.columns)
    }

    /// The positions of the columns on which the predictions depend.
    pub fn used_columns(&self) -> Vec<usize> {
        self.preparation.used_columns()
    }

    /// The rows of each class as they were `given` and after each stage of resampling, if any.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// The settings that it was trained with, by name, each as a user would type it. It is empty
    /// unless a [`Recipe`](crate::Recipe) built the pipeline, and for a model file of format 1.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The seed that it was trained with. A model from a file of format 1 does not know.
    pub fn training_seed(&self) -> Option<u64> {
        self.record.as_ref().map(|record| record.seed)
    }

    /// The names behind the predicted class numbers.
    pub fn classes(&self) -> &Classes {
        &self.classes
    }

    /// The classifier's own model, which takes [prepared](Self::prepare) rows.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// Fails if the [threshold](super::Pipeline::target_fpr) caught none of the malware that it was
    /// validated on. In an evaluation that is a finding, but such a model is not one to put in service.
    pub fn check_threshold(&self) -> Result<()> {
        self.threshold.iter().try_for_each(Threshold::check)
    }

    /// Raw rows as the classifier sees them: imputed, selected and scaled.
    pub fn prepare(&self, features: &Features, context: &Context) -> Result<Features> {
        self.preparation.transform(features, context)
    }

    /// [`predict`](Model::predict) for a dense matrix that is only borrowed. It is prepared in
    /// cache-sized pieces, so the raw rows are never copied whole.
    pub fn predict_view(
        &self,
        rows: ArrayView2<'_, f64>,
        context: &Context,
    ) -> Result<Predictions> {
        const CELLS_PER_PIECE: usize = 1 << 14;
        let prepare = |rows: ArrayView2<'_, f64>| self.prepare(&rows.to_owned().into(), context);
        let width = prepare(rows.slice(s![..0, ..]))?.ncols();
        let length = CELLS_PER_PIECE.div_ceil(rows.ncols().max(1));
        let mut prepared = Array2::zeros((rows.nrows(), width));
        let outcome = (prepared.axis_chunks_iter_mut(Axis(0), length).into_par_iter())
            .zip(rows.axis_chunks_iter(Axis(0), length))
            .try_for_each(|(mut to, from)| {
                to.assign(&prepare(from)?.to_dense(context.budget())?);
                Result::<()>::Ok(())
            });
        match outcome {
            Ok(()) => self.classify(&prepared.into(), context),
            // The error of a piece would name the wrong row.
            Err(_) => self.classify(&prepare(rows)?, context),
        }
    }

    fn classify(&self, prepared: &Features, context: &Context) -> Result<Predictions> {
        let context = context.clone().with_seed(self.seed);
        let predictions = Predictions::of(&self.model, prepared, self.classes.count(), &context)?;
        match &self.threshold {
            Some(threshold) => threshold.apply(&predictions),
            None => Ok(predictions),
        }
    }

    /// The same pipeline with its model as another type, such as [`AnyModel`](crate::AnyModel),
    /// which can be saved.
    pub fn convert<N: From<M>>(self) -> FittedPipeline<N, S> {
        let Self {
            columns,
            input,
            record,
            classes,
            settings,
            preparation,
            stages,
            tuned,
            threshold,
            in_service,
            seed,
            model,
        } = self;
        FittedPipeline {
            columns,
            input,
            record,
            classes,
            settings,
            preparation,
            stages,
            tuned,
            threshold,
            in_service,
            seed,
            model: model.into(),
        }
    }
}

impl<M: Model, S: Transform> Model for FittedPipeline<M, S> {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        let prepared = self.prepare(features, context)?;
        self.classify(&prepared, &context.holding(prepared.bytes_beside(features)))
    }

    /// The columns are left out, since it shares them with its training table.
    fn bytes(&self) -> usize {
        let profiles = self.input.as_ref().map_or(0, |input| size_of_val(&input.columns[..]));
        self.preparation.bytes() + profiles + self.model.bytes()
    }

    fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
        let mut prepared = self.preparation.transform_dataset(training, context)?;
        if !self.model.reads_single_precision() {
            prepared = prepared.widened(context.budget())?;
        }
        self.model.examine(&prepared, &context.holding(prepared.bytes_beside(training)))
    }

    fn reads_single_precision(&self) -> bool {
        true
    }

    fn columns_in_use(&self) -> Option<Vec<usize>> {
        Some(self.used_columns())
    }

    fn diagnostics(&self) -> Diagnostics {
        let tuning = self.tuned.as_ref().map(Tuned::diagnostics).unwrap_or_default();
        let preparation = self.preparation.diagnostics(&self.columns);
        let counts = resampling::diagnostics(&self.stages, &self.classes);
        let threshold = self.threshold.as_ref().map(Threshold::diagnostics).unwrap_or_default();
        let in_service = threshold.and(self.in_service.diagnostics());
        self.model.diagnostics().and(in_service).and(tuning).and(preparation).and(counts)
    }
}
