//! One file of labels, times or ids, whose rows are matched with a table's by a key or by their order.

use std::collections::VecDeque;

use foldhash::HashMap;
use qmal_core::Context;

use super::{Header, Reader, Reading, require};
use crate::error::shown;
use crate::names::{KEY_NAMES, LABEL_NAMES, folded};
use crate::text::Notation;
use crate::{Error, Place, Result};

/// The cells of one row that are joined.
type Facts = Vec<String>;

pub(super) struct Companion {
    pub reader: Reader,
    /// Words for the columns that are joined, whose names are new, and for the key.
    readings: Vec<Reading>,
    matching: Matching,
}

enum Matching {
    InOrder {
        waiting: VecDeque<Facts>,
    },
    /// `key` is the table's column, and `width` the number of cells in a row of facts.
    ByKey {
        key: usize,
        width: usize,
        rows: HashMap<String, Facts>,
        has_matched: bool,
    },
}

impl Companion {
    pub(super) fn new(reader: Reader) -> Self {
        let matching = Matching::InOrder { waiting: VecDeque::new() };
        Self { reader, readings: Vec::new(), matching }
    }

    /// Settles which columns are joined to the `table`, and returns their names.
    pub(super) fn new_columns(&mut self, table: &Header) -> Vec<String> {
        let names = &self.reader.header.names;
        let is_new = |name: &String| table.find(name).is_none();
        let reading = |name| if is_new(name) { Reading::Words } else { Reading::Nothing };
        self.readings = names.iter().map(reading).collect();
        names.iter().filter(|name| is_new(name)).cloned().collect()
    }

    /// For a file that the user named: matches rows by `id`, or another key, if both files have it.
    pub(super) fn match_by_key(
        &mut self,
        table: &Header,
        id: Option<&str>,
        context: &Context,
    ) -> Result<()> {
        let header = &self.reader.header;
        let shared = |column: usize| Some((column, table.find(&header.names[column])?));
        if let Some((column, _)) = header.among(LABEL_NAMES[0]).into_iter().find_map(shared) {
            let (name, table) = (shown(&header.names[column]), table.path.display());
            let reason = format_args!(
                "{table} has a column `{name}` of its own; rename this one, and give it to --label"
            );
            return Err(Error::malformed(&header.path, reason));
        }
        let named = id.and_then(|id| header.find(id));
        let Some((own, key)) = named.into_iter().chain(header.among(KEY_NAMES)).find_map(shared)
        else {
            return Ok(());
        };
        let width = self.readings.iter().filter(|&&reading| reading == Reading::Words).count();
        self.readings[own] = Reading::Words;
        let rows = self.read_by_key(own, context)?;
        self.matching = Matching::ByKey { key, width, rows, has_matched: false };
        Ok(())
    }

    fn read_by_key(&mut self, own: usize, context: &Context) -> Result<HashMap<String, Facts>> {
        let chunks = self.reader.read_all(&self.readings, context)?;
        let Reader { header, notation, .. } = &self.reader;
        require(&header.path, chunks.iter().map(|chunk| 2 * chunk.peak_bytes()).sum(), context)?;
        let mut rows = HashMap::default();
        for chunk in &chunks {
            for (&line, words) in chunk.lines.iter().zip(chunk.words_by_row()) {
                let (key, facts): (Vec<_>, Vec<_>) =
                    words.into_iter().partition(|word| word.0 == own);
                let facts: Facts = facts.into_iter().map(|(_, text)| text.into()).collect();
                let (name, text) = (shown(&header.names[own]), key.first().map_or("", |key| key.1));
                let fault = |reason| Error::in_row(&header.path, (header.place)(line), reason);
                let key = plain(text, *notation).ok_or_else(|| {
                    fault(format!("`{name}`, by which rows are matched, is empty"))
                })?;
                if *rows.entry(key).or_insert_with(|| facts.clone()) != facts {
                    return Err(fault(format!(
                        "`{}` has other values above, and rows are matched by `{name}`",
                        shown(text)
                    )));
                }
            }
        }
        Ok(rows)
    }

    /// The table's column by which rows are matched.
    pub(super) fn key(&self) -> Option<usize> {
        match self.matching {
            Matching::ByKey { key, .. } => Some(key),
            Matching::InOrder { .. } => None,
        }
    }

    /// The facts of the table's next row, or none past the file's end. An unknown `key` has empty ones.
    pub(super) fn next_row(
        &mut self,
        key: &str,
        notation: Notation,
        context: &Context,
    ) -> Result<Option<Facts>> {
        match &mut self.matching {
            Matching::ByKey { width, rows, has_matched, .. } => {
                let found = plain(key, notation).and_then(|key| rows.get(&key));
                *has_matched |= found.is_some();
                Ok(Some(found.cloned().unwrap_or_else(|| vec![String::new(); *width])))
            }
            Matching::InOrder { waiting } => {
                while waiting.is_empty() {
                    let chunks = self.reader.read_some(&self.readings, context)?;
                    if chunks.is_empty() {
                        break;
                    }
                    let rows = chunks.iter().flat_map(|chunk| chunk.words_by_row());
                    waiting.extend(rows.map(|row| row.iter().map(|word| word.1.into()).collect()));
                }
                Ok(waiting.pop_front())
            }
        }
    }

    /// Fails if the file has more than the table's `rows`, or none of its keys.
    pub(super) fn check_ended(
        &mut self,
        rows: usize,
        table: &Header,
        context: &Context,
    ) -> Result<()> {
        match self.matching {
            Matching::ByKey { key, has_matched: false, .. } if rows > 0 => {
                let (name, table) = (shown(&table.names[key]), table.path.display());
                let reason = format_args!("no `{name}` of its own occurs in {table}");
                Err(Error::malformed(&self.reader.header.path, reason))
            }
            Matching::ByKey { .. } => Ok(()),
            Matching::InOrder { .. } => match self.next_row("", Notation::PLAIN, context)? {
                Some(_) => Err(self.mismatch(format_args!("more than {rows}"), table)),
                None => Ok(()),
            },
        }
    }

    pub(super) fn mismatch(&self, count: std::fmt::Arguments<'_>, table: &Header) -> Error {
        let (header, table) = (&self.reader.header, table.path.display());
        let has_lines = matches!((header.place)(0), Place::Line(_));
        let below = if has_lines { " below its header" } else { "" };
        let reason =
            format_args!("it has {count} rows{below}, but needs one for each row of {table}");
        Error::malformed(&header.path, reason)
    }
}

/// A key in the one form in which it is compared.
fn plain(key: &str, notation: Notation) -> Option<String> {
    notation.category(key).map(|key| folded(&key))
}
