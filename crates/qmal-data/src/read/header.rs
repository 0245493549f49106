//! A file's column names, and finding a column by name.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashMapExt};

use crate::names::{NameKey, folded, letters};
use crate::{Cell, Error, Place, Result};

const UNNAMED: &str = "Unnamed: ";

pub(crate) struct Header {
    pub path: PathBuf,
    /// Distinct and not empty.
    pub names: Vec<String>,
    /// The columns from this one on tell about a row, and are not features unless the user says so.
    pub first_fact: usize,
    /// Whether those before it have no names of their own, so that only their places tell them apart.
    pub is_positional: bool,
    /// The column that the format has for the time.
    pub time: Option<usize>,
    pub place: fn(usize) -> Place,
    exact: HashMap<NameKey, usize>,
    /// By [`folded`] name; `None` where several columns share it.
    alike: HashMap<NameKey, Option<u32>>,
}

impl Header {
    pub(super) fn new(path: &Path, names: Vec<String>, place: fn(usize) -> Place) -> Self {
        let (path, width) = (path.into(), names.len());
        let (exact, alike) = (HashMap::with_capacity(width), HashMap::with_capacity(width));
        let mut header = Self {
            path,
            names: Vec::new(),
            first_fact: width,
            is_positional: false,
            time: None,
            place,
            exact,
            alike,
        };
        header.extend(names);
        header
    }

    /// Names empty and repeated cells as pandas does: `Unnamed: 0`, and `size`, `size.1`.
    pub(super) fn extend(&mut self, names: Vec<String>) {
        let mut repeats = HashMap::default();
        for (column, mut name) in (self.names.len()..).zip(names) {
            if name.is_empty() {
                name = format!("{UNNAMED}{column}");
            }
            while *self.exact.entry(NameKey::of(&name)).or_insert(column) != column {
                let repeat = repeats.entry(NameKey::of(&name)).or_insert(0_usize);
                *repeat += 1;
                name = format!("{name}.{repeat}");
            }
            let alike = self.alike.entry(NameKey::of(&folded(&name)));
            alike.and_modify(|only| *only = None).or_insert(Some(column as u32));
            self.names.push(name);
        }
    }

    pub(crate) fn is_unnamed(&self, column: usize) -> bool {
        self.names[column].starts_with(UNNAMED)
    }

    /// The column of this name, or else the only one of this name in another letter case.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        let exact = |name| self.exact.get(&NameKey::of(name)).copied();
        let alike =
            || self.alike.get(&NameKey::of(&folded(name.trim())))?.map(|only| only as usize);
        exact(name).or_else(|| exact(name.trim())).or_else(alike)
    }

    /// The columns whose [`letters`] are among the `usual` names, in the order of those.
    pub(crate) fn among(&self, usual: &[&str]) -> Vec<usize> {
        let rank = |name: &String| {
            let name = letters(name);
            usual.iter().position(|usual| *usual == name)
        };
        let mut found: Vec<_> =
            self.names.iter().zip(0..).filter_map(|(name, at)| Some((rank(name)?, at))).collect();
        found.sort_unstable();
        found.into_iter().map(|(_, column)| column).collect()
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
