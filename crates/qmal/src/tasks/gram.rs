//! A Gram matrix in tiles.

use ndarray::{Array2, ArrayView2, Axis};
use qmal_core::{Context, DistinctRows, Features, Result, ensure};
use qmal_quantum::{FidelityKernel, Kernel, nearest_positive_semidefinite_with};
use rayon::prelude::*;

/// The distinct rows of a table in blocks. Each pair of blocks is a [`gram_tile`].
///
/// ```
/// use qmal::core::{Context, Features};
/// use qmal::quantum::{FidelityKernel, Kernel};
/// use qmal::tasks::{GramTiling, gram_tile};
///
/// let (rows, context) = (Features::from(ndarray::Array2::<f64>::eye(5)), Context::default());
/// let kernel = FidelityKernel { scale: Some(0.1), ..FidelityKernel::default() };
/// let tiling = GramTiling::new(&rows, 2)?;
/// let blocks: Vec<_> = tiling.blocks().map(|block| rows.select_rows(block)).collect();
/// let task = |(a, b): (usize, usize)| gram_tile(&kernel, &blocks[a], &blocks[b], &context);
/// let tiles = tiling.tiles().map(task).collect::<Result<Vec<_>, _>>()?;
///
/// let gram = tiling.merge(&kernel, &Vec::from_iter(tiles.iter().map(|tile| tile.view())), &context)?;
/// assert!((gram - kernel.gram(&rows, &context)?).abs().sum() < 1e-12);
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GramTiling {
    distinct: DistinctRows,
    side: usize,
}

/// The kernel values of two blocks, which may be the same. The kernel's scale must be given.
pub fn gram_tile(
    kernel: &FidelityKernel,
    left: &Features,
    right: &Features,
    context: &Context,
) -> Result<Array2<f64>> {
    // Only the whole of a measured matrix is repaired.
    if left == right && kernel.measurement.is_exact() && kernel.scale.is_some() {
        return kernel.gram(left, context);
    }
    kernel.block(left, right, context)
}

impl GramTiling {
    /// Even blocks of at most `side` distinct rows.
    pub fn new(rows: &Features, side: usize) -> Result<Self> {
        ensure::at_least("the side of a tile", side, 1)?;
        let distinct = rows.distinct_rows();
        let count = distinct.first.len().max(1);
        Ok(Self { side: count.div_ceil(count.div_ceil(side)), distinct })
    }

    /// The rows of each block.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        self.distinct.first.chunks(self.side)
    }

    /// The two blocks of each tile, of which the first is never the earlier.
    pub fn tiles(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..self.blocks().len()).flat_map(|left| (0..=left).map(move |right| (left, right)))
    }

    /// The Gram matrix of all rows, from the tiles in their order.
    pub fn merge(
        &self,
        kernel: &FidelityKernel,
        tiles: &[ArrayView2<'_, f64>],
        context: &Context,
    ) -> Result<Array2<f64>> {
        ensure::length("tiles", self.tiles().count(), tiles.len())?;
        let (sizes, groups) =
            (Vec::from_iter(self.blocks().map(<[_]>::len)), &self.distinct.group_of);
        for ((left, right), tile) in self.tiles().zip(tiles) {
            ensure::length("rows of a tile", sizes[left], tile.nrows())?;
            ensure::length("columns of a tile", sizes[right], tile.ncols())?;
        }
        context.budget().require("the Gram matrix", 8 * (groups.len() as u128).pow(2))?;
        let places: Vec<_> =
            groups.iter().map(|group| (group / self.side, group % self.side)).collect();
        let mut gram = Array2::zeros((groups.len(), groups.len()));
        gram.axis_iter_mut(Axis(0)).into_par_iter().zip(&places).for_each(|(mut row, &own)| {
            for (entry, &other) in row.iter_mut().zip(&places) {
                let ((left, down), (right, across)) = (own.max(other), own.min(other));
                *entry = tiles[left * (left + 1) / 2 + right][[down, across]];
            }
        });
        if kernel.measurement.is_exact() {
            Ok(gram)
        } else {
            nearest_positive_semidefinite_with(gram.view(), context)
        }
    }
}
