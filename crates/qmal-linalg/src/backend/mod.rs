//! The calls into faer and LAPACK. Shapes have been checked, and all work stays on this thread.

#[cfg_attr(feature = "lapack", path = "lapack_factor.rs")]
#[cfg_attr(not(feature = "lapack"), path = "faer_factor.rs")]
pub(crate) mod factor;
mod views;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Par};
use ndarray::{ArrayView2, ArrayViewMut2};

use crate::Update;

/// The entries of a product that are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Whole,
    Lower,
}

pub(crate) fn multiply(
    output: ArrayViewMut2<'_, f64>,
    part: Part,
    update: Update,
    left: ArrayView2<'_, f64>,
    right: ArrayView2<'_, f64>,
) {
    let whole = BlockStructure::Rectangular;
    let part = if part == Part::Lower { BlockStructure::TriangularLower } else { whole };
    let update = if update == Update::Add { Accum::Add } else { Accum::Replace };
    let (left, right) = (views::shared(left), views::shared(right));
    matmul(views::exclusive(output), part, update, left, whole, right, whole, 1.0, Par::Seq);
}
