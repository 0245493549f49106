//! The bytes of a file, a pipe or a member of an archive, decompressed.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use qmal_core::Context;
use qmal_io::{decompressed, peek};
use tempfile::{NamedTempFile, TempPath};

use crate::{Error, Result};

/// Enough to tell the binary formats apart.
const START_BYTES: u64 = 8;

pub(crate) struct Input {
    /// What messages call it.
    pub path: PathBuf,
    pub bytes: Box<dyn Read + Send>,
    pub progress: Progress,
    /// A copy of the first bytes.
    pub start: Vec<u8>,
    /// Whether the file at `path` holds exactly these bytes.
    is_on_disk: bool,
    /// That file, if it does.
    pub file: Option<File>,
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

    /// The same bytes, which count as read when they pass.
    pub(crate) fn counting<R: Read>(&self, bytes: R) -> impl Read + use<R> {
        Counted(bytes, self.clone())
    }
}

/// A file that can be read from its end, as Parquet and zip must be.
pub(super) struct Seekable {
    /// What messages call it.
    pub path: PathBuf,
    copy: Option<TempPath>,
}

impl Seekable {
    pub(super) fn open(&self) -> Result<File> {
        File::open(self.copy.as_deref().unwrap_or(&self.path)).map_err(Error::reading(&self.path))
    }
}

impl Input {
    pub(super) fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new(Path::new("standard input"), io::stdin(), 0);
        }
        let failed = Error::reading(path);
        let file = File::open(path).map_err(&failed)?;
        let metadata = file.metadata().map_err(&failed)?;
        let shared = file.try_clone().ok();
        let (stored, file) = peek(file, START_BYTES).map_err(&failed)?;
        let input = Self::new(path, file, metadata.len())?;
        let is_on_disk = metadata.is_file() && stored == input.start;
        Ok(Self { is_on_disk, file: shared.filter(|_| is_on_disk), ..input })
    }

    pub(super) fn new(path: &Path, bytes: impl Read + Send + 'static, size: u64) -> Result<Self> {
        let progress = Progress { file_bytes: size as usize, read: Arc::default() };
        let (start, bytes) = decompressed(progress.counting(bytes))
            .and_then(|bytes| peek(bytes, START_BYTES))
            .map_err(Error::reading(path))?;
        Ok(Self {
            path: path.into(),
            bytes: Box::new(bytes),
            progress,
            start,
            is_on_disk: false,
            file: None,
        })
    }

    /// Copies a stream to a temporary file, of at most the memory budget.
    pub(super) fn into_seekable(self, context: &Context) -> Result<Seekable> {
        let Self { path, bytes, is_on_disk, .. } = self;
        if is_on_disk {
            return Ok(Seekable { path, copy: None });
        }
        let mut copy = NamedTempFile::new().map_err(Error::reading(&path))?;
        let most = (context.budget().as_bytes() as u64).saturating_add(1);
        let copied = io::copy(&mut bytes.take(most), &mut copy).map_err(Error::reading(&path))?;
        super::require(&path, copied as usize, context)?;
        Ok(Seekable { path, copy: Some(copy.into_temp_path()) })
    }
}

/// Counts the bytes that pass, from underneath the decoders.
struct Counted<R>(R, Progress);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&read| _ = self.1.read.fetch_add(read, Relaxed))
    }
}
