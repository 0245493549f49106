//! The largest input that is read. Past a limit, or the memory budget, reading stops at once.

use std::path::Path;

use crate::{Error, Result};

/// The most bytes in one line, in one row of any format, or in one run of blank lines.
pub const LINE_BYTES: usize = 64 << 20;

/// The most columns in a file, and the most features made from them.
pub const COLUMNS: usize = 2_000_000;

/// The most bytes, after decompression, in a [`Table`](crate::Table)'s file.
/// [`Batches`](crate::Batches) stream any amount.
pub const DECOMPRESSED_BYTES: u64 = 32 << 30;

/// The most levels of lists and objects in a JSON file of features: the file, a row, and the row's
/// `features`. Fields that are not used are skipped, without recursion, at any depth.
pub const NESTING: usize = 3;

/// The most arrays in an `.npz` file, and the most files in a zip archive.
pub const ARRAYS: usize = 256;

pub(crate) fn past(path: &Path, limit: usize, what: &'static str) -> Error {
    Error::PastLimit { path: path.into(), limit: limit as u64, what }
}

pub(crate) fn too_many_columns(path: &Path) -> Error {
    past(path, COLUMNS, "columns")
}

pub(crate) fn row_too_long(path: &Path) -> Error {
    past(path, LINE_BYTES, "bytes in a line, in a row or between two quotes")
}

pub(crate) fn check_decompressed(path: &Path, bytes: u128) -> Result<()> {
    if bytes <= DECOMPRESSED_BYTES.into() {
        return Ok(());
    }
    let what = "bytes after decompression";
    Err(Error::PastLimit { path: path.into(), limit: DECOMPRESSED_BYTES, what })
}
