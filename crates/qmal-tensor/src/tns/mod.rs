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

    let (mut cells, mut pending) = (Cells::default(), Vec::new());
    let (mut batch, mut next) = (Batch::default(), Batch::default());
    batch.read(&mut text, &mut pending)?;
    loop {
        context.check_cancelled().map_err(qmal_core::Error::from)?;
        // The other threads parse one batch while this one reads the next.
        let mut parsed = Ok(());
        let read = rayon::in_place_scope(|scope| {
            scope.spawn(|_| parsed = cells.append(batch.parse(context), context.budget()));
            if batch.end.is_some() { Ok(()) } else { next.read(&mut text, &mut pending) }
        });
        parsed?;
        read?;
        if batch.end.is_some() {
            drop((batch, next));
            return cells.into_tensor();
        }
        std::mem::swap(&mut batch, &mut next);
    }
}

/// Blocks of whole lines. Their memory serves again for later ones.
#[derive(Default)]
struct Batch {
    blocks: Vec<Vec<u8>>,
    end: Option<End>,
}

/// Why no text follows a batch.
#[derive(Clone, Copy, PartialEq)]
enum End {
    OfFile,
    LongLine,
}

impl Batch {
    /// Reads the next blocks. `pending` holds the start of a line between two calls.
    fn read(&mut self, text: &mut dyn Read, pending: &mut Vec<u8>) -> io::Result<()> {
        self.blocks.resize(BLOCKS_AT_ONCE, Vec::new());
        for block in &mut self.blocks {
            block.clear();
            if self.end.is_none() {
                self.end = read_block(text, pending, block)?;
            }
        }
        Ok(())
    }

    fn parse(&self, context: &Context) -> Vec<Cells> {
        let blocks = self.blocks.par_iter().map(|block| Cells::parse(block, context.budget()));
        let mut parsed: Vec<_> = blocks.collect();
        parsed.extend((self.end == Some(End::LongLine)).then(|| Cells::failed(Fault::LongLine)));
        parsed
    }
}

/// Fills an empty block with whole lines, and says why if they are the last.
fn read_block(
    text: &mut dyn Read,
    pending: &mut Vec<u8>,
    block: &mut Vec<u8>,
) -> io::Result<Option<End>> {
    block.append(pending);
    block.reserve_exact(MAX_LINE_BYTES + 2);
    if text.take(MAX_LINE_BYTES as u64 + 2).read_to_end(block)? < MAX_LINE_BYTES + 2 {
        return Ok(Some(End::OfFile));
    }
    // A final carriage return may be the first half of a line's end.
    let last = |bytes: &[u8], end| bytes.iter().rposition(|&byte| byte == end);
    let Some(end) = last(block, b'\n').or_else(|| last(&block[..block.len() - 1], b'\r')) else {
        block.clear();
        return Ok(Some(End::LongLine));
    };
    pending.extend(block.drain(end + 1..));
    Ok(None)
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
