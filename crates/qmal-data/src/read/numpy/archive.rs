//! The arrays of an `.npz` file, all open at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::result::{ZipError, ZipResult};
use zip::{CompressionMethod, ZipArchive};

use super::array::Array;
use crate::error::{listed, shown};
use crate::{Error, Result, limits};

pub(super) struct Archive {
    pub path: PathBuf,
    arrays: Vec<(String, Array)>,
}

impl Archive {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let damaged = |fault: ZipError| Error::malformed(path, shown(&fault.to_string()));
        let file = File::open(path).map_err(Error::reading(path))?;
        let mut zip = ZipArchive::new(io::BufReader::new(file)).map_err(damaged)?;
        if zip.len() > limits::ARRAYS {
            return Err(limits::past(path, limits::ARRAYS, "arrays"));
        }
        let mut arrays = Vec::new();
        for index in 0..zip.len() {
            let (file_name, input) = member(&mut zip, index, path).map_err(damaged)?;
            if let Some(name) = file_name.strip_suffix(".npy") {
                let called = format!("the array `{}`", shown(name));
                arrays.push((name.to_owned(), Array::open(path, &called, input)?));
            }
        }
        if arrays.is_empty() {
            let reason = "this is a zip archive or a workbook, not NumPy's; unpack it, or save the sheet as CSV";
            return Err(Error::malformed(path, reason));
        }
        Ok(Self { path: path.into(), arrays })
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Array> {
        let at = self.arrays.iter().position(|(found, _)| found == name)?;
        Some(self.arrays.remove(at).1)
    }

    pub(super) fn require(&mut self, name: &str) -> Result<Array> {
        self.take(name).ok_or_else(|| {
            Error::malformed(&self.path, format_args!("it lacks the array `{name}`"))
        })
    }

    /// The array of a usual name, or else the only one with several columns.
    pub(super) fn only_matrix(&mut self, usual: &[&str]) -> Result<Array> {
        if let Some(matrix) = usual.iter().find_map(|name| self.take(name)) {
            return Ok(matrix);
        }
        let mut matrices = self
            .arrays
            .iter()
            .filter(|(_, array)| matches!(array.shape[..], [_, columns] if columns > 1));
        if let (Some((name, _)), None) = (matrices.next(), matrices.next()) {
            return self.require(&name.clone());
        }
        let names = listed(&self.arrays.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>());
        let reason = format_args!(
            "cannot tell which of {names} holds the features; save one matrix, or call it X"
        );
        Err(Error::malformed(&self.path, reason))
    }

    pub(super) fn into_arrays(self) -> Vec<(String, Array)> {
        self.arrays
    }
}

/// A member's name and bytes. The library lends one member at a time, so each has a file of its own.
fn member(
    zip: &mut ZipArchive<impl Read + Seek>,
    index: usize,
    path: &Path,
) -> ZipResult<(String, Box<dyn Read + Send>)> {
    let entry = zip.by_index_raw(index)?;
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(entry.data_start().ok_or(ZipError::FileNotFound)?))?;
    let stored = file.take(entry.compressed_size());
    let bytes: Box<dyn Read + Send> = match entry.compression() {
        CompressionMethod::STORE => Box::new(stored),
        CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(stored)),
        _ => return Err(ZipError::UnsupportedArchive("NumPy stores or deflates its arrays")),
    };
    Ok((entry.name()?.into(), Box::new(Checked(CrcReader::new(bytes), entry.crc32()))))
}

/// Fails at the end unless the bytes had this checksum.
struct Checked(CrcReader<Box<dyn Read + Send>>, u32);

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() && self.0.crc().sum() != self.1 => {
                Err(io::Error::other("an array is damaged: its checksum does not match"))
            }
            read => Ok(read),
        }
    }
}
