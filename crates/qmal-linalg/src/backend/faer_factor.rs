//! Factorisations by faer's low-level calls, which ignore its process-wide thread setting.

use faer::Par;
use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::lu::partial_pivoting::{factor, solve};
use faer::traits::ComplexField;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};

use super::views;
use crate::{Eigen, Error, Result};

pub(crate) fn eigen<T>(matrix: ArrayView2<'_, T>) -> Result<Eigen<T>>
where
    T: ComplexField<Real = f64> + Default,
{
    let size = matrix.nrows();
    let (mut values, mut vectors) = (Diag::zeros(size), Array2::default((size, size).f()));
    let scratch =
        self_adjoint_evd_scratch::<T>(size, ComputeEigenvectors::Yes, Par::Seq, Default::default());
    self_adjoint_evd(
        views::shared(matrix),
        values.as_mut(),
        Some(views::exclusive(vectors.view_mut())),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .map_err(|_| Error::NoConvergence)?;
    Ok(Eigen { values: values.column_vector().iter().map(T::real_part_impl).collect(), vectors })
}

pub(crate) fn solve_in_place(
    matrix: ArrayView2<'_, f64>,
    right_sides: ArrayViewMut2<'_, f64>,
) -> Result<()> {
    let (size, count) = right_sides.dim();
    let scratch =
        factor::lu_in_place_scratch::<usize, f64>(size, size, Par::Seq, Default::default())
            .or(solve::solve_in_place_scratch::<usize, f64>(size, count, Par::Seq));
    let mut buffer = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut buffer);

    let mut factors = views::shared(matrix).to_owned();
    let (mut order, mut inverse) = (vec![0_usize; size], vec![0; size]);
    let parameters = Default::default();
    let (_, pivots) = factor::lu_in_place(
        factors.as_mut(),
        &mut order,
        &mut inverse,
        Par::Seq,
        stack,
        parameters,
    );
    if (0..size).any(|pivot| factors[(pivot, pivot)] == 0.0) {
        return Err(Error::Singular);
    }
    let factors = factors.as_ref();
    solve::solve_in_place(factors, factors, pivots, views::exclusive(right_sides), Par::Seq, stack);
    Ok(())
}
