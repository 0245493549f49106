//! The seam between a kernel matrix and whatever computes its tiles.

use std::fmt;

use ndarray::{ArrayViewMut2, s};
use qmal_core::{Context, Error, Features, Result, Row, Seed};
use qmal_runtime::Task;
use rayon::prelude::*;

use super::accelerator::Place;
use crate::Method;

/// On the CPU, larger tiles would save next to nothing.
const LARGEST_SIDE: usize = 4096;
/// A tile is what a checkpoint keeps, and so what a kill can lose.
const LARGEST_RESUMABLE_SIDE: usize = 1024;
/// The values in the smallest page of memory.
const PAGE: usize = 512;

/// The distinct rows along one side of a tile.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    pub(super) table: &'a Features,
    pub(super) positions: &'a [usize],
}

impl<'a> Rows<'a> {
    /// The number of rows.
    pub fn len(self) -> usize {
        self.positions.len()
    }

    /// Whether there is no row. A back end is never given such a tile.
    pub fn is_empty(self) -> bool {
        self.positions.is_empty()
    }

    /// One row. Panics if there is no such row, as indexing does.
    pub fn get(self, index: usize) -> Row<'a> {
        self.table.row(self.positions[index])
    }

    /// The rows in order.
    pub fn iter(self) -> impl Iterator<Item = Row<'a>> {
        self.positions.iter().map(|&position| self.table.row(position))
    }

    /// Among the tiles of one matrix, sides with equal keys have the same rows. What a back end has
    /// made of a side can be kept under its key until that matrix is done.
    pub fn key(self) -> (usize, usize) {
        (self.positions.as_ptr().addr(), self.len())
    }

    /// Runs of `side` rows, each with its offset.
    fn blocks(self, side: usize) -> impl Iterator<Item = (usize, Self)> {
        let blocks = self.positions.chunks(side).map(move |positions| Self { positions, ..self });
        (0..).step_by(side).zip(blocks)
    }
}

/// The size of a matrix or tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The number of rows.
    pub rows: usize,
    /// `None` for the lower triangle of the rows' Gram matrix, diagonal included.
    pub columns: Option<usize>,
}

impl Shape {
    /// That of the arguments of [`Backend::fill`].
    pub fn of(rows: Rows<'_>, columns: Option<Rows<'_>>) -> Self {
        Self { rows: rows.len(), columns: columns.map(Rows::len) }
    }

    /// The number of values.
    pub fn pairs(self) -> usize {
        self.columns.map_or(self.rows * (self.rows + 1) / 2, |columns| self.rows * columns)
    }

    /// The number of states on both sides.
    pub fn states(self) -> usize {
        self.rows + self.columns.unwrap_or(0)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} x {} distinct rows", self.rows, self.columns.unwrap_or(self.rows))
    }
}

/// One way to compute tiles of exact fidelities, within memory of its own, such as a GPU's.
///
/// Build it on a kernel's [`encoding`](crate::FidelityKernel::encoding), and give it to
/// [`matrix_on`](crate::FidelityKernel::matrix_on). That merges equal rows, chooses the tiles, mirrors
/// a Gram matrix, keeps checkpoints and samples shots.
///
/// ```
/// use ndarray::{ArrayViewMut2, array};
/// use qmal_core::{Context, Error, Features, Result};
/// use qmal_quantum::{Backend, Encoding, FidelityKernel, Kernel, Method, Rows, Shape};
/// use qmal_runtime::Task;
///
/// /// Simulates both circuits of every pair.
/// struct PairByPair<'a>(Encoding<'a>);
///
/// impl Backend for PairByPair<'_> {
///     fn method(&self) -> Method {
///         Method::States
///     }
///
///     fn operations(&self, tile: Shape) -> Option<f64> {
///         Some(tile.pairs() as f64 * (self.0.qubit_count() as f64).exp2())
///     }
///
///     fn fill(
///         &self,
///         rows: Rows<'_>,
///         columns: Option<Rows<'_>>,
///         mut output: ArrayViewMut2<'_, f64>,
///         task: &Task<'_>,
///     ) -> Result<()> {
///         let simulator = qmal_sim::Simulator::default();
///         let state = |row| simulator.state(&self.0.circuit(row)?, &[]).map_err(Error::other);
///         for ((i, j), value) in output.indexed_iter_mut() {
///             let (x, y) = (state(rows.get(i))?, state(columns.unwrap_or(rows).get(j))?);
///             *value = x.inner_product(&y).map_err(Error::other)?.norm_sqr();
///         }
///         Ok(task.advance(Shape::of(rows, columns).pairs())?)
///     }
/// }
///
/// let kernel = FidelityKernel { scale: Some(0.3), ..FidelityKernel::default() };
/// let (rows, context) = (Features::from(array![[0.0, 1.0], [0.5, 0.2]]), Context::default());
/// let gram = kernel.matrix_on(&PairByPair(kernel.encoding(2)?), &rows, None, &context)?;
/// assert!((gram[[0, 1]] - kernel.gram(&rows, &context)?[[0, 1]]).abs() < 1e-12);
/// # Ok::<(), Error>(())
/// ```
pub trait Backend {
    /// The kind of method. A checkpoint's tiles are taken only by the kind that made them.
    fn method(&self) -> Method;

    /// The time for a tile, as the floating-point operations that a matrix product does on the
    /// processor in that time; `None` if the tile does not fit. The quickest tiling is chosen.
    fn operations(&self, tile: Shape) -> Option<f64>;

    /// The most rows or columns that a tile should have.
    fn largest_side(&self) -> usize {
        LARGEST_SIDE
    }

    /// Starts on a tile without waiting for it, so that an [`Accelerator`](crate::Accelerator) is busy
    /// while the host stores the tile before. Tiles are [filled](Self::fill) in the order in which
    /// they were started, and either all of a matrix's are started or none is.
    fn start(&self, _rows: Rows<'_>, _columns: Option<Rows<'_>>) -> Result<()> {
        Ok(())
    }

    /// Sets `output[[i, j]]` to the fidelity of row `i` and column `j`, for a tile that fits, and
    /// advances `task` by its [pairs](Shape::pairs). Each row of `output` is contiguous.
    ///
    /// Without `columns` they are the rows, and entries above the diagonal are never read.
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
    backend: &'a dyn Backend,
    height: usize,
    width: usize,
    pub(super) operations: f64,
    /// Where its values count as computed.
    pub(super) place: Place,
    /// Stands for the kernel in a checkpoint.
    key: Option<Seed>,
}

impl<'a> Tiling<'a> {
    /// The back end and the tiles that compute `shape` soonest; `None` if no tile fits any.
    pub(super) fn quickest(backends: &[&'a dyn Backend], shape: Shape) -> Option<Self> {
        let best_tiles = |&backend: &&'a dyn Backend| {
            let largest = backend.largest_side().max(1);
            let sides = (0..=largest.ilog2()).map(|halvings| largest >> halvings);
            let (height, width, operations) = sides
                .filter_map(|side| estimate(backend, shape, side))
                .min_by(|left, right| left.2.total_cmp(&right.2))?;
            Some(Self { backend, height, width, operations, place: Place::OWN, key: None })
        };
        let tilings = backends.iter().filter_map(best_tiles);
        tilings.min_by(|left, right| left.operations.total_cmp(&right.operations))
    }

    pub(super) fn method(&self) -> Method {
        self.backend.method()
    }

    pub(super) fn at(self, place: Place) -> Self {
        Self { place, ..self }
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
        let is_gram = columns.is_none();
        let tiles = || {
            rows.blocks(self.height).flat_map(move |(top, band)| {
                let blocks = columns.unwrap_or(rows).blocks(self.width);
                blocks.take_while(move |&(left, _)| !is_gram || left <= top).map(
                    move |(left, block)| {
                        let place = (top..top + band.len(), left..left + block.len());
                        (place, band, (!is_gram || left != top).then_some(block))
                    },
                )
            })
        };
        // Which tiles a checkpoint lacks is not known ahead.
        let works_ahead = self.place == Place::Adapter && self.key.is_none();
        let mut unstarted = tiles().take_while(|_| works_ahead);
        let mut start_next =
            || unstarted.next().map_or(Ok(()), |(_, band, block)| self.backend.start(band, block));
        start_next()?;
        for ((down, across), band, block) in tiles() {
            start_next()?;
            if works_ahead {
                touch_pages(output.slice_mut(s![down.clone(), across.clone()]));
                if is_gram && block.is_some() {
                    touch_pages(output.slice_mut(s![across.clone(), down.clone()]));
                }
            }
            self.fill_tile(band, block, output.slice_mut(s![down, across]), &task, context)?;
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
        let pairs = Shape::of(rows, columns).pairs();
        let fill = |tile: ArrayViewMut2<'_, f64>| {
            let filled = self.backend.fill(rows, columns, tile, task);
            filled.inspect(|()| self.place.record(pairs, context))
        };
        let Some(key) = self.key else { return fill(tile) };
        let all = rows.iter().chain(columns.into_iter().flat_map(Rows::iter));
        let key = key.nth(rows.len()).nth(self.method() as usize);
        let key = all.fold(key, |key, row| row.seed(key).nth(0));
        let mut recalled = pairs;
        let values = crate::checkpointed(Some(key), context, || {
            recalled = 0;
            fill(tile.view_mut())?;
            Ok(tile.iter().copied().collect())
        })?;
        let values = ndarray::ArrayView2::from_shape(tile.dim(), &values).map_err(Error::other)?;
        tile.assign(&values);
        Ok(task.advance(recalled)?)
    }
}

/// Has the system hand out the pages of a part that is still 0, while the host would only wait.
fn touch_pages(mut part: ArrayViewMut2<'_, f64>) {
    let rows = part.outer_iter_mut().into_par_iter();
    rows.for_each(|mut row| row.slice_mut(s![..;PAGE]).fill(0.0));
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
