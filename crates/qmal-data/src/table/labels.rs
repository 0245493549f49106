//! The label column as classes.

use qmal_core::{Classes, Labels};

use super::categories::Categories;
use super::cells::Cells;
use crate::error::shown;
use crate::names::{folded, letters};
use crate::text::Value;
use crate::{Error, Result};

/// Label columns in which 1 or TRUE means that a sample is harmless.
const GOODWARE_FLAGS: &[&str] = &["legitimate", "legit", "benign", "isbenign", "goodware", "clean"];
/// What stands for no label beside two other classes.
const NO_LABEL: &[&str] = &["-1", "unknown", "unlabelled", "unlabeled"];
/// Class names beside which a rare and similar one is a slip, while families are often alike.
const PLAIN_CLASSES: &[&str] = &["malware", "malicious", "benign", "goodware", "legitimate"];

pub(super) fn read(cells: &Cells<'_>, column: usize, positive: Option<&str>) -> Result<Labels> {
    let (header, categories) = (cells.header, classes(cells, column));
    check_spelling(&categories, cells, column)?;
    let names = &categories.names;
    let positive = match positive {
        Some(name) => {
            let name = cells.notation.category(name.trim()).unwrap_or(name.into());
            Some(names.iter().find(|class| folded(class) == folded(&name)).map_or(name, Into::into))
        }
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

/// The labels of a column whose malware class is not known.
pub(super) fn in_any_order(cells: &Cells<'_>, column: usize) -> Option<Labels> {
    let categories = classes(cells, column);
    Labels::new(Classes::new(categories.names), categories.of_row).ok()
}

fn classes(cells: &Cells<'_>, column: usize) -> Categories {
    let categories = cells.categories(column);
    let names = &categories.names;
    let is_none = |name: &String| NO_LABEL.contains(&&*folded(name));
    let Some(none) = names.iter().position(is_none).filter(|_| names.len() == 3) else {
        return categories;
    };
    // Only beside a usual pair: -1 may also be one of three classes that are numbered otherwise.
    let others = names.iter().filter(|name| !is_none(name)).map(Some);
    match Labels::from_names(others, None) {
        Ok(pair) if pair.classes().count() == 2 => categories.without(none),
        _ => categories,
    }
}

/// A mistyped label would be a third class, and turn every figure into a macro average.
fn check_spelling(categories: &Categories, cells: &Cells<'_>, column: usize) -> Result<()> {
    let names: Vec<_> = categories.names.iter().map(|name| folded(name)).collect();
    let mut sizes = vec![0_usize; names.len()];
    categories.of_row.iter().flatten().for_each(|&class| sizes[class] += 1);
    for meant in (0..names.len()).filter(|&class| PLAIN_CLASSES.contains(&&*names[class])) {
        let is_slip = |class: usize| {
            let (name, usual) = (&*names[class], &*names[meant]);
            let is_mistyped =
                name.len().abs_diff(usual.len()) <= 1 && strsim::osa_distance(name, usual) == 1;
            let is_marked_up = name.contains(usual) && name.contains(['<', '*', '[']);
            10 * sizes[class] < sizes[meant] && (is_mistyped || is_marked_up)
        };
        let Some(slip) = (0..names.len()).find(|&class| is_slip(class)) else { continue };
        let row = categories.of_row.iter().position(|&class| class == Some(slip)).unwrap_or(0);
        let cell = cells.cell(row, column, &categories.names[slip]);
        return Err(Error::MistypedLabel {
            cell: cell.into(),
            meant: shown(&categories.names[meant]),
        });
    }
    Ok(())
}
