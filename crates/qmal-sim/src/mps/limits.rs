//! What a matrix-product state may spend, and what it has lost to truncation.

use ndarray::ArrayView2;
use num_complex::Complex64;

use super::matrix::{Matrix, norm_sqr};
use crate::{Error, MemoryBudget, Result};

/// The time of one factorisation: a fixed part, and one for each row x column x rank.
const NANOSECONDS: (f64, f64) = (500.0, 2.0);
/// An update holds about this many tensors of its own size.
const COPIES: u128 = 5;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) max_bond: usize,
    /// Whether a larger bond is cut down, and not refused.
    pub(crate) truncates: bool,
    /// Whether all qubits stay in one chain in their natural order, and return there after each gate.
    /// Otherwise they are put where the gates take them.
    pub(crate) keeps_order: bool,
    pub(crate) budget: MemoryBudget,
    /// The estimated time past which a statevector would serve better.
    pub(crate) nanoseconds: f64,
}

/// The limits, and the use of them so far.
#[derive(Clone, Debug)]
pub(super) struct Account {
    pub(super) limits: Limits,
    /// The numbers that the chains hold.
    pub(super) entries: usize,
    /// The gates that are still to come.
    pub(super) pending: usize,
    /// The product of the shares that each truncation kept.
    pub(super) kept: f64,
    nanoseconds: f64,
}

impl Account {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, entries: 0, pending: 0, kept: 1.0, nanoseconds: 0.0 }
    }

    /// Fails unless there is room to work on a tensor whose indices have these sizes.
    pub(super) fn require_room(&self, sizes: &[usize]) -> Result<()> {
        let entries = sizes.iter().fold(COPIES, |all, &size| all.saturating_mul(size as u128));
        let bytes = entries.saturating_add(self.entries as u128).saturating_mul(16);
        Ok(self.limits.budget.require("a matrix-product state", bytes)?)
    }

    /// Two factors of `matrix`, the second with orthonormal rows, and a bond between them that is
    /// within the limit.
    pub(super) fn cut(&mut self, matrix: Matrix) -> Result<(Matrix, Matrix)> {
        let (Limits { max_bond, truncates, .. }, size) = (self.limits, matrix.entries.len() as f64);
        // A bond seldom shrinks, so each gate to come will cost as much as this one.
        let each = (self.limits.nanoseconds - self.nanoseconds) / (1 + self.pending) as f64;
        let affordable = ((each - NANOSECONDS.0) / (NANOSECONDS.1 * size)) as usize;
        let max_rank = if truncates { usize::MAX } else { max_bond.min(affordable) };
        let (shares, basis) = matrix.factor(max_rank).ok_or(Error::Bond { limit: max_bond })?;
        self.nanoseconds += NANOSECONDS.0 + NANOSECONDS.1 * size * basis.rows as f64;
        if basis.rows <= max_bond {
            return Ok((shares, basis));
        }
        // The best that a smaller bond can do is to keep the largest singular values.
        let (rank, gram) = (basis.rows, shares.adjoint().times(&shares));
        let gram = ArrayView2::<Complex64>::from_shape((rank, rank), &gram.entries);
        let eigen = qmal_linalg::hermitian_eigen(gram.expect("a square matrix"))
            .map_err(|_| Error::Bond { limit: max_bond })?;
        let largest =
            Matrix::from_fn(rank, max_bond, |row, at| eigen.vectors[[row, rank - 1 - at]]);
        let mut smaller = shares.times(&largest);
        let kept = (norm_sqr(&smaller.entries) / norm_sqr(&shares.entries)).min(1.0);
        smaller.scale(kept.sqrt().recip());
        self.kept *= kept;
        Ok((smaller, largest.adjoint().times(&basis)))
    }
}
