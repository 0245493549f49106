//! From a file of any format to a header and chunks of rows.

mod beside;
mod blocks;
mod chunk;
mod companion;
mod content;
mod ember;
mod header;
mod input;
mod json;
mod libsvm;
mod name_counts;
mod numpy;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "parquet")]
mod unwind;
mod vocabulary;

use std::path::Path;

use qmal_core::Context;

pub(crate) use beside::usual_companions;
pub(crate) use chunk::{Chunk, Reading};
pub(crate) use header::Header;
pub(crate) use input::{Input, Progress};

use self::beside::Beside;
use self::content::{Content, Filler};
use self::input::Format;
use self::name_counts::NameCounts;
use self::vocabulary::Collector;
use crate::text::Notation;
use crate::{ModelColumns, Result, TableOptions};

/// What a file is opened for.
#[derive(Clone, Copy)]
pub(crate) enum Need<'a> {
    Everything,
    /// A model's columns and the id, in bounded memory.
    Columns(&'a ModelColumns<'a>),
    /// What is known of another file's rows. A single column without a name gets this one.
    Facts(&'static str),
}

/// A file whose header has been read, with the columns of any files beside it.
pub(crate) struct Reader {
    pub header: Header,
    pub notation: Notation,
    rows: Box<dyn Rows>,
    beside: Beside,
}

impl Reader {
    pub(crate) fn open(
        path: &Path,
        options: &TableOptions,
        need: Need<'_>,
        context: &Context,
    ) -> Result<Self> {
        let format = Format::of(Input::open(path)?, need)?;
        let mut beside = Beside::open(path, format.has_companions(), options, need, context)?;
        let wanted = vocabulary::Wanted { need, id: options.id.as_deref(), beside: &beside };
        let Opened { header, notation, rows } = match format {
            Format::Separated(source) => blocks::open_separated(source, options.decimal_mark)?,
            Format::Ember(source) => ember::open(source),
            Format::Libsvm(source) => vocabulary::open(source, libsvm::Libsvm, &wanted, context)?,
            Format::Json(source) => {
                vocabulary::open(source, json::Json::new(need), &wanted, context)?
            }
            Format::Npy(input) => numpy::open_array(input, need, context)?,
            Format::Npz => numpy::open_archive(path, context)?,
            #[cfg(feature = "parquet")]
            Format::Parquet => parquet::open(path)?,
        };
        Ok(Self { header: beside.widen(header, options, context)?, notation, rows, beside })
    }

    /// Reads to the end.
    pub(crate) fn read_all(
        &mut self,
        readings: &[Reading],
        context: &Context,
    ) -> Result<Vec<Chunk>> {
        let request = Request { header: &self.header, notation: self.notation, readings, context };
        let own = self.beside.own_readings(readings);
        let chunks = self.rows.read_all(&Request { readings: &own, ..request })?;
        let chunks = self.beside.join(chunks, &request)?;
        self.beside.check_ended(&request)?;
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
        let own = self.beside.own_readings(readings);
        let chunks = self.rows.read_some(&Request { readings: &own, ..request })?;
        if chunks.is_empty() {
            self.beside.check_ended(&request)?;
        }
        self.beside.join(chunks, &request)
    }

    /// What takes the cells by name, in a format without a header.
    pub(crate) fn collector(&self) -> Option<&Collector> {
        self.rows.collector()
    }

    pub(crate) fn files_beside(&self) -> Vec<String> {
        self.beside.descriptions()
    }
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
        require(&self.header.path, bytes, self.context)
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
