//! The only bridge from ndarray to a linear algebra back end.
//!
//! Products run on faer's kernels, in tiles on the caller's rayon pool. The tiles follow from the
//! shapes alone, so a result does not depend on the number of threads. Factorisations run on faer,
//! or with the `lapack` feature on the system's OpenBLAS, which manages threads of its own.
//!
//! ```
//! use ndarray::{Array2, array};
//! use qmal_linalg::{Update, multiply, solve};
//!
//! let (matrix, wanted) = (array![[2.0, 0.0], [1.0, 4.0]], array![[2.0], [9.0]]);
//! let solution = solve(matrix.view(), wanted.view())?;
//!
//! let mut found = Array2::zeros((2, 1));
//! multiply(found.view_mut(), Update::Overwrite, matrix.view(), solution.view())?;
//! assert_eq!(found, wanted);
//! # Ok::<(), qmal_linalg::Error>(())
//! ```

mod backend;
mod error;
mod factor;
mod product;

pub use error::{Error, Result};
pub use factor::{Eigen, hermitian_eigen, solve, symmetric_eigen};
pub use product::{Update, mirror_lower, multiply, rank_update};
