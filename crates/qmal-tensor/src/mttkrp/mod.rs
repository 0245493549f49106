//! The matricised tensor times Khatri-Rao product, where a CP decomposition spends its time.

mod factors;
mod kernel;
mod occupied;
mod slices;
mod tree;

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2};
use qmal_core::{Error, Result};
use qmal_runtime::MemoryBudget;

pub(crate) use factors::{Factors, Rows};
pub(crate) use occupied::Occupied;
pub(crate) use slices::Slices;
use tree::Tree;

use crate::kruskal::{MAX_RANK, check_factors};
use crate::tensor::{TensorRef, ensure_count};

/// A slice's index, and its first cell, count and next free place while the layout is built.
const BYTES_PER_SLICE: u128 = 20;
/// The most square matrices that are held while the normal equations are solved.
const MATRICES_OF_AN_INVERSION: usize = 8;

/// A tensor laid out for `M[i, r] = sum over the cells with index i in one mode of the value times
/// the other modes' factor entries in column r`.
///
/// A sparse product costs cells x order x rank, and a dense one cells x rank.
///
/// ```
/// use ndarray::{Array2, array};
/// use qmal_tensor::{DenseTensor, Mttkrp};
///
/// let tensor = DenseTensor::new(array![[1.0, 2.0], [3.0, 4.0]])?;
/// let mut mttkrp = Mttkrp::new(&tensor, 1, Default::default())?;
/// let factors = [Array2::ones((2, 1)), array![[10.0], [1.0]]];
/// assert_eq!(mttkrp.product(&factors, 0)?, array![[12.0], [34.0]]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
pub struct Mttkrp<'a> {
    layout: Layout<'a>,
    pub(crate) occupied: Occupied,
    /// The occupied rows of the factors that products are taken with.
    pub(crate) factors: Factors,
    /// Holds the latest product in its first rows.
    product: Rows,
}

enum Layout<'a> {
    Dense(Tree<'a>),
    Sparse(Vec<Slices>),
}

impl<'a> Mttkrp<'a> {
    /// Lays out the tensor for factors of `rank` columns.
    pub fn new(
        tensor: impl Into<TensorRef<'a>>,
        rank: usize,
        budget: MemoryBudget,
    ) -> Result<Self> {
        let tensor = tensor.into();
        Self::for_modes(tensor, 0..tensor.shape().len(), rank, budget)
    }

    /// The product for `mode`, whose own factor plays no part.
    pub fn product(&mut self, factors: &[Array2<f64>], mode: usize) -> Result<Array2<f64>> {
        check_factors(factors, self.occupied.shape(), self.factors.rank())?;
        if mode >= factors.len() {
            return Err(Error::parameter("the mode", mode, format!("below {}", factors.len())));
        }
        self.load(0, factors);
        self.update(mode)?;
        let rows = self.latest(mode).0.to_owned();
        Ok(self.occupied.expand(mode, rows))
    }

    /// Prepares the products of the first few modes only.
    pub(crate) fn for_modes(
        tensor: TensorRef<'a>,
        modes: Range<usize>,
        rank: usize,
        budget: MemoryBudget,
    ) -> Result<Self> {
        require_memory(tensor, modes.len(), rank, budget)?;
        let (occupied, layout) = match tensor {
            TensorRef::Dense(tensor) => {
                (Occupied::all(tensor.shape()), Layout::Dense(Tree::new(tensor, rank)))
            }
            TensorRef::Sparse(tensor) => {
                let (occupied, slices) = Slices::build(tensor, modes)?;
                (occupied, Layout::Sparse(slices))
            }
        };
        let product = Rows::zeros(occupied.heights().max().unwrap_or(0), rank);
        Ok(Self { layout, factors: Factors::zeros(occupied.heights(), rank), occupied, product })
    }

    /// Frees the layout, and keeps the factors.
    pub(crate) fn into_factors(self) -> (Occupied, Factors) {
        (self.occupied, self.factors)
    }

    /// Takes in the whole factors of the modes from `first_mode` on.
    pub(crate) fn load(&mut self, first_mode: usize, factors: &[Array2<f64>]) {
        self.factors.load(&self.occupied, first_mode, factors);
        if let Layout::Dense(tree) = &mut self.layout {
            tree.forget();
        }
    }

    /// Computes the product of `mode`. Only that mode's factor may change before the next call.
    pub(crate) fn update(&mut self, mode: usize) -> Result<()> {
        let product = self.product.flat_mut(0..self.factors.height(mode));
        match &mut self.layout {
            Layout::Dense(tree) => tree.mttkrp(&self.factors, mode, product)?,
            Layout::Sparse(slices) => slices[mode].sum(&self.factors, None, product),
        }
        Ok(())
    }

    /// The occupied rows of the product that was just computed, and the factor to solve for.
    pub(crate) fn latest(&mut self, mode: usize) -> (ArrayView2<'_, f64>, ArrayViewMut2<'_, f64>) {
        (self.product.view(0..self.factors.height(mode)), self.factors.view_mut(mode))
    }
}

/// Refuses a decomposition whose layout, working matrices and result cannot fit.
pub(crate) fn require_memory(
    tensor: TensorRef<'_>,
    modes: usize,
    rank: usize,
    budget: MemoryBudget,
) -> Result<()> {
    ensure_count("the rank", rank, MAX_RANK)?;
    let shape = tensor.shape();
    let (layout, most_occupied) = match tensor {
        TensorRef::Dense(_) => (Tree::bytes(shape, rank), usize::MAX),
        TensorRef::Sparse(tensor) => (Slices::bytes(tensor, modes), tensor.values().len()),
    };
    // Of each mode: the factor, a product and the slices' bounds; the result; its Gram matrix.
    let rows = |&size: &usize| {
        let occupied = size.min(most_occupied);
        Rows::bytes(2 * occupied, rank)
            + occupied as u128 * BYTES_PER_SLICE
            + (size + rank) as u128 * (rank * size_of::<f64>()) as u128
    };
    let layout = layout + Rows::bytes(MATRICES_OF_AN_INVERSION * rank, rank);
    let what = format_args!("a rank-{rank} decomposition of a tensor of shape {shape:?}");
    Ok(budget.require(what, layout + shape.iter().map(rows).sum::<u128>())?)
}
