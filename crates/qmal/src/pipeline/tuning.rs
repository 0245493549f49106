//! Choosing among a classifier's candidate settings by inner cross-validation.

use qmal_core::metrics::Confusion;
use qmal_core::split::{Split, forward_folds, stratified_folds, stratified_sample};
use qmal_core::{
    Classifier, Context, Dataset, Diagnostics, DistinctRows, Error, Result, Seed, Transform,
    Transformer, ensure,
};
use serde::{Deserialize, Serialize};

use super::Pipeline;

/// Rows that repeat cost the classifier nothing, but each fold's selection still reads them.
const ROWS_PER_DISTINCT_ROW: usize = 10;

/// The budget of a pipeline's inner cross-validation, which picks the candidate with the best F1.
///
/// The folds run forward in time if the rows have more than one time. Otherwise they are stratified,
/// and keep equal rows, and the rows of one group, together. A validation row counts once however
/// often it repeats. F1 is pooled over the folds, and a tie goes to the simpler candidate. Where no
/// fold has two classes to train on, the classifier keeps its untuned defaults.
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
    /// The winner's position among the candidates.
    pub(crate) choice: usize,
    pub(crate) candidates: usize,
    pub(crate) folds: usize,
    pub(crate) rows: usize,
    pub(crate) f1: f64,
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

impl<C: Classifier, S: Transformer> Pipeline<C, S> {
    /// The best of the classifier's candidates. `prepared` is `data` as the classifier will see it.
    pub(super) fn choose(
        &self,
        data: &Dataset,
        prepared: &Dataset,
        context: &Context,
    ) -> Result<(C, Option<Tuned>)> {
        let mut candidates = self.classifier.candidates(prepared);
        if candidates.len() < 2 {
            return Ok((self.classifier.clone(), None));
        }
        let sample =
            data.select_rows(&self.tuning.sample(prepared, context.seed().child("sample"))?);
        let copies = sample.features().distinct_rows().group_of;
        let folds = self.tuning.folds(&sample, &copies, context.seed().child("folds"))?;

        let task = context.task(&format!("{}: tuning", self.name()), folds.len());
        let mut confusions = vec![Confusion::empty(data.classes().count()); candidates.len()];
        let mut folds_used = 0;
        for (number, fold) in folds.iter().enumerate() {
            let training = sample.select_rows(&fold.train);
            let validation = sample.select_rows(&once_each(&fold.test, &copies, &sample));
            match self.score(
                &candidates,
                &training,
                &validation,
                &mut confusions,
                &context.nth(number),
            ) {
                Ok(()) => folds_used += 1,
                // A fold of a tiny table can be like this although the whole table is not.
                Err(Error::NoFeatures | Error::TooFewClasses { .. }) => {}
                Err(error) => return Err(error),
            }
            task.advance(1)?;
        }

        let scored = confusions
            .iter()
            .enumerate()
            .filter_map(|(at, counts)| Some((at, counts.metrics().f1?)));
        let Some((choice, f1)) =
            scored.reduce(|best, next| if next.1 > best.1 { next } else { best })
        else {
            return Ok((self.classifier.clone(), None));
        };
        let tuned = Tuned {
            choice,
            candidates: candidates.len(),
            folds: folds_used,
            rows: sample.nrows(),
            f1,
        };
        Ok((candidates.swap_remove(choice), Some(tuned)))
    }

    /// The candidate for `prepared` at the place in the grid that won an earlier tuning.
    pub(super) fn chosen_before(&self, tuned: Option<&Tuned>, prepared: &Dataset) -> C {
        let chosen = tuned
            .and_then(|tuned| self.classifier.candidates(prepared).into_iter().nth(tuned.choice));
        chosen.unwrap_or_else(|| self.classifier.clone())
    }

    /// Adds each candidate's answers on one fold to its confusion matrix.
    fn score(
        &self,
        candidates: &[C],
        training: &Dataset,
        validation: &Dataset,
        confusions: &mut [Confusion],
        context: &Context,
    ) -> Result<()> {
        let (preparation, prepared) = self.prepare(training, context)?;
        let rows = preparation.transform(validation.features(), context)?;
        let answers =
            C::predict_grid(candidates, &self.resampled(prepared, context)?.0, &rows, context)?;
        ensure::length("predictions, one for each candidate", candidates.len(), answers.len())?;
        let mut scored = confusions.iter_mut().zip(&answers);
        scored.try_for_each(|(confusion, answers)| {
            confusion.add_rows(validation.labels(), answers.labels())
        })
    }
}

impl Tuning {
    /// The labelled rows, or a stratified sample of them with about `distinct_rows` distinct ones.
    fn sample(&self, prepared: &Dataset, seed: Seed) -> Result<Vec<usize>> {
        ensure::at_least("the number of rows to tune on", self.distinct_rows, 2)?;
        let labelled = prepared.labelled_rows();
        let labels: Vec<_> = labelled.iter().map(|&row| prepared.labels()[row]).collect();
        let mut size = self.distinct_rows.saturating_mul(ROWS_PER_DISTINCT_ROW);
        loop {
            let rows: Vec<_> =
                stratified_sample(&labels, size, seed).iter().map(|&at| labelled[at]).collect();
            let distinct = prepared.features().select_rows(&rows).distinct_rows().first.len();
            if distinct <= self.distinct_rows.saturating_add(self.distinct_rows / 20) {
                return Ok(rows);
            }
            size = rows.len() * self.distinct_rows / distinct;
        }
    }

    fn folds(&self, data: &Dataset, copies: &[usize], seed: Seed) -> Result<Vec<Split>> {
        ensure::at_least("the number of tuning folds", self.folds, 2)?;
        let forward =
            data.times().map(|times| forward_folds(times, self.folds)).unwrap_or_default();
        if !forward.is_empty() {
            return Ok(forward);
        }
        random_folds(data, copies, self.folds, seed)
    }
}

/// Stratified folds that divide no group and no set of `copies`; none if all rows are one such set.
pub(super) fn random_folds(
    data: &Dataset,
    copies: &[usize],
    folds: usize,
    seed: Seed,
) -> Result<Vec<Split>> {
    let groups = data.groups().map_or_else(|| copies.to_vec(), |groups| join(copies, groups));
    if groups.iter().all(|&group| group == groups[0]) {
        return Ok(Vec::new());
    }
    stratified_folds(data.labels(), Some(&groups), folds, seed)
}

/// The first of each set of `rows` that are equal in features and label.
///
/// One sample with hundreds of copies would otherwise decide the winner alone.
fn once_each(rows: &[usize], copies: &[usize], data: &Dataset) -> Vec<usize> {
    let distinct = DistinctRows::of(rows.iter().map(|&row| (copies[row], data.labels()[row])));
    distinct.first.into_iter().map(|position| rows[position]).collect()
}

/// The finest grouping that divides no group of `first` and none of `second`, by union-find.
fn join(first: &[usize], second: &[usize]) -> Vec<usize> {
    fn root(parents: &mut [usize], mut row: usize) -> usize {
        while parents[row] != row {
            parents[row] = parents[parents[row]];
            row = parents[row];
        }
        row
    }
    let mut parents: Vec<_> = (0..first.len()).collect();
    for grouping in [first, second] {
        let groups = DistinctRows::of(grouping.iter());
        for (row, &group) in groups.group_of.iter().enumerate() {
            let ours = root(&mut parents, row);
            parents[ours] = root(&mut parents, groups.first[group]);
        }
    }
    (0..first.len()).map(|row| root(&mut parents, row)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn groups_that_share_a_row_become_one() {
        let joined = super::join(&[0, 0, 1, 1, 2], &[5, 6, 6, 7, 8]);
        assert!(joined[..4].iter().all(|&group| group == joined[0]) && joined[4] != joined[0]);
    }
}
