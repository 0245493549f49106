//! Labels, times and ids from other files, as further columns of a table.

use std::path::{Path, PathBuf};

use qmal_core::Context;

use super::companion::Companion;
use super::{Chunk, Content, Filler, Header, Need, Reader, Reading, Request};
use crate::{Result, TableOptions};

/// The time in AndroZoo's metadata, which has other dates as well.
const ANDROZOO_TIME: &str = "dex_date";

/// The files whose columns follow a table's own.
#[derive(Default)]
pub(super) struct Beside {
    files: Vec<Companion>,
    own_width: usize,
    rows: usize,
}

impl Beside {
    pub(super) fn open(
        path: &Path,
        has_companions: bool,
        options: &TableOptions,
        need: Need<'_>,
        context: &Context,
    ) -> Result<Self> {
        let paths = match (need, &options.labels) {
            (Need::Facts(_), _) => return Ok(Self::default()),
            (_, Some(named)) => [Some(named.clone()), None],
            _ if !has_companions => return Ok(Self::default()),
            (Need::Everything, None) => usual_companions(path),
            (Need::Columns(_), None) => [None, companion(path, "meta")],
        };
        let mut files = Vec::new();
        for (path, name) in paths.iter().zip(["label", "date"]) {
            let Some(path) = path else { continue };
            files.push(Companion::new(Reader::open(path, options, Need::Facts(name), context)?));
        }
        Ok(Self { files, ..Self::default() })
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.reader.header.path.as_path())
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
            let joined = file.new_columns(&header);
            if options.labels.is_some() {
                file.match_by_key(&header, options.id.as_deref(), context)?;
            }
            header.extend(joined);
            header.time = header.time.or(header.find(ANDROZOO_TIME));
        }
        Ok(header)
    }

    /// How the table's own columns are read: as the caller wants, but a key as words.
    pub(super) fn own_readings(&self, wanted: &[Reading]) -> Vec<Reading> {
        let mut readings = wanted[..self.own_width].to_vec();
        self.files.iter().filter_map(Companion::key).for_each(|key| readings[key] = Reading::Words);
        readings
    }

    pub(super) fn join(&mut self, chunks: Vec<Chunk>, request: &Request<'_>) -> Result<Vec<Chunk>> {
        if self.files.is_empty() {
            return Ok(chunks);
        }
        let (mut filler, mut bytes) = (Filler::new(request, ""), 0);
        let widen = |chunk: Chunk| {
            chunk.replay(|line, cells| {
                cells.sort_by_key(|&(column, _)| column);
                let mut facts = Vec::new();
                for file in &mut self.files {
                    let key = match cells.iter().find(|cell| Some(cell.0) == file.key()) {
                        Some((_, Content::Word(key))) => key,
                        _ => "",
                    };
                    let Some(row) = file.next_row(key, request.notation, request.context)? else {
                        return Err(
                            file.mismatch(format_args!("only {}", self.rows), request.header)
                        );
                    };
                    facts.extend(row.into_iter().map(Content::from));
                }
                self.rows += 1;
                filler.row(line, cells.drain(..).chain((self.own_width..).zip(facts)))
            })?;
            let widened = filler.take();
            bytes += widened.peak_bytes();
            request.require(bytes).map(|()| widened)
        };
        chunks.into_iter().map(widen).collect()
    }

    /// Fails if a file does not fit the table that has now ended.
    pub(super) fn check_ended(&mut self, request: &Request<'_>) -> Result<()> {
        let check =
            |file: &mut Companion| file.check_ended(self.rows, request.header, request.context);
        self.files.iter_mut().try_for_each(check)
    }
}

/// The files of labels and of other facts that lie beside `path` under the usual names.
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
