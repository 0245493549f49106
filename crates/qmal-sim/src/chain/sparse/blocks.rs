//! An index from each block to the columns of a matrix that have a segment there.

use super::segments::Segments;

/// One column's segment in one block.
#[derive(Clone, Copy)]
pub(super) struct Posting {
    pub(super) column: u32,
    /// Its position among the block's [segments](Blocks::segments).
    pub(super) segment: u32,
    pub(super) first_block: u32,
}

#[derive(Clone, Default)]
struct Block {
    segments: Vec<(u32, u32)>,
    postings: Vec<Posting>,
}

pub(super) struct Blocks(Vec<Block>);

impl Blocks {
    /// Indexes `columns`, in the blocks where any of `rows` has a segment.
    pub(super) fn new(segments: &Segments, rows: &[usize], columns: &[usize]) -> Self {
        let mut is_wanted = vec![false; segments.cuts.len() + 1];
        for &segment in rows.iter().flat_map(|&row| segments.of_rows.get(row)) {
            segments.blocks(segment).for_each(|block| is_wanted[block as usize] = true);
        }
        let mut blocks = vec![Block::default(); segments.cuts.len() + 1];
        for (column, &state) in (0..).zip(columns) {
            for &segment in segments.of_rows.get(state) {
                let span = segments.blocks(segment);
                let posting = Posting { column, segment, first_block: span.start };
                for block in span.filter(|&block| is_wanted[block as usize]) {
                    blocks[block as usize].postings.push(posting);
                }
            }
        }
        // Each block lists its distinct segments, and its postings then count within that list.
        let mut positions = vec![0; segments.spans.len()];
        for Block { segments, postings } in &mut blocks {
            for Posting { column, segment, .. } in postings {
                let position = &mut positions[*segment as usize];
                if segments.get(*position as usize).is_none_or(|listed| listed.0 != *segment) {
                    *position = segments.len() as u32;
                    segments.push((*segment, *column));
                }
                *segment = *position;
            }
        }
        Self(blocks)
    }

    /// The distinct segments in a block, each with the first column that has it.
    pub(super) fn segments(&self, block: u32) -> &[(u32, u32)] {
        &self.0[block as usize].segments
    }

    /// By ascending column.
    pub(super) fn postings(&self, block: u32) -> &[Posting] {
        &self.0[block as usize].postings
    }
}
