//! The training rows as the grower reads them: binned, and each distinct row once.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use qmal_core::{Context, Dataset, DistinctRows, Error, Result, Supervised};

use super::bins::{BinnedColumn, Bins, bin_columns};
use super::criterion::Rounding;

/// Bins are numbered in 16 bits.
pub(crate) const MOST_BINS: usize = 1 << 16;

/// The columns that vary: flags (two bins) first, then other sparse columns, then dense ones.
///
/// A histogram has a *cell* for each bin of a dense column and for each bin but the most common of
/// a sparse one, so a flag's cell has the flag's own number.
pub(crate) struct Table {
    pub(super) columns: Vec<Column>,
    pub(super) flag_count: usize,
    pub(super) sparse_count: usize,
    pub(super) sparse_rows: SparseRows,
    /// For each feature, its place in `columns` if it varies.
    column_of: Vec<Option<usize>>,
    /// Each row's class.
    pub(crate) labels: Vec<usize>,
    /// Each row's weight, with that of its duplicates.
    pub(crate) weights: Vec<f64>,
    /// For each labelled row of the data set, the row that stands for it and its own weight.
    pub(crate) originals: Vec<(usize, f64)>,
    pub(crate) class_count: usize,
}

pub(super) struct Column {
    pub(super) feature: usize,
    /// The lowest and the highest value of each bin.
    pub(super) ranges: Vec<[f64; 2]>,
    pub(super) cells: Range<usize>,
    pub(super) layout: Layout,
}

pub(super) enum Layout {
    /// Each row's bin.
    Dense(Vec<u16>),
    /// The rows outside the `common` bin are in [`SparseRows`]; a frequent flag's are also bits.
    Sparse { common: usize, bits: Option<Vec<u64>> },
}

/// The cells of the sparse columns that each row falls in, ascending.
pub(super) struct SparseRows {
    offsets: Vec<usize>,
    pub(super) cells: Vec<u32>,
}

impl SparseRows {
    fn new(columns: &[BinnedColumn], rows: usize) -> Self {
        let sparse = columns.iter().filter_map(|column| match &column.bins {
            Bins::Sparse { common, others } => Some((column.ranges.len() - 1, *common, others)),
            Bins::Dense(_) => None,
        });
        // Each row's cursor is the next row's offset, and ends where that row starts.
        let mut offsets = vec![0; rows + 2];
        for (_, _, others) in sparse.clone() {
            others.iter().for_each(|&(row, _)| offsets[row as usize + 2] += 1);
        }
        (2..rows + 2).for_each(|row| offsets[row] += offsets[row - 1]);
        let (mut cells, mut first_cell) = (vec![0; offsets[rows + 1]], 0);
        for (cell_count, common, others) in sparse {
            for &(row, bin) in others {
                let cursor = &mut offsets[row as usize + 1];
                cells[*cursor] = first_cell + u32::from(bin) - u32::from(bin > common);
                *cursor += 1;
            }
            first_cell += cell_count as u32;
        }
        offsets.pop();
        Self { offsets, cells }
    }

    #[inline]
    pub(super) fn row(&self, row: usize) -> &[u32] {
        &self.cells[self.offsets[row]..self.offsets[row + 1]]
    }

    fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self { offsets: vec![0], cells: Vec::with_capacity(self.cells.len()) };
        for &row in rows {
            selected.cells.extend_from_slice(self.row(row));
            selected.offsets.push(selected.cells.len());
        }
        selected
    }
}

impl Table {
    /// Refuses a number of bins or a data set that [`Table::new`] cannot take.
    pub(crate) fn check(data: &Dataset, max_bins: usize, context: &Context) -> Result<()> {
        if !(2..=MOST_BINS).contains(&max_bins) {
            return Err(Error::parameter("max_bins", max_bins, format!("from 2 to {MOST_BINS}")));
        }
        let stored = data.features().stored_values().len();
        if stored.max(data.nrows()).max(data.ncols()) >= 1 << 31 {
            return Err(Error::parameter("the number of stored values", stored, "below 2^31"));
        }
        // The cube of a sum of weights must stay within the range of f64.
        let total: f64 = data.labelled_rows().into_iter().map(|row| data.weight(row)).sum();
        if total > 0.0 && !(1e-50..=1e50).contains(&total) {
            let total = format!("{total:e}");
            return Err(Error::parameter("the sum of the weights", total, "from 1e-50 to 1e50"));
        }
        let bytes_per_value = if data.features().as_sparse().is_some() { 40 } else { 8 };
        let bytes = (stored * bytes_per_value + data.ncols() * 128 + data.nrows() * 128) as u128;
        Ok(context.budget().require("the binned table of a tree model", bytes)?)
    }

    /// Bins the labelled rows of `data`, which has passed [`Table::check`].
    pub(crate) fn new(data: &Dataset, max_bins: usize) -> Result<Self> {
        let Supervised { features, labels, weights, class_count, .. } = Supervised::new(data)?;
        let mut binned = bin_columns(&features, &weights, max_bins);
        let is_dense = |column: &BinnedColumn| matches!(column.bins, Bins::Dense(_));
        binned.sort_by_key(|column| (is_dense(column), !is_dense(column) && !is_flag(column)));

        let sparse_rows = SparseRows::new(&binned, labels.len());
        let (kept, row_of) = distinct_rows(&binned, &sparse_rows, &labels);
        let rounding = Rounding::for_total(weights.iter().sum());
        let rounded = weights.iter().map(|&weight| rounding.positive(weight));
        let originals: Vec<_> = row_of.into_iter().zip(rounded).collect();
        let mut weights = vec![0.0; kept.len()];
        originals.iter().for_each(|&(row, weight)| weights[row] += weight);

        let mut column_of = vec![None; features.ncols()];
        binned.iter().enumerate().for_each(|(at, column)| column_of[column.feature] = Some(at));
        let mut table = Self {
            flag_count: binned.partition_point(is_flag),
            sparse_count: binned.partition_point(|column| !is_dense(column)),
            columns: lay_out(binned, &kept),
            sparse_rows: sparse_rows.select(&kept),
            column_of,
            labels: kept.iter().map(|&row| labels[row]).collect(),
            weights,
            originals,
            class_count,
        };
        table.index_frequent_flags();
        Ok(table)
    }

    /// The number of distinct rows.
    pub(crate) fn nrows(&self) -> usize {
        self.labels.len()
    }

    /// The number of features, constant ones included.
    pub(crate) fn width(&self) -> usize {
        self.column_of.len()
    }

    /// The number of features that vary.
    pub(crate) fn varying_width(&self) -> usize {
        self.columns.len()
    }

    pub(super) fn column_of(&self, feature: usize) -> Option<usize> {
        *self.column_of.get(feature)?
    }

    /// Gives a bit per row to the most frequent flags, spending at most 16 bytes a stored cell.
    fn index_frequent_flags(&mut self) {
        let (flags, rows) = (self.flag_count, self.nrows());
        let mut counts = vec![0_usize; flags];
        let cells = self.sparse_rows.cells.iter().map(|&cell| cell as usize);
        cells.filter(|&cell| cell < flags).for_each(|flag| counts[flag] += 1);
        let mut by_count: Vec<_> = (0..flags).collect();
        by_count.sort_by_key(|&flag| std::cmp::Reverse(counts[flag]));

        let mut indexes = vec![None; flags];
        for flag in by_count.into_iter().take(128 * self.sparse_rows.cells.len() / rows) {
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

fn is_flag(column: &BinnedColumn) -> bool {
    column.ranges.len() == 2 && matches!(column.bins, Bins::Sparse { .. })
}

/// Numbers the cells, and keeps only these rows of the dense columns.
fn lay_out(binned: Vec<BinnedColumn>, rows: &[usize]) -> Vec<Column> {
    let mut end = 0;
    let place = |BinnedColumn { feature, ranges, bins }| {
        let (layout, cell_count) = match bins {
            Bins::Dense(bins) => {
                (Layout::Dense(rows.iter().map(|&row| bins[row]).collect()), ranges.len())
            }
            Bins::Sparse { common, .. } => {
                (Layout::Sparse { common: common.into(), bits: None }, ranges.len() - 1)
            }
        };
        end += cell_count;
        Column { feature, ranges, cells: end - cell_count..end, layout }
    };
    binned.into_iter().map(place).collect()
}

/// One of each set of rows with equal bins and label, and each row's place among those kept.
fn distinct_rows(
    columns: &[BinnedColumn],
    sparse_rows: &SparseRows,
    labels: &[usize],
) -> (Vec<usize>, Vec<usize>) {
    let dense: Vec<_> = columns
        .iter()
        .filter_map(|column| match &column.bins {
            Bins::Dense(bins) => Some(bins.as_slice()),
            Bins::Sparse { .. } => None,
        })
        .collect();
    let key = |(row, label)| (label, sparse_rows.row(row), DenseRow { columns: &dense, row });
    let DistinctRows { first, group_of } = DistinctRows::of(labels.iter().enumerate().map(key));
    // With rows in order of length, the branch that ends each row's loop is predictable.
    let mut kept = first;
    kept.sort_by_key(|&row| sparse_rows.row(row).len());
    let mut place_of = vec![0; kept.len()];
    kept.iter().enumerate().for_each(|(place, &row)| place_of[group_of[row]] = place);
    (kept, group_of.into_iter().map(|group| place_of[group]).collect())
}

struct DenseRow<'a> {
    columns: &'a [&'a [u16]],
    row: usize,
}

impl DenseRow<'_> {
    fn bins(&self) -> impl Iterator<Item = u16> {
        self.columns.iter().map(|column| column[self.row])
    }
}

impl Hash for DenseRow<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bins().for_each(|bin| bin.hash(state));
    }
}

impl PartialEq for DenseRow<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.bins().eq(other.bins())
    }
}

impl Eq for DenseRow<'_> {}
