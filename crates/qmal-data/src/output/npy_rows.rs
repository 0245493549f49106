//! A large matrix as a `.npy` file, written by all threads.
//!
//! File systems let one thread at a time `write` to a file, but any number fill a mapping of it.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::atomic::{naming, replace};

/// Sets the values of the row with this number.
type CopyRow<'a> = dyn Fn(usize, &mut [f64]) + Sync + 'a;

/// The length of the header, which is a multiple of 64 and has room for any shape.
const HEADER_BYTES: usize = 128;

/// Writes a matrix of this shape in NumPy's `.npy` format, [atomically](super::write_atomically), without
/// ever holding it. `copy_row` is asked for each row, in any order and from any thread.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("rows.npy");
/// qmal_data::write_npy_rows(&path, (3, 2), &|row, values| values.fill(row as f64))?;
/// assert!(std::fs::read(&path)?.ends_with(&2f64.to_le_bytes()));
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write_npy_rows(
    path: impl AsRef<Path>,
    shape: (usize, usize),
    copy_row: &CopyRow<'_>,
) -> io::Result<()> {
    let path = path.as_ref();
    replace(path, |file| write(file, shape, copy_row).map_err(naming(path)))
}

fn write(mut file: &File, shape: (usize, usize), copy_row: &CopyRow<'_>) -> io::Result<()> {
    let order = if cfg!(target_endian = "big") { '>' } else { '<' };
    let keys = format!("{{'descr': '{order}f8', 'fortran_order': False, 'shape': {shape:?}, }}");
    let (start, rest) = (b"\x93NUMPY\x01\x00", HEADER_BYTES - 10);
    let keys = format!("{keys:0$}\n", rest - 1);
    file.write_all(&[start, &(rest as u16).to_le_bytes()[..], keys.as_bytes()].concat())?;

    #[cfg(target_os = "linux")]
    if mapped::write(file, shape, copy_row)? {
        return Ok(());
    }
    let (mut writer, mut values) = (BufWriter::with_capacity(1 << 20, file), vec![0.0; shape.1]);
    for row in 0..shape.0 {
        copy_row(row, &mut values);
        writer.write_all(bytemuck::cast_slice(&values))?;
    }
    writer.flush()
}

/// The file is a draft that nothing else opens, its space is reserved, and bands do not overlap. So
/// a band's mapping is this thread's alone, and no store into it can fail for want of space.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod mapped {
    use std::fs::File;
    use std::io;
    use std::num::NonZeroU64;

    use memmap2::MmapOptions;
    use rayon::prelude::*;
    use rustix::fs::{Advice, FallocateFlags, fadvise, fallocate};

    use super::{CopyRow, HEADER_BYTES};

    /// About the bytes that one thread maps at a time, which count as the process's memory.
    const BAND_BYTES: usize = 2 << 20;

    /// Writes the rows, unless they are few or the file cannot be reserved and mapped, as a pipe cannot.
    pub(super) fn write(
        file: &File,
        (rows, columns): (usize, usize),
        copy_row: &CopyRow<'_>,
    ) -> io::Result<bool> {
        let row_bytes = columns.saturating_mul(size_of::<f64>());
        let (bytes, start) = (rows.saturating_mul(row_bytes), HEADER_BYTES as u64);
        // SAFETY: see the module's invariant.
        let map =
            |offset, length| unsafe { MmapOptions::new().offset(offset).len(length).map_mut(file) };
        if bytes <= BAND_BYTES
            || fallocate(file, FallocateFlags::empty(), start, bytes as u64).is_err()
            || map(start, row_bytes).is_err()
        {
            return Ok(false);
        }
        let band = BAND_BYTES.div_ceil(row_bytes);
        (0..rows.div_ceil(band)).into_par_iter().with_max_len(1).try_for_each(|number| {
            let first = number * band;
            let (offset, length) =
                (start + (first * row_bytes) as u64, band.min(rows - first) * row_bytes);
            for (row, values) in (first..).zip(map(offset, length)?.chunks_mut(row_bytes)) {
                copy_row(row, bytemuck::cast_slice_mut(values));
            }
            // This advice starts the band on its way to the disk, which the final sync would do alone.
            fadvise(file, offset, NonZeroU64::new(length as u64), Advice::DontNeed).ok();
            io::Result::Ok(())
        })?;
        Ok(true)
    }
}
