//! Several files as one table, with their columns matched by name.

use std::collections::VecDeque;

use qmal_core::Names;
use rayon::prelude::*;

use super::{Chunk, ChunkBuilder, Header, Opened, Reader, Reading, Request, Rows};
use crate::{Error, Result};

/// The table has every column that any of the `files` has.
pub(super) fn open(files: Vec<Reader>) -> Result<Opened> {
    let Some(first) = files.first() else { return Err(Error::NoFiles) };
    let (path, place) = (&first.header.path, first.header.place);
    let (mut union, mut facts) = (Header::new(path, Vec::new(), place), Vec::new());
    for Reader { header, .. } in &files {
        let is_new = |&column: &usize| place_in(&union, header, column).is_none();
        let new: Vec<_> = (0..header.names.len()).into_par_iter().filter(is_new).collect();
        facts.extend(new.iter().map(|&column| column >= header.first_metadata));
        union.extend(new.iter().map(|&column| &header.names[column]));
    }
    // The order that one file with all the rows would give.
    let rank = first.header.rank.unwrap_or(|_| 0);
    let mut order = Vec::from_iter(0..facts.len());
    order.sort_by_cached_key(|&at| (facts[at], rank(&union.names[at])));
    let names: Names = order.into_iter().map(|at| &union.names[at]).collect();
    drop(union);
    let mut header = Header::new(path, names, place);
    header.first_metadata = facts.iter().filter(|is_metadata| !**is_metadata).count();
    header.time = first.header.time.and_then(|time| place_in(&header, &first.header, time));
    header.stacked =
        files.iter().map(|file| (file.header.path.clone(), file.header.place)).collect();
    let notation = first.notation;
    let mut rows = Stack {
        files: VecDeque::new(),
        is_in_all: vec![true; header.names.len()],
        files_beside: Vec::new(),
    };
    for (number, reader) in files.into_iter().enumerate() {
        let own = &reader.header;
        let places = (0..own.names.len()).into_par_iter().map(|at| place_in(&header, own, at));
        let clash = || Error::malformed(&own.path, "its column names clash with another file's");
        let places: Vec<_> = places.collect::<Option<_>>().ok_or_else(clash)?;
        let mut lacks = Vec::new();
        if own.rank.is_none() {
            let mut has = vec![false; header.names.len()];
            places.iter().for_each(|&place| has[place] = true);
            lacks.extend((0..has.len()).filter(|&at| !has[at] && !header.is_unnamed(at)));
        }
        let unreadable =
            (0..places.len()).filter(|&at| !reader.rows.can_read(at)).map(|at| places[at]);
        unreadable.chain(lacks.iter().copied()).for_each(|place| rows.is_in_all[place] = false);
        rows.files.push_back(File { number, reader, places, lacks });
    }
    Ok(Opened { notation, ..Opened::new(header, rows) })
}

/// The `table`'s column for a `file`'s. Where rows name their cells, letter case tells names apart.
fn place_in(table: &Header, file: &Header, column: usize) -> Option<usize> {
    let name = &file.names[column];
    table.find(name).filter(|&place| {
        let found = &table.names[place];
        found == name || (file.rank.is_none() && file.find(found) == Some(column))
    })
}

struct Stack {
    /// Those that are still to be read.
    files: VecDeque<File>,
    /// By column, whether it can be read from every file.
    is_in_all: Vec<bool>,
    files_beside: Vec<String>,
}

struct File {
    number: usize,
    reader: Reader,
    /// The table's column for each of the file's.
    places: Vec<usize>,
    /// The table's columns that it should have, and has not.
    lacks: Vec<usize>,
}

impl Rows for Stack {
    /// Reads a whole file, since a stack is opened only to be held in memory.
    fn read_some(&mut self, request: &Request<'_>) -> Result<Vec<Chunk>> {
        let Some(File { number, reader: mut file, places, mut lacks }) = self.files.pop_front()
        else {
            return Ok(Vec::new());
        };
        let table = request.header;
        lacks.retain(|&column| request.readings[column] != Reading::Nothing);
        if !lacks.is_empty() {
            return Err(Error::UnequalFiles {
                path: file.header.path,
                names: table.names_of(lacks),
            });
        }
        let readings: Vec<_> = places.iter().map(|&place| request.readings[place]).collect();
        let mut chunks = file.read_all(&readings, request.context)?;
        self.files_beside.extend(file.files_beside());
        if !places.iter().copied().eq(0..request.readings.len()) {
            let builder = ChunkBuilder::new(&Request { notation: file.notation, ..*request }, "");
            let unmoved = places.iter().zip(0..).take_while(|&(&place, at)| place == at).count();
            let rearranged = |mut chunk: Chunk| {
                let mut builder = builder.fresh();
                let singles = chunk.singles.take_if(|it| it.block.ncols() <= unmoved);
                chunk.replay(|line, cells| {
                    cells.iter_mut().for_each(|cell| cell.0 = places[cell.0]);
                    cells.sort_by_key(|cell| cell.0);
                    builder.row(line, cells.drain(..))
                })?;
                let mut chunk = builder.take();
                chunk.singles = singles;
                Ok(chunk)
            };
            chunks = chunks.into_par_iter().map(rearranged).collect::<Result<_>>()?;
        }
        let lines = chunks.iter_mut().flat_map(|chunk| &mut chunk.lines);
        lines.for_each(|line| *line = table.stacked_line(number, *line));
        // No chunk at all would mean the end of the table.
        chunks.push(Chunk::default());
        Ok(chunks)
    }

    fn can_read(&self, column: usize) -> bool {
        self.is_in_all[column]
    }

    fn files_beside(&self) -> Vec<String> {
        self.files_beside.clone()
    }
}
