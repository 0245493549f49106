//! True and predicted classes, which two programs may spell in two ways.

use std::collections::HashMap;

use qmal_core::{Classes, Labels, Unlabelled, names_malware, printable};

use crate::error::listed;
use crate::names::{folded, prediction_columns as column};
use crate::table::cells::Cells;
use crate::table::labels;
use crate::{Error, Result, TableOptions};

/// What stands for no answer, unless it is a class.
const NO_ANSWER: &[&str] = &["abstain", "abstained", "none", "reject", "rejected", "unknown"];

/// Each line's true class, and its predicted one.
pub(super) fn read(
    cells: &Cells<'_>,
    truth: usize,
    predicted: usize,
    options: &TableOptions,
) -> Result<(Labels, Vec<Option<usize>>)> {
    let truth = match own_labels(cells, truth).filter(|_| options.positive.is_none()) {
        Some(labels) => labels,
        None => labels::read(cells, truth, options)?,
    };
    let said = cells.categories(predicted);
    let is_no_answer = |name: &str| {
        NO_ANSWER.contains(&&*folded(name)) || options.unlabelled == Unlabelled::Value(name.into())
    };

    let mut names = truth.classes().names().to_vec();
    // A test on malware alone, or on goodware alone, is still about two classes.
    let mut offset = 0;
    if let [only] = &names[..]
        && let Some(is_malware) = means_malware(only)
    {
        let other = said.names.iter().find(|name| means_malware(name) == Some(!is_malware));
        let other = other.map_or(if is_malware { "goodware" } else { "malware" }, String::as_str);
        names.insert(usize::from(!is_malware), other.into());
        offset = usize::from(is_malware);
    }
    let is_binary = names.len() == 2;
    let number_of =
        HashMap::<String, _>::from_iter(names.iter().map(|name| folded(name).into()).zip(0..));
    let known = |name: &str| number_of.get(&*folded(&printable(name))).copied();
    let shares_names = said.names.iter().any(|name| known(name).is_some());
    let says_malware: fn(&str) -> Option<bool> = match &names[..] {
        [_, positive] if means_malware(positive) != Some(false) => means_malware,
        // Where 0 is malware, `True` may stand for malware or for 1, so only words say which.
        [_, positive] if names_malware(positive).is_none() => names_malware,
        _ => |_| None,
    };

    let mut class_of: Vec<Option<usize>> = Vec::new();
    for (place, name) in said.names.iter().enumerate() {
        let by_meaning = says_malware(name).map(usize::from);
        let is_of_a_detector = said.names.len() <= 2 && names_malware(name).is_some();
        let is_taken = |class| {
            class_of.contains(&Some(class))
                || said.names.iter().any(|name| known(name) == Some(class))
        };
        class_of.push(match (known(name), by_meaning) {
            (Some(class), _) => Some(class),
            _ if is_no_answer(name) => None,
            (_, Some(class)) if !is_taken(class) => Some(class),
            // Among many classes, the test rows may lack one that the model knows.
            _ if !is_binary && shares_names && !is_of_a_detector => {
                names.push(printable(name).into());
                Some(names.len() - 1)
            }
            _ => {
                let row = said.of_row.iter().position(|&each| each == Some(place)).unwrap_or(0);
                let expected = format!(
                    "one of the true classes, {}, nor an empty cell for no answer",
                    listed(truth.classes().names())
                );
                let cell = cells.cell(row, predicted, name).into();
                return Err(Error::UnexpectedCell { cell, expected });
            }
        });
    }
    let numbers = truth.numbers().iter().map(|class| class.map(|class| class + offset));
    let answers = said.of_row.iter().map(|&name| class_of[name?]).collect();
    Ok((Labels::new(Classes::new(names), numbers)?, answers))
}

/// In a file that qmal wrote, the columns of scores give the classes and their order.
fn own_labels(cells: &Cells<'_>, truth: usize) -> Option<Labels> {
    cells.header.find(column::NEW_CLASS)?;
    let names = cells.header.names.iter().filter_map(|name| name.strip_prefix(column::CLASS_SCORE));
    let number_of = HashMap::<_, _>::from_iter(names.clone().zip(0..));
    let numbers = cells.words(truth).map(|name| number_of.get(name).map(|&class| Some(class)));
    Labels::new(Classes::new(names), numbers.collect::<Option<Vec<_>>>()?).ok()
}

/// Whether the name of a class means malware or goodware, if it is a usual name for either.
fn means_malware(name: &str) -> Option<bool> {
    let beside_no_name = Labels::from_names([Some(name), Some("")], None).ok()?;
    Some(beside_no_name.numbers()[0] == Some(1))
}
