//! Formats without a header, in which each row names the cells that it has.

use std::path::PathBuf;

use foldhash::HashMap;
use qmal_core::{Context, Names};
use rayon::prelude::*;

use super::blocks::BLOCKS_IN_A_BATCH;
use super::companions::Companions;
use super::{
    Chunk, ChunkBuilder, Content, Header, NameCounts, Need, Opened, Request, Rows, require,
};
use crate::error::shown;
use crate::names::{NameKey, composed};
use crate::text::{Block, Source};
use crate::{Error, ModelColumns, Place, Result, limits};

pub(super) trait Grammar: Send + 'static {
    const PLACE: fn(usize) -> Place;
    /// Whether the format defines a cell that is left out as 0. Otherwise it may be missing.
    const ABSENT_IS_ZERO: bool = false;

    /// The position after the last whole row.
    fn end_of_rows(text: &[u8]) -> Option<usize>;

    fn parse(&mut self, block: Block, rows: &mut Collector) -> Result<()>;

    /// Columns are in the order of this key, and then in that of their first appearance.
    fn rank(_name: &str) -> u64 {
        0
    }
}

/// The columns that the caller will ask for.
pub(super) struct Wanted<'a> {
    pub need: Need<'a>,
    pub id: Option<&'a str>,
    pub time: Option<&'a str>,
    pub companions: &'a Companions,
}

/// Takes a block's cells by name.
pub(crate) struct Collector {
    pub path: PathBuf,
    /// Each name's number. LIBSVM's indices are in `by_index` instead.
    numbers: HashMap<NameKey, u32>,
    /// The number of each index that a row has had, plus 1. It spares a lookup by name.
    by_index: Vec<u32>,
    names: Names,
    /// Whether a new name becomes a column. Otherwise it is ignored.
    grows: bool,
    /// When a model's columns are read.
    pub counts: Option<NameCounts>,
    /// The memory of the rows that are held.
    bytes: usize,
    chunk: Chunk,
}

impl Collector {
    pub(super) fn cell(&mut self, name: &str, content: &Content<'_>) {
        let name = composed(name);
        match (self.number(&name), &mut self.counts) {
            (Some(number), _) => self.hold(number, content),
            (None, Some(counts)) => counts.add_other(&name, content, &self.numbers),
            (None, None) => {}
        }
    }

    /// A cell of the column that is called `f7` for the index 7.
    pub(super) fn cell_at(&mut self, index: usize, content: &Content<'_>) {
        let known = self.by_index.get(index).and_then(|number| number.checked_sub(1));
        match known.or_else(|| self.number_of_unknown(index)) {
            Some(number) => self.hold(number, content),
            None => self.cell(&format!("f{index}"), content),
        }
    }

    #[inline]
    fn hold(&mut self, number: u32, content: &Content<'_>) {
        if let Some(counts) = &mut self.counts {
            counts.add_known(number, content);
        }
        self.chunk.hold(number as usize, content);
    }

    fn number_of_unknown(&mut self, index: usize) -> Option<u32> {
        let name = format!("f{index}");
        if index > limits::COLUMNS {
            return self.number(&name);
        }
        // While columns grow, no name was known beforehand, so the map need not hold this one.
        let number =
            if self.has_room() { numbered(&mut self.names, &name) } else { self.number(&name)? };
        self.by_index.resize(self.by_index.len().max(index + 1), 0);
        self.by_index[index] = number + 1;
        Some(number)
    }

    fn has_room(&self) -> bool {
        self.grows && self.names.len() <= limits::COLUMNS
    }

    /// The number of a name that a row has, unless that name is ignored.
    fn number(&mut self, name: &str) -> Option<u32> {
        let known = self.numbers.get(&NameKey::of(name)).copied();
        known.or_else(|| self.has_room().then(|| self.add(name)))
    }

    pub(super) fn end_row(&mut self, line: usize) {
        if let Some(counts) = &mut self.counts {
            counts.end_row(&mut self.chunk);
        }
        self.chunk.end_row(line);
    }

    fn add(&mut self, name: &str) -> u32 {
        *self.numbers.entry(NameKey::of(name)).or_insert_with(|| numbered(&mut self.names, name))
    }

    /// Whether a name was expected, and no row has had it yet.
    pub(crate) fn lacks(&self, name: &str) -> bool {
        let found = self.numbers.get(&NameKey::of(name)).zip(self.counts.as_ref());
        found.is_some_and(|(&number, counts)| !counts.has_seen(number))
    }
}

/// Adds a name, and gives its number.
fn numbered(names: &mut Names, name: &str) -> u32 {
    names.push(name);
    names.len() as u32 - 1
}

/// Reads the whole file if every column is needed, and otherwise its first batch.
pub(super) fn open<G: Grammar>(
    source: Source,
    grammar: G,
    wanted: &Wanted<'_>,
    context: &Context,
) -> Result<Opened> {
    let path = source.path.clone();
    let collector = Collector {
        path: path.clone(),
        numbers: HashMap::default(),
        by_index: Vec::new(),
        names: Names::default(),
        grows: !matches!(wanted.need, Need::Columns(_)),
        counts: None,
        bytes: 0,
        chunk: Chunk::default(),
    };
    let mut rows = NamedRows { source, grammar, collector, held: Vec::new(), places: Vec::new() };
    // Expected names that are columns only if a row has them.
    let mut optional = Vec::new();
    match wanted.need {
        Need::Everything => {
            rows.hold_all(context)?;
            // No name is looked up again.
            (rows.collector.numbers, rows.collector.by_index) = Default::default();
        }
        Need::Metadata(_) => rows.hold_some(context)?,
        Need::Columns(columns) => {
            optional.extend(wanted.id.into_iter().chain(wanted.time));
            optional.extend(wanted.companions.key_names());
            rows.expect(columns, &optional, wanted.companions);
            rows.hold_some(context)?;
        }
    }
    rows.collector.grows = false;

    if matches!(wanted.need, Need::Everything)
        && rows.held.iter().all(|chunk| chunk.lines.is_empty())
    {
        return Err(Error::NoRows { path });
    }
    let found = std::mem::take(&mut rows.collector.names);
    let ranked = |number| (G::rank(&found[number]), number);
    let mut order: Vec<_> = (0..found.len()).into_par_iter().map(ranked).collect();
    order.par_sort_unstable();
    optional.retain(|name| rows.collector.lacks(name));
    order.retain(|&(_, number)| !optional.contains(&&found[number]));
    rows.places = vec![None; found.len()];
    (0..).zip(&order).for_each(|(place, &(_, number))| rows.places[number] = Some(place));
    let names: Names = order.into_iter().map(|(_, number)| &found[number]).collect();
    drop(found);
    let mut header = Header::new(&path, names, G::PLACE);
    header.rank = Some(G::rank);
    Ok(Opened::new(header, rows))
}

struct NamedRows<G> {
    source: Source,
    grammar: G,
    collector: Collector,
    /// Rows whose columns are still the collector's numbers.
    held: Vec<Chunk>,
    /// The header's column for each of those numbers.
    places: Vec<Option<u32>>,
}

impl<G: Grammar> NamedRows<G> {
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
        let columns = if collector.grows { Header::peak_bytes(&collector.names) } else { 0 };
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
        if let Some(counts) = self.collector.counts.as_mut().filter(|_| self.held.is_empty()) {
            counts.batch.clear();
        }
        while self.held.len() < BLOCKS_IN_A_BATCH && self.hold_block(context)? {}
        Ok(())
    }

    /// Numbers the model's columns, but for those in the `companions`, and then the `optional` names.
    fn expect(&mut self, model: &ModelColumns<'_>, optional: &[&str], companions: &Companions) {
        let (collector, mut never_zero) = (&mut self.collector, Vec::new());
        collector.numbers.reserve(model.all.len() + optional.len());
        for (at, column) in model.all.iter().enumerate() {
            if !companions.has(column.name()) {
                let number = collector.add(column.name());
                if !G::ABSENT_IS_ZERO && model.never_zero.binary_search(&at).is_ok() {
                    never_zero.push(number);
                }
            }
        }
        let model_names = collector.names.len();
        optional.iter().for_each(|name| _ = collector.add(name));
        collector.counts = Some(NameCounts::new(collector.names.iter(), model_names, never_zero));
    }
}

impl<G: Grammar> Rows for NamedRows<G> {
    fn collector(&self) -> Option<&Collector> {
        Some(&self.collector)
    }

    fn read_some(&mut self, request: &Request<'_>) -> Result<Vec<Chunk>> {
        self.hold_some(request.context)?;
        let (header, places, builder) =
            (request.header, &self.places, ChunkBuilder::new(request, ""));
        let arrange = |chunk: Chunk| {
            let mut builder = builder.fresh();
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
                builder.row(line, cells.drain(..))
            })?;
            Ok(builder.take())
        };
        // In order, so that the first fault is the same whatever the number of threads.
        let arranged: Vec<_> = self.held.par_drain(..).map(arrange).collect();
        arranged.into_iter().collect()
    }
}
