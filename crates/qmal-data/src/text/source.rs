//! A file, plain or gzip, as blocks of whole rows.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::syntax::{count_lines, end_of_lines, end_of_rows};
use crate::{Error, Result, limits};

/// Small enough that a block is still in the core's cache when it is parsed.
const BLOCK_BYTES: usize = 512 << 10;
const HEAD_LINES: usize = 8;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// Whole rows of text.
pub(super) struct Block {
    pub bytes: Vec<u8>,
    pub first_line: usize,
}

pub(super) struct Source {
    path: PathBuf,
    input: Box<dyn Read + Send>,
    ended: bool,
    /// Text that has been read and not handed out. It starts with a row.
    pending: Vec<u8>,
    line: usize,
    /// The size of the file, which is 0 for a pipe.
    pub file_bytes: usize,
    file_progress: Arc<AtomicUsize>,
    /// The text read so far.
    pub text_bytes: u64,
}

impl Source {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::try_open(path).map_err(|cause| Error::Read { path: path.into(), cause })
    }

    fn try_open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let file_bytes = file.metadata()?.len() as usize;
        let file_progress = Arc::default();
        let mut file =
            BufReader::with_capacity(64 << 10, Counted(file, Arc::clone(&file_progress)));
        let bytes: Box<dyn Read + Send> = if file.fill_buf()?.starts_with(GZIP_MAGIC) {
            Box::new(MultiGzDecoder::new(file))
        } else {
            Box::new(file)
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self {
            path: path.into(),
            input: Box::new(text),
            ended: false,
            pending: Vec::new(),
            line: 1,
            file_bytes,
            file_progress,
            text_bytes: 0,
        })
    }

    /// The bytes of the file that were read since the last call.
    pub(super) fn take_progress(&self) -> usize {
        self.file_progress.swap(0, Ordering::Relaxed)
    }

    /// The first lines, which stay to be read.
    pub(super) fn head(&mut self) -> Result<&str> {
        while !self.ended && count_lines(&self.pending) < HEAD_LINES && self.has_room() {
            self.read_more()?;
        }
        let end = if self.ended { Some(self.pending.len()) } else { end_of_lines(&self.pending) };
        let end = end.ok_or_else(|| self.line_too_long())?;
        as_text(&self.pending[..end], &self.path, 1)
    }

    /// Passes the first `bytes` of the [head](Self::head).
    pub(super) fn skip(&mut self, bytes: usize) {
        self.line += count_lines(&self.pending[..bytes]);
        self.pending.drain(..bytes);
    }

    pub(super) fn next_block(&mut self, separator: u8) -> Result<Option<Block>> {
        let end = loop {
            if self.ended {
                break self.pending.len();
            }
            if let Some(end) = end_of_rows(&self.pending, separator) {
                break end;
            }
            if !self.has_room() {
                return Err(self.line_too_long());
            }
            self.read_more()?;
        };
        let rest = self.pending.split_off(end);
        let bytes = std::mem::replace(&mut self.pending, rest);
        let first_line = self.line;
        self.line += count_lines(&bytes);
        Ok((end > 0).then_some(Block { bytes, first_line }))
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
        let read = read.map_err(|cause| Error::Read { path: self.path.clone(), cause })?;
        self.ended = read < wanted;
        self.text_bytes += read as u64;
        Ok(())
    }

    fn line_too_long(&self) -> Error {
        let what = "bytes in a line or between two quotes";
        Error::PastLimit { path: self.path.clone(), limit: limits::LINE_BYTES as u64, what }
    }
}

pub(super) fn as_text<'a>(bytes: &'a [u8], path: &Path, first_line: usize) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|fault| Error::NotText {
        path: path.into(),
        line: first_line + count_lines(&bytes[..fault.valid_up_to()]),
    })
}

/// Counts the bytes that pass, from underneath the decoders.
struct Counted(File, Arc<AtomicUsize>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&read| _ = self.1.fetch_add(read, Ordering::Relaxed))
    }
}
