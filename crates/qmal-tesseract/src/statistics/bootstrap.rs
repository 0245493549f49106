//! Intervals by resampling.

use qmal_core::Seed;
use qmal_core::metrics::Metrics;
use rand::RngExt;
use rayon::prelude::*;

use super::Interval;
use super::interval::UPPER_QUANTILE;

const RESAMPLES: usize = 1000;

/// Percentile intervals of figures over 1,000 resamples, with replacement, of the items `0..items`.
///
/// Resamples on which a figure is undefined are left out of its interval.
///
/// ```
/// use qmal_core::{Seed, metrics::Metrics};
/// use qmal_tesseract::statistics::{bootstrap, mean};
///
/// let mean_item = |drawn: &[usize]| Metrics::from_fn(|_| mean(drawn.iter().map(|&i| i as f64)));
/// assert!(bootstrap(101, Seed::new(0), mean_item).accuracy.unwrap().contains(50.0));
/// ```
pub fn bootstrap(
    items: usize,
    seed: Seed,
    figures: impl Fn(&[usize]) -> Metrics + Sync,
) -> Metrics<Option<Interval>> {
    let resample = |number| {
        let mut rng = seed.nth(number).rng();
        figures(&(0..items).map(|_| rng.random_range(0..items)).collect::<Vec<_>>())
    };
    let resampled: Vec<_> = (0..RESAMPLES).into_par_iter().map(resample).collect();
    Metrics::from_fn(|figure| {
        let mut values: Vec<_> = resampled.iter().filter_map(|all| *all.each()[figure]).collect();
        values.sort_unstable_by(f64::total_cmp);
        let last = values.len().checked_sub(1)?;
        let upper = (last as f64 * UPPER_QUANTILE).round() as usize;
        Some(Interval { low: values[last - upper], high: values[upper] })
    })
}
