//! From a file of any format to a header and chunks of rows.

mod arff;
mod blocks;
mod chunk;
mod companion;
mod companions;
mod content;
mod ember;
mod format;
mod header;
mod input;
mod json;
mod key;
mod libsvm;
mod name_counts;
mod numpy;
#[cfg(feature = "parquet")]
mod parquet;
mod singles;
mod stack;
mod totals;
mod unwind;
mod vocabulary;
mod zip;

use std::path::Path;

use qmal_core::Context;

pub(crate) use chunk::{Chunk, Reading};
pub(crate) use companions::usual_companions;
pub(crate) use header::Header;
pub(crate) use input::{Input, Progress};
pub(crate) use singles::MOST_CELLS_PER_VALUE;
pub use unwind::is_catching_panics;

use self::companions::Companions;
use self::content::{ChunkBuilder, Content};
use self::format::Format;
use self::name_counts::NameCounts;
use self::vocabulary::Collector;
use crate::text::{Notation, Value};
use crate::{ModelColumns, Result, TableOptions, TimeColumn};

/// What a file is opened for.
#[derive(Clone, Copy)]
pub(crate) enum Need<'a> {
    Everything,
    /// A model's columns and the id, in bounded memory.
    Columns(&'a ModelColumns<'a>),
    /// The labels or metadata of another file's rows. A single unnamed column gets this name.
    Metadata(&'static str),
}

/// A file whose header has been read, with the columns of any files beside it.
pub(crate) struct Reader {
    pub header: Header,
    pub notation: Notation,
    rows: Box<dyn Rows>,
    companions: Companions,
}

impl Reader {
    /// Opens one table, whose rows may be in several files, to be held in memory.
    pub(crate) fn open(paths: &[&Path], options: &TableOptions, context: &Context) -> Result<Self> {
        let need = Need::Everything;
        if let [path] = paths {
            return Self::open_file(path, options, need, context);
        }
        // A named file of labels is for the rows of all the files.
        let each = TableOptions { labels: None, ..options.clone() };
        let files = paths.iter().map(|path| Self::open_file(path, &each, need, context));
        let stack = stack::open(files.collect::<Result<_>>()?)?;
        let companions = Companions::open(&stack.header.path, false, options, need, context)?;
        Self::joined(stack, companions, options, context)
    }

    pub(crate) fn open_file(
        path: &Path,
        options: &TableOptions,
        need: Need<'_>,
        context: &Context,
    ) -> Result<Self> {
        let format = Format::of(Input::open(path)?, options, need, context)?;
        let companions = Companions::open(path, format.has_companions(), options, need, context)?;
        let time = if let TimeColumn::Named(name) = &options.time { Some(&**name) } else { None };
        let wanted =
            vocabulary::Wanted { need, id: options.id.as_deref(), time, companions: &companions };
        let opened = match format {
            Format::Separated(source) => blocks::open_separated(source, options, need)?,
            Format::Arff(source) => arff::open(source)?,
            Format::Ember(source, layout) => ember::open(source, layout),
            Format::Libsvm(source) => vocabulary::open(source, libsvm::Libsvm, &wanted, context)?,
            Format::Json(source) => {
                vocabulary::open(source, json::Json::new(need), &wanted, context)?
            }
            Format::JsonLines(source) => {
                vocabulary::open(source, json::JsonLines(json::Json::new(need)), &wanted, context)?
            }
            Format::Npy(input) => numpy::open_array(input, need, context)?,
            Format::Npz(path, members) => numpy::open_archive(&path, members, context)?,
            #[cfg(feature = "parquet")]
            Format::Parquet(file) => parquet::open(&file, need)?,
        };
        Self::joined(opened, companions, options, context)
    }

    fn joined(
        opened: Opened,
        mut companions: Companions,
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        let Opened { header, notation, rows } = opened;
        Ok(Self { header: companions.widen(header, options, context)?, notation, rows, companions })
    }

    /// Reads to the end.
    pub(crate) fn read_all(
        &mut self,
        readings: &[Reading],
        context: &Context,
    ) -> Result<Vec<Chunk>> {
        let request = Request { header: &self.header, notation: self.notation, readings, context };
        let own = self.companions.own_readings(readings, &*self.rows);
        let chunks = self.rows.read_all(&Request { readings: &own, ..request })?;
        let chunks = self.companions.join(chunks, &own, &request)?;
        self.companions.check_ended(&request)?;
        Ok(chunks)
    }

    /// Reads a few megabytes, and nothing at the end of the file.
    pub(crate) fn read_some(
        &mut self,
        readings: &[Reading],
        context: &Context,
    ) -> Result<Vec<Chunk>> {
        context.check_cancelled()?;
        let request = Request { header: &self.header, notation: self.notation, readings, context };
        let own = self.companions.own_readings(readings, &*self.rows);
        let chunks = self.rows.read_some(&Request { readings: &own, ..request })?;
        if chunks.is_empty() {
            self.companions.check_ended(&request)?;
        }
        self.companions.join(chunks, &own, &request)
    }

    /// What takes the cells by name, in a format without a header.
    pub(crate) fn collector(&self) -> Option<&Collector> {
        self.rows.collector()
    }

    pub(crate) fn files_beside(&self) -> Vec<String> {
        [self.rows.files_beside(), self.companions.descriptions()].concat()
    }
}

/// Whether a word among numbers may be read as missing on request. A number under an open decimal
/// mark may not, nor a column's name, since another header may put the columns in another order.
pub(crate) fn can_coerce(word: &str, header: &Header, notation: Notation) -> bool {
    notation.read(word) == Value::Word && header.find(word).is_none()
}

/// One file, before any is joined to it.
struct Opened {
    header: Header,
    notation: Notation,
    rows: Box<dyn Rows>,
}

impl Opened {
    fn new(header: Header, rows: impl Rows + 'static) -> Self {
        Self { header, notation: Notation::PLAIN, rows: Box::new(rows) }
    }
}

/// How a file's cells are wanted.
#[derive(Clone, Copy)]
struct Request<'a> {
    header: &'a Header,
    notation: Notation,
    /// By column.
    readings: &'a [Reading],
    context: &'a Context,
}

impl Request<'_> {
    fn require(&self, bytes: usize) -> Result<()> {
        require(&self.header.path, bytes + Header::peak_bytes(&self.header.names), self.context)
    }
}

/// Fails if the part of a file that is held has outgrown the budget.
fn require(path: &Path, bytes: usize, context: &Context) -> Result<()> {
    let what = format_args!("the part of {} read so far", path.display());
    Ok(context.budget().require(what, bytes as u128)?)
}

/// The rows of a file of one format.
trait Rows: Send {
    /// A few megabytes, and no chunk at the end of the file.
    fn read_some(&mut self, request: &Request<'_>) -> Result<Vec<Chunk>>;

    /// What takes the cells by name, in a format without a header.
    fn collector(&self) -> Option<&Collector> {
        None
    }

    /// Whether a column is of a type that is read.
    fn can_read(&self, _column: usize) -> bool {
        true
    }

    /// The companions of the files that these rows come from.
    fn files_beside(&self) -> Vec<String> {
        Vec::new()
    }

    /// The size after decompression, where the file declares it.
    fn declared_bytes(&self) -> u128 {
        0
    }

    fn read_all(&mut self, request: &Request<'_>) -> Result<Vec<Chunk>> {
        crate::limits::check_decompressed(&request.header.path, self.declared_bytes())?;
        let (mut all, mut bytes) = (Vec::new(), 0);
        loop {
            request.context.check_cancelled()?;
            let chunks = self.read_some(request)?;
            if chunks.is_empty() {
                return Ok(all);
            }
            bytes += chunks.iter().map(Chunk::peak_bytes).sum::<usize>();
            request.require(bytes)?;
            all.extend(chunks);
        }
    }
}
