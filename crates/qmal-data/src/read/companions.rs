//! Labels, times and ids from other files, as further columns of a table.

use std::path::{Path, PathBuf};

use qmal_core::Context;

use super::companion::Companion;
use super::{Chunk, ChunkBuilder, Content, Header, Need, Reader, Reading, Request, Rows};
use crate::{Error, Result, TableOptions};

/// The time in AndroZoo's metadata, which has other dates as well.
const ANDROZOO_TIME: &str = "dex_date";

/// The files whose columns follow a table's own.
#[derive(Default)]
pub(super) struct Companions {
    files: Vec<Companion>,
    own_width: usize,
    rows: usize,
}

impl Companions {
    pub(super) fn open(
        path: &Path,
        has_companions: bool,
        options: &TableOptions,
        need: Need<'_>,
        context: &Context,
    ) -> Result<Self> {
        let paths = match (need, &options.labels) {
            (Need::Metadata(_), _) => return Ok(Self::default()),
            (_, Some(named)) => [Some(named.clone()), None],
            _ if !has_companions => return Ok(Self::default()),
            (Need::Everything, None) => usual_companions(path),
            (Need::Columns(_), None) => [None, companion(path, "meta")],
        };
        let mut files = Vec::new();
        for (path, name) in paths.iter().zip(["label", "date"]) {
            let Some(path) = path else { continue };
            let reader = match Reader::open_file(path, options, Need::Metadata(name), context) {
                // The setting for a missing header would apply to the table as well.
                Err(Error::NoHeader { path, .. }) => {
                    return Err(Error::malformed(
                        &path,
                        "its first row looks like a sample; add a header, such as `sha256,label`",
                    ));
                }
                reader => reader?,
            };
            files.push(Companion::new(reader, options.labels.is_some()));
        }
        Ok(Self { files, ..Self::default() })
    }

    pub(super) fn descriptions(&self) -> Vec<String> {
        self.files.iter().map(Companion::description).collect()
    }

    /// The names under which the table may have a key.
    pub(super) fn key_names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(|file| file.reader.header.names.iter()).take(32)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.files.iter().any(|file| file.reader.header.find(name).is_some())
    }

    /// The table's header with the columns that it lacks.
    pub(super) fn widen(
        &mut self,
        mut header: Header,
        options: &TableOptions,
        context: &Context,
    ) -> Result<Header> {
        self.own_width = header.names.len();
        for file in &mut self.files {
            file.widen(&mut header, options, context)?;
            header.time = header.time.or(header.find(ANDROZOO_TIME));
        }
        Ok(header)
    }

    /// How the table's own columns are read: as the caller wants, but for keys and replaced labels.
    pub(super) fn own_readings(&self, wanted: &[Reading], rows: &dyn Rows) -> Vec<Reading> {
        let mut readings = wanted.to_vec();
        let can_read = |column| column < self.own_width && rows.can_read(column);
        self.files.iter().for_each(|file| file.request(&mut readings, can_read));
        self.files
            .iter()
            .flat_map(Companion::targets)
            .for_each(|at| readings[at] = Reading::Nothing);
        readings.truncate(self.own_width);
        readings
    }

    /// Adds the files' cells to `chunks`, which were read by the [`own`](Self::own_readings) readings.
    pub(super) fn join(
        &mut self,
        chunks: Vec<Chunk>,
        own: &[Reading],
        request: &Request<'_>,
    ) -> Result<Vec<Chunk>> {
        if self.files.is_empty() {
            return Ok(chunks);
        }
        self.files.iter_mut().try_for_each(|file| file.choose_key(&chunks, request))?;
        // A plain file of labels adds only words, and the table's own cells can stay where they are.
        let (wanted, added) = request.readings.split_at(own.len());
        let keys = Vec::from_iter(self.files.iter().filter_map(Companion::key_column));
        let only_adds_words =
            own == wanted && !added.contains(&Reading::Numbers) && keys.is_empty();
        let mut readings = request.readings.to_vec();
        if only_adds_words {
            readings[..own.len()].fill(Reading::Nothing);
        }
        let mut builder = ChunkBuilder::new(&Request { readings: &readings, ..*request }, "");
        let (mut joined, mut bytes) = (Vec::new(), 0);
        for mut chunk in chunks {
            // Cells of `f32` stay where they are, and only keys among them are lent to the files.
            let (singles, first_row) = (chunk.singles.take(), self.rows);
            let mut widen = |line, cells: &mut Vec<(usize, Content<'_>)>| {
                let row =
                    singles.as_ref().map_or(&[][..], |it| it.block.row(self.rows - first_row));
                let start = cells.len();
                let is_there = |&&key: &&usize| row.get(key).is_some_and(|&value| value != 0.0);
                cells.extend(
                    keys.iter().filter(is_there).map(|&at| (at, f64::from(row[at]).into())),
                );
                let lent = start..cells.len();
                for file in &mut self.files {
                    file.join(self.rows, cells, request)?;
                }
                cells.drain(lent);
                self.rows += 1;
                cells.sort_by_key(|&(column, _)| column);
                builder.row(line, cells.drain(..))
            };
            if only_adds_words {
                let mut cells = Vec::new();
                chunk.lines.iter().try_for_each(|&line| widen(line, &mut cells))?;
                chunk.add_words(builder.take());
            } else {
                chunk.replay(widen)?;
                let empty_rows = chunk.empty_rows;
                chunk = builder.take();
                chunk.empty_rows = empty_rows;
            }
            chunk.singles = singles.map(|it| it.only_numbers(wanted)).transpose()?;
            bytes += chunk.peak_bytes();
            request.require(bytes)?;
            joined.push(chunk);
        }
        Ok(joined)
    }

    /// Fails if a file does not fit the table that has now ended.
    pub(super) fn check_ended(&mut self, request: &Request<'_>) -> Result<()> {
        self.files.iter_mut().try_for_each(|file| file.check_ended(self.rows, request))
    }
}

/// The files of labels and of metadata that lie beside `path` under the usual names.
pub(crate) fn usual_companions(path: &Path) -> [Option<PathBuf>; 2] {
    [companion(path, "y").or_else(|| companion(path, "Y")), companion(path, "meta")]
}

/// The file named like `path` with `stem` for its `X`, as `apps-y.json` is for `apps-X.json`.
fn companion(path: &Path, stem: &str) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let is_word = |letter: Option<char>| letter.is_some_and(char::is_alphanumeric);
    let (before, after) = (name.rmatch_indices('X').map(|(at, _)| (&name[..at], &name[at + 1..])))
        .find(|(before, after)| {
            !is_word(before.chars().last()) && !is_word(after.chars().next())
        })?;
    let alike = path.with_file_name([before, stem, after].concat());
    let unpacked = alike.with_extension(if after.ends_with(".npz") { "npy" } else { "" });
    [alike, unpacked].into_iter().find(|path| path.is_file())
}
