//! What new rows lacked, for the user to see.

use super::InputError;
use super::changes::quoted;

/// What an [`InputCheck`](super::InputCheck) counted. Only the columns that the model uses count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputReport {
    /// All the rows.
    pub rows: usize,
    /// Those with nothing usable.
    pub rows_without_verdict: usize,
    /// Missing cells. A missing number gets its column's training median.
    pub missing_cells: usize,
    /// Cells with a category that training never saw. They set no indicator.
    pub new_categories: usize,
    /// The different names in a file that the model does not know. They are ignored.
    pub unknown_names: usize,
    /// The first few of those names.
    pub unknown_examples: Vec<String>,
    /// How the columns differ from training, if they do and that was accepted.
    pub accepted: Option<InputError>,
    /// What the model expects and extraction cannot give it, if anything.
    pub warnings: Vec<String>,
}

impl InputReport {
    /// A line for each thing that was found, and none for clean rows.
    pub fn notes(&self) -> Vec<String> {
        let examples = Vec::from_iter(self.unknown_examples.iter().map(|name| quoted(name)));
        let more = if self.unknown_names > examples.len() { ", ..." } else { "" };
        let counts = [
            (self.missing_cells, "Missing cells", String::new()),
            (self.new_categories, "Cells with a new category", String::new()),
            (
                self.unknown_names,
                "Unknown names, ignored",
                format!(" ({}{more})", examples.join(", ")),
            ),
            (self.rows_without_verdict, "Rows with nothing usable", format!(" of {}", self.rows)),
        ];
        let found = counts.into_iter().filter(|&(count, ..)| count > 0);
        let lines = found.map(|(count, what, detail)| format!("{what}: {count}{detail}"));
        (self.warnings.iter().cloned().chain(lines))
            .chain(self.accepted.iter().map(|error| format!("Accepted: {}", error.cause())))
            .collect()
    }
}
