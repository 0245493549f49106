//! The inner splits of a fit. None puts copies, or the rows of one id, on both sides.

use qmal_core::split::{Split, Together, forward_folds, stratified_folds};
use qmal_core::{Dataset, DistinctRows, Result, Seed};

/// Among fewer distinct rows than this, equal rows are different samples that happen to look alike.
const LEAST_SAMPLES: usize = 20;

/// A number for each row that copies and the rows of one id share, if there are any.
pub(super) fn copies(data: &Dataset) -> Option<Vec<usize>> {
    Together::Copies.of(data).filter(|samples| samples.iter().any(|&at| at + 1 >= LEAST_SAMPLES))
}

/// Folds that run forward in time, where a sample's time is that of its first copy. There are none
/// unless the samples have more than one time.
pub(super) fn forward(data: &Dataset, folds: usize) -> Vec<Split> {
    let Some(times) = data.times() else { return Vec::new() };
    let copies = copies(data);
    let Some(samples) = copies.as_deref().or(data.ids()) else {
        return forward_folds(times, folds);
    };
    let samples = DistinctRows::of(samples.iter());
    let mut earliest: Vec<_> = samples.first.iter().map(|&row| times[row]).collect();
    for (&sample, &time) in samples.group_of.iter().zip(times) {
        earliest[sample] = earliest[sample].min(time);
    }
    forward_folds(&Vec::from_iter(samples.group_of.iter().map(|&at| earliest[at])), folds)
}

/// Stratified folds that divide no group either. There are none if all rows belong together.
pub(super) fn random(data: &Dataset, folds: usize, seed: Seed) -> Result<Vec<Split>> {
    let sets = Together::GroupsAndCopies.of(data).unwrap_or_else(|| (0..data.nrows()).collect());
    if sets.iter().all(|&set| set == 0) {
        return Ok(Vec::new());
    }
    stratified_folds(data.labels(), Some(&sets), folds, seed)
}

/// The distinct ones of `rows`, each with its commonest label.
///
/// One sample with hundreds of copies would otherwise decide a validation alone.
pub(super) fn once_each(data: &Dataset, rows: &[usize]) -> Dataset {
    data.select_rows(&rows_once_each(data, rows))
}

/// Which of `rows` [`once_each`] keeps.
pub(super) fn rows_once_each(data: &Dataset, rows: &[usize]) -> Vec<usize> {
    let data = data.select_rows(rows);
    let copies = data.features().distinct_rows();
    let alike = DistinctRows::of(copies.group_of.iter().zip(data.labels()));
    let mut counts = vec![0_usize; data.nrows()];
    alike.group_of.iter().for_each(|&set| counts[alike.first[set]] += 1);
    let mut chosen = copies.first;
    for (row, &set) in copies.group_of.iter().enumerate() {
        if counts[row] > counts[chosen[set]] {
            chosen[set] = row;
        }
    }
    chosen.into_iter().map(|at| rows[at]).collect()
}
