//! The seam between a kernel matrix and whatever computes its tiles.

use std::fmt;

use ndarray::{ArrayViewMut2, s};
use qmal_core::{Context, Error, Features, Result, Row, Seed};
use qmal_runtime::Task;

use crate::Method;

/// Larger tiles would save next to nothing.
const LARGEST_SIDE: usize = 4096;
/// A tile is what a checkpoint keeps, and so what a kill can lose.
const LARGEST_RESUMABLE_SIDE: usize = 1024;

/// Some rows of a table.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub(super) table: &'a Features,
    pub(super) positions: &'a [usize],
}

impl<'a> Rows<'a> {
    pub(super) fn len(self) -> usize {
        self.positions.len()
    }

    pub(super) fn get(self, index: usize) -> Row<'a> {
        self.table.row(self.positions[index])
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Row<'a>> {
        self.positions.iter().map(|&position| self.table.row(position))
    }

    /// Runs of `side` rows, each with its offset.
    fn blocks(self, side: usize) -> impl Iterator<Item = (usize, Self)> {
        let blocks = self.positions.chunks(side).map(move |positions| Self { positions, ..self });
        (0..).step_by(side).zip(blocks)
    }
}

/// The size of a matrix or tile. Without columns, it is the lower triangle of a Gram matrix.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) rows: usize,
    pub(super) columns: Option<usize>,
}

impl Shape {
    pub(super) fn of(rows: Rows<'_>, columns: Option<Rows<'_>>) -> Self {
        Self { rows: rows.len(), columns: columns.map(Rows::len) }
    }

    pub(super) fn pairs(self) -> usize {
        self.columns.map_or(self.rows * (self.rows + 1) / 2, |columns| self.rows * columns)
    }

    pub(super) fn states(self) -> usize {
        self.rows + self.columns.unwrap_or(0)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} x {} distinct rows", self.rows, self.columns.unwrap_or(self.rows))
    }
}

/// One way to compute tiles, within memory of its own. Duplicates, symmetry and the choice of
/// tiles are not its concern.
pub(super) trait Backend {
    fn method(&self) -> Method;

    /// The time for a tile, as the operations of a matrix product; `None` if it does not fit.
    fn operations(&self, tile: Shape) -> Option<f64>;

    /// Computes a tile that fits, and advances `task` by its [pairs](Shape::pairs).
    fn fill(
        &self,
        rows: Rows<'_>,
        columns: Option<Rows<'_>>,
        output: ArrayViewMut2<'_, f64>,
        task: &Task<'_>,
    ) -> Result<()>;
}

/// A back end, and the largest tile that it is given.
pub(super) struct Tiling<'a> {
    backend: Box<dyn Backend + 'a>,
    height: usize,
    width: usize,
    pub(super) operations: f64,
    /// Stands for the kernel in a checkpoint.
    key: Option<Seed>,
}

impl<'a> Tiling<'a> {
    /// The back end and the tiles that compute `shape` soonest; `None` if no tile fits any.
    pub(super) fn quickest(backends: Vec<Box<dyn Backend + 'a>>, shape: Shape) -> Option<Self> {
        let best_tiles = |backend: Box<dyn Backend + 'a>| {
            let sides = (0..=LARGEST_SIDE.ilog2()).map(|halvings| LARGEST_SIDE >> halvings);
            let (height, width, operations) = sides
                .filter_map(|side| estimate(&*backend, shape, side))
                .min_by(|left, right| left.2.total_cmp(&right.2))?;
            Some(Self { backend, height, width, operations, key: None })
        };
        let tilings = backends.into_iter().filter_map(best_tiles);
        tilings.min_by(|left, right| left.operations.total_cmp(&right.operations))
    }

    pub(super) fn method(&self) -> Method {
        self.backend.method()
    }

    /// Has tiles kept in, and taken from, the context's checkpoint.
    pub(super) fn resume_under(&mut self, key: Seed) {
        self.height = self.height.min(LARGEST_RESUMABLE_SIDE);
        self.width = self.width.min(LARGEST_RESUMABLE_SIDE);
        self.key = Some(key);
    }

    /// Computes the tiles one after another; each is parallel within.
    pub(super) fn fill(
        &self,
        rows: Rows<'_>,
        columns: Option<Rows<'_>>,
        mut output: ArrayViewMut2<'_, f64>,
        context: &Context,
    ) -> Result<()> {
        let task = context.task("quantum kernel", Shape::of(rows, columns).pairs());
        for (top, band) in rows.blocks(self.height) {
            for (left, block) in columns.unwrap_or(rows).blocks(self.width) {
                let tile = output.slice_mut(s![top..top + band.len(), left..left + block.len()]);
                let is_triangle = columns.is_none() && left == top;
                self.fill_tile(band, (!is_triangle).then_some(block), tile, &task, context)?;
                if is_triangle {
                    break;
                }
            }
        }
        Ok(())
    }

    fn fill_tile(
        &self,
        rows: Rows<'_>,
        columns: Option<Rows<'_>>,
        mut tile: ArrayViewMut2<'_, f64>,
        task: &Task<'_>,
        context: &Context,
    ) -> Result<()> {
        let Some(key) = self.key else { return self.backend.fill(rows, columns, tile, task) };
        let all = rows.iter().chain(columns.into_iter().flat_map(Rows::iter));
        let key = key.nth(rows.len()).nth(self.method() as usize);
        let key = all.fold(key, |key, row| row.seed(key).nth(0));
        let mut recalled = Shape::of(rows, columns).pairs();
        let values = crate::checkpointed(Some(key), context, || {
            recalled = 0;
            self.backend.fill(rows, columns, tile.view_mut(), task)?;
            Ok(tile.iter().copied().collect())
        })?;
        let values = ndarray::ArrayView2::from_shape(tile.dim(), &values).map_err(Error::other)?;
        tile.assign(&values);
        Ok(task.advance(recalled)?)
    }
}

/// The height and width of even tiles of at most `side`, and the operations of them all.
fn estimate(backend: &dyn Backend, shape: Shape, side: usize) -> Option<(usize, usize, f64)> {
    let divide = |length: usize| {
        let parts = length.div_ceil(side).max(1);
        (parts as f64, length.div_ceil(parts).max(1))
    };
    let (bands, height) = divide(shape.rows);
    let (blocks, width) = divide(shape.columns.unwrap_or(shape.rows));
    let (triangles, rectangles) = match shape.columns {
        Some(_) => (0.0, bands * blocks),
        None => (bands, bands * (bands - 1.0) / 2.0),
    };
    let cost = |count: f64, columns| {
        let tile = Shape { rows: height, columns };
        if count == 0.0 { Some(0.0) } else { Some(count * backend.operations(tile)?) }
    };
    Some((height, width, cost(triangles, None)? + cost(rectangles, Some(width))?))
}
