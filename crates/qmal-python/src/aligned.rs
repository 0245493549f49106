//! NumPy arrays that Rust may read in place.

use std::ops::Deref;

use ndarray::{Dimension, Ix1, Ix2};
use numpy::{Element, PyReadonlyArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

pub(crate) type Vector<'py, T> = Aligned<'py, T, Ix1>;
pub(crate) type Matrix<'py> = Aligned<'py, f64, Ix2>;

/// An array, or a copy of it if its numbers lie at odd addresses, as those from a network may.
pub(crate) struct Aligned<'py, T: Element, D: Dimension>(PyReadonlyArray<'py, T, D>);

impl<'py, T: Element, D: Dimension> FromPyObject<'_, 'py> for Aligned<'py, T, D> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array: PyReadonlyArray<'py, T, D> = object.extract()?;
        // NumPy calls an empty array aligned wherever it lies.
        let is_usable = array.is_aligned() && !array.is_empty();
        Ok(Self(if is_usable { array } else { object.call_method0("copy")?.extract()? }))
    }
}

impl<'py, T: Element, D: Dimension> Deref for Aligned<'py, T, D> {
    type Target = PyReadonlyArray<'py, T, D>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
