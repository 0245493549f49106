//! Decompresses and parses text at once, on all threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;

use qmal_runtime::Task;
use rayon::prelude::*;

use super::totals::WithoutTotals;
use super::{Chunk, Header, Need, Opened, Request, Rows};
use crate::text::{Block, Dialect, Parser, Source, count_lines, end_of_rows};
use crate::{Error, Place, Result, SummaryRows, TableOptions, limits};

/// About 8 MiB of text.
pub(super) const BLOCKS_IN_A_BATCH: usize = 16;

/// A format whose columns are known from the start, so that its blocks do not depend on each other.
pub(super) trait Syntax: Send + Sync {
    /// The position after the last whole row.
    fn end_of_rows(&self, text: &[u8]) -> Option<usize>;

    fn parser<'a>(&'a self, request: &'a Request<'a>) -> impl Fn(&Block) -> Result<Chunk> + Sync;
}

/// CSV or the like.
pub(super) struct Separated(Dialect);

impl Syntax for Separated {
    fn end_of_rows(&self, text: &[u8]) -> Option<usize> {
        end_of_rows(text, self.0.separator)
    }

    fn parser<'a>(&'a self, request: &'a Request<'a>) -> impl Fn(&Block) -> Result<Chunk> + Sync {
        let parser = Parser::new(request.header, &self.0, request.readings);
        move |block| parser.parse(block)
    }
}

pub(super) fn open_separated(
    mut source: Source,
    options: &TableOptions,
    need: Need<'_>,
) -> Result<Opened> {
    let path = source.path.clone();
    let head = source.head()?;
    let of = |header| Dialect::of(head, header, options, &path);
    // A file of labels may have a header although its table has none.
    let (mut dialect, has_header) = match (options.header, need) {
        (Some(false), Need::Metadata(_)) => match of(None) {
            Err(Error::NoHeader { .. }) => (of(Some(false))?, false),
            found => (found?, true),
        },
        (header, _) => (of(header)?, header != Some(false)),
    };
    source.skip(dialect.header_end);
    let mut names = std::mem::take(&mut dialect.names);
    if !has_header {
        let numbered = |stem: &str| (0..names.len()).map(|at| format!("{stem}{at}")).collect();
        names = match need {
            Need::Metadata(name) if names.len() == 1 => vec![name.into()],
            Need::Metadata(_) => numbered("y"),
            _ => numbered("x"),
        };
    }
    let mut header = Header::new(&path, names, Place::Line);
    header.is_positional = !has_header;
    let notation = dialect.notation;
    let blocks = Blocks { source, syntax: Separated(dialect) };
    let opened = match options.summary_rows {
        SummaryRows::Keep => Opened::new(header, blocks),
        action => Opened::new(header, WithoutTotals::new(blocks, action)),
    };
    Ok(Opened { notation, ..opened })
}

pub(super) struct Blocks<S> {
    pub source: Source,
    pub syntax: S,
}

impl<S: Syntax> Rows for Blocks<S> {
    fn read_some(&mut self, request: &Request<'_>) -> Result<Vec<Chunk>> {
        let mut left = 0..BLOCKS_IN_A_BATCH;
        self.read_while(request, 0, |_| Ok(left.next().is_some()))
    }

    fn read_all(&mut self, request: &Request<'_>) -> Result<Vec<Chunk>> {
        let task = request.context.task("reading", self.source.progress.file_bytes);
        let mut chunks = self.read_in_any_order(request, &task)?;
        let held = chunks.iter().map(Chunk::peak_bytes).sum();
        chunks
            .extend(self.read_while(request, held, |source| source.advance(&task).map(|()| true))?);
        Ok(chunks)
    }
}

impl<S: Syntax> Blocks<S> {
    /// Lets every thread read blocks of a plain file for itself, cut at the ends of lines.
    ///
    /// It stops before the first block that does not end with a row, or has any other fault.
    /// [`Self::read_while`] goes on from there, and is the one to report faults.
    fn read_in_any_order(&mut self, request: &Request<'_>, task: &Task<'_>) -> Result<Vec<Chunk>> {
        let Self { source, syntax } = self;
        let Some(file) = source.suspend() else { return Ok(Vec::new()) };
        limits::check_decompressed(&source.path, source.progress.file_bytes as u128)?;
        let parse = syntax.parser(request);
        let (next, held) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let read = |number: usize, block: &mut Block| {
            file.read_block(number, &mut block.bytes)?;
            let text = &block.bytes[..];
            let is_blank = text.iter().all(u8::is_ascii_whitespace);
            (!is_blank && syntax.end_of_rows(text) == Some(text.len())).then_some(())?;
            let chunk = parse(block).ok()?;
            request
                .require(chunk.peak_bytes() + held.fetch_add(chunk.peak_bytes(), Relaxed))
                .ok()?;
            task.advance(text.len()).ok()?;
            Some((number, chunk, text.len() as u64, count_lines(text)))
        };
        let work = |_| {
            let mut block = Block { bytes: Vec::new(), first_line: 0, is_last: false };
            let claim =
                || Some(next.fetch_add(1, Relaxed)).filter(|&number| number < file.blocks());
            let done = Vec::from_iter(std::iter::from_fn(|| read(claim()?, &mut block)));
            next.fetch_max(file.blocks(), Relaxed);
            done
        };
        let threads = 0..rayon::current_num_threads().min(file.blocks());
        let done: Vec<_> = threads.into_par_iter().map(work).collect();
        let mut done = Vec::from_iter(done.into_iter().flatten());
        done.sort_unstable_by_key(|block| block.0);

        let (mut chunks, mut bytes, mut lines) = (Vec::new(), 0, 0);
        for (number, mut chunk, length, line_count) in done {
            if number > chunks.len() {
                break;
            }
            let first_line = source.line() + lines;
            chunk.lines.iter_mut().for_each(|line| *line += first_line);
            chunks.push(chunk);
            (bytes, lines) = (bytes + length, lines + line_count);
        }
        source.resume(file, bytes, lines)?;
        Ok(chunks)
    }

    /// One thread keeps reading, and parses a block itself only when the others have enough to do.
    fn read_while(
        &mut self,
        request: &Request<'_>,
        held: usize,
        mut proceed: impl FnMut(&Source) -> Result<bool> + Send,
    ) -> Result<Vec<Chunk>> {
        let Self { source, syntax } = self;
        let parse_block = syntax.parser(request);
        let (held, waiting, failed) =
            (AtomicUsize::new(held), AtomicUsize::new(0), AtomicBool::new(false));
        let (results, received) = mpsc::channel();
        let parse = |block: Block| {
            let chunk = parse_block(&block).and_then(|chunk| {
                let bytes = chunk.peak_bytes() + held.fetch_add(chunk.peak_bytes(), Relaxed);
                request.require(bytes).map(|()| chunk)
            });
            failed.fetch_or(chunk.is_err(), Relaxed);
            _ = results.send((block.first_line, chunk));
            waiting.fetch_sub(1, Relaxed);
        };
        let ending = rayon::scope(|scope| -> Result<()> {
            while !failed.load(Relaxed)
                && proceed(source)?
                && let Some(block) = source.next_block(|text| syntax.end_of_rows(text))?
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
