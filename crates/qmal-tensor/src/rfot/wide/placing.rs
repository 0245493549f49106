//! The cells of rows in wide tensors. Bit `j` of a cell is set if the row is in the far bin of cut `j`.

use qmal_core::Features;

use super::{Cut, WideTensor};
use crate::rfot::columns::Columns;

/// Dense rows are turned into columns this many at a time, and their cells stay in registers.
const STRIP: usize = 32;
/// Fewer rows than this are not worth turning into columns.
const LEAST_TURNED_ROWS: usize = 8;

/// Whether [`cells_in_all`] gains from a copy of these rows by columns.
pub(in crate::rfot) fn wants_columns(features: &Features) -> bool {
    features.as_sparse().is_some() && features.nrows() >= LEAST_TURNED_ROWS
}

/// Each row's cell in one tensor. It visits only the values that are not 0.
pub(super) fn cells(cuts: &[Cut], table: &Columns) -> Vec<u64> {
    let mut cells = vec![0; table.features().nrows()];
    for (mode, cut) in cuts.iter().enumerate() {
        let values = table.non_zeros(cut.column);
        values.for_each(|(row, value)| cells[row] |= u64::from(cut.is_far(value)) << mode);
    }
    cells
}

/// The rows' cells in one tensor after another, from their `table` by columns if there is one.
pub(super) fn cells_in_all(
    tensors: &[WideTensor],
    features: &Features,
    table: Option<&Columns>,
) -> Vec<u64> {
    let mut all = Vec::with_capacity(tensors.len() * features.nrows());
    if let Some(table) = table {
        tensors.iter().for_each(|tensor| all.extend(cells(&tensor.cuts, table)));
    } else if features.nrows() < LEAST_TURNED_ROWS {
        for WideTensor { cuts, .. } in tensors {
            all.extend(features.rows().map(|row| {
                let bins = cuts.iter().rev().map(|cut| cut.is_far(row.get(cut.column)));
                bins.fold(0, |cell, is_far| cell << 1 | u64::from(is_far))
            }));
        }
    } else {
        all.resize(tensors.len() * features.nrows(), 0);
        fill_by_strips(tensors, features, &mut all);
    }
    all
}

fn fill_by_strips(tensors: &[WideTensor], features: &Features, all: &mut [u64]) {
    // Only the columns that are cut are copied.
    let mut places = vec![None; features.ncols()];
    tensors.iter().flat_map(|tensor| &tensor.cuts).for_each(|cut| places[cut.column] = Some(0));
    let used = Vec::from_iter((0..places.len()).filter(|&column| places[column].is_some()));
    used.iter().enumerate().for_each(|(place, &column)| places[column] = Some(place));
    let of_tensor = |tensor: &WideTensor| {
        let cuts = tensor.cuts.iter().rev();
        let of_zeros = cuts.clone().fold(0, |bits, cut| bits << 1 | u64::from(0.0 > cut.at));
        (Vec::from_iter(cuts.filter_map(|cut| Some((places[cut.column]?, cut.at)))), of_zeros)
    };
    let tensors = Vec::from_iter(tensors.iter().map(of_tensor));

    let (rows, mut strip) = (features.nrows(), vec![[0.0; STRIP]; used.len()]);
    for first in (0..rows).step_by(STRIP) {
        let count = STRIP.min(rows - first);
        for at in 0..count {
            let row = features.row(first + at);
            strip.iter_mut().zip(&used).for_each(|(values, &column)| values[at] = row.get(column));
        }
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for ((cuts, of_zeros), all) in tensors.iter().zip(all.chunks_exact_mut(rows)) {
                    let mut above = [0_u64; STRIP];
                    for &(place, cut) in cuts {
                        for (bits, &value) in above.iter_mut().zip(&strip[place]) {
                            *bits = 2 * *bits + u64::from(value > cut);
                        }
                    }
                    let cells = above.map(|above| above ^ of_zeros);
                    all[first..first + count].copy_from_slice(&cells[..count]);
                }
            },
        );
    }
}
