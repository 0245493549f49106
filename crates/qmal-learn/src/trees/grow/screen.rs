//! What one split on each column would gain, from one pass over the binned rows.

use rayon::prelude::*;

use super::binned::Binned;
use super::column::{Bin, BinList, BinnedColumn, Bins, with_bins};
use super::criterion;
use crate::svm::vectorised;

/// Two pairs of a gradient and a Hessian.
type Pairs = [[f64; 2]; 2];

/// Columns are summed this many at a time, so that an addition seldom waits for the one before.
const GROUP: usize = 4;

impl Binned {
    /// Each feature that varies, and the most that a split on it gains for either of each row's two
    /// `pairs`, which are 0 but in `rows`. A gain is in units of the [`gain_of_noise`].
    pub(crate) fn screen(&self, rows: &[u32], pairs: &[Pairs], lambda: f64) -> Vec<(usize, f64)> {
        let of_rows = Vec::from_iter(rows.iter().map(|&row| pairs[row as usize]));
        let total = of_rows.iter().copied().fold(Pairs::default(), plus);
        let units = [0, 1].map(|pair| gain_of_noise(of_rows.iter().map(|pairs| pairs[pair])));
        let gain = |column: &BinnedColumn, cells: &[Pairs]| {
            let cells = &cells[..column.ranges.len()];
            // Sweeping from both ends towards the most common bin avoids needing that bin's sums.
            let common = column.common.map_or(cells.len() - 1, usize::from);
            let below = best_gains(cells[..common].iter(), total, lambda);
            let above = best_gains(cells[common + 1..].iter().rev(), total, lambda);
            let in_units = |pair: usize| below[pair].max(above[pair]) / units[pair];
            // Where all gradients are 0 this is not a number, which `max` passes over.
            (column.feature, in_units(0).max(in_units(1)).max(0.0))
        };
        let of_one = |&column: &&BinnedColumn| {
            let mut cells = vec![Pairs::default(); column.ranges.len()];
            match &column.bins {
                Bins::All(list) => {
                    with_bins!(list, bins => sum([bins.as_slice()], rows, &of_rows, &mut cells));
                }
                Bins::Listed(_) => {
                    column.for_each_uncommon(|row, bin| cells[bin] = plus(cells[bin], pairs[row]));
                }
            }
            gain(column, &cells)
        };
        let of_group = |group: &[(&BinnedColumn, &[u8]); GROUP]| {
            let mut cells = [[Pairs::default(); 1 << u8::BITS]; GROUP];
            sum(group.map(|(_, bins)| bins), rows, &of_rows, cells.as_flattened_mut());
            std::array::from_fn::<_, GROUP, _>(|at| gain(group[at].0, &cells[at]))
        };

        let (mut narrow, mut others) = (Vec::new(), Vec::new());
        for column in &self.columns {
            match &column.bins {
                Bins::All(BinList::Narrow(bins)) => narrow.push((column, bins.as_slice())),
                _ => others.push(column),
            }
        }
        let (groups, rest) = narrow.as_chunks::<GROUP>();
        others.extend(rest.iter().map(|&(column, _)| column));
        let mut gains: Vec<_> = others.par_iter().map(of_one).collect();
        gains.extend(groups.par_iter().map(of_group).collect::<Vec<_>>().into_flattened());
        gains
    }
}

/// Adds the `pairs` of `rows` to the `cells` of their bins. Each column has an equal part of those.
fn sum<B: Bin, const N: usize>(
    columns: [&[B]; N],
    rows: &[u32],
    pairs: &[Pairs],
    cells: &mut [Pairs],
) {
    let part = cells.len() / N;
    vectorised(
        #[inline(always)]
        move || {
            for (&row, &pairs) in rows.iter().zip(pairs) {
                for (at, bins) in columns.iter().enumerate() {
                    let cell = &mut cells[at * part + bins[row as usize].number()];
                    *cell = plus(*cell, pairs);
                }
            }
        },
    );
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

#[inline(always)]
fn plus([one, two]: Pairs, right: Pairs) -> Pairs {
    [criterion::plus(one, right[0]), criterion::plus(two, right[1])]
}
