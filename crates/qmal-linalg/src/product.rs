//! Matrix products, divided among threads by their shapes alone.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, Zip};

use crate::backend::{self, Part};
use crate::error::{Result, ensure_shape};

/// The most rows or columns of the output that one thread takes at a time.
const TILE: usize = 336;
/// Tiles start at multiples of this, a whole number of vectors.
const TILE_STEP: usize = 16;
/// An output of one tile is shared among threads by its inner dimension, in pieces of at most this.
const DEPTH: usize = 1024;

/// What a product does to the matrix that receives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// Replaces its entries, which are never read.
    Overwrite,
    /// Adds to its entries.
    Add,
}

/// `output = left right`, or `output += left right`, for views of any strides.
///
/// It costs 2 m n k operations for an m x k by k x n product.
pub fn multiply(
    output: ArrayViewMut2<'_, f64>,
    update: Update,
    left: ArrayView2<'_, f64>,
    right: ArrayView2<'_, f64>,
) -> Result<()> {
    ensure_shape("the right factor", right.dim(), (left.ncols(), right.ncols()))?;
    ensure_shape("the product", output.dim(), (left.nrows(), right.ncols()))?;
    Product { part: Part::Whole, update, left, right: right.t() }.run(output);
    Ok(())
}

/// The symmetric rank-k update: the lower triangle of `rows rows^T`, diagonal included.
///
/// The rest of `output` is left alone; [`mirror_lower`] fills it. It costs n^2 k operations for n
/// rows of length k, half of [`multiply`].
///
/// ```
/// use ndarray::{Array2, array};
/// use qmal_linalg::{Update, mirror_lower, rank_update};
///
/// let mut gram = Array2::zeros((2, 2));
/// rank_update(gram.view_mut(), Update::Overwrite, array![[1.0, 2.0], [3.0, 4.0]].view())?;
/// mirror_lower(gram.view_mut())?;
/// assert_eq!(gram, array![[5.0, 11.0], [11.0, 25.0]]);
/// # Ok::<(), qmal_linalg::Error>(())
/// ```
pub fn rank_update(
    output: ArrayViewMut2<'_, f64>,
    update: Update,
    rows: ArrayView2<'_, f64>,
) -> Result<()> {
    ensure_shape("the product", output.dim(), (rows.nrows(), rows.nrows()))?;
    Product { part: Part::Lower, update, left: rows, right: rows }.run(output);
    Ok(())
}

/// Copies the lower triangle of a square matrix over the upper, in parallel.
pub fn mirror_lower(matrix: ArrayViewMut2<'_, f64>) -> Result<()> {
    ensure_shape("the symmetric matrix", matrix.dim(), (matrix.nrows(), matrix.nrows()))?;
    mirror(matrix);
    Ok(())
}

fn mirror(matrix: ArrayViewMut2<'_, f64>) {
    if matrix.nrows() > 1 {
        let middle = matrix.nrows() / 2;
        let [first, upper, lower, last] = quarters(matrix, middle);
        transpose_into(upper, lower.view());
        if middle < TILE {
            [first, last].into_iter().for_each(mirror);
        } else {
            rayon::join(|| mirror(first), || mirror(last));
        }
    }
}

/// Works in narrow bands, so that both sides stay in the cache.
fn transpose_into(mut target: ArrayViewMut2<'_, f64>, source: ArrayView2<'_, f64>) {
    const BAND: usize = 32;
    if target.nrows() > TILE {
        let middle = target.nrows() / 2;
        let ((top, bottom), (left, right)) =
            (target.split_at(Axis(0), middle), source.split_at(Axis(1), middle));
        rayon::join(|| transpose_into(top, left), || transpose_into(bottom, right));
        return;
    }
    let bands = target.axis_chunks_iter_mut(Axis(1), BAND);
    for (mut target, source) in bands.zip(source.axis_chunks_iter(Axis(0), BAND)) {
        Zip::from(target.rows_mut())
            .and(source.columns())
            .for_each(|mut to, from| to.assign(&from));
    }
}

/// The top left, top right, bottom left and bottom right blocks.
fn quarters(matrix: ArrayViewMut2<'_, f64>, middle: usize) -> [ArrayViewMut2<'_, f64>; 4] {
    let (top, bottom) = matrix.split_at(Axis(0), middle);
    let (first, upper) = top.split_at(Axis(1), middle);
    let (lower, last) = bottom.split_at(Axis(1), middle);
    [first, upper, lower, last]
}

/// A part of `left right^T`.
#[derive(Clone, Copy)]
struct Product<'a, 'b> {
    part: Part,
    update: Update,
    left: ArrayView2<'a, f64>,
    right: ArrayView2<'b, f64>,
}

impl Product<'_, '_> {
    fn run(self, output: ArrayViewMut2<'_, f64>) {
        if output.nrows().max(output.ncols()) <= TILE {
            self.by_depth(output);
        } else {
            self.by_tiles(output);
        }
    }

    fn by_tiles(self, output: ArrayViewMut2<'_, f64>) {
        let (rows, columns) = output.dim();
        if rows.max(columns) <= TILE {
            return self.on_this_thread(output);
        }
        let middle = (rows.max(columns) / 2).next_multiple_of(TILE_STEP);
        let block = |part, left, right| Self { part, left, right, ..self };
        if self.part == Part::Lower {
            let (top, bottom) = self.left.split_at(Axis(0), middle);
            let (near, far) = self.right.split_at(Axis(0), middle);
            let [first, _, lower, last] = quarters(output, middle);
            let triangles = || {
                block(Part::Lower, top, near).beside(first, block(Part::Lower, bottom, far), last);
            };
            rayon::join(triangles, || block(Part::Whole, bottom, near).by_tiles(lower));
        } else if rows >= columns {
            let (top, bottom) = self.left.split_at(Axis(0), middle);
            let (first, last) = output.split_at(Axis(0), middle);
            Self { left: top, ..self }.beside(first, Self { left: bottom, ..self }, last);
        } else {
            let (near, far) = self.right.split_at(Axis(0), middle);
            let (first, last) = output.split_at(Axis(1), middle);
            Self { right: near, ..self }.beside(first, Self { right: far, ..self }, last);
        }
    }

    fn beside(self, own: ArrayViewMut2<'_, f64>, other: Self, others: ArrayViewMut2<'_, f64>) {
        rayon::join(|| self.by_tiles(own), || other.by_tiles(others));
    }

    fn by_depth(self, mut output: ArrayViewMut2<'_, f64>) {
        let depth = self.left.ncols();
        if depth <= DEPTH {
            return self.on_this_thread(output);
        }
        let (left, left_rest) = self.left.split_at(Axis(1), depth / 2);
        let (right, right_rest) = self.right.split_at(Axis(1), depth / 2);
        let rest = Self { update: Update::Overwrite, left: left_rest, right: right_rest, ..self };
        let mut sum = Array2::zeros(output.dim());
        rayon::join(
            || Self { left, right, ..self }.by_depth(output.view_mut()),
            || rest.by_depth(sum.view_mut()),
        );
        output += &sum;
    }

    fn on_this_thread(self, output: ArrayViewMut2<'_, f64>) {
        backend::multiply(output, self.part, self.update, self.left, self.right.t());
    }
}
