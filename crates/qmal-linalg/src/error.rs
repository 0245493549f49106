//! What can go wrong in a product or a factorisation.

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a product or a factorisation failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A matrix does not fit the others.
    #[error("{what} is {} x {}, but must be {} x {}", found.0, found.1, expected.0, expected.1)]
    Shape {
        /// The matrix.
        what: &'static str,
        /// The rows and columns that would fit.
        expected: (usize, usize),
        /// Its rows and columns.
        found: (usize, usize),
    },
    /// An entry is NaN or infinite.
    #[error("{what} is not finite at row index {row}, column index {column}")]
    NotFinite {
        /// The matrix.
        what: &'static str,
        /// The row, from 0.
        row: usize,
        /// The column, from 0.
        column: usize,
    },
    /// Elimination met a pivot of zero, or one so small that the solution overflows.
    #[error("the matrix is singular")]
    Singular,
    /// The eigenvalue iteration did not settle.
    #[error("the eigenvalues did not converge")]
    NoConvergence,
}

pub(crate) fn ensure_shape(
    what: &'static str,
    found: (usize, usize),
    expected: (usize, usize),
) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Shape { what, expected, found }) }
}
