//! A file's column names, and finding a column by name.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashMapExt};

use crate::names::folded;
use crate::{Cell, Error, Place, Result};

const UNNAMED: &str = "Unnamed: ";

pub(crate) struct Header {
    pub path: PathBuf,
    /// Distinct and not empty.
    pub names: Vec<String>,
    /// The columns from this one on tell about a row, and are not features unless the user says so.
    pub first_fact: usize,
    /// The column that the format has for the time.
    pub time: Option<usize>,
    pub place: fn(usize) -> Place,
    exact: HashMap<String, usize>,
    /// By [`folded`] name; `None` where several columns share it.
    alike: HashMap<String, Option<usize>>,
}

impl Header {
    /// Names empty and repeated cells as pandas does: `Unnamed: 0`, and `size`, `size.1`.
    pub(super) fn new(path: &Path, mut names: Vec<String>, place: fn(usize) -> Place) -> Self {
        let (mut exact, mut alike) =
            (HashMap::with_capacity(names.len()), HashMap::with_capacity(names.len()));
        let mut repeats = HashMap::default();
        for (column, name) in names.iter_mut().enumerate() {
            if name.is_empty() {
                *name = format!("{UNNAMED}{column}");
            }
            while exact.contains_key(name) {
                let repeat = repeats.entry(name.clone()).or_insert(0_usize);
                *repeat += 1;
                *name = format!("{name}.{repeat}");
            }
            exact.insert(name.clone(), column);
            alike.entry(folded(name)).and_modify(|only| *only = None).or_insert(Some(column));
        }
        Self { path: path.into(), first_fact: names.len(), time: None, place, names, exact, alike }
    }

    pub(crate) fn is_unnamed(&self, column: usize) -> bool {
        self.names[column].starts_with(UNNAMED)
    }

    /// The column of this name, or else the only one of this name in another letter case.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        let exact = self.exact.get(name).or_else(|| self.exact.get(name.trim()));
        exact.copied().or_else(|| *self.alike.get(&folded(name.trim()))?)
    }

    /// The column that an option names.
    pub(crate) fn require(&self, option: &'static str, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| Error::UnknownColumn {
            path: self.path.clone(),
            option,
            name: name.to_owned(),
            choices: self.choices(name),
        })
    }

    /// All names or, in a wide table, the few that are most like `name`, and the first and last.
    pub(crate) fn choices(&self, name: &str) -> Vec<String> {
        const ALL_UP_TO: usize = 30;
        const NEAREST: usize = 6;
        if self.names.len() <= ALL_UP_TO {
            return self.names.clone();
        }
        let name = name.to_lowercase();
        let unlikeness = |other: &String| -strsim::jaro_winkler(&name, &other.to_lowercase());
        let mut ranked: Vec<_> = self.names.iter().map(unlikeness).zip(0..).collect();
        ranked.sort_by(|left, right| left.0.total_cmp(&right.0));
        let mut columns: Vec<usize> = ranked[..NEAREST].iter().map(|&(_, column)| column).collect();
        for edge in [0, self.names.len() - 1] {
            if !columns.contains(&edge) {
                columns.push(edge);
            }
        }
        self.names_of(columns)
    }

    pub(crate) fn names_of(&self, columns: impl IntoIterator<Item = usize>) -> Vec<String> {
        columns.into_iter().map(|column| self.names[column].clone()).collect()
    }

    pub(crate) fn cell(&self, line: usize, column: usize, value: &str) -> Cell {
        Cell {
            path: self.path.clone(),
            place: (self.place)(line),
            column: self.names[column].clone(),
            value: value.to_owned(),
        }
    }
}
