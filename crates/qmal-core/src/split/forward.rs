//! Folds that run forward in time.

use super::Split;
use crate::Period;

/// Up to `folds` splits that each test one stretch of time, and train on all that ended before it.
///
/// The stretches hold about equal numbers of rows. Rows of one time are never divided, so there
/// are fewer splits where there are few times, and none where there is one. It costs a sort.
///
/// ```
/// use qmal_core::{Period, split::forward_folds};
///
/// let times = [Period::year(2013)?, Period::year(2012)?, Period::year(2014)?];
/// let folds = forward_folds(&times, 2);
/// assert_eq!((&folds[0].train, &folds[0].test), (&vec![1], &vec![0]));
/// assert_eq!((&folds[1].train, &folds[1].test), (&vec![0, 1], &vec![2]));
/// # Ok::<(), qmal_core::Error>(())
/// ```
pub fn forward_folds(times: &[Period], folds: usize) -> Vec<Split> {
    let mut sorted = times.to_vec();
    sorted.sort_unstable();
    let Some(first_end) = sorted.iter().map(|time| time.end()).min() else {
        return Vec::new();
    };
    // A boundary needs something to train on, so one that falls too early moves to the first that has.
    let earliest = sorted.partition_point(|time| time.start() < first_end);
    let folds = folds.min(sorted.len());
    let mut boundaries: Vec<_> = (1..=folds)
        .filter_map(|fold| sorted.get((fold * sorted.len() / (folds + 1)).max(earliest)))
        .map(|time| time.start())
        .collect();
    boundaries.dedup();

    let rows_where = |belongs: &dyn Fn(Period) -> bool| {
        (0..times.len()).filter(|&row| belongs(times[row])).collect()
    };
    let split = |(fold, &start)| {
        let next = boundaries.get(fold + 1_usize);
        Split {
            train: rows_where(&|time| time.end() <= start),
            test: rows_where(&|time| {
                time.start() >= start && next.is_none_or(|&next| time.start() < next)
            }),
        }
    };
    boundaries.iter().enumerate().map(split).collect()
}
