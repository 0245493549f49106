//! A spreadsheet's rows of totals at the end of a CSV file, which are not samples.

use super::blocks::{Blocks, Separated};
use super::{Chunk, Request, Rows};
use crate::{Error, Result, SummaryRows};

/// Sums of fewer numbers than this, over all columns, may equal a row by chance.
const LEAST_TERMS: usize = 8;
/// Allows for a total that was written with five digits.
const TOLERANCE: f64 = 1e-4;

/// A thread sums at least this many numbers, and this many for each column.
const LEAST_SHARE: usize = 1 << 17;
const LEAST_SHARE_OF_A_COLUMN: usize = 32;

/// The rows of a CSV file, but for last ones that are called totals or that hold the columns' sums.
pub(super) struct WithoutTotals {
    blocks: Blocks<Separated>,
    /// Otherwise such a row is an error.
    skips: bool,
    /// Of the rows that were handed out.
    sums: Sums,
    /// The chunks that may turn out to be the last.
    held: Vec<Chunk>,
}

/// By column, the sum of the numbers other than 0, and how many they are.
#[derive(Clone, Default)]
struct Sums(Vec<(f64, usize)>);

impl Sums {
    fn add(&mut self, chunks: &[Chunk], width: usize) {
        self.0.resize(width, (0.0, 0));
        let count: usize = chunks.iter().map(|chunk| chunk.values.len()).sum();
        if chunks.len() > 1 && count / 2 > LEAST_SHARE.max(LEAST_SHARE_OF_A_COLUMN * width) {
            let ((first, second), mut more) = (chunks.split_at(chunks.len() / 2), Self::default());
            rayon::join(|| self.add(first, width), || more.add(second, width));
            for (total, more) in self.0.iter_mut().zip(more.0) {
                *total = (total.0 + more.0, total.1 + more.1);
            }
            return;
        }
        let cells = chunks.iter().flat_map(|chunk| chunk.columns.iter().zip(&chunk.values));
        for (&column, value) in cells.filter(|cell| !cell.1.is_nan()) {
            let (sum, terms) = &mut self.0[column as usize];
            (*sum, *terms) = (*sum + value, *terms + 1);
        }
    }
}

impl WithoutTotals {
    pub(super) fn new(blocks: Blocks<Separated>, action: SummaryRows) -> Self {
        let skips = action == SummaryRows::Skip;
        Self { blocks, skips, sums: Sums::default(), held: Vec::new() }
    }

    fn finish(&self, mut chunks: Vec<Chunk>, request: &Request<'_>) -> Result<Vec<Chunk>> {
        while let Some(last) = chunks.iter().rposition(|chunk| !chunk.lines.is_empty()) {
            let line = chunks[last].lines[chunks[last].lines.len() - 1];
            if !chunks[last].named_totals.contains(&line)
                && !self.ends_with_sums(&chunks[..=last], request.readings.len())
            {
                break;
            }
            if !self.skips {
                return Err(Error::SummaryRow { path: request.header.path.clone(), line });
            }
            chunks[last].pop_row();
        }
        Ok(chunks)
    }

    /// Whether most numbers of the last row are the sums of those above them.
    fn ends_with_sums(&self, chunks: &[Chunk], width: usize) -> bool {
        let last = &chunks[chunks.len() - 1];
        let row = last.lines.len() - 1;
        if last.numbers(row).all(|(_, value)| value == 1.0) {
            return false;
        }
        let mut sums = self.sums.clone();
        sums.add(chunks, width);
        let (mut columns, mut matches, mut matched_terms) = (0, 0, 0);
        for (column, &(sum, terms)) in sums.0.iter().enumerate() {
            let value = last.number(row, column);
            columns += usize::from(terms > 0 && !value.is_nan());
            // The sum includes the row itself.
            if terms > 2 && value != 0.0 && (sum - 2.0 * value).abs() <= TOLERANCE * value.abs() {
                (matches, matched_terms) = (matches + 1, matched_terms + terms - 1);
            }
        }
        2 * matches > columns && matched_terms >= LEAST_TERMS
    }
}

impl Rows for WithoutTotals {
    fn read_some(&mut self, request: &Request<'_>) -> Result<Vec<Chunk>> {
        let mut chunks = std::mem::take(&mut self.held);
        chunks.extend(self.blocks.read_some(request)?);
        if self.blocks.source.is_exhausted() {
            return self.finish(chunks, request);
        }
        self.held = chunks.split_off(chunks.len().saturating_sub(2));
        self.sums.add(&chunks, request.readings.len());
        Ok(chunks)
    }

    fn read_all(&mut self, request: &Request<'_>) -> Result<Vec<Chunk>> {
        let mut chunks = std::mem::take(&mut self.held);
        chunks.extend(self.blocks.read_all(request)?);
        self.finish(chunks, request)
    }
}
