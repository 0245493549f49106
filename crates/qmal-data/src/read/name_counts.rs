//! How the names in the rows of a JSON or LIBSVM file compare with a model's.

use foldhash::{HashMap, HashSet};

use super::{Chunk, Content};
use crate::names::{LABEL_NAMES, NameKey, folded};
use crate::{RowNames, UnknownNames, limits};

/// Follows a file's rows as they are parsed. Names go by the numbers that the collector gave them.
#[derive(Default)]
pub(crate) struct NameCounts {
    /// The numbers below this are the model's columns. Those above are ids.
    model_names: u32,
    /// The names that have capitals, by their [`folded`] form; `None` where several share one.
    by_folded: HashMap<NameKey, Option<u32>>,
    /// The columns that are missing, and not 0, in a row that leaves them out.
    never_zero: Vec<u32>,
    /// By number, the last row that had the name, from 1; 0 if none had.
    last_row: Vec<usize>,
    /// The rows that have ended.
    rows: usize,
    current: RowNames,
    /// The current row's cells whose names are in another letter case.
    recased: Vec<(u32, Content<'static>)>,
    /// The rows of the batch that is being read, or was read last.
    pub batch: Vec<RowNames>,
    known_cells: usize,
    has_zero: bool,
    has_other_names: bool,
    unknown: HashSet<NameKey>,
    examples: Vec<String>,
}

impl NameCounts {
    /// `names` are in the order of their numbers, and start with the model's.
    pub(super) fn new<'a>(
        names: impl Iterator<Item = &'a str>,
        model_names: usize,
        never_zero: Vec<u32>,
    ) -> Self {
        let mut counts = Self { model_names: model_names as u32, never_zero, ..Self::default() };
        for (number, name) in (0..).zip(names) {
            counts.last_row.push(0);
            let folded = folded(name);
            if folded != name {
                let entry = counts.by_folded.entry(NameKey::of(&folded));
                entry.and_modify(|only| *only = None).or_insert(Some(number));
            }
        }
        counts
    }

    pub(super) fn add_known(&mut self, number: u32, content: &Content<'_>) {
        self.last_row[number as usize] = self.rows + 1;
        if number < self.model_names {
            self.known_cells += 1;
            self.has_zero |= *content == Content::Number(0.0);
            self.current.known += usize::from(!matches!(content, Content::Number(x) if x.is_nan()));
        }
    }

    /// Takes a cell whose name is not among `numbers`, though it may be in another letter case.
    pub(super) fn add_other(
        &mut self,
        name: &str,
        content: &Content<'_>,
        numbers: &HashMap<NameKey, u32>,
    ) {
        let folded = folded(name.trim());
        let key = NameKey::of(&folded);
        if let (Some(&number), None) | (None, Some(&Some(number))) =
            (numbers.get(&key), self.by_folded.get(&key))
        {
            let content = match content {
                Content::Number(value) => Content::Number(*value),
                Content::Word(text) => text.to_string().into(),
            };
            self.recased.push((number, content));
        } else if !LABEL_NAMES[0].contains(&&*folded) {
            self.has_other_names = true;
            // A word is a hash, a path or a date, and a zero says nothing.
            if matches!(content, Content::Number(value) if value.abs() > 0.0) {
                self.add_unknown(name, key);
            }
        }
    }

    fn add_unknown(&mut self, name: &str, key: NameKey) {
        self.current.unknown += 1;
        let is_new = self.unknown.len() < limits::COLUMNS && self.unknown.insert(key);
        if is_new && self.examples.len() < UnknownNames::EXAMPLES {
            self.examples.push(name.into());
        }
    }

    /// Completes the row in `chunk`. An exact name wins over one in another letter case.
    pub(super) fn end_row(&mut self, chunk: &mut Chunk) {
        let row = self.rows + 1;
        for (number, content) in std::mem::take(&mut self.recased) {
            if self.last_row[number as usize] != row {
                self.add_known(number, &content);
                chunk.hold(number as usize, &content);
            }
        }
        for &number in &self.never_zero {
            if self.last_row[number as usize] != row {
                chunk.hold(number as usize, &Content::MISSING);
            }
        }
        self.batch.push(std::mem::take(&mut self.current));
        self.rows = row;
    }

    pub(super) fn has_seen(&self, number: u32) -> bool {
        self.last_row[number as usize] > 0
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    /// Whether the rows have names, but none of the model's.
    pub(crate) fn has_only_other_names(&self) -> bool {
        self.has_other_names && self.known_cells == 0
    }

    /// Whether every row has the same names and zeros are written out, as in a table with a header.
    pub(crate) fn writes_every_cell(&self) -> bool {
        let seen = (0..self.model_names).filter(|&number| self.has_seen(number)).count();
        self.has_zero && self.known_cells == seen * self.rows
    }

    pub(crate) fn unknown(&self) -> UnknownNames {
        UnknownNames { count: self.unknown.len(), examples: self.examples.clone() }
    }
}
