//! The runs of one model, or of two side by side.

use qmal_core::Seed;
use qmal_core::metrics::Metrics;

use super::run::{Run, Subset};
use crate::statistics::{Intervals, Repetition, Tally, mean, paired_bootstrap};

/// The variance that other training rows would add to a difference, as a share of that of as many
/// test rows. It is a rule of thumb: in `examples/equal_models.rs` it covers even nearest neighbours.
const TRAINING_LUCK: f64 = 0.5;

/// For each split or seed, the run of each of `MODELS` models on the same test rows. There is at
/// least one.
pub(crate) struct RunSet<'a, const MODELS: usize>(Vec<[&'a Run; MODELS]>);

impl<'a, const MODELS: usize> RunSet<'a, MODELS> {
    /// A model with fewer runs, such as a deterministic one, repeats them.
    pub(crate) fn new(models: [&'a [Run]; MODELS]) -> Self {
        let count = models.iter().map(|runs| runs.len()).max().unwrap_or(0);
        Self((0..count).map(|number| models.map(|runs| &runs[number % runs.len()])).collect())
    }

    pub(crate) fn runs(&self) -> &[[&'a Run; MODELS]] {
        &self.0
    }

    pub(crate) fn repetition(&self) -> Repetition {
        let runs = || self.0.iter().map(|runs| runs[0]);
        if runs().all(|run| run.test_rows == self.0[0][0].test_rows) {
            return Repetition::Seeds;
        }
        let ratios = runs().map(|run| run.truth.len() as f64 / run.training_rows.max(1) as f64);
        Repetition::Splits(mean(ratios).unwrap_or(0.0))
    }

    /// The factor by which the luck of the training rows widens a difference on these `tallies`, if
    /// the runs all train on the same rows and so cannot show it.
    pub(crate) fn training_allowance(&self, tallies: &[Tally<MODELS>]) -> f64 {
        let Repetition::Seeds = self.repetition() else { return 1.0 };
        if !self.0[0][0].knows_training() {
            return 1.0;
        }
        let tested: usize = tallies.iter().map(|tally| tally.sum_of_sizes(1, |_| true)).sum();
        (1.0 + TRAINING_LUCK * tested as f64 / self.0[0][0].training_rows as f64).sqrt()
    }

    /// Every row of the `subset` once, as its runs and its position in them. A row that several runs
    /// test takes one of them by its number, so that all runs have their part.
    pub(crate) fn each_row_once(&self, subset: Subset) -> Vec<([&'a Run; MODELS], usize)> {
        let positions = |runs: &[&Run; MODELS]| {
            let mut positions = runs[0].positions(subset);
            if matches!(subset, Subset::Unseen) {
                positions.retain(|&at| runs.iter().all(|run| !run.seen[at]));
            }
            positions
        };
        let positions: Vec<_> = self.0.iter().map(positions).collect();
        let tested = || {
            let all = self.0.iter().zip(&positions);
            all.flat_map(|(&runs, positions)| positions.iter().map(move |&at| (runs, at)))
        };
        let rows = tested().map(|(runs, at)| runs[0].test_rows[at] + 1).max().unwrap_or(0);
        let (mut tests, mut passed) = (vec![0_usize; rows], vec![0_usize; rows]);
        tested().for_each(|(runs, at)| tests[runs[0].test_rows[at]] += 1);
        let is_its_turn = |&(runs, at): &([&Run; MODELS], usize)| {
            let row = runs[0].test_rows[at];
            passed[row] += 1;
            passed[row] - 1 == runs[0].id(at).unwrap_or(row) % tests[row]
        };
        tested().filter(is_its_turn).collect()
    }

    /// The outcomes of [every row once](Self::each_row_once).
    pub(crate) fn tally(&self, subset: Subset) -> Tally<MODELS> {
        self.tally_of(self.each_row_once(subset))
    }

    /// The same for all rows, slot by slot. `ends` are the positions at which the slots end.
    pub(crate) fn tallies_by_slot(&self, ends: &[usize]) -> Vec<Tally<MODELS>> {
        let mut slots = vec![Vec::new(); ends.len()];
        for (runs, at) in self.each_row_once(Subset::All) {
            slots[ends.partition_point(|&end| end <= at)].push((runs, at));
        }
        slots.into_iter().map(|rows| self.tally_of(rows)).collect()
    }

    fn tally_of(&self, rows: Vec<([&Run; MODELS], usize)>) -> Tally<MODELS> {
        let outcome = |(runs, at): ([&Run; MODELS], usize)| {
            (runs[0].id(at), (runs[0].truth[at], runs.map(|run| run.counted_label(at))))
        };
        Tally::new(self.0[0][0].classes(), rows.into_iter().map(outcome))
    }
}

impl RunSet<'_, 2> {
    /// The intervals around the `means` of the differences in the `runs`, up to this `quantile`. `gap`
    /// gives the differences on a resample of the `tallies`.
    pub(crate) fn paired_intervals(
        &self,
        (means, runs): (&Metrics, &[Metrics]),
        tallies: &[Tally<2>],
        gap: impl Fn(&[Tally<2>]) -> Metrics + Sync,
        quantile: f64,
        seed: Seed,
    ) -> Intervals {
        let allowance = self.training_allowance(tallies);
        let of_rows = (gap(tallies), paired_bootstrap(tallies, allowance, quantile, seed, gap));
        self.repetition().intervals(means, runs, of_rows, -1.0, quantile)
    }
}

/// One model's figures in each run minus another's. The one with fewer runs repeats them.
pub(crate) fn paired_differences(ours: &[Metrics], theirs: &[Metrics]) -> Vec<Metrics> {
    let pairs = ours.iter().cycle().zip(theirs.iter().cycle()).take(ours.len().max(theirs.len()));
    pairs.map(|(ours, theirs)| ours.minus(theirs)).collect()
}
