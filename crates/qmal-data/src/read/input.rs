//! A file's bytes, and the format that they start like.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use flate2::bufread::MultiGzDecoder;

use super::{Need, libsvm};
use crate::text::Source;
use crate::{Error, Result};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const START_BYTES: u64 = 8;

/// A file or pipe, plain or gzip.
pub(crate) struct Input {
    pub path: PathBuf,
    pub bytes: Box<dyn Read + Send>,
    pub progress: Progress,
    /// A copy of the first bytes.
    start: Vec<u8>,
}

#[derive(Clone)]
pub(crate) struct Progress {
    /// The size of the file, which is 0 for a pipe.
    pub file_bytes: usize,
    read: Arc<AtomicUsize>,
}

impl Progress {
    /// The bytes of the file that were read since the last call.
    pub(crate) fn take(&self) -> usize {
        self.read.swap(0, Relaxed)
    }
}

impl Input {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::try_open(path).map_err(Error::reading(path))
    }

    fn try_open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let progress =
            Progress { file_bytes: file.metadata()?.len() as usize, read: Arc::default() };
        let mut file = BufReader::with_capacity(64 << 10, Counted(file, progress.clone()));
        let mut rest: Box<dyn Read + Send> = if file.fill_buf()?.starts_with(GZIP_MAGIC) {
            Box::new(MultiGzDecoder::new(file))
        } else {
            Box::new(file)
        };
        let mut start = Vec::new();
        rest.by_ref().take(START_BYTES).read_to_end(&mut start)?;
        let bytes = Box::new(Cursor::new(start.clone()).chain(rest));
        Ok(Self { path: path.into(), bytes, progress, start })
    }
}

/// Counts the bytes that pass, from underneath the decoders.
struct Counted(File, Progress);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&read| _ = self.1.read.fetch_add(read, Relaxed))
    }
}

pub(super) enum Format {
    Separated(Source),
    Ember(Source),
    Libsvm(Source),
    Json(Source),
    Npy(Input),
    Npz,
    #[cfg(feature = "parquet")]
    Parquet,
}

impl Format {
    pub(super) fn of(input: Input, need: Need<'_>) -> Result<Self> {
        let refusal = |reason| Err(Error::malformed(&input.path, reason));
        match input.start[..] {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Ok(Self::Npy(input)),
            [b'P', b'K', 3, 4, ..] | [b'P', b'A', b'R', b'1', 0..=0x1f, ..]
                if !input.path.is_file() =>
            {
                refusal(
                    "an .npz or Parquet file is read from its end, so it cannot come from a pipe",
                )
            }
            [b'P', b'K', 3, 4, ..] => Ok(Self::Npz),
            #[cfg(feature = "parquet")]
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => Ok(Self::Parquet),
            #[cfg(not(feature = "parquet"))]
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => {
                refusal("this is Parquet, which needs a build with the `parquet` feature")
            }
            _ => Ok(Self::of_text(Source::new(input)?, need)),
        }
    }

    fn of_text(mut source: Source, need: Need<'_>) -> Self {
        let text = source.peek();
        let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
        let is_facts = matches!(need, Need::Facts(_));
        match (marks.next(), marks.next()) {
            (Some(b'{'), Some(b'"')) => Self::Ember(source),
            (Some(b'['), second) if is_facts || matches!(second, Some(b'[' | b'{' | b']')) => {
                source.skip(text.len() - text.trim_ascii_start().len());
                Self::Json(source)
            }
            _ if libsvm::starts(text) => Self::Libsvm(source),
            _ => Self::Separated(source),
        }
    }

    /// Whether labels are usually in a file of their own.
    pub(super) fn has_companions(&self) -> bool {
        matches!(self, Self::Json(_) | Self::Npy(_) | Self::Npz)
    }
}
