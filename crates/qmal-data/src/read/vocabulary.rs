//! Formats without a header, in which each row names the cells that it has.

use std::ops::Range;
use std::path::PathBuf;

use foldhash::HashMap;
use qmal_core::Context;
use rayon::prelude::*;

use super::beside::Beside;
use super::blocks::BLOCKS_IN_A_BATCH;
use super::{Chunk, Content, Filler, Header, Need, Opened, Request, Rows, require};
use crate::error::shown;
use crate::names::{NameKey, composed};
use crate::text::{Block, Source};
use crate::{Error, Place, Result, limits};

/// The memory of a column here, in the header and in the data set, apart from its name's letters.
const BYTES_PER_COLUMN: usize = 400;
const COPIES_OF_A_NAME: usize = 3;

pub(super) trait Grammar: Send + 'static {
    const PLACE: fn(usize) -> Place;

    /// The position after the last whole row.
    fn end_of_rows(text: &[u8]) -> Option<usize>;

    fn parse(&mut self, block: Block, rows: &mut Collector) -> Result<()>;

    /// Columns are in the order of this key, and then in that of their first appearance.
    fn rank(_name: &str) -> u64 {
        0
    }
}

/// The columns that the caller will ask for.
pub(super) struct Wish<'a> {
    pub need: Need<'a>,
    pub id: Option<&'a str>,
    pub beside: &'a Beside,
}

/// Takes a block's cells by name.
pub(super) struct Collector {
    pub path: PathBuf,
    /// Each name's number, and whether a row has had it. One that only `by_index` needs is left out.
    numbers: HashMap<NameKey, (u32, bool)>,
    /// The number of each index that a row has had, plus 1. It spares a lookup by name.
    by_index: Vec<u32>,
    names: Names,
    /// Whether a new name becomes a column. Otherwise it is ignored.
    grows: bool,
    has_ignored: bool,
    /// The memory of the rows that are held.
    bytes: usize,
    chunk: Chunk,
}

/// Names by number, in one text. Strings that were allocated in this order and then sorted would
/// miss the cache on every later pass.
#[derive(Default)]
struct Names {
    text: String,
    spans: Vec<Range<usize>>,
}

impl Names {
    fn push(&mut self, name: &str) -> u32 {
        self.spans.push(self.text.len()..self.text.len() + name.len());
        self.text.push_str(name);
        self.spans.len() as u32 - 1
    }

    fn len(&self) -> usize {
        self.spans.len()
    }

    /// The memory that they will take as columns.
    fn peak_bytes(&self) -> usize {
        BYTES_PER_COLUMN * self.len() + COPIES_OF_A_NAME * self.text.len()
    }

    fn get(&self, number: usize) -> &str {
        &self.text[self.spans[number].clone()]
    }
}

impl Collector {
    pub(super) fn cell(&mut self, name: &str, content: &Content<'_>) {
        if let Some(number) = self.number(&composed(name)) {
            self.chunk.hold(number as usize, content);
        }
    }

    /// A cell of the column that is called `f7` for the index 7.
    pub(super) fn cell_at(&mut self, index: usize, content: &Content<'_>) {
        let known = self.by_index.get(index).and_then(|number| number.checked_sub(1));
        if let Some(number) = known.or_else(|| self.number_of_unknown(index)) {
            self.chunk.hold(number as usize, content);
        }
    }

    fn number_of_unknown(&mut self, index: usize) -> Option<u32> {
        let name = format!("f{index}");
        if index > limits::COLUMNS {
            return self.number(&name);
        }
        // While columns grow, no name was known beforehand, so the map need not hold this one.
        let number = if self.has_room() { self.names.push(&name) } else { self.number(&name)? };
        self.by_index.resize(self.by_index.len().max(index + 1), 0);
        self.by_index[index] = number + 1;
        Some(number)
    }

    fn has_room(&self) -> bool {
        self.grows && self.names.len() <= limits::COLUMNS
    }

    /// The number of a name that a row has, unless that name is ignored.
    fn number(&mut self, name: &str) -> Option<u32> {
        let has_room = self.has_room();
        match self.numbers.get_mut(&NameKey::of(name)) {
            Some((number, is_seen)) => {
                *is_seen = true;
                Some(*number)
            }
            None if has_room => Some(self.add(name, true)),
            None => {
                self.has_ignored = true;
                None
            }
        }
    }

    pub(super) fn end_row(&mut self, line: usize) {
        self.chunk.end_row(line);
    }

    fn add(&mut self, name: &str, is_seen: bool) -> u32 {
        let new = || (self.names.push(name), is_seen);
        self.numbers.entry(NameKey::of(name)).or_insert_with(new).0
    }

    fn has_seen(&self, name: &str) -> bool {
        self.numbers.get(&NameKey::of(name)).is_some_and(|&(_, is_seen)| is_seen)
    }
}

/// Reads the whole file if every column is needed, and otherwise its first batch.
pub(super) fn open<G: Grammar>(
    source: Source,
    grammar: G,
    wish: &Wish<'_>,
    context: &Context,
) -> Result<Opened> {
    let path = source.path.clone();
    let collector = Collector {
        path: path.clone(),
        numbers: HashMap::default(),
        by_index: Vec::new(),
        names: Names::default(),
        grows: !matches!(wish.need, Need::Columns(_)),
        has_ignored: false,
        bytes: 0,
        chunk: Chunk::default(),
    };
    let mut rows = Named { source, grammar, collector, held: Vec::new(), places: Vec::new() };
    // Expected names that are columns only if a row has them.
    let mut optional = Vec::new();
    match wish.need {
        Need::Everything => rows.hold_all(context)?,
        Need::Facts(_) => rows.hold_some(context)?,
        Need::Columns(columns) => {
            let wanted = columns.iter().map(|column| &*column.name);
            optional.extend(wish.id.into_iter().chain(wish.beside.key_names()));
            rows.expect(
                wanted.filter(|name| !wish.beside.has(name)).collect(),
                &optional,
                context,
            )?;
        }
    }
    rows.collector.grows = false;

    if matches!(wish.need, Need::Everything) && rows.held.iter().all(|chunk| chunk.lines.is_empty())
    {
        return Err(Error::NoRows { path });
    }
    let found = std::mem::take(&mut rows.collector.names);
    let ranked = |number| (G::rank(found.get(number)), number);
    let mut order: Vec<_> = (0..found.len()).into_par_iter().map(ranked).collect();
    order.par_sort_unstable();
    optional.retain(|name| !rows.collector.has_seen(name));
    order.retain(|&(_, number)| !optional.contains(&found.get(number)));
    rows.places = vec![None; found.len()];
    (0..).zip(&order).for_each(|(place, &(_, number))| rows.places[number] = Some(place));
    let names = order.par_iter().map(|&(_, number)| found.get(number).into()).collect();
    Ok(Opened::new(Header::new(&path, names, G::PLACE), rows))
}

struct Named<G> {
    source: Source,
    grammar: G,
    collector: Collector,
    /// Rows whose columns are still the collector's numbers.
    held: Vec<Chunk>,
    /// The header's column for each of those numbers.
    places: Vec<Option<u32>>,
}

impl<G: Grammar> Named<G> {
    /// Parses one more block, and says whether there was one.
    fn hold_block(&mut self, context: &Context) -> Result<bool> {
        let Some(block) = self.source.next_block(G::end_of_rows)? else { return Ok(false) };
        let collector = &mut self.collector;
        self.grammar.parse(block, collector)?;
        if collector.grows && !collector.has_room() {
            return Err(limits::too_many_columns(&collector.path));
        }
        let chunk = std::mem::take(&mut collector.chunk).shrunk();
        collector.bytes += chunk.peak_bytes();
        self.held.push(chunk);
        let columns = if collector.grows { collector.names.peak_bytes() } else { 0 };
        require(&collector.path, collector.bytes + columns, context).map(|()| true)
    }

    fn hold_all(&mut self, context: &Context) -> Result<()> {
        let task = context.task("reading", self.source.progress.file_bytes);
        while self.hold_block(context)? {
            self.source.advance(&task)?;
        }
        Ok(())
    }

    fn hold_some(&mut self, context: &Context) -> Result<()> {
        self.collector.bytes = 0;
        while self.held.len() < BLOCKS_IN_A_BATCH && self.hold_block(context)? {}
        Ok(())
    }

    /// Any one name may be absent, but rows that have only other names are not what the model reads.
    fn expect(&mut self, names: Vec<&str>, optional: &[&str], context: &Context) -> Result<()> {
        names.iter().chain(optional).for_each(|name| _ = self.collector.add(name, false));
        self.hold_some(context)?;
        let collector = &self.collector;
        if collector.has_ignored && !names.iter().any(|name| collector.has_seen(name)) {
            let names = names.into_iter().map(String::from).collect();
            return Err(Error::MissingColumns { path: collector.path.clone(), names });
        }
        Ok(())
    }
}

impl<G: Grammar> Rows for Named<G> {
    fn read_some(&mut self, request: &Request<'_>) -> Result<Vec<Chunk>> {
        self.hold_some(request.context)?;
        let (header, places, filler) = (request.header, &self.places, Filler::new(request, ""));
        let arrange = |chunk: Chunk| {
            let mut filler = filler.fresh();
            chunk.replay(|line, cells| {
                cells.retain_mut(|cell| {
                    places[cell.0].map(|place| cell.0 = place as usize).is_some()
                });
                cells.sort_unstable_by_key(|&(column, _)| column);
                cells.dedup();
                if let Some(pair) = cells.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                    let name = shown(&header.names[pair[0].0]);
                    let reason = format_args!("`{name}` has two values");
                    return Err(Error::in_row(&header.path, G::PLACE(line), reason));
                }
                filler.row(line, cells.drain(..))
            })?;
            Ok(filler.take())
        };
        // In order, so that the first fault is the same whatever the number of threads.
        let arranged: Vec<_> = self.held.par_drain(..).map(arrange).collect();
        arranged.into_iter().collect()
    }
}
