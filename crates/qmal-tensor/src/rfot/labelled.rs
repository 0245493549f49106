//! The labelled rows, and how much each counts.

use qmal_core::{Dataset, Result, Seed};
use rand::seq::SliceRandom;

use super::model::Voting;

/// One labelled row.
#[derive(Clone, Copy)]
pub(super) struct LabelledRow {
    pub(super) row: usize,
    pub(super) class: usize,
    pub(super) weight: f64,
}

/// Labelled rows, whose mean weight is 1.
pub(super) struct LabelledRows {
    pub(super) rows: Vec<LabelledRow>,
    pub(super) classes: usize,
}

impl LabelledRows {
    /// Under weighted voting, a row counts by the inverse square root of its class's share, but
    /// malware never counts less than goodware: F1 would suffer where most rows are malware.
    pub(super) fn new(data: &Dataset, voting: Voting) -> Self {
        let known = |row: usize| {
            Some(LabelledRow { row, class: data.labels()[row]?, weight: data.weight(row) })
        };
        let mut rows: Vec<_> = data.labelled_rows().into_iter().filter_map(known).collect();
        let mut totals = vec![0.0; data.classes().count()];
        if voting == Voting::Weighted {
            rows.iter().for_each(|known| totals[known.class] += known.weight);
            if let Some(malware) = data.classes().positive() {
                totals[malware] = totals[0].min(totals[1]);
            }
            rows.iter_mut().for_each(|known| known.weight /= totals[known.class].sqrt());
        }
        Self::normalised(rows, totals.len())
    }

    fn normalised(mut rows: Vec<LabelledRow>, classes: usize) -> Self {
        let mean = rows.iter().map(|known| known.weight).sum::<f64>() / rows.len() as f64;
        rows.iter_mut().for_each(|known| known.weight /= mean);
        Self { rows, classes }
    }

    /// These rows of `data`, with their weights.
    pub(super) fn of(&self, data: &Dataset) -> Result<Dataset> {
        let rows: Vec<_> = self.rows.iter().map(|known| known.row).collect();
        data.select_rows(&rows).with_weights(self.rows.iter().map(|known| known.weight))
    }

    /// About `size` of the rows. Rare classes give more than their share, and
    /// the weights make up for that.
    pub(super) fn sample(&self, size: usize, seed: Seed) -> Self {
        let mut by_class = vec![Vec::new(); self.classes];
        self.rows.iter().for_each(|&known| by_class[known.class].push(known));
        let (mut rng, mut rows) = (seed.rng(), Vec::new());
        for members in &mut by_class {
            let count = members.len();
            let quota = (size * count / self.rows.len()).max(size.div_ceil(2 * self.classes));
            let drawn = members.partial_shuffle(&mut rng, quota).0;
            let stands_for = count as f64 / drawn.len() as f64;
            rows.extend(
                drawn.iter().map(|&row| LabelledRow { weight: row.weight * stands_for, ..row }),
            );
        }
        Self::normalised(rows, self.classes)
    }
}
