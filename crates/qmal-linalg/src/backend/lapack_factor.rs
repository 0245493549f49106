//! Factorisations by LAPACK, through ndarray-linalg.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};
use ndarray_linalg::{EighInto, FactorizeInto, Lapack, Scalar, Solve, UPLO};

use crate::{Eigen, Error, Result};

/// OpenBLAS's parallel LU recurses in frames of half a megabyte, and a Rust thread has two.
const LU_STACK_BYTES: usize = 32 << 20;

pub(crate) fn eigen<T: Scalar<Real = f64> + Lapack>(matrix: ArrayView2<'_, T>) -> Result<Eigen<T>> {
    let (values, vectors) =
        column_major(matrix).eigh_into(UPLO::Lower).map_err(|_| Error::NoConvergence)?;
    Ok(Eigen { values, vectors })
}

pub(crate) fn solve_in_place(
    matrix: ArrayView2<'_, f64>,
    mut right_sides: ArrayViewMut2<'_, f64>,
) -> Result<()> {
    let factorise = || column_major(matrix).factorize_into();
    let factors = stacker::grow(LU_STACK_BYTES, factorise).map_err(|_| Error::Singular)?;
    for mut side in right_sides.columns_mut() {
        let solution = factors.solve_into(side.iter().copied().collect::<ndarray::Array1<_>>());
        side.assign(&solution.map_err(|_| Error::Singular)?);
    }
    Ok(())
}

/// Given a row-major complex matrix, `eigh` silently returns the eigenvectors of its conjugate.
fn column_major<T: Copy>(matrix: ArrayView2<'_, T>) -> Array2<T> {
    Array2::from_shape_fn(matrix.dim().f(), |index| matrix[index])
}
