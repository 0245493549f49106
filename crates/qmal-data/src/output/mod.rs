//! Results on their way out.

mod atomic;
mod npy_rows;
mod predictions;
mod records;
mod test_predictions;

use std::io;
use std::path::Path;

use ndarray::{ArrayRef, Dimension};
use ndarray_npy::{WritableElement, WriteNpyError, WriteNpyExt};

pub use atomic::{check_writable, create_folder, is_draft, write_atomically};
pub use npy_rows::write_npy_rows;
pub use predictions::{ABSTAINS, PredictionWriter, Remarks, id_heading};
pub use records::RecordWriter;
pub use test_predictions::write_predictions;

/// Writes an array in NumPy's `.npy` format, [atomically](write_atomically).
pub fn write_npy<A: WritableElement, D: Dimension>(
    path: impl AsRef<Path>,
    array: &ArrayRef<A, D>,
) -> io::Result<()> {
    write_atomically(path, |writer| {
        array.view().write_npy(writer).map_err(|error| match error {
            WriteNpyError::Io(error) => error,
            error => io::Error::other(error),
        })
    })
}
