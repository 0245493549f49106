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

pub(super) fn times(
    cells: &Cells<'_>,
    column: usize,
    order: Option<DateOrder>,
) -> Result<Vec<Period>> {
    let texts = cells.texts(column);
    let texts: Vec<_> = texts.iter().map(AsRef::as_ref).collect();
    read_times(&texts, order, cells.notation).map_err(|fault| match fault {
        TimeFault::Unreadable(row) => Error::NotATime(cells.cell(row, column, texts[row])),
        TimeFault::Ambiguous(row) => Error::AmbiguousDate(cells.cell(row, column, texts[row])),
    })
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
