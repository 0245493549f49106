//! FROSTT's `.tns` files: a line for each cell, with its indices, from 1, and then its value.
//!
//! Fields are separated by spaces or tabs, `#` starts a comment, and the values of a repeated cell
//! are added. A mode's size is its largest index. Compression is recognised by the file's first bytes.
//!
//! ```
//! use qmal_tensor::tns;
//!
//! let tensor = tns::read_from(&b"# two cells\n1 1 1 0.5\n2 3 1 4\n"[..], &Default::default())?;
//! assert_eq!(tensor.shape(), [2, 3, 1]);
//!
//! let mut text = Vec::new();
//! tns::write(&tensor, &mut text)?;
//! assert_eq!(text, b"1 1 1 0.5\n2 3 1 4.0\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod parse;

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use qmal_runtime::Context;
use rayon::prelude::*;

pub use error::{Error, Fault};
use parse::Cells;

use crate::SparseTensor;

/// The longest line, in bytes, that is sure to be read.
pub const MAX_LINE_BYTES: usize = 1 << 18;

/// The blocks of lines that are parsed at the same time.
const BLOCKS_AT_ONCE: usize = 32;

/// Reads a file, plain or [compressed](qmal_io::decompressed).
pub fn read(path: impl AsRef<Path>, context: &Context) -> Result<SparseTensor, Error> {
    read_from(File::open(path)?, context)
}

/// Reads a stream, plain or [compressed](qmal_io::decompressed).
///
/// An index is refused if one column of its mode's factor would not fit in the memory budget, and
/// so is a file whose cells would not.
pub fn read_from(input: impl Read, context: &Context) -> Result<SparseTensor, Error> {
    let mut text = qmal_io::decoded(qmal_io::decompressed(input)?, None);

    let (mut cells, mut pending, mut ended) = (Cells::default(), Vec::new(), false);
    while !ended {
        context.check_cancelled().map_err(qmal_core::Error::from)?;
        let mut blocks = Vec::new();
        while !ended && blocks.len() < BLOCKS_AT_ONCE {
            let block;
            (block, ended) = next_block(&mut text, &mut pending)?;
            blocks.push(block);
        }
        let parsed: Vec<_> = blocks
            .par_iter()
            .map(|block| match block {
                Some(block) => Cells::parse(block, context.budget()),
                None => Cells::failed(Fault::LongLine),
            })
            .collect();
        parsed.into_iter().try_for_each(|block| cells.append(block, context.budget()))?;
    }
    cells.into_tensor()
}

/// The next whole lines, or `None` for one that is too long, and whether they are the last.
fn next_block(text: &mut impl Read, pending: &mut Vec<u8>) -> io::Result<(Option<Vec<u8>>, bool)> {
    pending.reserve(MAX_LINE_BYTES + 2);
    if text.take(MAX_LINE_BYTES as u64 + 2).read_to_end(pending)? < MAX_LINE_BYTES + 2 {
        return Ok((Some(std::mem::take(pending)), true));
    }
    // A final carriage return may be the first half of a line's end.
    let last = |bytes: &[u8], end| bytes.iter().rposition(|&byte| byte == end);
    let end = last(pending, b'\n').or_else(|| last(&pending[..pending.len() - 1], b'\r'));
    let Some(end) = end else { return Ok((None, true)) };
    let rest = pending.split_off(end + 1);
    Ok((Some(std::mem::replace(pending, rest)), false))
}

/// Writes the cells, so that reading gives back every bit.
///
/// If the largest indices hold no cell, a zero in the last corner keeps the shape.
pub fn write(tensor: &SparseTensor, output: impl Write) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    let modes: Vec<_> = (0..tensor.shape().len()).map(|mode| tensor.indices(mode)).collect();
    for (cell, value) in tensor.values().iter().enumerate() {
        modes.iter().try_for_each(|indices| write!(output, "{} ", indices[cell] + 1))?;
        writeln!(output, "{value:?}")?;
    }
    let mut ends = modes.iter().zip(tensor.shape());
    if !ends.all(|(indices, size)| indices.contains(&(*size as u32 - 1))) {
        tensor.shape().iter().try_for_each(|size| write!(output, "{size} "))?;
        writeln!(output, "0")?;
    }
    output.flush()
}
