//! Extracted rows as CSV or JSON, written one at a time.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use qmal_core::{Context, Error, MemoryBudget};
use qmal_data::RecordWriter;
use qmal_extract::{FeatureSet, NamedValues};
use serde::{Serialize, Serializer};

/// The most cells in a CSV file of a sparse feature set. They take two bytes each, and nearly all are 0.
const MOST_SPARSE_CELLS: usize = 1 << 28;
/// The memory of a column's name in a map, apart from its letters.
const BYTES_PER_COLUMN: usize = 100;

/// The library's error, where an I/O error must convert into it.
pub(super) struct Fault(Error);

type Result<T = ()> = std::result::Result<T, Fault>;

impl Fault {
    pub(super) fn into_error(self) -> Error {
        self.0
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self(Error::other(error))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Csv,
    Json,
    JsonLines,
}

impl Format {
    pub(super) fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("json") => Self::Json,
            Some("jsonl" | "ndjson") => Self::JsonLines,
            _ => Self::Csv,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub path: &'a str,
    pub sha256: &'a str,
    /// The label file's cells, or none if it lacks the file.
    pub known: &'a [String],
    pub features: &'a NamedValues,
}

impl<'a> Row<'a> {
    /// The cells before the features.
    fn texts(self, count: usize) -> impl Iterator<Item = &'a str> {
        let known = self.known.iter().map(String::as_str).chain(std::iter::repeat(""));
        [self.path, self.sha256].into_iter().chain(known).take(count)
    }
}

pub(super) trait RowWriter {
    fn write(&mut self, row: Row<'_>) -> Result;

    fn finish(self: Box<Self>) -> Result;
}

pub(super) fn writer<'a>(
    file: &'a mut dyn Write,
    format: Format,
    set: FeatureSet,
    label_columns: &'a [String],
    context: &Context,
) -> Result<Box<dyn RowWriter + 'a>> {
    let headings = ["path", "sha256"].into_iter().chain(label_columns.iter().map(String::as_str));
    let headings: Vec<_> = headings.collect();
    if format != Format::Csv {
        return Ok(Box::new(Json {
            file,
            is_list: format == Format::Json,
            set,
            headings,
            rows: 0,
        }));
    }
    let mut csv = RecordWriter::new(file);
    let Some(columns) = set.columns() else {
        let (held, budget) = (BufWriter::new(tempfile::tempfile()?), context.budget());
        let numbers = BTreeMap::new();
        return Ok(Box::new(SparseCsv { csv, headings, held, numbers, rows: 0, bytes: 0, budget }));
    };
    csv.write(headings.iter().copied().chain(columns.iter().map(String::as_str)))?;
    Ok(Box::new(Csv { csv, texts: headings.len() }))
}

/// The shortest text that reads back as the value. A missing one is empty.
fn cell<'a>(value: f64) -> Cow<'a, str> {
    match value {
        0.0 => "0".into(),
        _ if value.is_nan() => "".into(),
        _ => value.to_string().into(),
    }
}

/// A set with fixed columns.
struct Csv<'a> {
    csv: RecordWriter<&'a mut dyn Write>,
    texts: usize,
}

impl RowWriter for Csv<'_> {
    fn write(&mut self, row: Row<'_>) -> Result {
        let values = row.features.iter().map(|&(_, value)| cell(value));
        Ok(self.csv.write(row.texts(self.texts).map(Cow::from).chain(values))?)
    }

    fn finish(self: Box<Self>) -> Result {
        Ok(self.csv.finish()?)
    }
}

/// A set whose columns are known only after the last file. The rows wait on disk until then.
struct SparseCsv<'a> {
    csv: RecordWriter<&'a mut dyn Write>,
    headings: Vec<&'a str>,
    /// A line of JSON for each row: its texts, and its values by their names' numbers.
    held: BufWriter<File>,
    /// In the order of first appearance.
    numbers: BTreeMap<String, usize>,
    rows: usize,
    /// The memory of the names.
    bytes: usize,
    budget: MemoryBudget,
}

impl RowWriter for SparseCsv<'_> {
    fn write(&mut self, row: Row<'_>) -> Result {
        let mut values = Vec::new();
        for (name, value) in row.features {
            let next = self.numbers.len();
            let number = *self.numbers.entry(name.to_string()).or_insert(next);
            self.bytes += if number == next { BYTES_PER_COLUMN + name.len() } else { 0 };
            values.push((number, value));
        }
        self.rows += 1;
        self.budget.require("the header", self.bytes as u128).map_err(Error::from)?;
        let (rows, columns) = (self.rows, self.numbers.len());
        if rows.saturating_mul(columns) > MOST_SPARSE_CELLS {
            return Err(Fault(Error::unsuitable(format_args!(
                "the first {rows} files have {columns} different features, which is too many zeros for \
                 CSV; write to a file whose name ends in .json, which leaves them out"
            ))));
        }
        let texts: Vec<_> = row.texts(self.headings.len()).collect();
        serde_json::to_writer(&mut self.held, &(texts, values)).map_err(io::Error::from)?;
        Ok(self.held.write_all(b"\n")?)
    }

    fn finish(self: Box<Self>) -> Result {
        let Self { mut csv, headings, held, numbers, .. } = *self;
        csv.write(headings.into_iter().chain(numbers.keys().map(String::as_str)))?;
        let mut held = held.into_inner().map_err(io::Error::from)?;
        held.rewind()?;
        for line in BufReader::new(held).lines() {
            let (texts, values): (Vec<String>, Vec<(usize, f64)>) =
                serde_json::from_str(&line?).map_err(io::Error::from)?;
            let mut dense = vec![0.0; numbers.len()];
            values.into_iter().for_each(|(number, value)| dense[number] = value);
            let cells = numbers.values().map(|&number| cell(dense[number]));
            csv.write(texts.into_iter().map(Cow::from).chain(cells))?;
        }
        Ok(csv.finish()?)
    }
}

/// An object on each line, perhaps within a list.
struct Json<'a> {
    file: &'a mut dyn Write,
    is_list: bool,
    set: FeatureSet,
    headings: Vec<&'a str>,
    rows: usize,
}

#[derive(Serialize)]
struct Object<'a> {
    #[serde(flatten)]
    texts: Pairs<'a, Option<&'a str>>,
    features: JsonFeatures<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum JsonFeatures<'a> {
    Names(Vec<&'a str>),
    Values(Pairs<'a, f64>),
}

/// An object that keeps the order of its keys.
struct Pairs<'a, V>(Vec<(&'a str, V)>);

impl<V: Serialize> Serialize for Pairs<'_, V> {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl RowWriter for Json<'_> {
    fn write(&mut self, row: Row<'_>) -> Result {
        let texts =
            row.texts(self.headings.len()).map(|text| Some(text).filter(|it| !it.is_empty()));
        let texts = Pairs(self.headings.iter().copied().zip(texts).collect());
        let named = row.features.iter().map(|(name, value)| (&**name, *value));
        let features = match self.set.is_drebin() {
            true => JsonFeatures::Names(named.map(|(name, _)| name).collect()),
            false => JsonFeatures::Values(Pairs(named.collect())),
        };
        self.file.write_all(match (self.is_list, self.rows) {
            (true, 0) => b"[\n",
            (true, _) => b",\n",
            (false, 0) => b"",
            (false, _) => b"\n",
        })?;
        self.rows += 1;
        Ok(serde_json::to_writer(&mut *self.file, &Object { texts, features })
            .map_err(io::Error::from)?)
    }

    fn finish(self: Box<Self>) -> Result {
        Ok(self.file.write_all(if self.is_list { b"\n]\n" } else { b"\n" })?)
    }
}
