//! The label column as classes.

use qmal_core::{Classes, Labels, Unlabelled, names_malware, printable};

use super::categories::Categories;
use super::cells::Cells;
use crate::error::shown;
use crate::names::{folded, names_a_total};
use crate::text::Notation;
use crate::{Error, Result, SummaryRows, TableOptions};

pub(super) fn read(cells: &Cells<'_>, column: usize, options: &TableOptions) -> Result<Labels> {
    let (header, categories) = (cells.header, safe_to_print(cells.categories(column)));
    match Stray::among(&categories) {
        Some(Stray::Mistyped { class, meant }) => {
            let row = categories.of_row.iter().position(|&each| each == Some(class)).unwrap_or(0);
            let cell = cells.cell(row, column, &categories.names[class]).into();
            return Err(Error::MistypedLabel { cell, meant: shown(&categories.names[meant]) });
        }
        Some(Stray::Total { .. }) if options.summary_rows == SummaryRows::Keep => {}
        Some(stray) => {
            return Err(Error::malformed(&header.path, stray.explain(&categories.names)));
        }
        None => {}
    }
    let (name, positive) = (&header.names[column], options.positive.as_deref());
    numbered(name, &categories, cells.notation, positive, &options.unlabelled).map_err(|cause| {
        Error::UnknownPositive {
            path: header.path.clone(),
            column: name.into(),
            cause: cause.into(),
        }
    })
}

fn numbered(
    column: &str,
    Categories { names, of_row }: &Categories,
    notation: Notation,
    positive: Option<&str>,
    unlabelled: &Unlabelled,
) -> qmal_core::Result<Labels> {
    let as_in_file = |given: &str| {
        let given = notation.category(given.trim()).unwrap_or(given.into());
        names.iter().find(|class| folded(class) == folded(&given)).cloned().unwrap_or(given.into())
    };
    let unlabelled = match unlabelled {
        Unlabelled::Value(given) => Unlabelled::Value(as_in_file(given)),
        other => other.clone(),
    };
    let positive = positive.map(as_in_file);
    let classes =
        Labels::from_column(column, names.iter().map(Some), positive.as_deref(), &unlabelled)?;
    Labels::new(
        classes.classes().clone(),
        of_row.iter().map(|&category| classes.numbers()[category?]),
    )
}

/// The labels of a column whose malware class is not known.
pub(super) fn in_any_order(cells: &Cells<'_>, column: usize) -> Option<Labels> {
    let categories = safe_to_print(cells.categories(column));
    Labels::new(Classes::new(categories.names), categories.of_row).ok()
}

/// Class names reach every report and model file, so they are made safe to print here.
fn safe_to_print(mut categories: Categories) -> Categories {
    categories.names.iter_mut().for_each(|name| *name = printable(name).into());
    categories
}

/// A class that is none. It would turn every figure into a macro average.
enum Stray {
    /// One letter, or some markup, away from another class.
    Mistyped { class: usize, meant: usize },
    /// The label of a spreadsheet's last row.
    Total { class: usize },
    /// Malware and goodware are each spelled in two ways, as in two files that were joined.
    TwoSpellings,
}

impl Stray {
    fn among(categories: &Categories) -> Option<Self> {
        let names: Vec<_> = categories.names.iter().map(|name| folded(name)).collect();
        let mut sizes = vec![0_usize; names.len()];
        categories.of_row.iter().flatten().for_each(|&class| sizes[class] += 1);
        // A family may be one letter from a short word, as `virut` is from `virus`.
        let is_plain =
            |&class: &usize| names[class].len() > 5 && names_malware(&names[class]).is_some();
        for meant in (0..names.len()).filter(is_plain) {
            let is_slip = |&class: &usize| {
                let (name, usual) = (&*names[class], &*names[meant]);
                let is_mistyped = name.chars().count().abs_diff(usual.len()) <= 1
                    && strsim::osa_distance(name, usual) == 1;
                let is_marked_up = name.contains(usual) && name.contains(['<', '*', '[']);
                (is_mistyped && 10 * sizes[class] < sizes[meant])
                    || (is_marked_up && sizes[class] < sizes[meant])
            };
            if let Some(class) = (0..names.len()).find(is_slip) {
                return Some(Self::Mistyped { class, meant });
            }
        }
        let is_total = |&class: &usize| sizes[class] == 1 && names_a_total(&names[class..=class]);
        if let Some(class) = (0..names.len()).find(is_total) {
            return Some(Self::Total { class });
        }
        let means = |is_malware| names.iter().any(|name| names_malware(name) == Some(is_malware));
        let has = |digit| names.iter().any(|name| name == digit);
        (names.len() == 4 && means(true) && means(false) && has("0") && has("1"))
            .then_some(Self::TwoSpellings)
    }

    fn explain(&self, names: &[String]) -> String {
        match *self {
            Self::Mistyped { class, meant } => format!(
                "`{}` would be a class of its own beside `{}`; correct or empty those labels",
                shown(&names[class]),
                shown(&names[meant])
            ),
            Self::Total { class } => format!(
                "the one row labelled `{}` looks like a row of totals; remove it",
                shown(&names[class])
            ),
            Self::TwoSpellings => format!(
                "the labels {} spell two classes in two ways; make them alike",
                names.join(", ")
            ),
        }
    }
}

/// Labels from the `cells` of a `column` in memory, by the rules for a file's.
///
/// Letter case and padding do not make another class, an empty cell is no label, and a mistyped
/// label is an error. [`Labels::from_column`] settles the rest.
///
/// ```
/// let labels = qmal_data::parse_labels("label", &["benign", "Malware ", "malware", ""], None, &Default::default())?;
/// assert_eq!(labels.numbers(), [Some(0), Some(1), Some(1), None]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
pub fn parse_labels(
    column: &str,
    cells: &[&str],
    positive: Option<&str>,
    unlabelled: &Unlabelled,
) -> qmal_core::Result<Labels> {
    let cells = Vec::from_iter(cells.iter().map(|cell| cell.trim()));
    let categories = safe_to_print(Categories::of(&cells, Notation::PLAIN));
    match Stray::among(&categories) {
        Some(stray) => Err(qmal_core::Error::unsuitable(stray.explain(&categories.names))),
        None => numbered(column, &categories, Notation::PLAIN, positive, unlabelled),
    }
}
