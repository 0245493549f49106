//! What one split on each column would gain, from one pass over the binned rows.

use rayon::prelude::*;

use super::binned::Binned;
use super::column::{Bin, BinnedColumn, Bins, with_bins};

/// Two pairs of a gradient and a Hessian.
type Pairs = [[f64; 2]; 2];

impl Binned {
    /// Each feature that varies, and the most that a split on it gains for either of each row's two
    /// `pairs`, which are 0 but in `rows`. A gain is in units of the [`gain_of_noise`].
    pub(crate) fn screen(&self, rows: &[u32], pairs: &[Pairs], lambda: f64) -> Vec<(usize, f64)> {
        let of_rows = rows.iter().map(|&row| pairs[row as usize]);
        let total = of_rows.clone().fold(Pairs::default(), plus);
        let units = [0, 1].map(|pair| gain_of_noise(of_rows.clone().map(|pairs| pairs[pair])));
        let of_column = |column: &BinnedColumn| {
            let mut cells = vec![Pairs::default(); column.ranges.len()];
            let mut add = |row: usize, bin: usize| cells[bin] = plus(cells[bin], pairs[row]);
            match &column.bins {
                Bins::All(list) => with_bins!(list, bins => {
                    rows.iter().for_each(|&row| add(row as usize, bins[row as usize].number()));
                }),
                Bins::Listed(_) => column.for_each_uncommon(add),
            }
            // Sweeping from both ends towards the most common bin avoids needing that bin's sums.
            let common = column.common.map_or(cells.len() - 1, usize::from);
            let below = best_gains(cells[..common].iter(), total, lambda);
            let above = best_gains(cells[common + 1..].iter().rev(), total, lambda);
            let in_units = |pair: usize| below[pair].max(above[pair]) / units[pair];
            // Where all gradients are 0 this is not a number, which `max` passes over.
            (column.feature, in_units(0).max(in_units(1)).max(0.0))
        };
        self.columns.par_iter().map(of_column).collect()
    }
}

/// Σ g² / Σ h: what a given split gains on average, if it has nothing to do with the gradients.
pub(crate) fn gain_of_noise(pairs: impl Iterator<Item = [f64; 2]>) -> f64 {
    let (squares, mass) =
        pairs.fold((0.0, 0.0), |(squares, mass), [g, h]| (squares + g * g, mass + h));
    squares / mass
}

/// The most that is gained by setting the first few `cells` apart from the rest of `total`.
fn best_gains<'a>(cells: impl Iterator<Item = &'a Pairs>, total: Pairs, lambda: f64) -> [f64; 2] {
    let score = |g: f64, h: f64| if h > 0.0 { g * g / (h + lambda) } else { 0.0 };
    let whole = total.map(|[g, h]| score(g, h));
    let (mut part, mut best) = (Pairs::default(), whole);
    for &cell in cells {
        part = plus(part, cell);
        for (best, ([g, h], [all_g, all_h])) in best.iter_mut().zip(part.into_iter().zip(total)) {
            *best = best.max(score(g, h) + score(all_g - g, all_h - h));
        }
    }
    [0, 1].map(|pair| best[pair] - whole[pair])
}

#[inline]
fn plus(left: Pairs, right: Pairs) -> Pairs {
    [0, 1].map(|pair| super::criterion::plus(left[pair], right[pair]))
}
