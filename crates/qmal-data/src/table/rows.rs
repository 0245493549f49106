//! What is known of each row beside its features: time, group, family and side of the split.

use qmal_core::split::Split;
use qmal_core::{Families, Period};

use super::categories::Categories;
use super::cells::Cells;
use crate::names::letters;
use crate::text::{TimeFault, Value, read_times};
use crate::{DateOrder, Error, Result};

/// Split columns in which 1 or TRUE marks a test row, and those in which it marks a training row.
pub(super) const TEST_FLAGS: &[&str] = &["test", "istest", "hidden", "holdout", "heldout"];
pub(super) const TRAINING_FLAGS: &[&str] = &["train", "istrain", "training"];

/// Each row's time. A row with neither a time nor a label counts as the latest, so that no model is
/// trained on it and then tested on its past.
pub(super) fn times(
    cells: &Cells<'_>,
    column: usize,
    order: Option<DateOrder>,
    is_unlabelled: impl Fn(usize) -> bool,
) -> Result<Vec<Period>> {
    let texts = cells.texts(column);
    let needs_time =
        |&row: &usize| !is_unlabelled(row) || cells.notation.category(&texts[row]).is_some();
    let rows: Vec<_> = (0..texts.len()).filter(needs_time).collect();
    let cell = |at: usize| cells.cell(rows[at], column, &texts[rows[at]]);
    let dated: Vec<_> = rows.iter().map(|&row| &*texts[row]).collect();
    let read = read_times(&dated, order, cells.notation).map_err(|fault| match fault {
        TimeFault::Unreadable(at) => Error::NotATime(cell(at)),
        TimeFault::Ambiguous(at) => Error::AmbiguousDate(cell(at)),
    })?;
    let latest = read.iter().max().ok_or_else(|| Error::NotATime(cells.cell(0, column, "")))?;
    let mut times = vec![*latest; texts.len()];
    rows.iter().zip(&read).for_each(|(&row, &time)| times[row] = time);
    Ok(times)
}

/// A key for each row's group. A row without one is alone in its own.
pub(super) fn groups(cells: &Cells<'_>, column: usize) -> impl Iterator<Item = usize> {
    let rows = cells.rows();
    cells
        .categories(column)
        .of_row
        .into_iter()
        .zip(rows..)
        .map(|(group, alone)| group.unwrap_or(alone))
}

pub(super) fn families(cells: &Cells<'_>, column: usize) -> Families {
    let Categories { names, of_row } = cells.categories(column);
    let values = of_row.iter().map(|family| family.map(|family| &*names[family]));
    Families::new(&cells.header.names[column], values)
}

/// The sides by name, or by a flag whose column's name says which side it marks.
pub(super) fn split(cells: &Cells<'_>, column: usize) -> Result<Split> {
    let name = letters(&cells.header.names[column]);
    let [marks_test, marks_training] =
        [TEST_FLAGS, TRAINING_FLAGS].map(|all| all.contains(&&*name));
    let mut split = Split::default();
    for (row, text) in cells.words(column).enumerate() {
        let is_test = match (text.to_lowercase().as_str(), cells.notation.read(text)) {
            ("train" | "training", _) => false,
            ("test" | "testing", _) => true,
            (_, Value::Number(flag @ (0.0 | 1.0))) if marks_test || marks_training => {
                (flag == 1.0) == marks_test
            }
            _ => return Err(Error::NotASide(cells.cell(row, column, text))),
        };
        if is_test { &mut split.test } else { &mut split.train }.push(row);
    }
    Ok(split)
}
