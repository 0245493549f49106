//! Test rows reduced to counts, and the bootstrap over them.

use std::collections::BTreeMap;

use qmal_core::Seed;
use qmal_core::metrics::{Confusion, Metrics};
use rand::{Rng, RngExt};
use rand_distr::Binomial;
use rayon::prelude::*;

use super::interval::UPPER_QUANTILE;
use super::{Interval, Intervals};

const RESAMPLES: usize = 1000;

/// A true class, and what each of `MODELS` models said.
type Outcome<const MODELS: usize> = (usize, [Option<usize>; MODELS]);

/// How many rows had each outcome. Resampling it costs a draw for each outcome, not for each row.
#[derive(Clone, Debug)]
pub(crate) struct Tally<const MODELS: usize> {
    classes: usize,
    counts: Vec<(Outcome<MODELS>, usize)>,
}

impl<const MODELS: usize> Tally<MODELS> {
    /// Every class number must be below `classes`.
    pub(crate) fn new(classes: usize, rows: impl IntoIterator<Item = Outcome<MODELS>>) -> Self {
        let mut counts = BTreeMap::new();
        rows.into_iter().for_each(|outcome| *counts.entry(outcome).or_default() += 1);
        Self { classes, counts: counts.into_iter().collect() }
    }

    pub(crate) fn confusion(&self, model: usize) -> Confusion {
        let mut confusion = Confusion::empty(self.classes);
        for &((truth, said), rows) in &self.counts {
            confusion.add(truth, said[model], rows).expect("a tally's classes are in range");
        }
        confusion
    }

    pub(crate) fn metrics(&self, model: usize) -> Metrics {
        self.confusion(model).metrics()
    }

    /// As many rows, drawn with replacement: a multinomial, as a chain of binomials.
    fn resampled(&self, rng: &mut impl Rng) -> Self {
        let mut rows_left: usize = self.counts.iter().map(|&(_, rows)| rows).sum();
        let mut draws_left = rows_left;
        let draw = |&(outcome, rows): &(Outcome<MODELS>, usize)| {
            let binomial = Binomial::new(draws_left as u64, rows as f64 / rows_left as f64);
            let drawn =
                rng.sample(binomial.expect("a share of the rows is a probability")) as usize;
            (rows_left, draws_left) = (rows_left - rows, draws_left - drawn);
            (outcome, drawn)
        };
        Self { classes: self.classes, counts: self.counts.iter().map(draw).collect() }
    }
}

/// Percentile intervals of `figures` over 1,000 resamples of the rows within each tally.
///
/// A resample on which a figure is undefined is left out of its interval.
pub(crate) fn bootstrap<const MODELS: usize>(
    tallies: &[Tally<MODELS>],
    seed: Seed,
    figures: impl Fn(&[Tally<MODELS>]) -> Metrics + Sync,
) -> Intervals {
    let resample = |number| {
        let mut rng = seed.nth(number).rng();
        figures(&tallies.iter().map(|tally| tally.resampled(&mut rng)).collect::<Vec<_>>())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bootstrap_of_a_proportion_is_near_wilsons_interval() {
        let tally = Tally::new(3, (0..3000).map(|row| (row % 3, [Some(usize::from(row % 3 > 0))])));
        let ours = bootstrap(&[tally], Seed::new(0), |drawn| drawn[0].metrics(0)).accuracy.unwrap();
        let wilson = Interval::wilson(2000, 3000).unwrap();
        assert!((ours.low - wilson.low).abs() < 0.003 && (ours.high - wilson.high).abs() < 0.003);
    }
}
