//! A model's columns from a file of any length.

use std::path::Path;

use foldhash::HashMap;
use qmal_core::{Column, Context, Features};

use crate::matrix::Layout;
use crate::read::{Chunk, Header, Need, Reader, Reading};
use crate::{Error, Result, TableOptions};

/// Consecutive rows of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    /// The columns that were asked for, in that order. A missing cell is NaN.
    pub features: Features,
    /// Each row's cell in the id column, if one was named.
    pub ids: Option<Vec<String>>,
}

/// Reads given columns by name, a [`Batch`] at a time, in memory that does not grow with the file.
///
/// Other columns are ignored, but for those at the end of a matrix without names. A categorical
/// column's value sets its indicator, or none if the value is new. In LIBSVM and JSON, which leave
/// zeros out, a column that is never named is 0. Nothing follows an error.
///
/// ```
/// use qmal_core::{Column, Context};
/// use qmal_data::{Batches, TableOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("new.csv");
/// std::fs::write(&path, "packer,note,size\nUPX,new,7\n")?;
/// let columns = [Column::from("size"), Column::indicator("packer", "UPX")];
/// for batch in Batches::open(&path, &columns, &TableOptions::default(), &Context::default())? {
///     assert_eq!(batch?.features.stored_values(), [7.0, 1.0]);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Batches {
    reader: Reader,
    readings: Vec<Reading>,
    layout: Layout,
    id: Option<usize>,
    context: Context,
    failed: bool,
}

impl Batches {
    /// Reads the header, and fails if it lacks any of `columns`.
    ///
    /// Of the options, only `id`, `drop`, `labels` and `decimal_mark` matter here.
    pub fn open(
        path: impl AsRef<Path>,
        columns: &[Column],
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        let reader = Reader::open(path.as_ref(), options, Need::Columns(columns), context)?;
        let header = &reader.header;
        let mut readings = vec![Reading::Nothing; header.names.len()];
        let places = locate(&reader, columns)?;
        for (&place, column) in places.iter().zip(columns) {
            readings[place] =
                if column.level.is_some() { Reading::Words } else { Reading::Numbers };
        }
        let dropped: Vec<_> = options.drop.iter().filter_map(|name| header.find(name)).collect();
        if let Some(&needed) = dropped.iter().find(|&&column| readings[column] != Reading::Nothing)
        {
            return Err(is_a_feature(header, needed, "--drop"));
        }
        let id = options.id.as_deref().map(|name| header.require("--id", name)).transpose()?;
        if let Some(id) = id {
            if readings[id] == Reading::Numbers {
                return Err(is_a_feature(header, id, "--id"));
            }
            readings[id] = Reading::Words;
        }
        check_width(header, &readings, &dropped)?;
        let levels = columns.iter().map(|column| column.level.as_deref());
        let layout = Layout::new(places.into_iter().zip(levels), readings.len(), reader.notation);
        Ok(Self { reader, readings, layout, id, context: context.clone(), failed: false })
    }

    fn read(&mut self) -> Result<Option<Batch>> {
        loop {
            let chunks = self.reader.read_some(&self.readings, &self.context)?;
            if chunks.is_empty() {
                return Ok(None);
            }
            if chunks.iter().any(|chunk| !chunk.lines.is_empty()) {
                return self.assemble(&chunks).map(Some);
            }
        }
    }

    fn assemble(&self, chunks: &[Chunk]) -> Result<Batch> {
        let mut ids = Vec::new();
        for chunk in chunks {
            for (row, column, text) in chunk.words() {
                if self.readings[column] == Reading::Numbers {
                    let cell = self.reader.header.cell(chunk.lines[row], column, text);
                    return Err(self.reader.notation.refusal(cell, Error::NotAModelInput));
                }
                ids.extend((Some(column) == self.id).then(|| text.to_owned()));
            }
        }
        let features = self.layout.build(chunks, self.context.budget())?;
        Ok(Batch { features, ids: self.id.map(|_| ids) })
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        self.read().inspect_err(|_| self.failed = true).transpose()
    }
}

fn is_a_feature(header: &Header, column: usize, option: &'static str) -> Error {
    let (path, name) = (header.path.clone(), header.names[column].clone());
    Error::TwoRoles { path, name, options: [option, "the model, as a feature"] }
}

/// In a matrix without names, a column more may stand anywhere, and shift all that follow it.
fn check_width(header: &Header, readings: &[Reading], dropped: &[usize]) -> Result<()> {
    if !header.is_positional {
        return Ok(());
    }
    let is_read = |&reading: &Reading| reading != Reading::Nothing;
    let known = readings[..header.first_fact].iter().rposition(is_read).map_or(0, |last| last + 1);
    if (known..header.first_fact).all(|column| dropped.contains(&column)) {
        return Ok(());
    }
    let reason = format_args!(
        "the matrix has {} columns, but the model knows only {known}; remove the others or, only \
         if they stand last, name them in --drop, as `{}`",
        header.first_fact,
        header.names[header.first_fact - 1]
    );
    Err(Error::malformed(&header.path, reason))
}

/// Each column's place in the file.
fn locate(reader: &Reader, columns: &[Column]) -> Result<Vec<usize>> {
    let header = &reader.header;
    let found: Vec<_> = columns.iter().map(|column| header.find(&column.name)).collect();
    // `REBOOT` must not stand in for `reboot` when the model reads both.
    let mut owners = HashMap::default();
    for (column, &place) in columns.iter().zip(&found) {
        let Some(place) = place else { continue };
        let owner = owners.entry(place).or_insert(&column.name);
        if header.names[place] == column.name {
            *owner = &column.name;
        }
    }
    let (mut places, mut names) = (Vec::new(), Vec::new());
    for (column, place) in columns.iter().zip(found) {
        match place.filter(|place| *owners[place] == column.name) {
            Some(place) => places.push(place),
            None => names.push(column.name.clone()),
        }
    }
    names.dedup();
    if names.is_empty() {
        Ok(places)
    } else {
        Err(Error::MissingColumns { path: header.path.clone(), names })
    }
}
