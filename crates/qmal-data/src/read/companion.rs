//! One file of labels, times or ids, whose rows are matched with a table's by a key or by their order.

use std::collections::VecDeque;

use foldhash::HashMap;
use qmal_core::Context;

use super::key::{Agreement, Keys, plain};
use super::{Chunk, Content, Header, Reader, Reading, Request, require};
use crate::error::shown;
use crate::names::is_label_name;
use crate::{Error, Place, Result, TableOptions};

/// Of the columns that the table has under the same name, only the first few are tried as keys.
const NAMESAKES_TRIED: usize = 32;

pub(super) struct Companion {
    pub reader: Reader,
    /// Whether the user named the file, so that its rows may be in any order.
    is_named: bool,
    /// The columns that are read, ascending.
    columns: Vec<Column>,
    /// The table's id column.
    id: Option<usize>,
    /// The places in `columns` that may hold the key, until the table's first rows have settled it.
    candidates: Vec<(usize, Keys)>,
    key: Option<Key>,
    /// Those that have been read. Without a lookup, they leave as they are matched.
    rows: VecDeque<Row>,
    lookup: Option<Lookup>,
}

struct Column {
    /// Its place in the file, and in the table.
    own: usize,
    in_table: usize,
    /// Whether it gives the table its cells. Otherwise the table has a column of the same name.
    fills: bool,
}

#[derive(Clone, Copy)]
struct Key {
    /// The place in a [`Row`].
    cell: usize,
    in_table: usize,
    /// Whether the table's column is read as words, so that long numbers keep every digit.
    is_exact: bool,
}

struct Row {
    line: usize,
    /// One for each column that is read.
    cells: Vec<String>,
}

#[derive(Default)]
struct Lookup {
    /// The first row of each key, and any later one with other cells.
    rows: HashMap<String, (usize, Option<usize>)>,
    has_matched: bool,
}

impl Companion {
    pub(super) fn new(reader: Reader, is_named: bool) -> Self {
        let (columns, candidates, rows) = Default::default();
        Self { reader, is_named, columns, id: None, candidates, key: None, rows, lookup: None }
    }

    /// Adds its new columns to the `table`. The labels of a named file replace any of the same name.
    pub(super) fn widen(
        &mut self,
        table: &mut Header,
        options: &TableOptions,
        context: &Context,
    ) -> Result<()> {
        let header = &self.reader.header;
        let find = |header: &Header, name: &Option<String>| header.find(name.as_deref()?);
        let (label, own_id) = (find(header, &options.label), find(header, &options.id));
        self.id = find(table, &options.id);
        let (mut new, mut namesakes, mut tried) = (Vec::new(), 0, Vec::new());
        for (own, name) in header.names.iter().enumerate() {
            let (is_label, namesake) =
                (Some(own) == label || is_label_name(name), table.find(name));
            let fills = namesake.is_none() || (self.is_named && is_label);
            namesakes += usize::from(!fills);
            if fills || namesakes <= NAMESAKES_TRIED || Some(own) == own_id {
                tried.extend((!is_label).then_some(self.columns.len()));
                let in_table = namesake.unwrap_or(table.names.len() + new.len());
                new.extend(namesake.is_none().then_some(name));
                self.columns.push(Column { own, in_table, fills });
            }
        }
        table.origins.push((table.names.len(), header.path.clone()));
        table.extend(new);
        if options.labels_in_order || tried.is_empty() {
            return Ok(());
        }
        self.read_on(context)?;
        if let Some(cell) = self.columns.iter().position(|it| Some(it.own) == own_id && !it.fills) {
            self.key = Some(Key { cell, in_table: self.columns[cell].in_table, is_exact: true });
            return self.index(context);
        }
        tried.retain(|&cell| self.keys_of(cell).is_some());
        if self.is_named && !tried.is_empty() {
            self.read_whole(context)?;
        }
        self.candidates =
            tried.into_iter().filter_map(|cell| Some((cell, self.keys_of(cell)?))).collect();
        Ok(())
    }

    fn keys_of(&self, cell: usize) -> Option<Keys> {
        let key = |(number, row): (usize, &Row)| {
            Some((number, plain(&row.cells[cell], self.reader.notation, false)?))
        };
        Keys::of(self.rows.iter().enumerate().filter_map(key).collect())
    }

    /// Has the table read what a key may need, but for the columns that `can_read` rules out.
    pub(super) fn request(&self, readings: &mut [Reading], can_read: impl Fn(usize) -> bool) {
        let width = readings.len();
        let mut read_numbers = |column: usize| {
            if readings[column] == Reading::Nothing && can_read(column) {
                readings[column] = Reading::Numbers;
            }
        };
        self.key.iter().for_each(|key| read_numbers(key.in_table));
        let candidates = self.candidates.iter().map(|&(cell, _)| &self.columns[cell]);
        if !self.candidates.is_empty() {
            (0..width).for_each(read_numbers);
        }
        let namesakes = candidates.filter(|column| !column.fills).map(|column| column.in_table);
        let exact = self.key.filter(|key| key.is_exact).map(|key| key.in_table);
        namesakes.chain(exact).for_each(|column| readings[column] = Reading::Words);
    }

    /// Chooses the key by the values in the table's first `chunks`.
    pub(super) fn choose_key(&mut self, chunks: &[Chunk], request: &Request<'_>) -> Result<()> {
        if self.candidates.is_empty() || chunks.iter().all(|chunk| chunk.lines.is_empty()) {
            return Ok(());
        }
        let (header, table) = (&self.reader.header, request.header);
        let (theirs, mut pairs) = (Keys::of_table(chunks, request.notation), Vec::new());
        for (cell, keys) in std::mem::take(&mut self.candidates) {
            let Column { own, in_table, fills } = self.columns[cell];
            let found = keys.agreements((header, own), (table, &theirs), self.id);
            let by_name =
                (!fills && !header.is_unnamed(own)).then_some((Agreement::SameName, in_table));
            pairs.extend(found.chain(by_name).map(|(agreement, other)| {
                (agreement, Key { cell, in_table: other, is_exact: !fills && other == in_table })
            }));
        }
        match pairs.into_iter().rev().max_by_key(|&(agreement, key)| (agreement, key.is_exact)) {
            Some((Agreement::Doubtful, key)) if self.is_named => Err(self.unmatched(key, table)),
            Some((Agreement::Doubtful, _)) | None => Ok(()),
            Some((_, key)) => {
                self.key = Some(key);
                self.index(request.context)
            }
        }
    }

    /// Lets the rows of a named file be found by their keys. Those of others are only checked.
    fn index(&mut self, context: &Context) -> Result<()> {
        let Some(key) = self.key.filter(|_| self.is_named) else { return Ok(()) };
        self.read_whole(context)?;
        let mut lookup = Lookup::default();
        for (number, row) in self.rows.iter().enumerate() {
            let Some(found) = self.key_of(row) else { continue };
            let (first, rival) = lookup.rows.entry(found).or_insert((number, None));
            let differs =
                |cell: usize| cell != key.cell && self.rows[*first].cells[cell] != row.cells[cell];
            let mut filled = (0..self.columns.len()).filter(|&cell| self.columns[cell].fills);
            *rival = rival.or(filled.any(differs).then_some(number));
        }
        self.lookup = Some(lookup);
        Ok(())
    }

    fn key_of(&self, row: &Row) -> Option<String> {
        self.key.and_then(|key| plain(&row.cells[key.cell], self.reader.notation, key.is_exact))
    }

    fn readings(&self) -> Vec<Reading> {
        let mut readings = vec![Reading::Nothing; self.reader.header.names.len()];
        self.columns.iter().for_each(|column| readings[column.own] = Reading::Words);
        readings
    }

    fn read_whole(&mut self, context: &Context) -> Result<()> {
        let chunks = self.reader.read_all(&self.readings(), context)?;
        let bytes = chunks.iter().map(|chunk| 3 * chunk.peak_bytes()).sum();
        require(&self.reader.header.path, bytes, context)?;
        self.hold(&chunks);
        Ok(())
    }

    /// Reads until a row is held, or the file ends.
    fn read_on(&mut self, context: &Context) -> Result<()> {
        while self.rows.is_empty() {
            let chunks = self.reader.read_some(&self.readings(), context)?;
            if chunks.is_empty() {
                break;
            }
            self.hold(&chunks);
        }
        Ok(())
    }

    fn hold(&mut self, chunks: &[Chunk]) {
        for chunk in chunks {
            let (mut all, mut words) = (chunk.words().peekable(), Vec::new());
            for (row, &line) in chunk.lines.iter().enumerate() {
                words.clear();
                words.extend(std::iter::from_fn(|| all.next_if(|word| word.0 == row)));
                let cell = |column: &Column| {
                    let at = words.binary_search_by_key(&column.own, |word| word.1);
                    at.map_or("", |at| words[at].2).to_owned()
                };
                self.rows.push_back(Row { line, cells: self.columns.iter().map(cell).collect() });
            }
        }
    }

    /// The table's column by which its rows are matched.
    pub(super) fn key_column(&self) -> Option<usize> {
        self.key.map(|key| key.in_table)
    }

    /// The table's columns that this file fills.
    pub(super) fn targets(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().filter(|column| column.fills).map(|column| column.in_table)
    }

    /// The file, and how its rows are matched.
    pub(super) fn description(&self) -> String {
        let header = &self.reader.header;
        let name = |key: Key| format!("`{}`", shown(&header.names[self.columns[key.cell].own]));
        let by = self.key.filter(|_| self.lookup.is_some()).map_or("order".into(), name);
        format!("{} (by {by})", header.path.display())
    }

    /// Adds its `cells` to those of the table's row of this `number`.
    pub(super) fn join(
        &mut self,
        number: usize,
        cells: &mut Vec<(usize, Content<'_>)>,
        request: &Request<'_>,
    ) -> Result<()> {
        let wanted =
            self.key.and_then(|key| match cells.iter().find(|cell| cell.0 == key.in_table) {
                Some((_, Content::Word(text))) => plain(text, request.notation, key.is_exact),
                Some((_, Content::Number(value))) => (!value.is_nan()).then(|| value.to_string()),
                None => Some("0".into()),
            });
        let found = match self.lookup {
            Some(_) => self.look_up(number, wanted, request.header)?,
            None => self.next_in_order(number, wanted, request)?,
        };
        let filled = self.columns.iter().zip(found).filter(|(column, _)| column.fills);
        cells.extend(filled.map(|(column, text)| (column.in_table, text.into())));
        Ok(())
    }

    fn next_in_order(
        &mut self,
        number: usize,
        wanted: Option<String>,
        request: &Request<'_>,
    ) -> Result<Vec<String>> {
        self.read_on(request.context)?;
        let row = self.rows.pop_front();
        let row =
            row.ok_or_else(|| self.mismatch(format_args!("only {number}"), request.header))?;
        match self.key_of(&row).zip(wanted) {
            Some((found, wanted)) if found != wanted => Err(Error::OtherOrder {
                path: self.reader.header.path.clone(),
                place: (self.reader.header.place)(row.line),
                table: request.header.path.clone(),
                keys: Box::new([found, wanted]),
            }),
            _ => Ok(row.cells),
        }
    }

    fn look_up(
        &mut self,
        number: usize,
        wanted: Option<String>,
        table: &Header,
    ) -> Result<Vec<String>> {
        // Files in one order need no keys that tell their rows apart.
        let is_aligned = self.rows.get(number).is_some_and(|row| self.key_of(row) == wanted);
        let found = self.lookup.as_mut().and_then(|lookup| {
            let found = if is_aligned { (number, None) } else { *lookup.rows.get(&wanted?)? };
            lookup.has_matched = true;
            Some(found)
        });
        match found {
            None => Ok(vec![String::new(); self.columns.len()]),
            Some((row, None)) => Ok(self.rows[row].cells.clone()),
            Some((_, Some(rival))) => {
                let (header, row) = (&self.reader.header, &self.rows[rival]);
                let reason = format_args!(
                    "`{}` has other values above, and the rows of {} are in another order",
                    shown(&self.key_of(row).unwrap_or_default()),
                    table.path.display()
                );
                Err(Error::in_row(&header.path, (header.place)(row.line), reason))
            }
        }
    }

    /// Fails if the file has more than the table's `rows`, or none of its keys.
    pub(super) fn check_ended(&mut self, rows: usize, request: &Request<'_>) -> Result<()> {
        if let Some((lookup, key)) = self.lookup.as_ref().zip(self.key) {
            let is_used = lookup.has_matched || rows == 0;
            return if is_used { Ok(()) } else { Err(self.unmatched(key, request.header)) };
        }
        self.read_on(request.context)?;
        match self.rows.is_empty() {
            true => Ok(()),
            false => Err(self.mismatch(format_args!("more than {rows}"), request.header)),
        }
    }

    fn unmatched(&self, key: Key, table: &Header) -> Error {
        let header = &self.reader.header;
        let columns = [&header.names[self.columns[key.cell].own], &table.names[key.in_table]];
        let (path, table) = (header.path.clone(), table.path.clone());
        Error::UnmatchedKeys { path, table, columns: Box::new(columns.map(str::to_owned)) }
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
