//! A file of finished pieces of work, from which a run that was stopped resumes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::Seed;

/// Another version may compute other numbers from the same key.
const HEADER: &str = concat!("qmal checkpoint ", env!("CARGO_PKG_VERSION"), "\n");
/// A result is not worth keeping if it was computed faster than this, for each number in it.
const WORTH_KEEPING: Duration = Duration::from_nanos(50);
/// A record starts with its key, its length and a checksum.
const RECORD_HEAD: u64 = 24;

/// The results of pieces of long work, each under a key that stands for all of its inputs.
///
/// A run that is given the file of an earlier one reads those pieces instead of computing them,
/// and ends with the same result. The file only grows, so a kill loses at most one piece.
///
/// ```
/// use qmal_runtime::{Checkpoint, Context};
///
/// let path = std::env::temp_dir().join(format!("qmal-example-{}", std::process::id()));
/// let context = Context::default().with_checkpoint(Checkpoint::open(&path)?);
/// assert!(context.checkpoint().is_some());
/// # drop(context);
/// # std::fs::remove_file(path)?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Checkpoint {
    path: PathBuf,
    log: Mutex<Log>,
}

#[derive(Debug)]
struct Log {
    file: File,
    /// Where each key's record starts.
    records: HashMap<u64, u64>,
    end: u64,
}

impl Checkpoint {
    /// Opens or creates the file. One that holds anything else is refused, and left as it is.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref().to_owned();
        let log = Log::open(&path).map_err(|error| named(&path, &error))?;
        Ok(Self { path, log: Mutex::new(log) })
    }

    /// The numbers kept under `key`, or else those of `compute`, which are then kept. The outer
    /// error is the file's.
    pub fn recall_or<E>(
        &self,
        key: Seed,
        compute: impl FnOnce() -> Result<Vec<f64>, E>,
    ) -> io::Result<Result<Vec<f64>, E>> {
        let named = |error| named(&self.path, &error);
        if let Some(words) = self.log().read(key.value()).map_err(named)? {
            return Ok(Ok(words.into_iter().map(f64::from_bits).collect()));
        }
        let start = Instant::now();
        let result = compute();
        if let Ok(values) = &result
            && start.elapsed().as_nanos() >= WORTH_KEEPING.as_nanos() * values.len() as u128
        {
            let words = Vec::from_iter(values.iter().map(|value| value.to_bits()));
            self.log().append(key.value(), &words).map_err(named)?;
        }
        Ok(result)
    }

    /// The text kept under `key`, if there is any.
    pub fn recall_text(&self, key: Seed) -> io::Result<Option<String>> {
        let words = self.log().read(key.value()).map_err(|error| named(&self.path, &error))?;
        Ok(words.and_then(|words| {
            let (length, words) = words.split_first()?;
            let bytes = words.iter().flat_map(|word| word.to_le_bytes());
            String::from_utf8(bytes.take(*length as usize).collect()).ok()
        }))
    }

    /// Keeps a text under `key`.
    pub fn keep_text(&self, key: Seed, text: &str) -> io::Result<()> {
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let words = [text.len() as u64].into_iter().chain(text.as_bytes().chunks(8).map(word));
        let appended = self.log().append(key.value(), &Vec::from_iter(words));
        appended.map_err(|error| named(&self.path, &error))
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Log {
    fn open(path: &Path) -> io::Result<Self> {
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        file.try_lock().map_err(|_| io::Error::other("another run is using it"))?;
        let mut header = Vec::new();
        (&file).take(HEADER.len() as u64).read_to_end(&mut header)?;
        if header.is_empty() {
            file.write_all(HEADER.as_bytes())?;
        } else if header != HEADER.as_bytes() {
            return Err(io::Error::other("it is not a checkpoint of this version of qmal"));
        }

        let (size, mut end) = (file.metadata()?.len(), HEADER.len() as u64);
        let (mut reader, mut records) = (BufReader::new(&file), HashMap::new());
        while let Ok([key, length, _]) = head(&mut reader)
            && length <= (size - end - RECORD_HEAD) / 8
        {
            records.insert(key, end);
            reader.seek_relative(8 * length as i64)?;
            end += RECORD_HEAD + 8 * length;
        }
        // What follows is a record that was cut short.
        file.set_len(end)?;
        Ok(Self { file, records, end })
    }

    /// A damaged record is as good as none.
    fn read(&mut self, key: u64) -> io::Result<Option<Vec<u64>>> {
        let Some(&start) = self.records.get(&key) else { return Ok(None) };
        self.file.seek(SeekFrom::Start(start))?;
        let [_, length, sum] = head(&mut self.file)?;
        let mut bytes = vec![0; 8 * length as usize];
        self.file.read_exact(&mut bytes)?;
        let values: Vec<_> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Ok((checksum(key, &values) == sum).then_some(values))
    }

    fn append(&mut self, key: u64, values: &[u64]) -> io::Result<()> {
        let head = [key, values.len() as u64, checksum(key, values)];
        let words = head.into_iter().chain(values.iter().copied());
        let bytes: Vec<_> = words.flat_map(u64::to_le_bytes).collect();
        self.file.seek(SeekFrom::Start(self.end))?;
        self.file.write_all(&bytes)?;
        self.records.insert(key, self.end);
        self.end += bytes.len() as u64;
        Ok(())
    }
}

fn head(reader: &mut impl Read) -> io::Result<[u64; 3]> {
    let mut words = [[0; 8]; 3];
    reader.read_exact(words.as_flattened_mut())?;
    Ok(words.map(u64::from_le_bytes))
}

fn checksum(key: u64, values: &[u64]) -> u64 {
    Seed::new(key).of_numbers(values.iter().copied().map(f64::from_bits)).value()
}

fn named(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot use the checkpoint {}: {error}", path.display()))
}
