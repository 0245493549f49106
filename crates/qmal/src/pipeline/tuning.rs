//! Choosing among a classifier's candidate settings by inner cross-validation.

use std::any::Any;
use std::sync::Arc;

use qmal_core::metrics::Confusion;
use qmal_core::split::{Split, stratified_sample};
use qmal_core::{
    Classifier, Context, Dataset, Diagnostics, Error, Predictions, Result, Transform, Transformer,
    ensure,
};
use serde::{Deserialize, Serialize};

use super::shared_rows::SharedRows;
use super::trivial::{answered, is_clearly_better};
use super::{Pipeline, Preparation, folds};

/// Rows that repeat cost the classifier nothing, but each fold's selection still reads them.
const ROWS_PER_DISTINCT_ROW: usize = 10;

/// The budget of a pipeline's inner cross-validation, which picks the candidate with the best F1
/// among those that do better than giving one answer.
///
/// The folds run forward in time if the rows have more than one time. Otherwise, or if no candidate
/// works on those, they are stratified and keep each group together. Both keep copies, and the rows
/// of one id, together. A validation row counts once however often it repeats. F1 is pooled over the
/// folds, and a tie goes to the simpler candidate.
///
/// If no candidate is clearly better than one answer, the highest Matthews correlation wins. If none
/// has one above 0, the classifier keeps its untuned defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tuning {
    /// The number of folds, which a rare class lowers; 5 by default.
    pub folds: usize,
    /// Past about this many distinct rows, tuning uses a stratified sample; 2,000 by default.
    pub distinct_rows: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { folds: 5, distinct_rows: 2000 }
    }
}

/// What tuning did.
#[derive(Clone, Debug)]
pub(crate) struct Tuned {
    pub(crate) candidates: usize,
    pub(crate) folds: usize,
    pub(crate) rows: usize,
    pub(crate) f1: f64,
    /// The untuned classifier's name and the winner, for a refit. A fitted pipeline's type does not
    /// name its classifier's.
    pub(crate) winner: Option<Arc<dyn Any + Send + Sync>>,
    /// Whether the folds leave no doubt that it is better than one answer.
    pub(crate) is_clearly_better: bool,
}

/// The best candidate on one set of folds.
struct Best {
    position: usize,
    counts: Confusion,
    folds: usize,
    /// Whether it is better than one answer.
    works: bool,
}

impl Tuned {
    pub(super) fn diagnostics(&self) -> Diagnostics {
        Diagnostics::default()
            .with("tuning_candidates", self.candidates)
            .with("tuning_folds", self.folds)
            .with("tuning_rows", self.rows)
            .with("tuning_f1", self.f1)
    }
}

impl<C: Classifier + 'static, S: Transformer> Pipeline<C, S> {
    /// The best of the classifier's candidates. `prepared` is `data` as the classifier will see it.
    pub(super) fn choose(
        &self,
        data: &Dataset,
        preparation: &Preparation<S::Fitted>,
        prepared: &Dataset,
        context: &Context,
    ) -> Result<(C, Option<Tuned>)> {
        let candidates = self.classifier.candidates(prepared);
        if candidates.len() < 2 {
            return Ok((self.classifier.clone(), None));
        }
        ensure::at_least("the number of tuning folds", self.tuning.folds, 2)?;
        let rows = self.tuning.sample(prepared, context)?;
        let (sample, context) = &data.select_rows_within(&rows, context)?;
        let shared = match self.classifier.shares_folds() && self.resampler.is_none() {
            true => SharedRows::new(preparation, sample, prepared.select_rows(&rows), context)?,
            false => None,
        };
        let forward = folds::forward(sample, self.tuning.folds);
        let mut best = self.best_on(&forward, &candidates, sample, shared.as_ref(), context)?;
        // Early rows may lack a class, and then every candidate gives one answer.
        if !best.as_ref().is_some_and(|best| best.works) {
            let random = folds::random(sample, self.tuning.folds, context.seed().child("folds"))?;
            let other = self.best_on(&random, &candidates, sample, shared.as_ref(), context)?;
            if best.is_none() || other.as_ref().is_some_and(|other| other.works) {
                best = other;
            }
        }
        let Some(best) = best else { return Ok((self.classifier.clone(), None)) };
        let winner = &candidates[best.position];
        let tuned = Tuned {
            candidates: candidates.len(),
            folds: best.folds,
            rows: sample.nrows(),
            f1: best.counts.metrics().f1.unwrap_or(0.0),
            winner: Some(Arc::new((self.classifier.name(), winner.clone()))),
            is_clearly_better: is_clearly_better(&best.counts),
        };
        Ok((winner.clone(), Some(tuned)))
    }

    /// About what share of a fit's time goes into [`choose`](Self::choose), for the estimate of the time left.
    pub(super) fn share_of_tuning(&self, prepared: &Dataset) -> f64 {
        let candidates = self.classifier.candidates(prepared).len() as f64;
        let sample = (self.tuning.distinct_rows as f64 / prepared.nrows() as f64).min(1.0);
        // Those that share work among folds are the kernel machines, whose cost is quadratic.
        let fits = match self.classifier.shares_folds() {
            true => candidates * sample * sample,
            false => candidates * sample * self.tuning.folds as f64 / 2.0,
        };
        if candidates < 2.0 { 0.0 } else { fits / (fits + 1.0) }
    }

    /// The winner of an earlier tuning of this kind of classifier. A model file does not keep it.
    pub(super) fn chosen_before(&self, tuned: Option<&Tuned>) -> Option<C> {
        let (name, winner): &(String, C) = tuned?.winner.as_ref()?.downcast_ref()?;
        (*name == self.classifier.name()).then(|| winner.clone())
    }

    /// The best candidate on these folds, unless none does better than chance.
    fn best_on(
        &self,
        folds: &[Split],
        candidates: &[C],
        data: &Dataset,
        shared: Option<&SharedRows>,
        context: &Context,
    ) -> Result<Option<Best>> {
        if folds.is_empty() {
            return Ok(None);
        }
        let task = context.task(&format!("{}: tuning", self.name()), folds.len());
        let mut confusions = vec![Confusion::empty(data.classes().count()); candidates.len()];
        let (mut folds_used, mut together) = (0, Vec::new());
        for (number, fold) in folds.iter().enumerate() {
            // A fold that shares its work is counted when that is done.
            let part = task.part(usize::from(shared.is_none()))?;
            match self.score_or_share(
                candidates,
                data,
                fold,
                shared,
                &mut confusions,
                &part.nth(number),
            ) {
                Ok(true) => folds_used += 1,
                Ok(false) => {
                    together.push(fold);
                    continue;
                }
                // A fold of a tiny table can be like this although the whole table is not.
                Err(Error::NoFeatures | Error::TooFewClasses { .. }) => {}
                Err(error) => return Err(error),
            }
            task.advance(usize::from(shared.is_some()))?;
        }
        if let Some(shared) = shared.filter(|_| !together.is_empty()) {
            let part = task.part(together.len())?;
            shared.score(candidates, data, &together, &mut confusions, &part.child("shared"))?;
            folds_used += together.len();
        }

        // F1 alone would reward calling everything malware, where most rows are.
        let merit = |counts: &Confusion| {
            let answered = answered(counts);
            let mcc = answered.mcc().filter(|&mcc| mcc > 0.0)?;
            let works = !answered.is_no_better_than_one_answer();
            Some((works, if works { counts.metrics().f1? } else { mcc }))
        };
        let merits = confusions.iter().enumerate().filter_map(|(at, one)| Some((at, merit(one)?)));
        let best = merits.reduce(|best, next| if next.1 > best.1 { next } else { best });
        Ok(best.map(|(position, (works, _))| Best {
            position,
            counts: confusions.swap_remove(position),
            folds: folds_used,
            works,
        }))
    }

    /// Adds each candidate's answers on one fold of `data` to its confusion matrix.
    pub(super) fn score(
        &self,
        candidates: &[C],
        data: &Dataset,
        fold: &Split,
        confusions: &mut [Confusion],
        context: &Context,
    ) -> Result<()> {
        self.score_or_share(candidates, data, fold, None, confusions, context).map(drop)
    }

    /// [`Self::score`], unless the fold sees the columns of `shared`. It says whether it scored.
    fn score_or_share(
        &self,
        candidates: &[C],
        data: &Dataset,
        fold: &Split,
        shared: Option<&SharedRows>,
        confusions: &mut [Confusion],
        context: &Context,
    ) -> Result<bool> {
        let (training, context) = &data.select_rows_within(&fold.train, context)?;
        if shared.is_some_and(|shared| shared.keeps_all) {
            return training.check_two_classes().map(|()| false);
        }
        let (preparation, prepared) = self.prepare(training, context)?;
        let context = &context.holding(preparation.bytes() + prepared.bytes_beside(training));
        if shared.is_some_and(|shared| shared.rows.columns() == prepared.columns()) {
            return Ok(false);
        }
        let validation = folds::once_each(data, &fold.test);
        let rows = preparation.transform(validation.features(), context)?;
        let answers =
            C::predict_grid(candidates, &self.resampled(prepared, context)?.0, &rows, context)?;
        count(&answers, &validation, confusions).map(|()| true)
    }
}

/// Adds each candidate's `answers` to its confusion matrix.
pub(super) fn count(
    answers: &[Predictions],
    validation: &Dataset,
    confusions: &mut [Confusion],
) -> Result<()> {
    ensure::length("predictions, one for each candidate", confusions.len(), answers.len())?;
    let mut scored = confusions.iter_mut().zip(answers);
    scored.try_for_each(|(counts, answers)| counts.add_rows(validation.labels(), answers.labels()))
}

impl Tuning {
    /// The labelled rows, or a stratified sample of them with about `distinct_rows` distinct ones.
    pub(super) fn sample(&self, prepared: &Dataset, context: &Context) -> Result<Vec<usize>> {
        ensure::at_least("the number of rows to tune on", self.distinct_rows, 2)?;
        let labelled = prepared.labelled_rows();
        let labels: Vec<_> = labelled.iter().map(|&row| prepared.labels()[row]).collect();
        let mut size = self.distinct_rows.saturating_mul(ROWS_PER_DISTINCT_ROW);
        loop {
            let seed = context.seed_if(size < labels.len()).child("sample");
            let rows: Vec<_> =
                stratified_sample(&labels, size, seed).iter().map(|&at| labelled[at]).collect();
            let (sample, _) = prepared.features().select_rows_within(&rows, context)?;
            let distinct = sample.distinct_rows().first.len();
            if distinct <= self.distinct_rows.saturating_add(self.distinct_rows / 20) {
                return Ok(rows);
            }
            size = rows.len() * self.distinct_rows / distinct;
        }
    }
}
