//! Test rows reduced to counts, and the bootstrap over them.

use std::collections::BTreeMap;

use qmal_core::Seed;
use qmal_core::metrics::{Confusion, Metrics};
use rand::{Rng, RngExt};
use rand_distr::Binomial;
use rayon::prelude::*;

use super::interval::{UPPER_QUANTILE, normal_quantile, variance};
use super::{Interval, Intervals};

const RESAMPLES: usize = 1000;

/// A true class, and what each of `MODELS` models said.
pub(crate) type Outcome<const MODELS: usize> = (usize, [Option<usize>; MODELS]);

/// How many samples had each outcome. Resampling it costs a draw for each outcome, not for each row.
///
/// A sample is a row, or the rows that share an id and an outcome, which are drawn together.
#[derive(Clone, Debug)]
pub(crate) struct Tally<const MODELS: usize> {
    classes: usize,
    counts: Vec<Count<MODELS>>,
}

#[derive(Clone, Copy, Debug)]
struct Count<const MODELS: usize> {
    outcome: Outcome<MODELS>,
    rows_per_sample: usize,
    samples: usize,
}

impl<const MODELS: usize> Tally<MODELS> {
    /// Takes each row's id, if it has one, and its outcome, whose class numbers are below `classes`.
    pub(crate) fn new(
        classes: usize,
        rows: impl IntoIterator<Item = (Option<usize>, Outcome<MODELS>)>,
    ) -> Self {
        let (mut samples, mut with_ids) = (BTreeMap::new(), Vec::new());
        for (id, outcome) in rows {
            match id {
                Some(id) => with_ids.push((id, outcome)),
                None => *samples.entry((outcome, 1)).or_default() += 1,
            }
        }
        with_ids.sort_unstable();
        for rows in with_ids.chunk_by(|left, right| left == right) {
            *samples.entry((rows[0].1, rows.len())).or_default() += 1;
        }
        let count =
            |((outcome, rows_per_sample), samples)| Count { outcome, rows_per_sample, samples };
        Self { classes, counts: samples.into_iter().map(count).collect() }
    }

    pub(crate) fn confusion(&self, model: usize) -> Confusion {
        let mut confusion = Confusion::empty(self.classes);
        for &Count { outcome: (truth, said), rows_per_sample, samples } in &self.counts {
            let added = confusion.add(truth, said[model], samples * rows_per_sample);
            added.expect("a tally's classes are in range");
        }
        confusion
    }

    pub(crate) fn metrics(&self, model: usize) -> Metrics {
        self.confusion(model).metrics()
    }

    /// The sum of `rows ^ power` over the samples whose outcome `counts`: their number for the power
    /// 0, and their rows for 1.
    pub(crate) fn sum_of_sizes(
        &self,
        power: u32,
        counts: impl Fn(Outcome<MODELS>) -> bool,
    ) -> usize {
        let counted = self.counts.iter().filter(|count| counts(count.outcome));
        counted.map(|count| count.samples * count.rows_per_sample.pow(power)).sum()
    }

    /// As many samples, drawn with replacement: a multinomial, as a chain of binomials.
    fn resampled(&self, rng: &mut impl Rng) -> Self {
        let mut samples_left = self.sum_of_sizes(0, |_| true);
        let mut draws_left = samples_left;
        let draw = |&count: &Count<MODELS>| {
            let share = count.samples as f64 / samples_left as f64;
            let binomial = Binomial::new(draws_left as u64, share);
            let drawn = rng.sample(binomial.expect("a share is a probability")) as usize;
            (samples_left, draws_left) = (samples_left - count.samples, draws_left - drawn);
            Count { samples: drawn, ..count }
        };
        Self { classes: self.classes, counts: self.counts.iter().map(draw).collect() }
    }
}

/// Percentile intervals of one model's `figures`, over 1,000 resamples within each tally.
///
/// A resample loses rare classes, which raises a macro average. So beyond two classes the interval is
/// moved by the gap between the figure and the resamples' median.
pub(crate) fn bootstrap(
    tallies: &[Tally<1>],
    seed: Seed,
    figures: impl Fn(&[Tally<1>]) -> Metrics + Sync,
) -> Intervals {
    let found = tallies.iter().any(|tally| tally.classes > 2).then(|| figures(tallies));
    let mut resampled = resample(tallies, seed, figures).each().map(Vec::clone);
    Metrics::from_fn(|figure| {
        let values = &mut resampled[figure];
        values.sort_unstable_by(f64::total_cmp);
        let last = values.len().checked_sub(1)?;
        let upper = (last as f64 * UPPER_QUANTILE).round() as usize;
        let found = found.as_ref().and_then(|found| *found.each()[figure]);
        let bias = found.map_or(0.0, |found| values[last / 2] - found);
        Some(Interval { low: values[last - upper] - bias, high: values[upper] - bias })
    })
}

/// Intervals of the `differences` between two models: `s (1.96 + 1 / sqrt(d))` to each side, where
/// `s` is their standard deviation over 1,000 resamples, and the models disagree on `d` samples.
/// That is multiplied by `allowance`, and 1.96 stands for the normal distribution's `quantile`.
///
/// The second term is what one such sample changes, like the continuity correction of McNemar's
/// test. Percentiles would name a winner on four rows to none, which happens to equals one time in 8.
pub(crate) fn paired_bootstrap(
    tallies: &[Tally<2>],
    allowance: f64,
    quantile: f64,
    seed: Seed,
    differences: impl Fn(&[Tally<2>]) -> Metrics + Sync,
) -> Intervals {
    let disagree = |tally: &Tally<2>| tally.sum_of_sizes(0, |(_, [ours, theirs])| ours != theirs);
    let disagreements = tallies.iter().map(disagree).sum::<usize>().max(1) as f64;
    let deviations = normal_quantile(quantile) + disagreements.sqrt().recip();
    let (found, resampled) = (differences(tallies), resample(tallies, seed, differences));
    Metrics::from_fn(|figure| {
        let margin = allowance * deviations * variance(resampled.each()[figure])?.sqrt();
        found.each()[figure].map(|found| Interval { low: found - margin, high: found + margin })
    })
}

/// Each figure's values on the resamples that define it.
fn resample<const MODELS: usize>(
    tallies: &[Tally<MODELS>],
    seed: Seed,
    figures: impl Fn(&[Tally<MODELS>]) -> Metrics + Sync,
) -> Metrics<Vec<f64>> {
    let draw = |number| {
        let mut rng = seed.nth(number).rng();
        figures(&tallies.iter().map(|tally| tally.resampled(&mut rng)).collect::<Vec<_>>())
    };
    let drawn: Vec<_> = (0..RESAMPLES).into_par_iter().map(draw).collect();
    Metrics::from_fn(|figure| drawn.iter().filter_map(|all| *all.each()[figure]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bootstrap_of_a_proportion_is_near_wilsons_interval_for_its_samples() {
        for rows_per_sample in [1, 7] {
            let samples = (0..3000 * rows_per_sample).map(|row| row % 3000);
            let rows = samples.map(|id| (Some(id), (id % 3, [Some(usize::from(id % 3 > 0))])));
            let ours = bootstrap(&[Tally::new(3, rows)], Seed::new(0), |drawn| drawn[0].metrics(0));
            let (ours, wilson) = (ours.accuracy.unwrap(), Interval::wilson(2000, 3000).unwrap());
            assert!(
                (ours.low - wilson.low).abs() < 0.003 && (ours.high - wilson.high).abs() < 0.003
            );
        }
    }

    #[test]
    fn the_interval_of_a_macro_average_holds_it_although_most_classes_are_rare() {
        let common = (0..1000).map(|row| (row % 2, [Some(row % 2)]));
        let missed = (2..60).map(|class| (class, [Some(0)]));
        let tally = Tally::new(60, common.chain(missed).map(|outcome| (None, outcome)));
        let f1 = tally.metrics(0).f1.unwrap();
        assert!(
            bootstrap(&[tally], Seed::new(0), |drawn| drawn[0].metrics(0)).f1.unwrap().contains(f1)
        );
    }
}
