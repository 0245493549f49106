//! What is known of each row beside its features: label, time, group and side of the split.

use qmal_core::split::Split;
use qmal_core::{Labels, Period};

use super::cells::Cells;
use super::roles::letters;
use crate::text::{TimeFault, Value, read_times};
use crate::{DateOrder, Error, Result};

/// Label columns in which 1 or TRUE means that a sample is harmless.
const GOODWARE_FLAGS: &[&str] = &["legitimate", "legit", "benign", "isbenign", "goodware", "clean"];

pub(super) fn labels(cells: &Cells<'_>, column: usize, positive: Option<&str>) -> Result<Labels> {
    let (header, categories) = (cells.header, cells.categories(column));
    let names = &categories.names;
    let positive = match positive {
        Some(name) => Some(cells.notation.category(name.trim()).unwrap_or(name.into())),
        None if names.len() == 2 && GOODWARE_FLAGS.contains(&&*letters(&header.names[column])) => {
            names
                .iter()
                .find(|name| cells.notation.read(name) == Value::Number(0.0))
                .map(Into::into)
        }
        None => None,
    };
    let numbered =
        Labels::from_names(names.iter().map(Some), positive.as_deref()).map_err(|cause| {
            let (path, column) = (header.path.clone(), header.names[column].clone());
            Error::UnknownPositive { path, column, cause: cause.into() }
        })?;
    let numbers = categories.of_row.iter().map(|&category| numbered.numbers()[category?]);
    Ok(Labels::new(numbered.classes().clone(), numbers)?)
}

pub(super) fn times(
    cells: &Cells<'_>,
    column: usize,
    order: Option<DateOrder>,
) -> Result<Vec<Period>> {
    // A column that no option named was read as numbers, so its years are not among its words.
    let words = &cells.words[column];
    let numbers = if words.len() < cells.rows() { cells.numbers(column) } else { Vec::new() };
    let spell = |&value: &f64| {
        if value == 0.0 || value.is_nan() { String::new() } else { value.to_string() }
    };
    let years: Vec<_> = numbers.iter().map(spell).collect();
    let mut texts: Vec<_> =
        (0..cells.rows()).map(|row| years.get(row).map_or("", String::as_str)).collect();
    words.iter().for_each(|&(row, text)| texts[row] = text);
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

pub(super) fn split(cells: &Cells<'_>, column: usize) -> Result<Split> {
    let mut split = Split::default();
    for (row, text) in cells.words(column).enumerate() {
        match text.to_lowercase().as_str() {
            "train" | "training" => split.train.push(row),
            "test" | "testing" => split.test.push(row),
            _ => return Err(Error::NotASide(cells.cell(row, column, text))),
        }
    }
    Ok(split)
}
