//! A file's column names, and finding a column by name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use qmal_core::{Names, Setting};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::names::{folded, letters};
use crate::{Cell, Error, Place, Result};

const UNNAMED: &str = "Unnamed: ";
/// The columns of a matrix without names are this and their positions.
const STEM: &str = "x";
/// What a column takes in the index, the layout and the data set, apart from its name.
const BYTES_PER_COLUMN: usize = 48;

/// Whether a file counts lines or rows.
type Numbering = fn(usize) -> Place;

pub(crate) struct Header {
    pub path: PathBuf,
    /// Distinct and not empty.
    pub names: Arc<Names>,
    /// This many columns at the start are called `x0`, `x1` and so on, which is no usual name and
    /// needs no index.
    pub numbered: usize,
    /// The first column of metadata, such as ids and times. Those are features only on request.
    pub first_metadata: usize,
    /// Whether the features have no names, so that only their positions tell them apart.
    pub is_positional: bool,
    /// The column that the format has for the time.
    pub time: Option<usize>,
    /// Each joined file, with the first column that it added.
    pub(super) origins: Vec<(usize, PathBuf)>,
    pub place: Numbering,
    /// In a format whose rows name their cells and leave zeros out, the key that orders the columns.
    pub(super) rank: Option<fn(&str) -> u64>,
    /// The files of a table that has several.
    pub(super) stacked: Vec<(PathBuf, Numbering)>,
    /// The hash of each [`folded`] name with its column, sorted by hash and then by name.
    /// For a million names, sorting is several times quicker than filling a map.
    index: Vec<(u64, u32)>,
}

impl Header {
    pub(super) fn new(path: &Path, names: impl Into<Names>, place: Numbering) -> Self {
        let mut header = Self::unindexed(path, names.into(), place);
        header.settle_from(0);
        header
    }

    /// The header of a matrix without names.
    pub(super) fn positional(path: &Path, width: usize, place: Numbering) -> Self {
        let header = Self::unindexed(path, Names::numbered(STEM, width), place);
        Self { numbered: width, is_positional: true, ..header }
    }

    fn unindexed(path: &Path, names: Names, place: Numbering) -> Self {
        Self {
            path: path.into(),
            first_metadata: names.len(),
            names: Arc::new(names),
            numbered: 0,
            is_positional: false,
            time: None,
            origins: Vec::new(),
            place,
            rank: None,
            stacked: Vec::new(),
            index: Vec::new(),
        }
    }

    pub(super) fn extend(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        let first = self.names.len();
        Arc::make_mut(&mut self.names).extend(names);
        self.settle_from(first);
    }

    /// Indexes new names, and calls empty and repeated ones as pandas does: `Unnamed: 0`, and `size`,
    /// `size.1`.
    fn settle_from(&mut self, mut first: usize) {
        let new = first..self.names.len();
        if new.clone().any(|column| self.names[column].is_empty()) {
            let named = |(column, name): (usize, &str)| match name {
                "" => format!("{UNNAMED}{column}"),
                name => name.into(),
            };
            self.names = Arc::new(self.names.iter().enumerate().map(named).collect());
        }
        if new.into_iter().any(|column| self.find_numbered(&self.names[column]).is_some()) {
            (self.numbered, first) = (0, 0);
        }
        self.index_from(first);
        let name = |entry: (u64, u32)| &self.names[entry.1 as usize];
        let repeats =
            |pair: &[(u64, u32)]| pair[0].0 == pair[1].0 && name(pair[0]) == name(pair[1]);
        if self.index.windows(2).any(repeats) {
            self.names = Arc::new(with_repeats_numbered(&self.names));
            self.index_from(self.numbered);
        }
    }

    fn index_from(&mut self, first: usize) {
        let Self { names, index, numbered, .. } = self;
        index.truncate(first - *numbered);
        index.par_extend(
            (first..names.len()).into_par_iter().map(|at| (hash(&names[at]), at as u32)),
        );
        let name = |entry: &(u64, u32)| &names[entry.1 as usize];
        index[first - *numbered..].par_sort_unstable_by_key(|entry| entry.0);
        // Nearly all is in order by now, which a stable sort sees in one pass.
        index.sort_by(|left, right| left.0.cmp(&right.0).then_with(|| name(left).cmp(name(right))));
    }

    /// The memory that these columns take until their table is finished.
    pub(super) fn peak_bytes(names: &Names) -> usize {
        BYTES_PER_COLUMN * names.len() + names.bytes()
    }

    pub(crate) fn is_unnamed(&self, column: usize) -> bool {
        self.names[column].starts_with(UNNAMED)
    }

    /// The column of this name, or else the only one of this name in another letter case.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        let alike = |name: &str| {
            let hash = hash(name);
            let from = &self.index[self.index.partition_point(|entry| entry.0 < hash)..];
            &from[..from.partition_point(|entry| entry.0 == hash)]
        };
        let own = |entry: &(u64, u32)| &self.names[entry.1 as usize];
        let exact = |name: &str| {
            let alike = alike(name);
            alike.binary_search_by(|entry| own(entry).cmp(name)).ok().map(|at| alike[at])
        };
        let only = || match alike(name.trim()) {
            [only] if folded(own(only)) == folded(name.trim()) => Some(*only),
            _ => None,
        };
        let indexed = exact(name).or_else(|| exact(name.trim())).or_else(only);
        indexed.map(|entry| entry.1 as usize).or_else(|| self.find_numbered(name.trim()))
    }

    fn find_numbered(&self, name: &str) -> Option<usize> {
        let name = (self.numbered > 0).then(|| folded(name))?;
        let column = name.strip_prefix(STEM)?.parse().ok()?;
        (column < self.numbered && self.names[column] == *name).then_some(column)
    }

    /// The columns whose [`letters`] are among the `usual` names, in the order of those.
    pub(crate) fn among(&self, usual: &[&str]) -> Vec<usize> {
        let ranked = |column: usize| {
            let name = letters(&self.names[column]);
            Some((usual.iter().position(|usual| *usual == name)?, column))
        };
        let named = (self.numbered..self.names.len()).into_par_iter();
        let mut found: Vec<_> = named.filter_map(ranked).collect();
        found.sort_unstable();
        found.into_iter().map(|(_, column)| column).collect()
    }

    /// The column that an option names.
    pub(crate) fn require(&self, option: Setting, name: &str) -> Result<usize> {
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
            return self.names_of(0..self.names.len());
        }
        let name = name.to_lowercase();
        let unlikeness = |other: &str| -strsim::jaro_winkler(&name, &other.to_lowercase());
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
        columns.into_iter().map(|column| self.names[column].to_owned()).collect()
    }

    /// Packs a line and the number of its file into one number, which [`Self::cell`] unpacks.
    pub(super) fn stacked_line(&self, file: usize, line: usize) -> usize {
        line * self.stacked.len() + file
    }

    pub(crate) fn cell(&self, line: usize, column: usize, value: &str) -> Cell {
        let files = self.stacked.len().max(1);
        let (path, place) =
            self.stacked.get(line % files).cloned().unwrap_or((self.path.clone(), self.place));
        Cell {
            path,
            place: place(line / files),
            column: self.names[column].to_owned(),
            origin: self
                .origins
                .iter()
                .rfind(|file| file.0 <= column)
                .map(|file| file.1.as_path().into()),
            value: value.to_owned(),
        }
    }
}

fn hash(name: &str) -> u64 {
    xxh3_64(folded(name).as_bytes())
}

fn with_repeats_numbered(names: &Names) -> Names {
    let mut repeats = HashMap::<String, usize>::default();
    let distinct = |name: &str| {
        let mut name = name.to_owned();
        while let Some(count) = repeats.get_mut(&name) {
            *count += 1;
            name = format!("{name}.{count}");
        }
        repeats.insert(name.clone(), 0);
        name
    };
    names.iter().map(distinct).collect()
}
