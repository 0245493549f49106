//! Refusing a model that gives one answer, or does no better than that.

use std::slice;

use qmal_core::metrics::Confusion;
use qmal_core::split::Split;
use qmal_core::{
    Classifier, Context, Dataset, Error, Model, Result, Setting, SettingError, Transformer,
};

use super::threshold::Validation;
use super::{FittedPipeline, Pipeline, folds};

const ALLOW_TRIVIAL: Setting = Setting::named("allow_trivial");

/// The rows of each class on which a model may show a second answer, before it is asked about all.
const FIRST_ROWS: usize = 50;
const FOLDS: usize = 5;
/// A lead of this many standard errors is not luck, even for the best of many candidates.
const CLEAR_LEAD: f64 = 3.3;
/// A model is refused only if two classes have this many held-out rows, and those rows rule out a
/// Matthews correlation of `WORKING_MCC`.
const LEAST_CLASS_ROWS: usize = 10;
const WORKING_MCC: f64 = 0.2;

/// Why [`Pipeline::check_not_trivial`] refused a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TrivialModel {
    /// It gives all its training rows one label.
    #[error(
        "the model gives one answer, `{}`, to every training row; try another model, other \
         features or resampling, or keep it with {ALLOW_TRIVIAL}",
        class.escape_debug()
    )]
    OneAnswer {
        /// That label.
        class: String,
    },
    /// Its answers on rows that it has not seen say nothing of their class.
    #[error(
        "on {rows} held-out rows the model does no better than giving one answer to all; try \
         another model, other features or resampling, or keep it with {ALLOW_TRIVIAL}"
    )]
    NoBetter {
        /// The number of those rows, without copies.
        rows: usize,
    },
}

impl SettingError for TrivialModel {
    fn settings(&self) -> Vec<Setting> {
        vec![ALLOW_TRIVIAL]
    }
}

impl<C: Classifier + 'static, S: Transformer> Pipeline<C, S> {
    /// Fails with [`TrivialModel`] if `model`, which this pipeline fitted on `data` with `context`,
    /// gives one answer or does no better than that on held-out rows. In an evaluation that is a
    /// finding, but such a model is not one to put in service.
    ///
    /// Most models pass on the evidence of tuning's folds, or else of one fit on about 400 rows.
    /// The others cost up to five more fits. A model with a [threshold](Self::target_fpr) is judged
    /// by how it ranks the threshold's rows. A model is not refused because rows are too few.
    ///
    /// ```
    /// use ndarray::Array2;
    /// use qmal::core::{Classifier, Context, Dataset};
    /// use qmal::{Pipeline, learn::trees::RandomForest};
    ///
    /// // A forest can learn these labels by heart, but they follow no rule that it could find.
    /// let rows = Array2::from_shape_fn((200, 1), |(row, _)| row as f64);
    /// let data = Dataset::labelled(rows, (0..200).map(|row| row % 2))?;
    /// let (pipeline, context) = (Pipeline::new(RandomForest::default()), Context::default());
    /// let model = pipeline.fit(&data, &context)?;
    /// assert!(pipeline.check_not_trivial(&model, &data, &context).is_err());
    /// # Ok::<(), qmal::core::Error>(())
    /// ```
    pub fn check_not_trivial(
        &self,
        model: &FittedPipeline<C::Model, S::Fitted>,
        data: &Dataset,
        context: &Context,
    ) -> Result<()> {
        let labelled = data.select_rows(&data.labelled_rows());
        if let Some(class) = only_answer(model, &labelled, context)? {
            let class = model.classes().names()[class].clone();
            return Err(Error::of_settings(TrivialModel::OneAnswer { class }));
        }
        let held_out = match self.target_fpr {
            Some(rate) => by_rank(model, &Validation::split(data, rate, context)?.1.rows, context)?,
            None if model.tuned().is_some_and(|tuned| tuned.is_clearly_better) => return Ok(()),
            None => {
                let classifier = self.chosen_before(model.tuned());
                let classifier = classifier.as_ref().unwrap_or(&self.classifier);
                self.held_out(classifier, &labelled, &context.child("check"))?
            }
        };
        if is_shown_trivial(&held_out) {
            return Err(Error::of_settings(TrivialModel::NoBetter { rows: held_out.total() }));
        }
        Ok(())
    }

    /// Answers on held-out rows, as soon as they are clearly good, and otherwise of all five folds.
    fn held_out(&self, classifier: &C, data: &Dataset, context: &Context) -> Result<Confusion> {
        let no_rows = || Confusion::empty(data.classes().count());
        let add = |data: &Dataset, fold: &Split, counts: &mut Confusion| {
            let (candidates, counts) = (slice::from_ref(classifier), slice::from_mut(counts));
            match self.score(candidates, data, fold, counts, context) {
                Err(Error::Cancelled(cancelled)) => Err(cancelled),
                // Settings that suit the whole table need not suit a part of it.
                _ => Ok(()),
            }
        };
        let sample = data.select_rows(&self.tuning.sample(data, context)?);
        if let Some(Split { train, test }) = folds::random(&sample, FOLDS, context.seed())?.pop() {
            let mut counts = no_rows();
            add(&sample, &Split { train: test, test: train }, &mut counts)?;
            if is_clearly_better(&counts) {
                return Ok(counts);
            }
        }
        let mut counts = no_rows();
        for fold in folds::random(data, FOLDS, context.seed())? {
            add(data, &fold, &mut counts)?;
            if is_clearly_better(&counts) {
                break;
            }
        }
        Ok(counts)
    }
}

/// The label that the model gives every row, if there is one.
fn only_answer(model: &impl Model, data: &Dataset, context: &Context) -> Result<Option<usize>> {
    let answer = |data: &Dataset| -> Result<_> {
        let said = model.predict(data.features(), context)?;
        Ok(Confusion::new(data.classes().count(), data.labels(), said.labels())?.only_answer())
    };
    let (mut first, mut seen) = (Vec::new(), vec![0; data.classes().count()]);
    for (row, &class) in data.labels().iter().flatten().enumerate() {
        seen[class] += 1;
        first.extend((seen[class] <= FIRST_ROWS).then_some(row));
    }
    match answer(&data.select_rows(&first))? {
        Some(_) => answer(data),
        None => Ok(None),
    }
}

/// The answers if as many rows are called malware as there is, by score. A strict threshold flags
/// too few rows to show anything.
fn by_rank(model: &impl Model, data: &Dataset, context: &Context) -> Result<Confusion> {
    let data = folds::once_each(data, &data.labelled_rows());
    let scores = model.predict(data.features(), context)?.scores().column(1).to_vec();
    let mut sorted = scores.clone();
    sorted.sort_by(f64::total_cmp);
    let cut = sorted[data.class_counts()[0].min(sorted.len() - 1)];
    // Rows that tie at the cut are goodware only if all the rest are malware.
    let is_malware = |score: f64| score > cut || (score == cut && cut > sorted[0]);
    let labels: Vec<_> = scores.iter().map(|&score| Some(usize::from(is_malware(score)))).collect();
    Confusion::new(2, data.labels(), &labels)
}

pub(super) fn is_clearly_better(counts: &Confusion) -> bool {
    let lead = counts.mcc().unwrap_or(0.0) * (counts.total() as f64).sqrt();
    lead >= CLEAR_LEAD && !counts.is_no_better_than_one_answer()
}

/// A few rows fail to show that a model works even if it does, so that alone refuses none.
fn is_shown_trivial(counts: &Confusion) -> bool {
    let mut sizes: Vec<_> = counts.outcomes().iter().map(|class| class.support()).collect();
    sizes.sort_unstable();
    let [.., second, largest] = sizes[..] else { return false };
    // A model that makes fewer errors than one answer does gets two standard errors of doubt.
    let doubt = if counts.correct() > largest { 2.0 / (counts.total() as f64).sqrt() } else { 0.0 };
    second >= LEAST_CLASS_ROWS
        && counts.is_no_better_than_one_answer()
        && counts.mcc().unwrap_or(0.0) + doubt < WORKING_MCC
}
