//! A NumPy matrix of `float32` that the library reads where it is, for as long as it needs to.

#![allow(unsafe_code, reason = "the cells must outlive the call that borrowed them")]

use numpy::{PyArray2, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use qmal::core::{Features, Result, SingleBlock};

/// Invariant: `cells` lies in the memory of `_owner`, and is lent out only while that is held.
struct Shared {
    cells: &'static [f32],
    _owner: Py<PyArray2<f32>>,
}

impl AsRef<[f32]> for Shared {
    fn as_ref(&self) -> &[f32] {
        self.cells
    }
}

/// The matrix without a copy if it is in C's order, and otherwise copied as `f32`.
///
/// No fitted model keeps these features: trees keep no rows, and all other models widen them.
pub(crate) fn features(matrix: &PyReadonlyArray2<'_, f32>) -> Result<Features> {
    let cells = match matrix.as_slice() {
        Ok(cells) if matrix.is_c_contiguous() && !cells.is_empty() => cells,
        _ => return Ok(matrix.as_array().as_standard_layout().into_owned().into()),
    };
    // SAFETY: NumPy neither frees nor moves the memory of an array to which a reference is held. As
    // with every array that is read while other Python threads run, those must not write to it.
    let cells = unsafe { std::slice::from_raw_parts(cells.as_ptr(), cells.len()) };
    let shared = Shared { cells, _owner: Bound::clone(matrix).unbind() };
    Features::from_blocks(vec![SingleBlock::new(shared, matrix.shape()[1])?])
}
