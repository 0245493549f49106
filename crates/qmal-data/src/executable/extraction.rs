//! A folder of executables as a table.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use qmal_core::Context;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::Executable;
use super::labels::KnownLabels;
use crate::error::shown;
use crate::{Error, RecordWriter, Result, limits};

/// The features of every PE file in a folder and below it, by path. No file is run, and no link
/// is followed.
///
/// ```no_run
/// use qmal_data::{Extraction, write_atomically};
///
/// let found = Extraction::of("samples", Some("known.csv".as_ref()), &Default::default())?;
/// write_atomically("samples.csv", |file| found.write_csv(file))?;
/// found.skipped.iter().for_each(|skipped| eprintln!("{skipped}"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Extraction {
    rows: Vec<Row>,
    /// The files that gave no row.
    pub skipped: Vec<Skipped>,
    /// The hashes and names that have a label but no row.
    pub unmatched_labels: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Row {
    pub path: PathBuf,
    pub executable: Executable,
    pub label: Option<String>,
}

/// A file that could not be read as an executable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    /// The file.
    pub path: PathBuf,
    /// Why not.
    pub reason: String,
}

impl fmt::Display for Skipped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}: {}",
            self.path.to_string_lossy().replace(char::is_control, "\u{fffd}"),
            shown(&self.reason)
        )
    }
}

impl Extraction {
    /// Parses the files in parallel, each held whole while it is read.
    ///
    /// `labels` is a table with a column `label`, and one called `sha256`, `path` or `file`. A label
    /// also goes to the copies of its file.
    pub fn of(folder: impl AsRef<Path>, labels: Option<&Path>, context: &Context) -> Result<Self> {
        let folder = folder.as_ref();
        std::fs::metadata(folder).map_err(Error::reading(folder))?;
        let labels = labels.map(|path| KnownLabels::read(path, context)).transpose()?;
        let walk = WalkDir::new(folder).min_depth(folder.is_dir().into()).sort_by_file_name();
        let mut entries: Vec<_> = walk.into_iter().collect();
        entries.retain(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()));

        let task = context.task("extracting", entries.len());
        let extract = |entry: &walkdir::Result<DirEntry>| -> Result<_> {
            task.advance(1)?;
            Ok(match entry {
                Ok(entry) => row(entry, context)
                    .map_err(|reason| Skipped { path: entry.path().into(), reason }),
                Err(fault) => Err(Skipped {
                    path: fault.path().unwrap_or(folder).into(),
                    reason: fault.io_error().map(ToString::to_string).unwrap_or_default(),
                }),
            })
        };
        let (mut rows, mut skipped) = (Vec::new(), Vec::new());
        for outcome in entries.par_iter().map(extract).collect::<Result<Vec<_>>>()? {
            outcome.map_or_else(|file| skipped.push(file), |row| rows.push(row));
        }
        let unmatched = labels.map(|labels| labels.apply(folder, &mut rows)).transpose()?;
        Ok(Self { rows, skipped, unmatched_labels: unmatched.unwrap_or_default() })
    }

    /// Each executable with its path and any label.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (&Path, &Executable, Option<&str>)> {
        self.rows.iter().map(|row| (row.path.as_path(), &row.executable, row.label.as_deref()))
    }

    /// Writes the columns `path`, `sha256` and `label`, then the features. Text that a spreadsheet
    /// would run as a formula gets a leading apostrophe.
    pub fn write_csv(&self, writer: impl Write) -> io::Result<()> {
        let mut csv = RecordWriter::new(writer);
        csv.write(["path", "sha256", "label"].iter().chain(Executable::feature_names()))?;
        let number =
            |value: &f64| if value.is_nan() { String::new() } else { (value + 0.0).to_string() };
        for (path, Executable { sha256, features }, label) in self.rows() {
            let texts =
                [&path.to_string_lossy(), &**sha256, label.unwrap_or_default()].map(String::from);
            csv.write(texts.into_iter().chain(features.iter().map(number)))?;
        }
        csv.finish()
    }
}

fn row(entry: &DirEntry, context: &Context) -> Result<Row, String> {
    if !entry.file_type().is_file() {
        return Err("not a regular file; links are not followed".into());
    }
    let bytes = read(entry.path(), context).map_err(|fault| fault.to_string())?;
    let executable = Executable::from_bytes(&bytes)?;
    Ok(Row { path: entry.path().into(), executable, label: None })
}

/// Reads no more than the first bytes of a file that is something else, or too large.
fn read(path: &Path, context: &Context) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    let size = file.metadata()?.len();
    (&mut file).take(2).read_to_end(&mut bytes)?;
    if bytes != b"MZ" {
        return Err(io::Error::other("not a PE file: it does not start with MZ"));
    }
    if size > limits::EXECUTABLE_BYTES {
        return Err(io::Error::other(format!(
            "it passes the limit of {} bytes",
            limits::EXECUTABLE_BYTES
        )));
    }
    context.budget().require("the file", size.into()).map_err(io::Error::other)?;
    bytes.reserve_exact(size as usize);
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}
