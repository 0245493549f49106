//! Tensors that store every cell.

use ndarray::{Array, ArrayD, Dimension};
use qmal_core::Result;
use qmal_runtime::MemoryBudget;

use super::{SparseTensor, check_shape, checked_norm};

/// A tensor of finite numbers that stores every cell, with the last index running fastest.
///
/// ```
/// let tensor = qmal_tensor::DenseTensor::new(ndarray::Array3::ones((2, 3, 6)))?;
/// assert_eq!((tensor.shape(), tensor.norm()), (&[2, 3, 6][..], 6.0));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct DenseTensor {
    array: ArrayD<f64>,
    norm: f64,
}

impl DenseTensor {
    /// Takes an array of any order. It is copied only if it is not in row-major layout.
    pub fn new<D: Dimension>(array: Array<f64, D>) -> Result<Self> {
        check_shape(array.shape())?;
        let array = if array.is_standard_layout() {
            array
        } else {
            array.as_standard_layout().into_owned()
        };
        let mut tensor = Self { array: array.into_dyn(), norm: 0.0 };
        tensor.norm = checked_norm(tensor.values())?;
        Ok(tensor)
    }

    /// The size of each mode.
    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    /// The cells.
    pub fn array(&self) -> &ArrayD<f64> {
        &self.array
    }

    /// The Frobenius norm.
    pub fn norm(&self) -> f64 {
        self.norm
    }

    /// The cells that are not zero.
    pub fn to_sparse(&self, budget: MemoryBudget) -> Result<SparseTensor> {
        let shape = self.shape();
        let cells = || self.values().iter().enumerate().filter(|(_, value)| **value != 0.0);
        let bytes = SparseTensor::bytes(shape.len(), cells().count());
        budget.require("the sparse form of the tensor", bytes)?;
        let indices = (0..shape.len()).map(|mode| {
            let stride: usize = shape[mode + 1..].iter().product();
            cells().map(|(cell, _)| (cell / stride % shape[mode]) as u32).collect()
        });
        SparseTensor::new(shape.to_vec(), indices.collect(), cells().map(|cell| *cell.1).collect())
    }

    pub(crate) fn values(&self) -> &[f64] {
        self.array.as_slice().expect("the layout is row-major")
    }
}
