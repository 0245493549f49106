//! The label column as classes.

use qmal_core::{Classes, Labels, Unlabelled, names_malware, printable};

use super::categories::Categories;
use super::cells::Cells;
use crate::error::shown;
use crate::names::folded;
use crate::{Error, Result, TableOptions};

pub(super) fn read(cells: &Cells<'_>, column: usize, options: &TableOptions) -> Result<Labels> {
    let (header, categories) = (cells.header, classes(cells, column));
    check_spelling(&categories, cells, column)?;
    let (name, names) = (&header.names[column], &categories.names);
    let as_in_file = |given: &String| {
        let given = cells.notation.category(given.trim()).unwrap_or(given.into());
        names.iter().find(|class| folded(class) == folded(&given)).cloned().unwrap_or(given.into())
    };
    let positive = options.positive.as_ref().map(as_in_file);
    let unlabelled = match &options.unlabelled {
        Unlabelled::Value(given) => Unlabelled::Value(as_in_file(given)),
        other => other.clone(),
    };
    let numbered =
        Labels::from_column(name, names.iter().map(Some), positive.as_deref(), &unlabelled)
            .map_err(|cause| Error::UnknownPositive {
                path: header.path.clone(),
                column: name.clone(),
                cause: cause.into(),
            })?;
    let numbers = categories.of_row.iter().map(|&category| numbered.numbers()[category?]);
    Ok(Labels::new(numbered.classes().clone(), numbers)?)
}

/// The labels of a column whose malware class is not known.
pub(super) fn in_any_order(cells: &Cells<'_>, column: usize) -> Option<Labels> {
    let categories = classes(cells, column);
    Labels::new(Classes::new(categories.names), categories.of_row).ok()
}

/// Class names reach every report and model file, so they are made safe to print here.
fn classes(cells: &Cells<'_>, column: usize) -> Categories {
    let mut categories = cells.categories(column);
    categories.names.iter_mut().for_each(|name| *name = printable(name).into());
    categories
}

/// A mistyped label would be a third class, and turn every figure into a macro average.
fn check_spelling(categories: &Categories, cells: &Cells<'_>, column: usize) -> Result<()> {
    let names: Vec<_> = categories.names.iter().map(|name| folded(name)).collect();
    let mut sizes = vec![0_usize; names.len()];
    categories.of_row.iter().flatten().for_each(|&class| sizes[class] += 1);
    // A family may be one letter from a short word, as `virut` is from `virus`.
    let is_plain =
        |&class: &usize| names[class].len() > 5 && names_malware(&names[class]).is_some();
    for meant in (0..names.len()).filter(is_plain) {
        let is_slip = |class: usize| {
            let (name, usual) = (&*names[class], &*names[meant]);
            let is_mistyped = name.chars().count().abs_diff(usual.len()) <= 1
                && strsim::osa_distance(name, usual) == 1;
            let is_marked_up = name.contains(usual) && name.contains(['<', '*', '[']);
            (is_mistyped && 10 * sizes[class] < sizes[meant])
                || (is_marked_up && sizes[class] < sizes[meant])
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
