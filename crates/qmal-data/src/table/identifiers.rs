//! Numeric columns that name rows rather than describe them.
//!
//! In a table that is sorted by class, such a column is the label in disguise.

use super::cells::Cells;
use super::ids::is_id_name;
use crate::names::letters;

/// Names, as [`letters`], of row numbers. `#` has no letters.
const NAMES: &[&str] = &[
    "",
    "idx",
    "index",
    "row",
    "rowid",
    "rowno",
    "rownum",
    "rownumber",
    "no",
    "nr",
    "sno",
    "srno",
    "serial",
];
/// Endings that suffice if no value occurs twice.
const ENDINGS: &[&str] = &["id", "index", "hash", "md5", "sha1", "sha256"];
/// In fewer rows than this, a measurement may count up by chance.
const LEAST_ROWS: usize = 20;

pub(super) fn is_identifier(cells: &Cells<'_>, column: usize) -> bool {
    let (rows, integers) = (cells.rows(), cells.counts[column].integers);
    if integers == 0 {
        return false;
    }
    let name = letters(&cells.header.names[column]);
    if NAMES.contains(&&*name) || is_id_name(&name) {
        return true;
    }
    // Of distinct whole numbers, only 0 and 1 are not counted.
    if rows < LEAST_ROWS || integers + 2 < rows {
        return false;
    }
    let is_named = ENDINGS.iter().any(|ending| name.ends_with(ending));
    // Measurements this close together would collide; row numbers, even shuffled or thinned, do not.
    let could_be = |mut values: Vec<f64>| {
        values.sort_unstable_by(f64::total_cmp);
        let is_close = values[values.len() - 1] - values[0] < 2.0 * rows as f64;
        (is_named || is_close) && values.is_sorted_by(|left, right| left < right)
    };
    // A few rows rule out nearly every column.
    let top = cells
        .chunks
        .iter()
        .flat_map(|chunk| (0..chunk.lines.len()).map(|row| chunk.number(row, column)));
    could_be(top.take(200).collect()) && could_be(cells.numbers(column))
}
