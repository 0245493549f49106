//! A file's text as blocks of whole rows.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use qmal_io::{Encoding, decoded};
use qmal_runtime::Task;

use super::plain_file::PlainFile;
use super::syntax::{count_lines, end_of_lines};
use crate::read::{Input, Progress};
use crate::{Error, Result, limits};

/// Small enough that a block is still in the core's cache when it is parsed.
pub(super) const BLOCK_BYTES: usize = 512 << 10;
const HEAD_LINES: usize = 8;

/// Whole rows of text.
pub(crate) struct Block {
    pub bytes: Vec<u8>,
    pub first_line: usize,
    pub is_last: bool,
}

pub(crate) struct Source {
    pub path: PathBuf,
    input: Box<dyn Read + Send>,
    /// The file, if its bytes are the text, and the length of its byte-order mark.
    plain: Option<(File, usize)>,
    ended: bool,
    /// Text that has been read and not handed out. It starts with a row.
    pending: Vec<u8>,
    line: usize,
    pub progress: Progress,
    /// The text read so far.
    text_bytes: u64,
    /// The blocks of nothing but white space since the last that had more.
    blank_bytes: usize,
}

impl Source {
    pub(crate) fn new(
        Input { path, bytes, progress, start, file, .. }: Input,
        encoding: Option<Encoding>,
    ) -> Result<Self> {
        let plain = file.zip(qmal_io::start_of_plain_text(&start, encoding));
        let (input, pending) = (Box::new(decoded(bytes, encoding)), Vec::new());
        let mut source = Self {
            path,
            input,
            plain,
            ended: false,
            pending,
            line: 1,
            progress,
            text_bytes: 0,
            blank_bytes: 0,
        };
        source.read_more()?;
        Ok(source)
    }

    /// The text that comes next, which may end anywhere.
    pub(crate) fn peek(&self) -> &[u8] {
        &self.pending
    }

    /// The number of the line that comes next.
    pub(crate) fn line(&self) -> usize {
        self.line
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.ended && self.pending.is_empty()
    }

    /// Reports the progress of reading a file whole, and stops one that passes the limit.
    pub(crate) fn advance(&self, task: &Task<'_>) -> Result<()> {
        task.advance(self.progress.take())?;
        limits::check_decompressed(&self.path, self.text_bytes.into())
    }

    /// The rest of the text, if it is long and can be read in any order. The caller must then
    /// [`resume`](Self::resume).
    pub(crate) fn suspend(&mut self) -> Option<PlainFile> {
        let (file, mark) = self.plain.take().filter(|_| !self.ended)?;
        let start = self.text_bytes + mark as u64 - self.pending.len() as u64;
        // The pending text is read again, and counts then.
        self.progress.take();
        Some(PlainFile { file, start, size: self.progress.file_bytes as u64 })
    }

    /// Goes on after the first `bytes` of the `file`, which held so many `lines`.
    pub(crate) fn resume(&mut self, file: PlainFile, bytes: u64, lines: usize) -> Result<()> {
        self.text_bytes = file.start + bytes;
        let rest = file.into_rest(bytes).map_err(Error::reading(&self.path))?;
        self.input = Box::new(self.progress.counting(rest));
        self.pending.clear();
        self.line += lines;
        self.read_more()
    }

    /// The next lines, which stay to be read.
    pub(crate) fn head(&mut self) -> Result<&str> {
        while !self.ended && count_lines(&self.pending) < HEAD_LINES && self.has_room() {
            self.read_more()?;
        }
        let end = if self.ended { Some(self.pending.len()) } else { end_of_lines(&self.pending) };
        let end = end.ok_or_else(|| limits::row_too_long(&self.path))?;
        as_text(&self.pending[..end], &self.path, self.line)
    }

    /// Passes the first `bytes` of the [head](Self::head).
    pub(crate) fn skip(&mut self, bytes: usize) {
        self.line += count_lines(&self.pending[..bytes]);
        self.pending.drain(..bytes);
    }

    /// The next rows, given a function that finds where the last whole one ends.
    pub(crate) fn next_block(
        &mut self,
        end_of_rows: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Option<Block>> {
        let end = loop {
            if self.ended {
                break self.pending.len();
            }
            if let Some(end) = end_of_rows(&self.pending) {
                break end;
            }
            if !self.has_room() {
                return Err(limits::row_too_long(&self.path));
            }
            self.read_more()?;
        };
        let rest = self.pending.split_off(end);
        let bytes = std::mem::replace(&mut self.pending, rest);
        let is_blank = bytes.iter().all(u8::is_ascii_whitespace);
        self.blank_bytes = if is_blank { self.blank_bytes + bytes.len() } else { 0 };
        if self.blank_bytes > limits::LINE_BYTES {
            return Err(limits::past(
                &self.path,
                limits::LINE_BYTES,
                "bytes of blank lines in a run",
            ));
        }
        let first_line = self.line;
        self.line += count_lines(&bytes);
        Ok((end > 0).then_some(Block { bytes, first_line, is_last: self.ended }))
    }

    fn has_room(&self) -> bool {
        self.pending.len() < limits::LINE_BYTES
    }

    /// Doubles the pending text, so that a long line is searched only a few times.
    fn read_more(&mut self) -> Result<()> {
        let held = self.pending.len();
        let wanted = held.max(BLOCK_BYTES).min(limits::LINE_BYTES - held);
        self.pending.reserve_exact(wanted);
        let read = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.pending);
        let read = read.map_err(Error::reading(&self.path))?;
        self.ended = read < wanted;
        self.text_bytes += read as u64;
        Ok(())
    }
}

pub(crate) fn as_text<'a>(bytes: &'a [u8], path: &Path, first_line: usize) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|fault| Error::NotText {
        path: path.into(),
        line: first_line + count_lines(&bytes[..fault.valid_up_to()]),
    })
}
