//! Refusing a model that gives one answer, or does no better than that.

use std::slice;

use qmal_core::metrics::{Confusion, roc_auc};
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
/// Standard errors above chance: enough for the best of many candidates to pass unchecked, and
/// enough for any model not to be refused.
const CLEAR_LEAD: f64 = 3.3;
const SOME_LEAD: f64 = 2.5;
/// No model is refused unless two classes have this many rows.
const LEAST_CLASS_ROWS: usize = 10;
/// A model that makes fewer errors than one answer passes on fewer rows than this, or if its mean
/// recall is this far from chance towards 1.
const FEW_ROWS: usize = 100;
const WORKING_INFORMEDNESS: f64 = 0.1;
/// What a working model's scores reach.
const WORKING_ROC_AUC: f64 = 0.6;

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
    /// Most models pass on the evidence of tuning or of [calibration](Self::calibrate), or else of
    /// one fit on about 400 rows. The others cost up to five more fits. A model with a [threshold](Self::target_fpr) is judged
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
        // Without malware there is nothing to judge it by.
        if self.classifier.is_one_class() && data.check_two_classes().is_err() {
            return Ok(());
        }
        let context = &context.given(data.bytes()).holding(model.bytes());
        let (labelled, context) = data.select_rows_within(&data.labelled_rows(), context)?;
        let context = &context;
        if let Some(class) = only_answer(model, &labelled, context)? {
            let class = model.classes().names()[class].clone();
            return Err(Error::of_settings(TrivialModel::OneAnswer { class }));
        }
        let is_known_good = model.in_service.is_clearly_better
            || model.tuned().is_some_and(|tuned| tuned.is_clearly_better);
        if is_known_good || !has_enough_rows(labelled.class_counts()) {
            return Ok(());
        }
        let (is_trivial, rows) = if let Some(rate) = self.target_fpr {
            let rows = Validation::split(data, rate, context)?.1.rows;
            let rows = folds::once_each(&rows, &rows.labelled_rows());
            (ranks_by_chance(model, &rows, context)?, rows.nrows())
        } else {
            let classifier = self.chosen_before(model.tuned());
            let classifier = classifier.as_ref().unwrap_or(&self.classifier);
            let counts = self.held_out(classifier, &labelled, &context.child("check"))?;
            (answers_by_chance(&answered(&counts)), counts.total())
        };
        if is_trivial { Err(Error::of_settings(TrivialModel::NoBetter { rows })) } else { Ok(()) }
    }

    /// Answers on held-out rows, as soon as they are clearly good, and otherwise of all five folds.
    fn held_out(&self, classifier: &C, data: &Dataset, context: &Context) -> Result<Confusion> {
        let no_rows = || Confusion::empty(data.classes().count());
        let add = |data: &Dataset, fold: &Split, counts: &mut Confusion| {
            let (candidates, counts) = (slice::from_ref(classifier), slice::from_mut(counts));
            match self.score(candidates, data, fold, counts, context) {
                Err(error @ (Error::Cancelled(_) | Error::OverBudget(_))) => Err(error),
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
        // A model that names one class or abstains may still tell the classes apart.
        let counts = Confusion::new(data.classes().count(), data.labels(), said.labels())?;
        Ok(counts.only_answer().filter(|_| !said.labels().contains(&None)))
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

fn has_enough_rows(class_sizes: impl IntoIterator<Item = usize>) -> bool {
    class_sizes.into_iter().filter(|&rows| rows >= LEAST_CLASS_ROWS).count() >= 2
}

/// Whether the scores are shown to say nothing of the class. The labels of a strict threshold flag
/// too few rows to show anything.
fn ranks_by_chance(model: &impl Model, data: &Dataset, context: &Context) -> Result<bool> {
    let scores = model.predict(data.features(), context)?.scores().column(1).to_vec();
    let is_malware = data.labels().iter().map(|&label| label == Some(1));
    let area = roc_auc(scores.into_iter().zip(is_malware)).unwrap_or(1.0);
    let sizes = data.class_counts();
    let error = ((data.nrows() + 1) as f64 / (12.0 * sizes[0] as f64 * sizes[1] as f64)).sqrt();
    let is_low = area - SOME_LEAD * error < 0.5 && area + 2.0 * error < WORKING_ROC_AUC;
    Ok(is_low && has_enough_rows(sizes))
}

/// The rows that got an answer. A model that abstains on half of them may still work on the rest.
pub(super) fn answered(counts: &Confusion) -> Confusion {
    let classes = counts.outcomes().len();
    if (0..classes).all(|truth| counts.get(truth, None) == 0) {
        return counts.clone();
    }
    let mut answered = Confusion::empty(classes);
    for (truth, said) in (0..classes).flat_map(|truth| (0..classes).map(move |said| (truth, said)))
    {
        let rows = counts.get(truth, Some(said));
        answered.add(truth, Some(said), rows).expect("both matrices have the same classes");
    }
    answered
}

/// By how many standard errors the mean recall is above chance. Each recall is given the largest
/// variance that it can have, so that two lucky hits in a rare class count for little.
fn lead(counts: &Confusion) -> f64 {
    let (mut recalls, mut variance) = (0.0, 0.0);
    for class in counts.outcomes() {
        if let Some(recall) = class.recall() {
            recalls += recall;
            variance += 0.25 / class.support() as f64;
        }
    }
    (recalls - 1.0) / f64::sqrt(variance)
}

pub(super) fn is_clearly_better(counts: &Confusion) -> bool {
    lead(&answered(counts)) >= CLEAR_LEAD
}

/// Whether the answers are shown to be no better than one answer. A few rows fail to show that a model
/// works even if it does, so that alone is not enough.
fn answers_by_chance(counts: &Confusion) -> bool {
    let sizes: Vec<_> = counts.outcomes().iter().map(|class| class.support()).collect();
    let has_better_f1 = !counts.is_no_better_than_one_answer()
        && counts.best_single_answer().is_some_and(|(_, one)| counts.metrics().f1 > one.f1);
    let recalls: Vec<_> = counts.outcomes().iter().filter_map(|class| class.recall()).collect();
    let informedness = (recalls.iter().sum::<f64>() - 1.0) / (recalls.len() as f64 - 1.0);
    let may_work = Some(&counts.correct()) > sizes.iter().max()
        && (counts.total() < FEW_ROWS || informedness >= WORKING_INFORMEDNESS);
    has_enough_rows(sizes) && lead(counts) < SOME_LEAD && !has_better_f1 && !may_work
}
