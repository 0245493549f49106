//! The columns of a wide table on which the next few rounds grow.
//!
//! Most columns of such a table say nothing new. Leaving them out saves their histograms, and the
//! splits that they would win by chance.

use qmal_core::Seed;

use super::odds::Loss;
use super::sample;
use crate::trees::grow::Binned;

/// The rounds that share a shortlist.
pub(super) const PERIOD: usize = 10;
/// The longest shortlist has one column in this many, and at least this many.
const THINNING: usize = 16;
const LEAST_LONGEST: usize = 64;
/// The places beside those of proven columns: this many, and one for every two of those.
const SPARE_PLACES: usize = 16;
/// A column of noise has about as many chances of a high gain as this many independent cuts.
const CHANCES: f64 = 20.0;
/// Log-odds beyond this count as no surer.
const SUREST: f64 = 5.0;

/// The greatest length of a shortlist, if the table has enough dense columns to need one.
pub(super) fn longest(binned: &Binned) -> Option<usize> {
    let longest = (binned.varying_width() / THINNING).max(LEAST_LONGEST);
    (binned.dense_count() > longest).then_some(longest)
}

/// What is known of the columns of a table.
pub(super) struct Shortlist<'a> {
    binned: &'a Binned,
    pub(super) longest: usize,
    /// For each feature, whether it has ever promised more than the best column of noise would.
    is_proven: Vec<bool>,
}

impl<'a> Shortlist<'a> {
    pub(super) fn new(binned: &'a Binned) -> Option<Self> {
        longest(binned).map(|longest| Self {
            binned,
            longest,
            is_proven: vec![false; binned.width],
        })
    }

    /// For each feature, the most that one split on it would gain now, for any output.
    ///
    /// The split may either shift the margins on its two sides or scale them. The first finds columns
    /// that matter by themselves. The second finds those that matter only together with others, as in
    /// a product: where such a column is large, the margins are too sure.
    pub(super) fn promises(
        &self,
        loss: &Loss<'_>,
        odds: &[Vec<f64>],
        sample_size: usize,
        lambda: f64,
        seed: Seed,
    ) -> Vec<f64> {
        let mut promises = vec![0.0_f64; self.binned.width];
        for (output, odds) in odds.iter().enumerate() {
            let mut pairs = loss.gradients(output, odds);
            let rows = match sample_size < pairs.len() {
                true => sample::draw(&mut pairs, sample_size, loss.rounding, seed.nth(output)).0,
                false => (0..pairs.len() as u32).collect(),
            };
            let mut both = vec![[[0.0; 2]; 2]; pairs.len()];
            for row in rows.iter().map(|&row| row as usize) {
                let ([g, h], margin) =
                    (pairs[row], loss.log_odds(row, odds[row]).clamp(-SUREST, SUREST));
                both[row] = [[g, h], [g * margin, h * margin * margin]];
            }
            for (feature, gain) in self.binned.screen(&rows, &both, lambda) {
                promises[feature] = promises[feature].max(gain);
            }
        }
        promises
    }

    /// Marks the features of the next rounds: first proven ones by their `gains` so far, in at most
    /// two thirds of the places, and then any by their `promises`.
    pub(super) fn choose(&mut self, gains: &[f64], promises: &[f64]) -> Vec<bool> {
        // The largest of n chance gains is about 2 ln n.
        let by_chance = 2.0 * (CHANCES * self.binned.varying_width() as f64).ln();
        self.is_proven
            .iter_mut()
            .zip(promises)
            .for_each(|(is, &promise)| *is |= promise > by_chance);
        let mut proven = Vec::from_iter((0..gains.len()).filter(|&at| self.is_proven[at]));
        let length = (SPARE_PLACES + proven.len() * 3 / 2).min(self.longest);
        let mut listed = vec![false; gains.len()];
        proven.sort_by(|&left, &right| gains[right].total_cmp(&gains[left]));
        proven.truncate(self.longest * 2 / 3);
        proven.iter().for_each(|&at| listed[at] = true);

        let mut others =
            Vec::from_iter((0..gains.len()).filter(|&at| !listed[at] && promises[at] > 0.0));
        others.sort_by(|&left, &right| promises[right].total_cmp(&promises[left]));
        others.iter().take(length - proven.len()).for_each(|&at| listed[at] = true);
        listed
    }
}
