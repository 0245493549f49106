//! A column that figures are broken down by.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::printable;

/// Each row's malware family, or its value in any other column that figures are broken down by.
/// No model sees it.
///
/// ```
/// let families = qmal_core::Families::new("family", [Some("fusob"), None, Some("airpush")]);
/// assert_eq!(families.names(), ["airpush", "fusob"]);
/// assert_eq!([0, 1].map(|row| families.of(row)), [Some(1), None]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Families {
    column: String,
    names: Arc<[String]>,
    of_row: Arc<[Option<usize>]>,
}

impl Families {
    /// The name of the `column`, and each row's value in it, if it has one.
    pub fn new<'a>(column: &str, values: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        let values = Vec::from_iter(values);
        let distinct = foldhash::HashSet::from_iter(values.iter().flatten().copied());
        let names = Vec::from_iter(BTreeSet::from_iter(distinct));
        Self {
            column: printable(column).into(),
            of_row: values.iter().map(|value| names.binary_search(value.as_ref()?).ok()).collect(),
            names: names.iter().map(|name| printable(name).into()).collect(),
        }
    }

    /// The name of the column.
    pub fn column(&self) -> &str {
        &self.column
    }

    /// The values in alphabetical order. A subset of the rows keeps them all.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// A row's position among the [`names`](Self::names), if the row exists and has a value.
    pub fn of(&self, row: usize) -> Option<usize> {
        self.of_row.get(row).copied()?.filter(|&family| family < self.names.len())
    }

    /// These rows, in this order.
    #[must_use]
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        Self { of_row: rows.iter().map(|&row| self.of(row)).collect(), ..self.clone() }
    }

    pub(crate) fn rows(&self) -> usize {
        self.of_row.len()
    }
}
