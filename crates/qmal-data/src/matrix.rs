//! From parsed chunks to a feature matrix.

use foldhash::HashMap;
use ndarray::Array2;
use qmal_core::{Features, MemoryBudget, SingleBlock, SparseMatrix, as_single};
use qmal_runtime::zeros_to_fill;
use rayon::prelude::*;

use crate::Result;
use crate::names::folded;
use crate::read::{Chunk, MOST_CELLS_PER_VALUE};
use crate::text::Notation;

/// A table of more cells than this (32 MiB when dense) is sparse if it is mostly zeros.
const ALWAYS_DENSE_CELLS: u128 = 1 << 22;

/// Which feature each of a file's columns feeds.
pub(crate) struct Layout {
    width: usize,
    /// By the file's column.
    numbers: Vec<Option<u32>>,
    /// By the file's column, then by [`folded`] level.
    levels: HashMap<usize, HashMap<String, usize>>,
    notation: Notation,
    /// Whether a word in a column of numbers is a missing cell. Otherwise it is passed over.
    coerces: bool,
}

impl Layout {
    /// Takes, for each feature, its column in the file and its level if it is an indicator.
    pub(crate) fn new<'a>(
        features: impl IntoIterator<Item = (usize, Option<&'a str>)>,
        file_width: usize,
        notation: Notation,
    ) -> Self {
        let mut layout = Self {
            width: 0,
            numbers: vec![None; file_width],
            levels: HashMap::default(),
            notation,
            coerces: false,
        };
        for (column, level) in features {
            match level {
                Some(level) => {
                    let levels = layout.levels.entry(column).or_default();
                    levels.insert(folded(level).into(), layout.width);
                }
                None => layout.numbers[column] = Some(layout.width as u32),
            }
            layout.width += 1;
        }
        layout
    }

    pub(crate) fn coercing(self, coerces: bool) -> Self {
        Self { coerces, ..self }
    }

    pub(crate) fn build(&self, chunks: &[Chunk], budget: MemoryBudget) -> Result<Features> {
        let rows: usize = chunks.iter().map(|chunk| chunk.lines.len()).sum();
        let stored = chunks.iter().map(Chunk::non_zeros).sum::<usize>() + rows * self.levels.len();
        let cells = rows as u128 * self.width as u128;
        let is_sparse = cells > ALWAYS_DENSE_CELLS && cells > 4 * stored as u128;
        let what = format!("a table of {rows} x {}", self.width);
        let held: usize = chunks.iter().map(Chunk::bytes_of_singles).sum();
        if held > 0 && cells <= MOST_CELLS_PER_VALUE as u128 * stored as u128 {
            budget.require(&what, 4 * cells)?;
            if let Some(single) = self.build_single(chunks) {
                return Ok(if is_sparse { single.sparse_once_widened() } else { single });
            }
        }
        let budget = budget.less(chunks.iter().map(Chunk::bytes).sum());
        if is_sparse {
            // Unlike other cells, those of `f32` were read without room for a copy.
            if held > 0 {
                budget.require(&what, 12 * stored as u128)?;
            }
            return self.build_sparse(chunks);
        }
        budget.require(&what, 8 * cells)?;
        let mut values = zeros_to_fill(cells as usize);
        let is_as_wanted = self.is_as_wanted();
        parts(&mut values, chunks.iter().map(|chunk| chunk.lines.len() * self.width))
            .zip(chunks)
            .for_each(|(part, chunk)| {
                if chunk.values.len() == part.len() && is_as_wanted(chunk) {
                    return part.copy_from_slice(&chunk.values);
                }
                for row in 0..chunk.lines.len() {
                    self.numbers(chunk, row)
                        .for_each(|(feature, value)| part[row * self.width + feature] = value);
                }
                self.words(chunk)
                    .for_each(|(row, feature, value)| part[row * self.width + feature] = value);
            });
        Ok(Array2::from_shape_vec((rows, self.width), values)
            .map_err(qmal_core::Error::other)?
            .into())
    }

    /// A view of the chunks' blocks of `f32`, if all the features are in those.
    fn build_single(&self, chunks: &[Chunk]) -> Option<Features> {
        let width = chunks.iter().find_map(|chunk| chunk.singles.as_ref())?.block.ncols();
        let mut columns = vec![None; self.width];
        for (column, feature) in self.numbers.iter().enumerate().take(width) {
            feature.inspect(|&feature| columns[feature as usize] = Some(column));
        }
        let columns: Vec<_> = columns.into_iter().collect::<Option<_>>()?;
        let chunks = chunks.iter().filter(|chunk| !chunk.lines.is_empty());
        let blocks = chunks.map(|chunk| self.block(chunk, width)).collect::<Option<_>>()?;
        Features::from_blocks(blocks).and_then(|all| all.select_columns(&columns)).ok()
    }

    /// A chunk's own block, or a new one for rows that were too sparse to get any.
    fn block(&self, chunk: &Chunk, width: usize) -> Option<SingleBlock> {
        let is_feature = |column: usize| self.numbers[column].is_some();
        if self.words(chunk).next().is_some() {
            return None;
        }
        if let Some(singles) = &chunk.singles {
            let has_all = !chunk.columns.iter().any(|&column| is_feature(column as usize));
            return has_all.then(|| singles.block.clone());
        }
        let mut cells = vec![0.0; chunk.lines.len() * width];
        for (row, cells) in cells.chunks_exact_mut(width).enumerate() {
            for (column, value) in chunk.numbers(row).filter(|cell| is_feature(cell.0)) {
                cells[column] = as_single(value)?;
            }
        }
        SingleBlock::new(cells, width).ok()
    }

    /// A test of whether a chunk's numbers are its features, in their places. They usually are.
    fn is_as_wanted(&self) -> impl Fn(&Chunk) -> bool {
        let keeps_places = self.numbers.len() >= self.width
            && (0..).zip(&self.numbers).take(self.width).all(|(at, &to)| to == Some(at));
        move |chunk| {
            keeps_places
                && chunk.singles.is_none()
                && (chunk.columns.iter().copied().max())
                    .is_none_or(|last| (last as usize) < self.width)
                && self.words(chunk).next().is_none()
        }
    }

    fn build_sparse(&self, chunks: &[Chunk]) -> Result<Features> {
        let is_as_wanted = self.is_as_wanted();
        let row_lengths = |chunk: &Chunk| {
            if is_as_wanted(chunk) {
                return (0..chunk.lines.len()).map(|row| chunk.numbers(row).count()).collect();
            }
            let mut lengths: Vec<_> =
                (0..chunk.lines.len()).map(|row| self.numbers(chunk, row).count()).collect();
            self.words(chunk).for_each(|(row, ..)| lengths[row] += 1);
            lengths
        };
        let lengths: Vec<_> = chunks.par_iter().map(row_lengths).collect();
        let (mut offsets, mut stored) = (vec![0], 0);
        for length in lengths.iter().flatten() {
            stored += length;
            offsets.push(stored);
        }
        let (mut columns, mut values) = (zeros_to_fill(stored), zeros_to_fill(stored));
        let sizes = || lengths.iter().map(|lengths| lengths.iter().sum());
        (parts(&mut columns, sizes()).zip(parts(&mut values, sizes())).zip(chunks)).for_each(
            |((columns, values), chunk)| {
                if is_as_wanted(chunk) {
                    columns.copy_from_slice(&chunk.columns);
                    values.copy_from_slice(&chunk.values);
                } else {
                    self.fill_sparse(chunk, columns, values);
                }
            },
        );
        Ok(SparseMatrix::from_parts(self.width, offsets, columns, values)?.into())
    }

    fn fill_sparse(&self, chunk: &Chunk, columns: &mut [u32], values: &mut [f64]) {
        let mut places = columns.iter_mut().zip(values);
        let (mut words, mut entries) = (self.words(chunk).peekable(), Vec::new());
        for row in 0..chunk.lines.len() {
            entries.extend(self.numbers(chunk, row));
            while let Some((_, feature, value)) = words.next_if(|word| word.0 == row) {
                entries.push((feature, value));
            }
            entries.sort_unstable_by_key(|&(feature, _)| feature);
            for (entry, place) in entries.drain(..).zip(&mut places) {
                (*place.0, *place.1) = (entry.0 as u32, entry.1);
            }
        }
    }

    /// A row's `(feature, value)` pairs from numeric columns.
    fn numbers(&self, chunk: &Chunk, row: usize) -> impl Iterator<Item = (usize, f64)> {
        chunk
            .numbers(row)
            .filter_map(|(column, value)| Some((self.numbers[column]? as usize, value)))
    }

    /// The `(row, feature, value)` that each word gives: 1 for a known level, and NaN among numbers.
    fn words(&self, chunk: &Chunk) -> impl Iterator<Item = (usize, usize, f64)> {
        chunk.words().filter_map(|(row, column, text)| {
            if let Some(feature) = self.numbers[column] {
                return self.coerces.then_some((row, feature as usize, f64::NAN));
            }
            let levels = self.levels.get(&column)?;
            let level = self.notation.category(text)?;
            Some((row, *levels.get(&*folded(&level))?, 1.0))
        })
    }
}

/// Consecutive parts of these sizes, to be filled in parallel.
fn parts<T: Send>(
    mut whole: &mut [T],
    sizes: impl Iterator<Item = usize>,
) -> rayon::vec::IntoIter<&mut [T]> {
    sizes.map_while(|size| whole.split_off_mut(..size)).collect::<Vec<_>>().into_par_iter()
}
