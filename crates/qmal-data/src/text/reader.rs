//! Decompresses and parses a file at once, on all threads.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use qmal_core::Context;
use rayon::prelude::*;

use super::chunk::{Chunk, Parser, Reading};
use super::dialect::Dialect;
use super::header::Header;
use super::number::Notation;
use super::source::Source;
use crate::{DecimalMark, Error, Result, limits};

/// A file whose header has been read.
pub(crate) struct Reader {
    pub header: Header,
    pub notation: Notation,
    separator: u8,
    source: Source,
}

impl Reader {
    pub(crate) fn open(path: &Path, mark: Option<DecimalMark>) -> Result<Self> {
        let mut source = Source::open(path)?;
        let Dialect { separator, notation, names, header_end } =
            Dialect::of(source.head()?, mark, path)?;
        source.skip(header_end);
        Ok(Self { header: Header::new(path, names), notation, separator, source })
    }

    /// Reads to the end, and reports progress.
    pub(crate) fn read_all(
        &mut self,
        readings: &[Reading],
        context: &Context,
    ) -> Result<Vec<Chunk>> {
        let task = context.task("reading", self.source.file_bytes);
        let path = self.header.path.clone();
        self.read_while(readings, context, |source| {
            task.advance(source.take_progress())?;
            if source.text_bytes > limits::TEXT_BYTES {
                return Err(Error::PastLimit {
                    path: path.clone(),
                    limit: limits::TEXT_BYTES,
                    what: "bytes of text",
                });
            }
            Ok(true)
        })
    }

    /// Reads at most `blocks` blocks, and none at the end of the file.
    pub(crate) fn read_some(
        &mut self,
        readings: &[Reading],
        blocks: usize,
        context: &Context,
    ) -> Result<Vec<Chunk>> {
        context.check_cancelled()?;
        let mut left = 0..blocks;
        self.read_while(readings, context, |_| Ok(left.next().is_some()))
    }

    /// Each thread takes a turn at the source, then parses its block while another takes the next.
    fn read_while(
        &mut self,
        readings: &[Reading],
        context: &Context,
        mut proceed: impl FnMut(&Source) -> Result<bool> + Send,
    ) -> Result<Vec<Chunk>> {
        let Self { header, notation, separator, source } = self;
        let parser = Parser::new(header, *separator, *notation, readings);
        let (failed, held) = (AtomicBool::new(false), AtomicUsize::new(0));
        let mut next_block = || -> Result<_> {
            let goes_on = !failed.load(Ordering::Relaxed) && proceed(source)?;
            if goes_on { source.next_block(*separator) } else { Ok(None) }
        };
        let fail = |_: &Error| failed.store(true, Ordering::Relaxed);
        let parse = |block| -> Result<_> {
            let chunk = parser.parse(&block)?;
            let bytes = chunk.peak_bytes() + held.fetch_add(chunk.peak_bytes(), Ordering::Relaxed);
            let what = format_args!("the part of {} read so far", header.path.display());
            context.budget().require(what, bytes as u128)?;
            Ok(chunk)
        };
        let mut chunks: Vec<_> = std::iter::from_fn(|| next_block().inspect_err(fail).transpose())
            .fuse()
            .enumerate()
            .par_bridge()
            .map(|(index, block)| (index, block.and_then(parse).inspect_err(fail)))
            .collect();
        // In the file's order, the first fault is the same whatever the number of threads.
        chunks.sort_unstable_by_key(|&(index, _)| index);
        chunks.into_iter().map(|(_, chunk)| chunk).collect()
    }
}
