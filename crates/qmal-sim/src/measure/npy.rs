//! A state as a NumPy file.

use std::io::{self, Write};

use crate::state::blocks::BLOCK;
use crate::{Real, Statevector};

/// The magic string and the format's version, 1.0.
const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// Pads the header so that the data starts at byte 128.
const HEADER_BYTES: u16 = 128 - MAGIC.len() as u16 - 2;

impl<T: Real> Statevector<T> {
    /// Writes the amplitudes in the `.npy` format, as complex128 or complex64.
    ///
    /// They are interleaved a block at a time, as a writer of whole arrays would need a copy of
    /// the state.
    pub fn write_npy(&self, mut writer: impl Write) -> io::Result<()> {
        let order = if cfg!(target_endian = "little") { '<' } else { '>' };
        let (bytes, length) = (2 * size_of::<T>(), self.dimension());
        let header =
            format!("{{'descr': '{order}c{bytes}', 'fortran_order': False, 'shape': ({length},)}}");
        writer.write_all(&[MAGIC, &HEADER_BYTES.to_le_bytes()].concat())?;
        writeln!(writer, "{header:width$}", width = usize::from(HEADER_BYTES) - 1)?;
        let (re, im) = self.planes();
        for (re, im) in re.chunks(BLOCK).zip(im.chunks(BLOCK)) {
            let pairs: Vec<[T; 2]> = re.iter().zip(im).map(|(&re, &im)| [re, im]).collect();
            writer.write_all(bytemuck::cast_slice(&pairs))?;
        }
        Ok(())
    }
}
