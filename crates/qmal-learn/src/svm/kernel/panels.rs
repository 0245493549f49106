//! Kernel values of dense rows and of bit rows, one row against a panel of others at a time.

use rayon::prelude::*;

use super::pairwise::Formula;
use crate::svm::combine::vectorised;

/// The rows of a panel, each in its own vector lane.
const LANES: usize = 32;

/// The rows and the most columns of the tile that one thread computes.
const TILE: (usize, usize) = (256, 512);

/// The size at which a tile's panels still stay in the second-level cache.
const PANEL_BYTES: usize = 256 << 10;

/// One number of a dense row, or 64 bits of a row of 0 and 1.
pub(super) trait Cell: Copy + Default + Send + Sync + std::ops::AddAssign {
    fn squared_distance(self, other: Self) -> Self;
    fn product(self, other: Self) -> Self;
    fn to_f64(self) -> f64;
}

impl Cell for f64 {
    #[inline(always)]
    fn squared_distance(self, other: Self) -> Self {
        (self - other) * (self - other)
    }

    #[inline(always)]
    fn product(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self
    }
}

impl Cell for u64 {
    #[inline(always)]
    fn squared_distance(self, other: Self) -> Self {
        (self ^ other).count_ones().into()
    }

    #[inline(always)]
    fn product(self, other: Self) -> Self {
        (self & other).count_ones().into()
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        // Exact for a count, and vectorised even where no instruction converts 64-bit integers.
        const WHOLE: f64 = (1u64 << 52) as f64;
        f64::from_bits(WHOLE.to_bits() | self) - WHOLE
    }
}

/// Rows of `width` cells, one after another.
pub(super) struct Table<'a, T> {
    pub(super) cells: &'a [T],
    pub(super) width: usize,
}

impl<T: Cell> Table<'_, T> {
    /// [`GramParts::fill`](super::GramParts::fill), in parallel over tiles.
    pub(super) fn fill(
        &self,
        formula: Formula,
        rows: &[usize],
        columns: &[usize],
        out: &mut [&mut [f64]],
    ) {
        let fitting = PANEL_BYTES / size_of::<T>() / self.width.max(1);
        let span = fitting.clamp(1, TILE.1).next_multiple_of(LANES);
        rows.par_chunks(TILE.0).zip(out.par_chunks_mut(TILE.0)).for_each(|(rows, out)| {
            let mut tiles: Vec<_> = columns.chunks(span).map(|part| (part, Vec::new())).collect();
            for row in out {
                tiles.iter_mut().zip(row.chunks_mut(span)).for_each(|(tile, out)| tile.1.push(out));
            }
            tiles.into_par_iter().for_each(|(columns, out)| self.tile(formula, rows, columns, out));
        });
    }

    fn row(&self, row: usize) -> &[T] {
        &self.cells[row * self.width..][..self.width]
    }

    fn tile(&self, formula: Formula, rows: &[usize], columns: &[usize], out: Vec<&mut [f64]>) {
        let panels: Vec<_> = columns.chunks(LANES).map(|rows| self.panel(rows)).collect();
        let mut values = vec![[0.0; LANES]; panels.len()];
        vectorised(
            #[inline(always)]
            || {
                for (&row, out) in rows.iter().zip(out) {
                    let row = self.row(row);
                    for (panel, values) in panels.iter().zip(&mut values) {
                        *values = match formula.uses_distance() {
                            true => sums(row, panel, T::squared_distance),
                            false => sums(row, panel, T::product),
                        };
                    }
                    formula.apply(values.as_flattened_mut());
                    out.copy_from_slice(&values.as_flattened()[..out.len()]);
                }
            },
        );
    }

    /// Up to [`LANES`] rows, transposed.
    fn panel(&self, rows: &[usize]) -> Vec<[T; LANES]> {
        let mut panel = vec![[T::default(); LANES]; self.width];
        for (lane, &row) in rows.iter().enumerate() {
            panel.iter_mut().zip(self.row(row)).for_each(|(lanes, &cell)| lanes[lane] = cell);
        }
        panel
    }
}

#[inline(always)]
fn sums<T: Cell>(row: &[T], panel: &[[T; LANES]], term: impl Fn(T, T) -> T) -> [f64; LANES] {
    let mut sums = [T::default(); LANES];
    for (&cell, others) in row.iter().zip(panel) {
        for lane in 0..LANES {
            sums[lane] += term(cell, others[lane]);
        }
    }
    let mut values = [0.0; LANES];
    for lane in 0..LANES {
        values[lane] = sums[lane].to_f64();
    }
    values
}
