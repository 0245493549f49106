//! Impute, select, scale, resample, classify: each step fitted on training rows alone.

mod fitted;
mod folds;
mod held_out;
mod pending;
mod preparation;
pub(crate) mod resampling;
mod shared_rows;
mod threshold;
mod trivial;
mod tuning;

use std::collections::HashMap;
use std::sync::Arc;

use qmal_core::{
    Classifier, Column, Context, Dataset, Diagnostics, Error, Model, Resampler, Result, Stage,
    Transformer,
};
use qmal_features::{Imputer, Scaler, Selector};
use qmal_runtime::Task;

pub use fitted::FittedPipeline;
pub(crate) use held_out::{HeldOut, beside_fold};
pub use pending::PendingFit;
pub(crate) use preparation::Preparation;
pub(crate) use threshold::Threshold;
use threshold::Validation;
pub use trivial::TrivialModel;
pub(crate) use tuning::Tuned;
pub use tuning::Tuning;

use crate::Settings;
use crate::learning::TrainingRecord;

/// How the estimate of the time left weighs the preparation of the rows against tuning and fitting.
const PREPARATION_STEPS: usize = 50;
const FIT_STEPS: usize = 1000;

/// A classifier with the steps that prepare its rows, tuned as a whole.
///
/// A fit imputes, selects, scales, resamples and classifies. Settings that the classifier leaves
/// open are first chosen by [inner cross-validation](Tuning), in which every step that sees
/// labels is fitted afresh on each fold. A pipeline is itself a [`Classifier`], so an evaluation never shows any step a
/// test row.
///
/// ```
/// use ndarray::Array2;
/// use qmal::core::{Classifier, Context, Dataset, Model};
/// use qmal::{Pipeline, learn::trees::DecisionTree};
///
/// let bits = Array2::from_shape_fn((64, 6), |(row, bit)| (row >> bit & 1) as f64);
/// let data = Dataset::labelled(bits, (0..64).map(|row| row >> 2 & 1))?;
/// let context = Context::default();
///
/// let pipeline = Pipeline::new(DecisionTree::default()).select("tree:1".parse()?);
/// let model = pipeline.fit(&data, &context)?;
/// assert_eq!(model.selected_columns(), ["x2".into()]);
/// assert_eq!(model.predict(data.features(), &context)?.labels(), data.labels());
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone)]
pub struct Pipeline<C, S = Selector> {
    classifier: C,
    imputer: Imputer,
    selector: S,
    scaler: Scaler,
    resampler: Option<Arc<dyn Resampler>>,
    tuning: Tuning,
    target_fpr: Option<f64>,
    /// Set by a recipe. Changing a step afterwards removes it, since it would no longer be true.
    pub(crate) describe: Option<Describe<C>>,
}

/// The settings of a fit by name, from the tuned classifier and its model's diagnostics.
pub(crate) type Describe<C> = Arc<dyn Fn(&C, &Diagnostics) -> Settings + Send + Sync>;

impl<C: Classifier> Pipeline<C> {
    /// All columns that vary, as quantiles if the classifier needs scaling, without resampling.
    pub fn new(classifier: C) -> Self {
        let scaler = if classifier.needs_scaling() { Scaler::Quantile } else { Scaler::None };
        Self {
            imputer: Imputer { keep_constant_columns: classifier.is_one_class() },
            classifier,
            selector: Selector::All,
            scaler,
            resampler: None,
            tuning: Tuning::default(),
            target_fpr: None,
            describe: None,
        }
    }
}

impl<C: Classifier, S: Transformer> Pipeline<C, S> {
    /// Sets which columns are kept.
    pub fn select(self, selector: Selector) -> Pipeline<C> {
        self.select_with(selector)
    }

    /// Puts any transformer, a user's own included, in the selector's place.
    pub fn select_with<T: Transformer>(self, selector: T) -> Pipeline<C, T> {
        let Self { classifier, imputer, scaler, resampler, tuning, target_fpr, .. } = self;
        Pipeline {
            classifier,
            imputer,
            selector,
            scaler,
            resampler,
            tuning,
            target_fpr,
            describe: None,
        }
    }

    /// Keeps the columns that never vary in training, for a classifier that knows each by its place,
    /// as the user's own circuit does.
    #[must_use]
    pub fn keep_constant_columns(self) -> Self {
        Self { imputer: Imputer { keep_constant_columns: true }, ..self }
    }

    /// Sets how the selected columns are scaled.
    #[must_use]
    pub fn scale(self, scaler: Scaler) -> Self {
        Self { scaler, describe: None, ..self }
    }

    /// Resamples the training rows after scaling. Validation and test rows are never resampled.
    #[must_use]
    pub fn resample(self, resampler: impl Resampler + 'static) -> Self {
        Self { resampler: Some(Arc::new(resampler)), describe: None, ..self }
    }

    /// Sets the budget of the inner cross-validation.
    #[must_use]
    pub fn tune(self, tuning: Tuning) -> Self {
        Self { tuning, describe: None, ..self }
    }

    /// Keeps a quarter of the rows out of the fit, and sets the threshold on the malware score that
    /// new benign rows like them exceed with probability `rate` at most. They are the latest if rows
    /// have times, and never copies of training rows. The threshold is part of the model and its file.
    #[must_use]
    pub fn target_fpr(self, rate: f64) -> Self {
        Self { target_fpr: Some(rate), describe: None, ..self }
    }
}

impl<C: Classifier + 'static, S: Transformer> Pipeline<C, S> {
    /// Does all of a fit but the classifier's own.
    pub fn begin(&self, data: &Dataset, context: &Context) -> Result<PendingFit<C, S::Fitted>> {
        let context = &context.given(data.bytes());
        Ok(self.begin_tuned(data, &self.task(context), context)?.0)
    }

    fn task<'a>(&self, context: &'a Context) -> Task<'a> {
        context.task(&format!("{}: fit", self.name()), PREPARATION_STEPS + FIT_STEPS)
    }

    /// It also returns how many steps of the `task` are left for the classifier.
    fn begin_tuned(
        &self,
        data: &Dataset,
        task: &Task<'_>,
        context: &Context,
    ) -> Result<(PendingFit<C, S::Fitted>, usize)> {
        let mut steps = 0;
        let fit =
            self.begin_with(data, task, context, |given, preparation, prepared, context| {
                self.classifier.check(prepared, context)?;
                steps = (self.share_of_tuning(prepared) * FIT_STEPS as f64) as usize;
                let part = task.part(steps)?;
                let context = &part.child("tuning").with_budget(context.budget());
                self.choose(given, preparation, prepared, context)
            })?;
        Ok((fit, FIT_STEPS - steps))
    }

    /// `choose` finds the classifier's settings, from the rows before and after their preparation.
    fn begin_with(
        &self,
        data: &Dataset,
        task: &Task<'_>,
        context: &Context,
        choose: impl FnOnce(
            &Dataset,
            &Preparation<S::Fitted>,
            &Dataset,
            &Context,
        ) -> Result<(C, Option<Tuned>)>,
    ) -> Result<PendingFit<C, S::Fitted>> {
        let data = &match self.classifier.is_one_class() {
            true => data.with_malware_class()?,
            false => data.check_two_classes().map(|()| data.clone())?,
        };
        let split = self.target_fpr.map(|rate| Validation::split(data, rate, context));
        let (given, validation) = split.transpose()?.unzip();
        let given = given.unwrap_or_else(|| data.clone());
        let sides = validation.iter().flat_map(|validation| [&given, &validation.rows]);
        let copied = sides.map(|side| side.bytes_beside(data)).sum();
        let (preparation, prepared) =
            self.prepare(&given, &task.part(PREPARATION_STEPS)?.holding(copied))?;
        let context = &context.holding(copied + preparation.bytes());
        let beside_prepared = context.holding(prepared.bytes_beside(&given));
        let (classifier, tuned) = choose(&given, &preparation, &prepared, &beside_prepared)?;
        let (mut training, stages) = self.resampled(prepared, &beside_prepared)?;
        // A row with many copies would be in every tree of a forest, whose scores would then tie at 1
        // and leave no room for a threshold. A forest draws the rows of one id together.
        if let Some(copies) = validation.as_ref().and_then(|_| folds::copies(&training)) {
            training = training.with_ids(copies.into_iter().map(Some))?;
        }
        let record = TrainingRecord::of(data, &preparation, context)?;
        let context = context.holding(training.bytes_beside(&given)).child("classifier");
        Ok(PendingFit {
            record,
            classifier,
            training,
            context,
            given,
            preparation,
            stages,
            tuned,
            validation,
            describe: self.describe.clone(),
        })
    }

    fn prepare(
        &self,
        data: &Dataset,
        context: &Context,
    ) -> Result<(Preparation<S::Fitted>, Dataset)> {
        let fit = |rows: &Dataset| {
            let context = &context.holding(rows.bytes_beside(data));
            let (preparation, prepared) =
                Preparation::fit(self.imputer, &self.selector, self.scaler, rows, context)?;
            match self.classifier.reads_single_precision() {
                true => Ok((preparation, prepared)),
                false => Ok((preparation, prepared.widened(context.budget())?)),
            }
        };
        if !self.classifier.is_one_class() {
            return data.check_two_classes().and_then(|()| fit(data));
        }
        data.features().check_values(|value| !value.is_infinite())?;
        // No step sees malware, unless the selector needs both classes.
        let goodware = data.goodware()?;
        match fit(&goodware) {
            Err(Error::TooFewClasses { .. }) => {
                fit(data).and_then(|(preparation, all)| Ok((preparation, all.goodware()?)))
            }
            prepared => prepared,
        }
    }

    fn resampled(&self, prepared: Dataset, context: &Context) -> Result<(Dataset, Vec<Stage>)> {
        resampling::resample(self.resampler.as_deref(), prepared, context)
    }
}

impl<C: Classifier + 'static, S: Transformer> Classifier for Pipeline<C, S> {
    type Model = FittedPipeline<C::Model, S::Fitted>;

    fn name(&self) -> String {
        self.classifier.name()
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Self::Model> {
        let context = &context.given(data.bytes());
        let task = self.task(context);
        let (fit, steps) = self.begin_tuned(data, &task, context)?;
        let part = task.part(steps)?;
        let context = &part.child("classifier").with_budget(fit.context.budget());
        let model = fit.classifier.fit(&fit.training, context)?;
        fit.finish(model)
    }

    /// Takes the classifier that tuning chose, with all its settings, and prepares the columns
    /// afresh. A model that was read from a file is tuned again. The classifier starts from its
    /// previous model if the same columns reach it, or if that model can [move](Model::on_columns)
    /// to the new ones.
    fn refit(
        &self,
        previous: &Self::Model,
        data: &Dataset,
        context: &Context,
    ) -> Result<Self::Model> {
        let context = &context.given(data.bytes() + previous.bytes());
        let task = self.task(context);
        let fit =
            self.begin_with(data, &task, context, |given, preparation, prepared, context| {
                let tuned = previous.tuned();
                match self.chosen_before(tuned) {
                    // The user may have fixed the settings since.
                    Some(chosen) if self.classifier.candidates(prepared).len() > 1 => {
                        Ok((chosen, tuned.cloned()))
                    }
                    _ if tuned.is_none() => Ok((self.classifier.clone(), None)),
                    _ => self.choose(given, preparation, prepared, &context.child("tuning")),
                }
            })?;
        let (before, now) = (previous.selected_columns(), fit.training.columns());
        let part = task.part(FIT_STEPS)?;
        let context = &part.child("classifier").with_budget(fit.context.budget());
        let refit = |start: &C::Model| fit.classifier.refit(start, &fit.training, context);
        let has_same_classes = previous.classes() == data.classes();
        let model = if has_same_classes && before == now {
            refit(previous.model())?
        } else if has_same_classes
            && let Some(moved) = previous.model().on_columns(&sources(&before, now))
        {
            refit(&moved)?
        } else {
            fit.classifier.fit(&fit.training, context)?
        };
        fit.finish(model)
    }

    fn needs_scaling(&self) -> bool {
        false
    }

    fn reads_single_precision(&self) -> bool {
        true
    }

    fn is_one_class(&self) -> bool {
        self.classifier.is_one_class()
    }

    fn learns_from_pseudo_labels(&self) -> bool {
        // A threshold must be set on true labels.
        self.classifier.learns_from_pseudo_labels() && self.target_fpr.is_none()
    }

    fn is_fixed_by_seed(&self) -> bool {
        // A resampler may be the user's own, and has no way to say.
        self.classifier.is_fixed_by_seed()
            && self.selector.is_fixed_by_seed()
            && self.resampler.is_none()
    }
}

/// Where each of the columns `now` stood `before`.
fn sources(before: &[Column], now: &[Column]) -> Vec<Option<usize>> {
    let places: HashMap<_, _> = before.iter().zip(0..).collect();
    now.iter().map(|column| places.get(column).copied()).collect()
}
