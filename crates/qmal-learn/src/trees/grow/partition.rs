//! Sending a node's rows to its children.

use super::column::{Bin, with_bins};
use super::search::Split;
use super::table::{Layout, Table};

/// Moves the rows that go left to the front, keeping their order.
///
/// Returns their number and the threshold: midway between the nearest values on the two sides.
pub(super) fn partition(
    table: &Table<'_>,
    split: Split,
    rows: &mut [u32],
    spare: &mut Vec<u32>,
) -> (usize, f64) {
    let column = &table.columns[split.column];
    let (left_count, [highest_left, lowest_right]) = match &column.layout {
        Layout::Dense(list) => {
            with_bins!(list, bins => by_bin(rows, spare, split, |row| bins[row].number()))
        }
        &Layout::Sparse { common, bits: Some(ref words) } => {
            let goes_left = |row: usize| (words[row / 64] >> (row % 64)) & 1 == common as u64;
            (by_side(rows, spare, goes_left), [0, 1])
        }
        &Layout::Sparse { common, bits: None } => by_bin(rows, spare, split, |row| {
            let cells = table.sparse_rows.row(row);
            match cells.get(cells.partition_point(|&cell| (cell as usize) < column.cells.start)) {
                Some(&cell) if (cell as usize) < column.cells.end => {
                    let place = cell as usize - column.cells.start;
                    place + usize::from(place >= common)
                }
                _ => common,
            }
        }),
    };
    let below = column.ranges[highest_left][1];
    let above = column.ranges[lowest_right.min(column.ranges.len() - 1)][0];
    // Between neighbouring floats, the midpoint may round up to the value that must go right.
    let middle = below.midpoint(above);
    (left_count, if middle < above { middle } else { below })
}

/// Also gives the highest bin on the left and the lowest on the right.
fn by_bin(
    rows: &mut [u32],
    spare: &mut Vec<u32>,
    split: Split,
    bin_of: impl Fn(usize) -> usize,
) -> (usize, [usize; 2]) {
    // Counted from the first bin on the right, those on the left wrap round to the largest numbers.
    let first_right = split.last_left + 1;
    let (mut least, mut most) = (usize::MAX, 0);
    let left_count = by_side(rows, spare, |row| {
        let bin = bin_of(row);
        let distance = bin.wrapping_sub(first_right);
        (least, most) = (least.min(distance), most.max(distance));
        bin < first_right
    });
    (left_count, [most, least].map(|distance| distance.wrapping_add(first_right)))
}

fn by_side(
    rows: &mut [u32],
    spare: &mut Vec<u32>,
    mut goes_left: impl FnMut(usize) -> bool,
) -> usize {
    if spare.len() < rows.len() {
        spare.resize(rows.len(), 0);
    }
    let (spare, mut left_count) = (&mut spare[..rows.len()], 0);
    // Writing to both sides costs less than an unpredictable branch.
    for at in 0..rows.len() {
        let row = rows[at];
        rows[left_count] = row;
        spare[at - left_count] = row;
        left_count += usize::from(goes_left(row as usize));
    }
    let right = &mut rows[left_count..];
    right.copy_from_slice(&spare[..right.len()]);
    left_count
}
