//! What a pipeline says of training rows that its fit has not seen.

use ndarray::Array2;
use qmal_core::metrics::Confusion;
use qmal_core::split::{Split, Together, stratified_folds};
use qmal_core::{
    Classifier, Context, Dataset, DistinctRows, Error, Model, Predictions, Result, Transform,
    Transformer,
};
use qmal_learn::neighbours::Knn;

use super::threshold::Validation;
use super::trivial::is_clearly_better;
use super::{FittedPipeline, Pipeline, folds};

/// One fold of this many rows is enough. A table with fewer than twice as many is halved.
const ENOUGH_ROWS: usize = 5000;
const MOST_FOLDS: usize = 5;

/// Labelled rows of a table, each with the answer of a fit that was not trained on it.
///
/// A group, and the rows of one id, are always on one side of a fold. Copies need not be, because new
/// rows can be copies of training rows too: [`unseen`](Self::unseen) leaves those out.
#[derive(Clone)]
pub(crate) struct HeldOut {
    /// The table's rows that each fit was trained on, and those that it answered.
    pub(crate) folds: Vec<Split>,
    /// The answers, fold after fold.
    pub(crate) said: Predictions,
}

impl HeldOut {
    pub(crate) fn empty(classes: usize) -> Self {
        Self { folds: Vec::new(), said: Predictions::from_scores(Array2::zeros((0, classes))) }
    }

    /// The table's row behind each answer.
    pub(crate) fn rows(&self) -> impl Iterator<Item = usize> {
        self.folds.iter().flat_map(|fold| fold.test.iter().copied())
    }

    /// The true class behind each answer.
    pub(crate) fn truth(&self, data: &Dataset) -> Vec<usize> {
        self.rows().filter_map(|row| data.labels()[row]).collect()
    }

    /// For each answer, whether its fit was trained on a row of the same set. `sets` numbers the
    /// table's rows from 0.
    fn was_seen(&self, sets: &[usize]) -> Vec<bool> {
        let of_fold = |fold: &Split| {
            let mut is_seen = vec![false; sets.len()];
            fold.train.iter().for_each(|&row| is_seen[sets[row]] = true);
            Vec::from_iter(fold.test.iter().map(|&row| is_seen[sets[row]]))
        };
        self.folds.iter().flat_map(of_fold).collect()
    }

    /// Only the rows of which the fit saw no copy, and of those one for each sample.
    pub(crate) fn unseen(&self, data: &Dataset) -> Self {
        let Some(copies) = Together::Copies.of(data) else { return self.clone() };
        let mut answers = self.was_seen(&copies).into_iter().enumerate();
        let (mut folds, mut kept) = (self.folds.clone(), Vec::new());
        let mut is_taken = vec![false; copies.len()];
        for fold in &mut folds {
            fold.test.retain(|&row| {
                let unseen = answers.next().filter(|&(_, was_seen)| !was_seen);
                let first = unseen.filter(|_| !std::mem::replace(&mut is_taken[copies[row]], true));
                first.inspect(|&(at, _)| kept.push(at)).is_some()
            });
        }
        Self { folds, said: self.said.select_rows(&kept) }
    }

    /// Whether the answers leave no doubt that the model is better than one answer.
    pub(crate) fn is_clearly_better(&self, data: &Dataset) -> Result<bool> {
        let truth = Vec::from_iter(self.rows().map(|row| data.labels()[row]));
        Ok(is_clearly_better(&Confusion::new(data.classes().count(), &truth, self.said.labels())?))
    }

    fn append(&mut self, other: Self) -> Result<()> {
        self.folds.extend(other.folds);
        self.said.append(&other.said)
    }
}

impl<C: Classifier + 'static, S: Transformer> Pipeline<C, S> {
    /// Held-out answers that stand for those of `model`, which this pipeline fitted on `data` with
    /// `context`. The fits take the tuned settings, and together cost about as much as the final one.
    /// A model with a threshold has kept rows aside already, and answers those itself.
    pub(crate) fn hold_out(
        &self,
        model: &FittedPipeline<C::Model, S::Fitted>,
        data: &Dataset,
        context: &Context,
    ) -> Result<HeldOut> {
        if let Some(rate) = self.target_fpr {
            let split = Validation::rows_for(data, rate, context)?;
            let rows = data.features().select_rows(&split.test);
            let said = Predictions::of(model, &rows, data.classes().count(), context)?;
            return Ok(HeldOut { folds: vec![split], said });
        }
        let classifier = self.chosen_before(model.tuned());
        let classifier = classifier.as_ref().unwrap_or(&self.classifier);
        let answer = |fold: &Split, context: &Context| self.answer(classifier, data, fold, context);
        // Where most rows have a copy, the first folds leave few that are new to their fit.
        let is_twice = most_rows_repeat(data);
        let task = context.task("calibration", 1 + usize::from(is_twice));
        let mut held_out = cross_validate(data, Together::Groups, &answer, &*task.part(1)?)?;
        if is_twice {
            let apart = cross_validate(data, Together::GroupsAndCopies, &answer, &*task.part(1)?)?;
            held_out.append(apart.unseen(data))?;
        }
        Ok(held_out)
    }

    /// Fits every step on one side of a fold, with the final fit's seed, and predicts the other.
    fn answer(
        &self,
        classifier: &C,
        data: &Dataset,
        fold: &Split,
        context: &Context,
    ) -> Result<Predictions> {
        let (preparation, prepared) = {
            let (rows, context) = data.select_rows_within(&fold.train, context)?;
            self.prepare(&rows, &context)?
        };
        let beside =
            |rows: &Dataset| context.holding(preparation.bytes() + rows.bytes_beside(data));
        let (mut training, _) = self.resampled(prepared.clone(), &beside(&prepared))?;
        drop(prepared);
        // A penalised model's margins grow with the weight of its rows, so that must be the final fit's.
        // Trees and neighbours count rows instead.
        if classifier.needs_scaling() && classifier.name() != Knn::default().name() {
            let factor = data.nrows() as f64 / fold.train.len() as f64;
            let weights = (0..training.nrows()).map(|row| factor * training.weight(row));
            training = training.clone().with_weights(weights)?;
        }
        let model = classifier.fit(&training, &beside(&training).child("classifier"))?;
        drop(training);
        let context = context.holding(preparation.bytes() + model.bytes()).child("classifier");
        let (rows, context) = &data.features().select_rows_within(&fold.test, &context)?;
        let rows = preparation.transform(rows, context)?;
        Predictions::of(&model, &rows, data.classes().count(), context)
    }
}

fn cross_validate(
    data: &Dataset,
    together: Together,
    answer: &dyn Fn(&Split, &Context) -> Result<Predictions>,
    context: &Context,
) -> Result<HeldOut> {
    let mut held_out = HeldOut::empty(data.classes().count());
    let (sets, labelled) = (together.of(data), data.labelled_rows());
    if data.nrows() < 2 || sets.as_ref().is_some_and(|sets| sets.iter().all(|&set| set == 0)) {
        return Ok(held_out);
    }
    let count = (labelled.len() / ENOUGH_ROWS).clamp(2, MOST_FOLDS);
    let seed = context.seed().child("held out");
    let task =
        context.task("calibration", if labelled.len() < 2 * ENOUGH_ROWS { count } else { 1 });
    for mut fold in stratified_folds(data.labels(), sets.as_deref(), count, seed)? {
        if held_out.said.labels().len() >= ENOUGH_ROWS {
            break;
        }
        fold.test.retain(|row| labelled.binary_search(row).is_ok());
        match answer(&fold, &*task.part(1)?) {
            Ok(said) => held_out.append(HeldOut { folds: vec![fold], said })?,
            // The budget may refuse a model, but must not change it.
            Err(error @ (Error::Cancelled(_) | Error::OverBudget(_))) => return Err(error),
            // Settings that suit the whole table need not suit a part of it.
            Err(_) => {}
        }
    }
    Ok(held_out)
}

/// The context for a fit that [`Pipeline::hold_out`] will follow. It leaves room for a fold's rows, so
/// that what would be refused after the fit is refused before it.
pub(crate) fn beside_fold(data: &Dataset, context: &Context) -> Result<Context> {
    let rows = Vec::from_iter((0..data.nrows()).filter(|row| row % MOST_FOLDS > 0));
    data.features().reserve_rows(&rows, context)
}

/// Whether fewer than half of the distinct rows occur only once.
fn most_rows_repeat(data: &Dataset) -> bool {
    folds::copies(data).is_some_and(|copies| {
        let distinct = DistinctRows::of(copies.iter());
        let mut sizes = vec![0; distinct.first.len()];
        distinct.group_of.iter().for_each(|&set| sizes[set] += 1);
        2 * sizes.iter().filter(|&&size| size == 1).count() < sizes.len()
    })
}
