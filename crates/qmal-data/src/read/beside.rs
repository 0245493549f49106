//! Labels, times and ids from other files, joined row by row.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use qmal_core::Context;

use super::{Chunk, Content, Filler, Header, Need, Reader, Reading, Request};
use crate::error::shown;
use crate::names::{LABEL_NAMES, letters};
use crate::{Error, Result, TableOptions};

/// The time in AndroZoo's metadata, which has other dates as well.
const ANDROZOO_TIME: &str = "dex_date";

/// The files whose columns follow a table's own.
#[derive(Default)]
pub(super) struct Beside {
    files: Vec<Companion>,
    own_width: usize,
    rows: usize,
}

struct Companion {
    reader: Reader,
    /// Whether the user named it.
    is_named: bool,
    /// Words for the columns that are joined: those whose name is new.
    readings: Vec<Reading>,
    waiting: VecDeque<Vec<String>>,
}

impl Beside {
    pub(super) fn open(
        path: &Path,
        has_companions: bool,
        options: &TableOptions,
        need: Need<'_>,
        context: &Context,
    ) -> Result<Self> {
        let usual = |stems: &[&str]| stems.iter().find_map(|stem| companion(path, stem));
        let paths = match (need, &options.labels) {
            (Need::Facts(_), _) => return Ok(Self::default()),
            (_, Some(named)) => [Some(named.clone()), None],
            _ if !has_companions => return Ok(Self::default()),
            (Need::Everything, None) => [usual(&["y", "Y"]), usual(&["meta"])],
            (Need::Columns(_), None) => [None, usual(&["meta"])],
        };
        let mut files = Vec::new();
        for (path, name) in paths.iter().zip(["label", "date"]) {
            let Some(path) = path else { continue };
            files.push(Companion {
                reader: Reader::open(path, options, Need::Facts(name), context)?,
                is_named: options.labels.is_some(),
                readings: Vec::new(),
                waiting: VecDeque::new(),
            });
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
    pub(super) fn widen(&mut self, mut header: Header) -> Result<Header> {
        self.own_width = header.names.len();
        for Companion { reader, is_named, readings, .. } in &mut self.files {
            let mut joined = Vec::new();
            for name in &reader.header.names {
                let is_new = header.find(name).is_none();
                if !is_new && *is_named && LABEL_NAMES[0].contains(&&*letters(name)) {
                    let (name, table) = (shown(name), header.path.display());
                    let reason = format_args!(
                        "{table} has a column `{name}` of its own; rename this one, and give it to --label"
                    );
                    return Err(Error::malformed(&reader.header.path, reason));
                }
                readings.push(if is_new { Reading::Words } else { Reading::Nothing });
                joined.extend(is_new.then(|| name.clone()));
            }
            header.extend(joined);
            header.time = header.time.or(header.find(ANDROZOO_TIME));
        }
        Ok(header)
    }

    /// The request for the table's own columns.
    pub(super) fn without<'a>(&self, request: &Request<'a>) -> Request<'a> {
        Request { readings: &request.readings[..self.own_width], ..*request }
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
                    let Some(row) = file.next_row(request.context)? else {
                        return Err(file.mismatch(format_args!("only {}", self.rows), request));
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

    /// Fails if a file has more rows than the table had.
    pub(super) fn check_ended(&mut self, request: &Request<'_>) -> Result<()> {
        for file in &mut self.files {
            if file.next_row(request.context)?.is_some() {
                return Err(file.mismatch(format_args!("more than {}", self.rows), request));
            }
        }
        Ok(())
    }
}

impl Companion {
    fn next_row(&mut self, context: &Context) -> Result<Option<Vec<String>>> {
        while self.waiting.is_empty() {
            let chunks = self.reader.read_some(&self.readings, context)?;
            if chunks.is_empty() {
                break;
            }
            for chunk in &chunks {
                let first = self.waiting.len();
                self.waiting.resize(first + chunk.lines.len(), Vec::new());
                chunk
                    .words()
                    .for_each(|(row, _, text)| self.waiting[first + row].push(text.into()));
            }
        }
        Ok(self.waiting.pop_front())
    }

    fn mismatch(&self, count: std::fmt::Arguments<'_>, request: &Request<'_>) -> Error {
        let table = request.header.path.display();
        let reason = format_args!("it has {count} rows, but needs one for each row of {table}");
        Error::malformed(&self.reader.header.path, reason)
    }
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
