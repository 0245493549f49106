//! Decompresses and parses a file at once, on all threads.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;

use qmal_core::Context;

use super::chunk::{Chunk, Parser, Reading};
use super::dialect::Dialect;
use super::header::Header;
use super::number::Notation;
use super::source::{Block, Source};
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

    /// One thread keeps reading, and parses a block itself only when the others have enough to do.
    fn read_while(
        &mut self,
        readings: &[Reading],
        context: &Context,
        mut proceed: impl FnMut(&Source) -> Result<bool> + Send,
    ) -> Result<Vec<Chunk>> {
        let Self { header, notation, separator, source } = self;
        let parser = Parser::new(header, *separator, *notation, readings);
        let (held, waiting, failed) =
            (AtomicUsize::new(0), AtomicUsize::new(0), AtomicBool::new(false));
        let (results, received) = mpsc::channel();
        let parse = |block: Block| {
            let chunk = parser.parse(&block).and_then(|chunk| {
                let bytes = chunk.peak_bytes() + held.fetch_add(chunk.peak_bytes(), Relaxed);
                let what = format_args!("the part of {} read so far", header.path.display());
                context.budget().require(what, bytes as u128)?;
                Ok(chunk)
            });
            failed.fetch_or(chunk.is_err(), Relaxed);
            _ = results.send((block.first_line, chunk));
            waiting.fetch_sub(1, Relaxed);
        };
        let ending = rayon::scope(|scope| -> Result<()> {
            while !failed.load(Relaxed)
                && proceed(source)?
                && let Some(block) = source.next_block(*separator)?
            {
                if waiting.fetch_add(1, Relaxed) < 3 * (rayon::current_num_threads() - 1) {
                    scope.spawn(|_| parse(block));
                } else {
                    parse(block);
                }
            }
            Ok(())
        });
        // In the file's order, the first fault is the same whatever the number of threads.
        let mut chunks: Vec<_> = received.try_iter().collect();
        chunks.sort_unstable_by_key(|&(line, _)| line);
        let chunks = chunks.into_iter().map(|(_, chunk)| chunk).collect::<Result<_>>()?;
        ending.map(|()| chunks)
    }
}
