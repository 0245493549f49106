//! Dense rows of `f32`, which subsets share instead of copying.

use std::fmt;
use std::sync::{Arc, OnceLock};

use ndarray::Array2;

use crate::{Result, ensure};

/// Consecutive rows of `f32`, wherever they are held: in a `Vec`, a mapped file or another
/// language's array. [`Features::from_blocks`](super::Features::from_blocks) copies none of them.
///
/// ```
/// use qmal_core::{Features, SingleBlock};
///
/// let block = SingleBlock::new(vec![0.5, 1.0, 2.0, 0.0], 2)?;
/// assert_eq!(Features::from_blocks(vec![block])?.row(1).get(0), 2.0);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone)]
pub struct SingleBlock {
    cells: Arc<dyn AsRef<[f32]> + Send + Sync>,
    width: usize,
    /// Found once, since every step of a fit asks.
    is_finite: bool,
}

impl SingleBlock {
    /// Takes rows of `width` cells each, one after another. It costs a pass over them.
    pub fn new(cells: impl AsRef<[f32]> + Send + Sync + 'static, width: usize) -> Result<Self> {
        Self::shared(Arc::new(cells), width)
    }

    fn shared(cells: Arc<dyn AsRef<[f32]> + Send + Sync>, width: usize) -> Result<Self> {
        let all = (*cells).as_ref();
        let has_whole_rows = width > 0 && all.len() % width == 0;
        ensure::well_formed("block of rows", has_whole_rows, "its cells must fill whole rows")?;
        let is_finite = all.iter().fold(true, |finite, value| finite & value.is_finite());
        Ok(Self { cells, width, is_finite })
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.width
    }

    /// All the cells, row after row.
    #[inline]
    pub fn cells(&self) -> &[f32] {
        (*self.cells).as_ref()
    }

    /// One row. Panics if there is no such row, as indexing does.
    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.cells()[row * self.width..][..self.width]
    }
}

impl fmt::Debug for SingleBlock {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.cells().chunks(self.width)).finish()
    }
}

/// Some rows and columns of blocks of one width.
#[derive(Clone, Debug)]
pub(super) struct SingleMatrix {
    blocks: Arc<[SingleBlock]>,
    /// Each row's block, and its place in that block.
    rows: Arc<[(usize, usize)]>,
    /// `None` stands for all the blocks' columns as they are.
    columns: Option<Arc<Vec<Source>>>,
    /// Whether the same values as `f64` are stored sparsely.
    pub(super) widens_to_sparse: bool,
    /// The copy for callers that borrow all the values as `f64`.
    pub(super) as_double: OnceLock<Array2<f64>>,
}

/// Where a column's values come from.
#[derive(Clone, Copy, Debug)]
struct Source {
    column: usize,
    /// What a missing cell reads as, which may be NaN again.
    fill: f32,
}

impl Source {
    #[inline]
    fn read(self, cells: &[f32]) -> f32 {
        let value = cells[self.column];
        if value.is_nan() { self.fill } else { value }
    }
}

impl SingleMatrix {
    pub(super) fn new(blocks: Vec<SingleBlock>) -> Result<Self> {
        ensure::at_least("the number of blocks", blocks.len(), 1)?;
        let mut rows = Vec::new();
        for (number, block) in blocks.iter().enumerate() {
            ensure::length("columns of a block", blocks[0].width, block.width)?;
            rows.extend((0..block.cells().len() / block.width).map(|row| (number, row)));
        }
        Ok(Self {
            blocks: blocks.into(),
            rows: rows.into(),
            columns: None,
            widens_to_sparse: false,
            as_double: OnceLock::new(),
        })
    }

    pub(super) fn nrows(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn ncols(&self) -> usize {
        self.columns.as_ref().map_or(self.blocks[0].width, |columns| columns.len())
    }

    #[inline]
    pub(super) fn row(&self, row: usize) -> SingleRow<'_> {
        let (block, row) = self.rows[row];
        SingleRow { cells: self.blocks[block].row(row), columns: self.columns.as_deref() }
    }

    /// Whether the blocks are finite even in the rows and columns that are left out.
    pub(super) fn has_finite_blocks(&self) -> bool {
        self.blocks.iter().all(|block| block.is_finite)
    }

    /// The same view, without its copy as `f64`.
    pub(super) fn view(&self) -> Self {
        let (blocks, rows) = (self.blocks.clone(), self.rows.clone());
        Self { blocks, rows, columns: self.columns.clone(), as_double: OnceLock::new(), ..*self }
    }

    pub(super) fn select_rows(&self, rows: &[usize]) -> Self {
        Self { rows: rows.iter().map(|&row| self.rows[row]).collect(), ..self.view() }
    }

    pub(super) fn select_columns(&self, columns: &[usize]) -> Self {
        self.with_sources(columns.iter().map(|&column| self.source(column)).collect())
    }

    /// With each column's missing cells read as its fill, if `f32` holds all of those exactly.
    pub(super) fn filled(&self, fills: &[f64]) -> Option<Self> {
        let filled = |(column, &fill): (usize, &f64)| match self.source(column) {
            source if !source.fill.is_nan() => Some(source),
            source => Some(Source { fill: as_single(fill)?, ..source }),
        };
        fills
            .iter()
            .enumerate()
            .map(filled)
            .collect::<Option<_>>()
            .map(|all| self.with_sources(all))
    }

    /// These rows followed by `other`'s, if both take the same columns of the same blocks.
    pub(super) fn stack(&self, other: &Self) -> Option<Self> {
        let address = |matrix: &Self| matrix.columns.as_ref().map(Arc::as_ptr);
        let are_alike = Arc::ptr_eq(&self.blocks, &other.blocks)
            && address(self) == address(other)
            && self.widens_to_sparse == other.widens_to_sparse;
        are_alike.then(|| Self { rows: [&*self.rows, &*other.rows].concat().into(), ..self.view() })
    }

    fn source(&self, column: usize) -> Source {
        self.columns.as_ref().map_or(Source { column, fill: f32::NAN }, |all| all[column])
    }

    fn with_sources(&self, sources: Vec<Source>) -> Self {
        Self { columns: Some(Arc::new(sources)), ..self.view() }
    }
}

/// The value as `f32`, if that loses nothing.
///
/// ```
/// assert_eq!([0.5, 0.1].map(qmal_core::as_single), [Some(0.5), None]);
/// ```
#[inline]
pub fn as_single(value: f64) -> Option<f32> {
    Some(value as f32).filter(|&single| f64::from(single) == value || value.is_nan())
}

/// A dense row of `f32`. The methods of [`Row`](super::Row) read it.
#[derive(Clone, Copy, Debug, Default)]
pub struct SingleRow<'a> {
    cells: &'a [f32],
    /// A `Vec` is one word to borrow, which keeps every `Row` small.
    columns: Option<&'a Vec<Source>>,
}

impl SingleRow<'_> {
    #[inline]
    pub(super) fn get(self, column: usize) -> Option<f32> {
        match self.columns {
            None => self.cells.get(column).copied(),
            Some(sources) => sources.get(column).map(|source| source.read(self.cells)),
        }
    }

    /// The first value that is not zero in the columns from `next` on, which it moves past that.
    #[inline]
    pub(super) fn next_non_zero(self, next: &mut usize) -> Option<(usize, f64)> {
        loop {
            let (column, value) = (*next, self.get(*next)?);
            *next += 1;
            if value != 0.0 {
                return Some((column, value.into()));
            }
        }
    }

    /// Overwrites `dense` with the columns from `first` on, and says how many there were.
    pub(super) fn widen(self, first: usize, dense: &mut [f64]) -> usize {
        fn write<T>(dense: &mut [f64], from: Option<&[T]>, read: impl Fn(&T) -> f32) -> usize {
            let from = from.unwrap_or_default();
            dense.iter_mut().zip(from).for_each(|(to, from)| *to = read(from).into());
            dense.len().min(from.len())
        }
        match self.columns {
            None => write(dense, self.cells.get(first..), |&value| value),
            Some(sources) => write(dense, sources.get(first..), |source| source.read(self.cells)),
        }
    }
}
