//! Columns of `f32`, which go from the file to the finished table without a copy or a wider type.

use std::collections::VecDeque;

use qmal_core::{SingleBlock, as_single};
use rayon::prelude::*;

use super::{Chunk, ChunkBuilder, Content, Reading, Request};
use crate::Result;

/// Rows with more cells than this for each that is not 0 are held sparsely instead.
pub(crate) const MOST_CELLS_PER_VALUE: usize = 16;
pub(super) const CELLS_IN_A_BLOCK: usize = 1 << 20;
/// Columns are put in their rows this many at a time, so that whole cache lines are written.
const STRIP: usize = 16;

pub(super) type Cells = Vec<(usize, Content<'static>)>;

/// A chunk's first columns. A cell that is 0 here may be among the chunk's other numbers or words.
pub(crate) struct Singles {
    pub block: SingleBlock,
    pub non_zeros: usize,
}

impl Singles {
    fn new(cells: Vec<f32>, width: usize) -> Result<Self> {
        Ok(Self { non_zeros: count_non_zeros(&cells), block: SingleBlock::new(cells, width)? })
    }

    /// The same, with 0 in the columns that are not read as numbers.
    pub(super) fn only_numbers(self, readings: &[Reading]) -> Result<Self> {
        let (cells, width) = (self.block.cells(), self.block.ncols());
        let others = Vec::from_iter((0..width).filter(|&at| readings[at] != Reading::Numbers));
        if cells.chunks_exact(width).all(|row| others.iter().all(|&column| row[column] == 0.0)) {
            return Ok(self);
        }
        let mut cells = cells.to_vec();
        for row in cells.chunks_exact_mut(width) {
            others.iter().for_each(|&column| row[column] = 0.0);
        }
        Self::new(cells, width)
    }

    /// By column, its missing cells and its whole numbers other than 0 and 1.
    pub(crate) fn missing_and_integers(&self) -> [Vec<u32>; 2] {
        // From here on every `f32` is whole, so adding this to a smaller one rounds it.
        const WHOLE: f32 = (1 << 23) as f32;
        let [mut missing, mut integers] = [(); 2].map(|()| vec![0; self.block.ncols()]);
        for row in self.block.cells().chunks_exact(self.block.ncols()) {
            for ((missing, integers), &value) in missing.iter_mut().zip(&mut integers).zip(row) {
                let size = value.abs();
                let is_whole = (size >= WHOLE) | (size + WHOLE - WHOLE == size);
                *missing += u32::from(value.is_nan());
                *integers += u32::from(is_whole & (value != 0.0) & (value != 1.0));
            }
        }
        [missing, integers]
    }
}

/// Of one block, which is small enough for the narrow sum that vectorises best.
fn count_non_zeros(cells: &[f32]) -> usize {
    cells.iter().map(|&value| u32::from(value != 0.0)).sum::<u32>() as usize
}

pub(super) fn rows_in_a_block(width: usize) -> usize {
    (CELLS_IN_A_BLOCK / width).max(1)
}

/// The chunk whose first `width` columns are `singles`. For each row in turn, `others` appends the
/// cells that are of another type, and gives its line.
pub(super) fn chunk_of_singles(
    mut singles: Vec<f32>,
    width: usize,
    request: &Request<'_>,
    others: &mut dyn FnMut(&mut Cells) -> Result<usize>,
) -> Result<Chunk> {
    // As in every other chunk, an infinity is a missing cell and no zero has a sign.
    singles.iter_mut().for_each(|it| *it = if it.is_finite() { *it + 0.0 } else { f32::NAN });
    let is_dense = singles.len() <= MOST_CELLS_PER_VALUE * count_non_zeros(&singles);
    let stays = |column: usize| is_dense && request.readings[column] == Reading::Numbers;
    let leaving = Vec::from_iter((0..width).filter(|&column| !stays(column)));

    let (mut builder, mut cells) = (ChunkBuilder::new(request, "0"), Cells::new());
    for row in singles.chunks_exact_mut(width) {
        let line = others(&mut cells)?;
        cells.retain(|&(column, ref content)| match *content {
            Content::Number(value) if column < width && stays(column) && !value.is_infinite() => {
                as_single(value + 0.0).map(|single| row[column] = single).is_none()
            }
            _ => true,
        });
        for &column in &leaving {
            if row[column] != 0.0 {
                cells.push((column, f64::from(std::mem::take(&mut row[column])).into()));
            }
        }
        cells.sort_by_key(|&(column, _)| column);
        builder.row(line, cells.drain(..))?;
    }
    let mut chunk = builder.take();
    chunk.singles = is_dense.then(|| Singles::new(singles, width)).transpose()?;
    Ok(chunk)
}

/// Makes blocks of rows from whole columns. A column that never comes is 0.
pub(super) struct Transposer {
    rows: usize,
    width: usize,
    blocks: Vec<Vec<f32>>,
    strip: Vec<(usize, Vec<f32>)>,
}

impl Transposer {
    /// The caller must know that the matrix fits the budget.
    pub(super) fn new(rows: usize, width: usize) -> Self {
        Self { rows, width, blocks: Vec::new(), strip: Vec::new() }
    }

    /// Takes a column with a value for every row.
    pub(super) fn add(&mut self, column: usize, values: Vec<f32>) {
        self.strip.push((column, values));
        if self.strip.len() == STRIP {
            self.write_strip();
        }
    }

    pub(super) fn into_blocks(mut self) -> VecDeque<Vec<f32>> {
        self.write_strip();
        self.blocks.into()
    }

    fn write_strip(&mut self) {
        let Self { rows, width, ref mut blocks, ref mut strip } = *self;
        let step = rows_in_a_block(width);
        if blocks.is_empty() {
            let zeros = |first: usize| vec![0.0; step.min(rows - first) * width];
            blocks.extend((0..rows).step_by(step).map(zeros));
        }
        blocks.par_iter_mut().enumerate().for_each(|(number, block)| {
            for (row, cells) in (number * step..).zip(block.chunks_exact_mut(width)) {
                strip.iter().for_each(|(column, values)| cells[*column] = values[row]);
            }
        });
        strip.clear();
    }
}
