//! A kernel matrix from the values of its distinct rows.

use ndarray::{Array2, ArrayViewMut2, s};
use qmal_core::{Context, DistinctRows, Error, Features, MemoryBudget, Result};
use rayon::prelude::*;

use super::tiles::{Rows, Shape, Tiling};

/// One part in this many of the budget is left for the products' buffers and the caller's tables.
const SPARE_SHARE: usize = 16;
/// The least values that one thread copies.
const VALUES_PER_JOB: usize = 1 << 15;

/// The rows or the columns of a matrix.
struct Side<'a> {
    table: &'a Features,
    distinct: DistinctRows,
}

impl<'a> Side<'a> {
    fn new(table: &'a Features, width: usize) -> Result<Self> {
        table.check_complete(width)?;
        Ok(Self { table, distinct: table.distinct_rows() })
    }

    fn distinct_rows(&self) -> Rows<'_> {
        Rows { table: self.table, positions: &self.distinct.first }
    }
}

/// A matrix to compute. Without columns of its own, it is the Gram matrix of its rows.
pub(super) struct Matrix<'a> {
    rows: Side<'a>,
    columns: Option<Side<'a>>,
}

impl<'a> Matrix<'a> {
    pub(super) fn new(rows: &'a Features, columns: Option<&'a Features>) -> Result<Self> {
        let side = |table| Side::new(table, rows.ncols());
        Ok(Self { rows: side(rows)?, columns: columns.map(side).transpose()? })
    }

    /// The tables of the rows and of the columns.
    pub(super) fn sides(&self) -> [&'a Features; 2] {
        [self.rows.table, self.column_side().table]
    }

    /// The size without duplicates.
    pub(super) fn shape(&self) -> Shape {
        Shape::of(self.rows.distinct_rows(), self.columns.as_ref().map(Side::distinct_rows))
    }

    /// What is left of `budget` beside the result.
    pub(super) fn workspace(&self, budget: MemoryBudget) -> Result<MemoryBudget> {
        let (height, width) = self.dimensions();
        let bytes = height as u128 * width as u128 * size_of::<f64>() as u128;
        budget.require(format_args!("a kernel matrix of {height} x {width}"), bytes)?;
        let rest = budget.as_bytes() - bytes as usize;
        Ok(MemoryBudget::bytes(rest - rest / SPARE_SHARE))
    }

    /// Computes the distinct values in the top left corner of the result, and spreads them out.
    pub(super) fn compute(&self, tiling: &Tiling<'_>, context: &Context) -> Result<Array2<f64>> {
        let mut matrix = Array2::zeros(self.dimensions());
        if matrix.is_empty() {
            return Ok(matrix);
        }
        let (rows, columns) = (&self.rows, self.column_side());
        let mut corner =
            matrix.slice_mut(s![..rows.distinct.first.len(), ..columns.distinct.first.len()]);
        let own_columns = self.columns.as_ref().map(Side::distinct_rows);
        tiling.fill(rows.distinct_rows(), own_columns, corner.view_mut(), context)?;
        if self.columns.is_some() {
            mark_equal_rows(rows, columns, corner);
        } else {
            corner.diag_mut().fill(1.0);
            qmal_linalg::mirror_lower(corner).map_err(Error::other)?;
        }
        spread(&mut matrix, &rows.distinct, &columns.distinct);
        Ok(matrix)
    }

    fn column_side(&self) -> &Side<'a> {
        self.columns.as_ref().unwrap_or(&self.rows)
    }

    fn dimensions(&self) -> (usize, usize) {
        (self.rows.table.nrows(), self.column_side().table.nrows())
    }
}

/// Sets to exactly 1 the values of rows that are on both sides. Only those near 1 can be.
fn mark_equal_rows(rows: &Side<'_>, columns: &Side<'_>, mut corner: ArrayViewMut2<'_, f64>) {
    let (rows, columns) = (rows.distinct_rows(), columns.distinct_rows());
    corner.outer_iter_mut().into_par_iter().enumerate().for_each(|(row, mut values)| {
        for (column, value) in values.iter_mut().enumerate() {
            if *value > 1.0 - 1e-6 && rows.get(row).non_zeros().eq(columns.get(column).non_zeros())
            {
                *value = 1.0;
            }
        }
    });
}

/// Gives each row and column the values of its group. No group's number is above that of its
/// rows, so going backwards overwrites nothing that is still needed.
fn spread(matrix: &mut Array2<f64>, rows: &DistinctRows, columns: &DistinctRows) {
    let width = matrix.ncols();
    let values = matrix.as_slice_mut().expect("a new matrix is row-major");
    if columns.first.len() < width {
        values.par_chunks_mut(width).take(rows.first.len()).for_each(|row| {
            for (column, &group) in columns.group_of.iter().enumerate().rev() {
                row[column] = row[group];
            }
        });
    }
    // The rows before `end` read only those before `sources`, so the ones between are independent.
    let mut end = rows.group_of.len();
    loop {
        let sources = rows.first.partition_point(|&first| first < end);
        if sources == end {
            return;
        }
        let (from, to) = values[..end * width].split_at_mut(sources * width);
        let copies = to.par_chunks_mut(width).zip(&rows.group_of[sources..end]);
        copies.with_min_len(VALUES_PER_JOB.div_ceil(width)).for_each(|(row, &group)| {
            row.copy_from_slice(&from[group * width..][..width]);
        });
        end = sources;
    }
}
