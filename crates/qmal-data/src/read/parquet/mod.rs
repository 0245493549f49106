//! Parquet files of flat columns, a part of a row group at a time.

mod pages;

use std::collections::VecDeque;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::content::NANOSECONDS_IN_A_DAY;
use super::input::Seekable;
use super::singles::{self, Transposer, chunk_of_singles};
use super::unwind::catching;
use super::{Chunk, ChunkBuilder, Content, Header, Need, Opened, Reading, Request, Rows};
use crate::error::shown;
use crate::{Error, Place, Result, limits};

const CELLS_IN_A_BATCH: usize = 1 << 18;
/// Each call of a column's reader has a cost of its own.
const LEAST_ROWS_IN_A_BATCH: usize = 32;
/// How many times smaller than its cells a group may be, and still be read as dense.
const MOST_PACKING: usize = 16;
/// How pandas names an index that has no name.
const PANDAS_INDEX: &str = "__index_level_";

pub(super) fn open(stored: &Seekable, need: Need<'_>) -> Result<Opened> {
    let (path, file) = (&stored.path, Arc::new(stored.open()?));
    let metadata = guarded(path, || ParquetMetaDataReader::new().parse_and_finish(&*file))?;
    let columns = metadata.file_metadata().schema_descr().columns();
    if columns.len() > limits::COLUMNS {
        return Err(limits::too_many_columns(path));
    }
    let name = |column: &ColumnDescPtr| match column.path().parts() {
        [name] if name.starts_with(PANDAS_INDEX) => String::new(),
        [list, ..] if column.max_rep_level() > 0 => list.clone(),
        parts => parts.join("."),
    };
    let header = Header::new(path, Vec::from_iter(columns.iter().map(name)), Place::Row);
    let is_held_whole = matches!(need, Need::Everything);
    Ok(Opened::new(
        header,
        Parquet {
            file,
            metadata,
            groups: 0,
            columns: Vec::new(),
            left: 0,
            row: 0,
            is_held_whole,
            blocks: VecDeque::new(),
        },
    ))
}

/// The library panics on some damaged files. Such a panic becomes an error, with its message.
fn guarded<T>(path: &Path, read: impl FnOnce() -> ParquetResult<T>) -> Result<T> {
    match catching(read) {
        Ok(result) => result.map_err(|fault| Error::malformed(path, shown(&fault.to_string()))),
        Err(message) => {
            let reason = format_args!("the Parquet file is damaged: {}", shown(&message));
            Err(Error::malformed(path, reason))
        }
    }
}

struct Parquet {
    file: Arc<File>,
    metadata: ParquetMetaData,
    /// The row groups that have been opened.
    groups: usize,
    /// The wanted columns of the last, and the rows that it has left.
    columns: Vec<(usize, ColumnDescPtr, ColumnReader)>,
    left: usize,
    row: usize,
    is_held_whole: bool,
    /// The rows that are left of its columns of `f32`, if those were read ahead.
    blocks: VecDeque<Vec<f32>>,
}

impl Parquet {
    fn open_group(&mut self, request: &Request<'_>) -> Result<()> {
        let path = &request.header.path;
        let group = self.metadata.row_group(self.groups);
        self.left = guarded(path, || Ok(group.num_rows().try_into()?))?;
        self.columns.clear();
        let mut bytes = 0_usize;
        for (column, stored) in group.columns().iter().enumerate() {
            if request.readings[column] == Reading::Nothing {
                continue;
            }
            if stored.column_descr().max_rep_level() > 0 {
                let name = shown(&request.header.names[column]);
                let reason = format!("column `{name}` is nested, and only flat ones are read");
                return Err(Error::UnreadableColumn { path: path.clone(), reason });
            }
            bytes = bytes
                .saturating_add(stored.uncompressed_size().max(stored.compressed_size()) as usize);
            request.require(bytes)?;
            let reader = guarded(path, || {
                Ok(get_column_reader(
                    stored.column_descr_ptr(),
                    pages::open(&self.file, stored, self.left)?,
                ))
            })?;
            self.columns.push((column, stored.column_descr_ptr(), reader));
        }
        self.groups += 1;
        self.read_singles(bytes, request)
    }

    /// Reads the columns of `f32` in a group of this many `bytes` one at a time, if they are most.
    /// Reading them side by side would hold a page of each, which is often the whole group.
    fn read_singles(&mut self, bytes: usize, request: &Request<'_>) -> Result<()> {
        let is_single =
            |reader: &ColumnReader| matches!(reader, ColumnReader::FloatColumnReader(_));
        let (rows, width) = (self.left, request.readings.len());
        let count = self.columns.iter().filter(|column| is_single(&column.2)).count();
        let needed = rows.saturating_mul(size_of::<f32>() * width);
        // A group that packs much tighter than its cells is nearly all zeros, and stays sparse.
        if !self.is_held_whole || rows == 0 || 2 * count <= width || needed / MOST_PACKING > bytes {
            return Ok(());
        }
        request.require(needed)?;
        let mut transposer = Transposer::new(rows, width);
        for (column, kind, mut reader) in self.columns.extract_if(.., |it| is_single(&it.2)) {
            request.context.check_cancelled()?;
            let mut values = Vec::new();
            let mut keep = |_, content| {
                values.push(if let Content::Number(value) = content {
                    value as f32
                } else {
                    f32::NAN
                });
                Ok(())
            };
            guarded(&request.header.path, || read_column(&mut reader, &kind, rows, &mut keep))?;
            transposer.add(column, values);
        }
        self.blocks = transposer.into_blocks();
        Ok(())
    }
}

impl Rows for Parquet {
    fn read_some(&mut self, request: &Request<'_>) -> Result<Vec<Chunk>> {
        while self.left == 0 {
            if self.groups == self.metadata.num_row_groups() {
                return Ok(Vec::new());
            }
            self.open_group(request)?;
        }
        let (singles, width) = (self.blocks.pop_front(), request.readings.len());
        let rows = match &singles {
            Some(singles) => singles.len() / width,
            None => (CELLS_IN_A_BATCH / self.columns.len().max(1))
                .max(LEAST_ROWS_IN_A_BATCH)
                .min(self.left),
        };
        let mut cells = vec![Vec::new(); rows];
        let mut room = request.context.budget().as_bytes().min(u32::MAX as usize);
        for (column, kind, reader) in &mut self.columns {
            let mut keep = |row: usize, content: Content<'static>| {
                let letters = match &content {
                    Content::Number(0.0) => return Ok(()),
                    Content::Number(_) => 0,
                    Content::Word(text) => text.len(),
                };
                let left = room.checked_sub(2 * (size_of::<Content<'_>>() + letters));
                room = left.ok_or_else(|| {
                    ParquetError::General("a few rows outgrow the memory budget".into())
                })?;
                cells[row].push((*column, content));
                Ok(())
            };
            guarded(&request.header.path, || read_column(reader, kind, rows, &mut keep))?;
        }
        if let Some(singles) = singles {
            let mut rows = cells.into_iter();
            let mut others = |cells: &mut singles::Cells| {
                cells.extend(rows.next().unwrap_or_default());
                (self.row, self.left) = (self.row + 1, self.left - 1);
                Ok(self.row)
            };
            return Ok(vec![chunk_of_singles(singles, width, request, &mut others)?]);
        }
        let mut builder = ChunkBuilder::new(request, "0");
        for cells in cells {
            (self.row, self.left) = (self.row + 1, self.left - 1);
            builder.row(self.row, cells)?;
        }
        Ok(builder.into_batch())
    }

    fn can_read(&self, column: usize) -> bool {
        let columns = self.metadata.file_metadata().schema_descr().columns();
        columns.get(column).is_some_and(|column| column.max_rep_level() == 0)
    }

    fn declared_bytes(&self) -> u128 {
        let groups = self.metadata.row_groups().iter();
        groups.map(|group| u128::from(group.total_byte_size().unsigned_abs())).sum()
    }
}

/// Hands each of the next `rows` cells of a column to `keep`.
fn read_column(
    reader: &mut ColumnReader,
    kind: &ColumnDescriptor,
    rows: usize,
    keep: &mut impl FnMut(usize, Content<'static>) -> ParquetResult<()>,
) -> ParquetResult<()> {
    let (meaning, present) = (Meaning::of(kind), kind.max_def_level());
    let mut cells = Cells { rows, present, keep };
    match reader {
        ColumnReader::BoolColumnReader(reader) => {
            cells.read(reader, |&flag| f64::from(flag).into())
        }
        ColumnReader::FloatColumnReader(reader) => {
            cells.read(reader, |&value| f64::from(value).into())
        }
        ColumnReader::DoubleColumnReader(reader) => cells.read(reader, |&value| value.into()),
        ColumnReader::Int32ColumnReader(reader) => {
            cells.read(reader, |&value| meaning.integer(value.into(), 32))
        }
        ColumnReader::Int64ColumnReader(reader) => {
            cells.read(reader, |&value| meaning.integer(value.into(), 64))
        }
        ColumnReader::Int96ColumnReader(reader) => cells.read(reader, |time| {
            Meaning::Ticks(1_000_000_000).integer(time.to_seconds().into(), 64)
        }),
        ColumnReader::ByteArrayColumnReader(reader) => {
            cells.read(reader, |bytes| meaning.bytes(bytes.data()))
        }
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            cells.read(reader, |bytes| meaning.bytes(bytes.data()))
        }
    }
}

struct Cells<'a, K> {
    rows: usize,
    /// The definition level of a cell that is not null.
    present: i16,
    keep: &'a mut K,
}

impl<K: FnMut(usize, Content<'static>) -> ParquetResult<()>> Cells<'_, K> {
    fn read<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        content: impl Fn(&T::T) -> Content<'static>,
    ) -> ParquetResult<()> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        if reader.read_records(self.rows, Some(&mut levels), None, &mut values)?.0 < self.rows {
            return Err(ParquetError::EOF("a column has fewer rows than its group".into()));
        }
        let mut values = values.iter();
        (0..self.rows).try_for_each(|row| {
            let is_present = levels.get(row).is_none_or(|&level| level == self.present);
            let value = if is_present { values.next() } else { None };
            (self.keep)(row, value.map_or(Content::MISSING, &content))
        })
    }
}

/// What a column's integers or bytes stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Plain,
    Unsigned,
    Half,
    /// Whole numbers that are this many times the value.
    Decimal(f64),
    /// A time since 1970, in units of this many nanoseconds.
    Ticks(i128),
}

impl Meaning {
    fn of(kind: &ColumnDescriptor) -> Self {
        match (kind.logical_type_ref(), kind.converted_type()) {
            (Some(LogicalType::Float16), _) => Self::Half,
            (Some(LogicalType::Timestamp(time)), _) => Self::Ticks(match time.unit {
                TimeUnit::MILLIS => 1_000_000,
                TimeUnit::MICROS => 1_000,
                TimeUnit::NANOS => 1,
            }),
            (_, ConvertedType::TIMESTAMP_MILLIS) => Self::Ticks(1_000_000),
            (_, ConvertedType::TIMESTAMP_MICROS) => Self::Ticks(1_000),
            (_, ConvertedType::DATE) => Self::Ticks(NANOSECONDS_IN_A_DAY),
            (_, ConvertedType::DECIMAL) => Self::Decimal(10_f64.powi(kind.type_scale())),
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Self::Unsigned,
            _ => Self::Plain,
        }
    }

    fn integer(self, value: i128, bits: u32) -> Content<'static> {
        match self {
            Self::Unsigned => Content::integer(value & ((1 << bits) - 1)),
            Self::Decimal(scale) => (value as f64 / scale).into(),
            Self::Ticks(nanoseconds) => Content::instant(value * nanoseconds),
            Self::Plain | Self::Half => Content::integer(value),
        }
    }

    fn bytes(self, bytes: &[u8]) -> Content<'static> {
        match (self, bytes) {
            (Self::Half, &[low, high]) => Content::half(u16::from_le_bytes([low, high])),
            (Self::Decimal(scale), [first, rest @ ..]) if rest.len() < 16 => {
                let whole = rest
                    .iter()
                    .fold(i128::from(*first as i8), |sum, &byte| sum << 8 | i128::from(byte));
                (whole as f64 / scale).into()
            }
            _ => String::from_utf8_lossy(bytes).into_owned().into(),
        }
    }
}
