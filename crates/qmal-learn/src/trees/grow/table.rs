//! The columns on which trees grow, with the sparse ones stored by row.

use std::ops::Range;

use qmal_core::{Context, Result};

use super::binned::Binned;
use super::column::{BinList, BinnedColumn, Bins};

/// The most that the bits of frequent flags take, for each cell that a row falls in.
const BITS_PER_CELL: usize = 128;

/// Columns of [`Binned`] rows, in the same order.
///
/// A histogram has a *cell* for each bin of a dense column and for each bin but the most common of
/// a sparse one, so a flag's cell has the flag's own number.
pub(crate) struct Table<'a> {
    pub(super) columns: Vec<Column<'a>>,
    pub(super) flag_count: usize,
    pub(super) sparse_count: usize,
    pub(super) sparse_rows: SparseRows,
    /// For each feature, its place in `columns` if it has one.
    column_of: Vec<Option<u32>>,
    /// The memory that it and the binned rows take.
    pub(super) bytes: usize,
}

pub(super) struct Column<'a> {
    pub(super) feature: usize,
    /// The lowest and the highest value of each bin.
    pub(super) ranges: &'a [[f64; 2]],
    pub(super) cells: Range<usize>,
    pub(super) layout: Layout<'a>,
}

pub(super) enum Layout<'a> {
    /// Each row's bin.
    Dense(&'a BinList),
    /// The rows outside the `common` bin are in [`SparseRows`]; a frequent flag's are also bits.
    Sparse { common: usize, bits: Option<Vec<u64>> },
}

/// The cells of the sparse columns that each row falls in, ascending.
pub(super) struct SparseRows {
    offsets: Vec<usize>,
    pub(super) cells: Vec<u32>,
}

impl SparseRows {
    /// A 0, where each row starts, and where the last one ends.
    fn count(columns: &[&BinnedColumn], rows: usize) -> Vec<usize> {
        let mut offsets = vec![0; rows + 2];
        for column in columns {
            column.for_each_uncommon(|row, _| offsets[row + 2] += 1);
        }
        (2..rows + 2).for_each(|row| offsets[row] += offsets[row - 1]);
        offsets
    }

    fn new(columns: &[&BinnedColumn], mut offsets: Vec<usize>) -> Self {
        let (mut cells, mut first_cell) = (vec![0; offsets.pop().unwrap_or(0)], 0);
        // Each row's cursor is the next row's offset, and ends where that row starts.
        for column in columns {
            let common = column.common.map_or(0, usize::from);
            column.for_each_uncommon(|row, bin| {
                let cursor = &mut offsets[row + 1];
                cells[*cursor] = (first_cell + bin - usize::from(bin > common)) as u32;
                *cursor += 1;
            });
            first_cell += column.ranges.len() - 1;
        }
        Self { offsets, cells }
    }

    #[inline]
    pub(super) fn row(&self, row: usize) -> &[u32] {
        &self.cells[self.offsets[row]..self.offsets[row + 1]]
    }
}

impl<'a> Table<'a> {
    /// The columns of the features that are `listed`, or else all.
    pub(crate) fn new(
        binned: &'a Binned,
        listed: Option<&[bool]>,
        context: &Context,
    ) -> Result<Self> {
        let is_listed = |column: &&BinnedColumn| listed.is_none_or(|listed| listed[column.feature]);
        let columns = Vec::from_iter(binned.columns.iter().filter(is_listed));
        let sparse = &columns[..columns.partition_point(|column| !column.is_dense())];
        let flag_count = sparse.partition_point(|column| column.is_flag());
        let offsets = SparseRows::count(sparse, binned.nrows());
        let (rows, cells) = (binned.nrows(), offsets[binned.nrows() + 1]);
        let indexed_flags = flag_count.min(BITS_PER_CELL * cells / rows);
        let bytes = binned.bytes()
            + cells * size_of::<u32>()
            + indexed_flags * rows.div_ceil(8)
            + columns.len() * size_of::<Column<'_>>();
        context.budget().require("the binned table of a tree model", bytes as u128)?;

        let mut column_of = vec![None; binned.width];
        columns.iter().zip(0..).for_each(|(column, at)| column_of[column.feature] = Some(at));
        let mut table = Self {
            columns: lay_out(&columns),
            flag_count,
            sparse_count: sparse.len(),
            sparse_rows: SparseRows::new(sparse, offsets),
            column_of,
            bytes,
        };
        table.index_frequent_flags(indexed_flags);
        Ok(table)
    }

    pub(super) fn nrows(&self) -> usize {
        self.sparse_rows.offsets.len() - 1
    }

    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }

    /// The mean number of cells that a row falls in.
    pub(crate) fn cells_per_row(&self) -> usize {
        self.sparse_rows.cells.len().div_ceil(self.nrows()) + self.columns.len() - self.sparse_count
    }

    pub(super) fn column_of(&self, feature: usize) -> Option<usize> {
        Some((*self.column_of.get(feature)?)? as usize)
    }

    /// Gives a bit per row to the `count` most frequent flags.
    fn index_frequent_flags(&mut self, count: usize) {
        let (flags, rows) = (self.flag_count, self.nrows());
        let mut counts = vec![0_usize; flags];
        let cells = self.sparse_rows.cells.iter().map(|&cell| cell as usize);
        cells.filter(|&cell| cell < flags).for_each(|flag| counts[flag] += 1);
        let mut by_count: Vec<_> = (0..flags).collect();
        by_count.sort_by_key(|&flag| std::cmp::Reverse(counts[flag]));

        let mut indexes = vec![None; flags];
        for flag in by_count.into_iter().take(count) {
            indexes[flag] = Some(vec![0_u64; rows.div_ceil(64)]);
        }
        for row in 0..rows {
            for &cell in self.sparse_rows.row(row) {
                if let Some(Some(words)) = indexes.get_mut(cell as usize) {
                    words[row / 64] |= 1 << (row % 64);
                }
            }
        }
        for (column, index) in self.columns.iter_mut().zip(indexes) {
            if let Layout::Sparse { bits, .. } = &mut column.layout {
                *bits = index;
            }
        }
    }
}

/// Numbers the cells.
fn lay_out<'a>(columns: &[&'a BinnedColumn]) -> Vec<Column<'a>> {
    let mut end = 0;
    let place = |&BinnedColumn { feature, ranges, common, bins }: &&'a BinnedColumn| {
        let (layout, cell_count) = match (common, bins) {
            (None, Bins::All(bins)) => (Layout::Dense(bins), ranges.len()),
            _ => (
                Layout::Sparse { common: common.map_or(0, usize::from), bits: None },
                ranges.len() - 1,
            ),
        };
        end += cell_count;
        Column { feature: *feature, ranges, cells: end - cell_count..end, layout }
    };
    columns.iter().map(place).collect()
}
