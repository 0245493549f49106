//! Kernels and tensors.

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use qmal::quantum::Kernel;
use qmal::tensor::{CpAls, DenseTensor, SparseTensor};

use crate::aligned::{Aligned, Vector};
use crate::arrays::Rows;
use crate::call::{Run, usage};
use crate::settings::{self, Keywords};

/// The Gram matrix of `left`, or its block with `right`; and the [`usage`].
#[pyfunction]
pub(crate) fn kernel<'py>(
    py: Python<'py>,
    keywords: Keywords,
    left: Rows<'py>,
    right: Option<Rows<'py>>,
    run: Run,
) -> PyResult<(Bound<'py, PyArray2<f64>>, String)> {
    let kernel = settings::kernel(py, &keywords)?;
    let (left, right) = (left.features()?, right.map(|rows| rows.features()).transpose()?);
    let (values, usage) = run.call(py, |context, _| {
        let values = match right.filter(|right| *right != left) {
            Some(right) => kernel.block(&left, &right, context),
            None => kernel.gram(&left, context),
        };
        Ok((values?, usage(context)))
    })?;
    Ok((values.into_pyarray(py), usage))
}

/// An array, or the `(shape, indices by mode, values)` of a sparse one.
#[derive(FromPyObject)]
pub(crate) enum Tensor<'py> {
    Dense(Aligned<'py, f64, ndarray::IxDyn>),
    Sparse(Vec<usize>, Vec<Vector<'py, u32>>, Vector<'py, f64>),
}

type Factors<'py> = (Bound<'py, PyArray1<f64>>, Vec<Bound<'py, PyArray2<f64>>>, f64, usize);

/// The weights, the factors, the fit and the number of sweeps.
#[pyfunction]
pub(crate) fn cp_als<'py>(
    py: Python<'py>,
    tensor: Tensor<'py>,
    settings: (usize, usize, f64),
    run: Run,
) -> PyResult<Factors<'py>> {
    let (rank, max_sweeps, tolerance) = settings;
    let als = CpAls { rank, max_sweeps, tolerance };
    let found = match tensor {
        Tensor::Dense(array) => {
            let array = array.as_array();
            run.call(py, |context, _| als.fit(&DenseTensor::new(array.to_owned())?, context))?
        }
        Tensor::Sparse(shape, indices, values) => {
            let indices = indices.iter().map(|mode| mode.as_array().to_vec()).collect();
            let values = values.as_array().to_vec();
            run.call(py, |context, _| {
                als.fit(&SparseTensor::new(shape, indices, values)?, context)
            })?
        }
    };
    let (weights, factors) = found.model.into_parts();
    let factors = factors.into_iter().map(|factor| factor.into_pyarray(py)).collect();
    Ok((weights.into_pyarray(py), factors, found.fit, found.sweeps))
}
