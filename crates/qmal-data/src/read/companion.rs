//! One file of labels, times or ids, whose rows are matched with a table's by a key or by their order.

use std::collections::VecDeque;

use foldhash::HashMap;
use qmal_core::Context;

use super::{Chunk, Header, Reader, Reading, Request, require};
use crate::error::shown;
use crate::names::{KEY_ENDINGS, KEY_NAMES, LABEL_NAMES, folded, letters};
use crate::text::Notation;
use crate::{Error, Place, Result, TableOptions};

pub(super) struct Companion {
    pub reader: Reader,
    /// Each column that is joined, ascending, with its place in the table.
    joined: Vec<(usize, usize)>,
    /// The column of keys, here and in the table.
    key: Option<(usize, usize)>,
    /// Those that have been read. Without a lookup, they leave as they are matched.
    rows: VecDeque<Row>,
    lookup: Option<Lookup>,
}

struct Row {
    line: usize,
    key: String,
    /// A cell for each column that is joined.
    facts: Vec<String>,
}

#[derive(Default)]
struct Lookup {
    /// The first row of each [`plain`] key, and any later one with other facts.
    rows: HashMap<String, (usize, Option<usize>)>,
    has_matched: bool,
}

impl Companion {
    pub(super) fn new(reader: Reader) -> Self {
        Self { reader, joined: Vec::new(), key: None, rows: VecDeque::new(), lookup: None }
    }

    /// Adds its new columns to the `table`. If the user named the file, its labels replace any that
    /// the table has under the same name, and its rows may be in any order.
    pub(super) fn widen(
        &mut self,
        table: &mut Header,
        options: &TableOptions,
        context: &Context,
    ) -> Result<()> {
        let (header, is_named) = (&self.reader.header, options.labels.is_some());
        self.key = shared_key(header, table, options.id.as_deref());
        let mut labels = header.among(&LABEL_NAMES.concat());
        labels.extend(options.label.as_ref().and_then(|name| header.find(name)));
        let mut new = Vec::new();
        for (column, name) in header.names.iter().enumerate() {
            match table.find(name) {
                Some(own) if is_named && labels.contains(&column) => {
                    self.joined.push((column, own))
                }
                Some(_) => {}
                None => {
                    self.joined.push((column, table.names.len() + new.len()));
                    new.push(name.clone());
                }
            }
        }
        table.origins.push((table.names.len(), header.path.clone()));
        table.extend(new);
        if is_named && self.key.is_some() { self.read_whole(context) } else { Ok(()) }
    }

    fn read_whole(&mut self, context: &Context) -> Result<()> {
        let chunks = self.reader.read_all(&self.readings(), context)?;
        let bytes = chunks.iter().map(|chunk| 2 * chunk.peak_bytes()).sum();
        require(&self.reader.header.path, bytes, context)?;
        self.hold(&chunks);
        let mut lookup = Lookup::default();
        for (number, row) in self.rows.iter().enumerate() {
            let Some(key) = plain(&row.key, self.reader.notation) else { continue };
            let (first, rival) = lookup.rows.entry(key).or_insert((number, None));
            *rival = rival.or((self.rows[*first].facts != row.facts).then_some(number));
        }
        self.lookup = Some(lookup);
        Ok(())
    }

    fn readings(&self) -> Vec<Reading> {
        let mut readings = vec![Reading::Nothing; self.reader.header.names.len()];
        self.joined.iter().chain(&self.key).for_each(|&(own, _)| readings[own] = Reading::Words);
        readings
    }

    fn hold(&mut self, chunks: &[Chunk]) {
        for (&line, words) in
            chunks.iter().flat_map(|chunk| chunk.lines.iter().zip(chunk.words_by_row()))
        {
            let cell = |&(column, _): &(usize, usize)| {
                let at = words.binary_search_by_key(&column, |word| word.0);
                at.map_or("", |at| words[at].1).to_owned()
            };
            let key = self.key.as_ref().map(cell).unwrap_or_default();
            self.rows.push_back(Row { line, key, facts: self.joined.iter().map(cell).collect() });
        }
    }

    /// The table's column by which rows are matched, or their order is checked.
    pub(super) fn key(&self) -> Option<usize> {
        self.key.map(|(_, column)| column)
    }

    /// The table's columns that this file fills.
    pub(super) fn targets(&self) -> impl Iterator<Item = usize> {
        self.joined.iter().map(|&(_, column)| column)
    }

    /// The file, and how its rows are matched.
    pub(super) fn description(&self) -> String {
        let header = &self.reader.header;
        let key = self.key.filter(|_| self.lookup.is_some());
        let by = key.map_or("order".into(), |(own, _)| format!("`{}`", shown(&header.names[own])));
        format!("{} (by {by})", header.path.display())
    }

    /// A cell for each of the [`targets`](Self::targets), for the table's row of this `number` and `key`.
    pub(super) fn facts(
        &mut self,
        number: usize,
        key: &str,
        request: &Request<'_>,
    ) -> Result<Vec<String>> {
        let (wanted, table) = (plain(key, request.notation), request.header.path.display());
        let Some(lookup) = &mut self.lookup else {
            let row = self.next_row(request.context)?;
            let row =
                row.ok_or_else(|| self.mismatch(format_args!("only {number}"), request.header))?;
            if wanted
                .zip(plain(&row.key, self.reader.notation))
                .is_some_and(|keys| keys.0 != keys.1)
            {
                let header = &self.reader.header;
                return Err(Error::OtherOrder {
                    path: header.path.clone(),
                    place: (header.place)(row.line),
                    table: request.header.path.clone(),
                    keys: Box::new([row.key, key.into()]),
                });
            }
            return Ok(row.facts);
        };
        // Files in one order need no keys that tell their rows apart.
        let beside = self.rows.get(number).filter(|row| row.key == key).map(|_| (number, None));
        let found = beside.or_else(|| lookup.rows.get(&wanted?).copied());
        lookup.has_matched |= found.is_some();
        match found {
            None => Ok(vec![String::new(); self.joined.len()]),
            Some((row, None)) => Ok(self.rows[row].facts.clone()),
            Some((_, Some(rival))) => Err(self.fault(
                &self.rows[rival],
                format_args!(
                    "has other values above, and the rows of {table} are in another order"
                ),
            )),
        }
    }

    fn next_row(&mut self, context: &Context) -> Result<Option<Row>> {
        while self.rows.is_empty() {
            let chunks = self.reader.read_some(&self.readings(), context)?;
            if chunks.is_empty() {
                break;
            }
            self.hold(&chunks);
        }
        Ok(self.rows.pop_front())
    }

    /// Fails if the file has more than the table's `rows`, or none of its keys.
    pub(super) fn check_ended(&mut self, rows: usize, request: &Request<'_>) -> Result<()> {
        let table = request.header;
        match self.lookup.as_ref().zip(self.key) {
            Some((lookup, (own, key))) if !lookup.has_matched && rows > 0 => {
                let header = &self.reader.header;
                let reason = format_args!(
                    "no value of its `{}` occurs in `{}` of {}; rename the column to match rows by their order",
                    shown(&header.names[own]),
                    shown(&table.names[key]),
                    table.path.display()
                );
                Err(Error::malformed(&header.path, reason))
            }
            Some(_) => Ok(()),
            None => match self.next_row(request.context)? {
                Some(_) => Err(self.mismatch(format_args!("more than {rows}"), table)),
                None => Ok(()),
            },
        }
    }

    fn fault(&self, row: &Row, reason: std::fmt::Arguments<'_>) -> Error {
        let header = &self.reader.header;
        Error::in_row(
            &header.path,
            (header.place)(row.line),
            format_args!("`{}` {reason}", shown(&row.key)),
        )
    }

    fn mismatch(&self, count: std::fmt::Arguments<'_>, table: &Header) -> Error {
        let (header, table) = (&self.reader.header, table.path.display());
        let has_lines = matches!((header.place)(0), Place::Line(_));
        let below = if has_lines { " below its header" } else { "" };
        let reason =
            format_args!("it has {count} rows{below}, but needs one for each row of {table}");
        Error::malformed(&header.path, reason)
    }
}

/// The columns of a file that may say which sample a row is about, the likeliest first.
pub(super) fn key_columns(header: &Header, id: Option<&str>) -> Vec<usize> {
    let ends_so = |&column: &usize| {
        let name = letters(&header.names[column]);
        KEY_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    let named = id.and_then(|id| header.find(id)).into_iter();
    named
        .chain(header.among(&KEY_NAMES.concat()))
        .chain((0..header.names.len()).filter(ends_so))
        .collect()
}

/// A key's column in each file, under one name or else under two that mean the same.
fn shared_key(own: &Header, table: &Header, id: Option<&str>) -> Option<(usize, usize)> {
    let same = |column: usize| Some((column, table.find(&own.names[column])?));
    let alike = |names: &&[&str]| Some((*own.among(names).first()?, *table.among(names).first()?));
    key_columns(own, id).into_iter().find_map(same).or_else(|| KEY_NAMES.iter().find_map(alike))
}

/// A key in the one form in which it is compared.
fn plain(key: &str, notation: Notation) -> Option<String> {
    notation.category(key).map(|key| folded(&key).into())
}
