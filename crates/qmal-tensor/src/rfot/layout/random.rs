//! Features drawn without regard to the labels, in bins of equal width.

use std::collections::BTreeSet;
use std::ops::Range;

use qmal_core::Seed;
use rand::RngExt;
use rand::seq::index;

use super::{Bins, Entry, Layout, Plan};
use crate::rfot::Rfot;
use crate::rfot::columns::{Columns, distinct};

/// A small table has few different tensors, so drawing ends after this many tries for each.
const TRIES: usize = 20;

/// The tensors at `places` among the forest's, which all differ. The table has enough columns for
/// the least order.
pub(in crate::rfot) fn random(
    rfot: &Rfot,
    table: &Columns,
    places: Range<usize>,
    seed: Seed,
) -> Vec<Plan> {
    let (width, mut rng) = (table.features().ncols(), seed.rng());
    let draw = |_| {
        let order = rng.random_range(*rfot.order.start()..=width.min(*rfot.order.end()));
        let mut modes = index::sample(&mut rng, width, order).into_vec();
        let entry = modes.swap_remove(0);
        modes.sort_unstable();
        (modes, entry, rng.random_range(rfot.rank.clone()))
    };
    let plan = |(modes, column, rank): (Vec<usize>, usize, usize)| {
        let mut modes: Vec<_> =
            modes.iter().map(|&mode| equal_bins(table, mode, rfot.bin_scale)).collect();
        modes.sort_by_key(Bins::count);
        let unit = table.values(column).map(f64::abs).fold(f64::MIN_POSITIVE, f64::max);
        Plan { layout: Layout { modes, entry: Entry::Value { column, unit } }, rank }
    };
    let mut drawn = BTreeSet::new();
    let different = (0..TRIES * rfot.tensors).map(draw).filter(|new| drawn.insert(new.clone()));
    different.take(places.end).skip(places.start).map(plan).collect()
}

/// Bins of equal width, of which an empty one joins the next.
fn equal_bins(table: &Columns, column: usize, bin_scale: f64) -> Bins {
    let values = distinct(table.values(column));
    let count = (values.len() as f64 * bin_scale).floor().clamp(1.0, f64::from(u32::MAX));
    // Halves, so that the range of any finite numbers is finite.
    let (least, half_range) = (values[0], values[values.len() - 1] / 2.0 - values[0] / 2.0);
    let half_width = half_range / count;
    let bin = |value: f64| ((value / 2.0 - least / 2.0) / half_width).ceil().clamp(1.0, count);
    let upper_end = |pair: &[f64]| {
        let end = 2.0 * (least / 2.0 + bin(pair[0]) * half_width);
        (bin(pair[0]) < bin(pair[1])).then(|| end.clamp(pair[0], pair[1].next_down()))
    };
    Bins { column, cuts: values.windows(2).filter_map(upper_end).collect() }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};
    use qmal_core::Context;

    use super::*;

    fn table(values: Array2<f64>) -> Columns {
        Columns::new(values.into(), &Context::default()).unwrap()
    }

    #[test]
    fn bins_have_equal_widths_and_are_closed_on_the_right() {
        let table = table(array![[0.0], [1.0], [2.0], [3.0], [10.0]]);
        assert_eq!(equal_bins(&table, 0, 1.0).cuts, [2.0, 4.0]);
        assert_eq!(equal_bins(&table, 0, 0.1).count(), 1);
    }

    #[test]
    fn tensors_differ_by_more_than_the_order_of_their_modes() {
        let table =
            table(Array2::from_shape_fn((9, 4), |(row, column)| (row % (9 - column)) as f64));
        let rfot = Rfot { rank: 2..=2, ..Rfot::original() };
        let plans = random(&rfot, &table, 0..rfot.tensors, Seed::new(1));
        // Four entries, each with three pairs of the other columns.
        assert_eq!(plans.len(), 12);
        assert!(plans.iter().all(|plan| plan.layout.modes.is_sorted_by_key(Bins::count)));
    }
}
