//! The tensors that can be decomposed.

mod dense;
mod sparse;

use qmal_core::{Error, Result};
use rayon::prelude::*;

pub use dense::DenseTensor;
pub use sparse::SparseTensor;
pub(crate) use sparse::largest_index;

use crate::GRAIN;

/// The most modes that a tensor may have.
pub const MAX_ORDER: usize = 32;

/// The most indices that a mode may have, and the most cells that a sparse tensor may store.
pub const MAX_MODE_SIZE: usize = u32::MAX as usize;

/// A borrowed tensor of either kind. A reference to a tensor converts into it.
#[derive(Clone, Copy, Debug)]
pub enum TensorRef<'a> {
    /// Every cell is stored.
    Dense(&'a DenseTensor),
    /// Absent cells are zeros.
    Sparse(&'a SparseTensor),
}

impl<'a> TensorRef<'a> {
    pub(crate) fn shape(self) -> &'a [usize] {
        match self {
            Self::Dense(tensor) => tensor.shape(),
            Self::Sparse(tensor) => tensor.shape(),
        }
    }

    pub(crate) fn norm(self) -> f64 {
        match self {
            Self::Dense(tensor) => tensor.norm(),
            Self::Sparse(tensor) => tensor.norm(),
        }
    }
}

impl<'a> From<&'a DenseTensor> for TensorRef<'a> {
    fn from(tensor: &'a DenseTensor) -> Self {
        Self::Dense(tensor)
    }
}

impl<'a> From<&'a SparseTensor> for TensorRef<'a> {
    fn from(tensor: &'a SparseTensor) -> Self {
        Self::Sparse(tensor)
    }
}

pub(crate) fn check_shape(shape: &[usize]) -> Result<()> {
    ensure_count("the number of modes", shape.len(), MAX_ORDER)?;
    shape.iter().try_for_each(|&size| ensure_count("the size of a mode", size, MAX_MODE_SIZE))
}

pub(crate) fn ensure_count(name: &'static str, count: usize, most: usize) -> Result<()> {
    if (1..=most).contains(&count) {
        return Ok(());
    }
    Err(Error::parameter(name, count, format_args!("from 1 to {most}")))
}

/// The Frobenius norm, or an error if a value is not finite.
fn checked_norm(values: &[f64]) -> Result<f64> {
    let plain = root_sum_of_squares(values, 1.0);
    if (1e-100..1e100).contains(&plain) {
        return Ok(plain);
    }
    if let Some(cell) = values.iter().position(|value| !value.is_finite()) {
        let reason = format!("value {cell}, counted from 0, is {}", values[cell]);
        return Err(Error::malformed("tensor", reason));
    }
    // The squares overflowed or underflowed.
    let unit: f64 = if plain > 1.0 { 1e200 } else { 1e-200 };
    let norm = root_sum_of_squares(values, unit.recip()) * unit;
    if norm == 0.0 || (1e-250..=1e250).contains(&norm) {
        return Ok(norm);
    }
    let expected = "0, or from 1e-250 to 1e250";
    Err(Error::parameter("the tensor's norm", format_args!("{norm:e}"), expected))
}

fn root_sum_of_squares(values: &[f64], scale: f64) -> f64 {
    const RUNNING_SUMS: usize = 16;
    let sum_chunk = |chunk: &[f64]| {
        let mut sums = [0.0; RUNNING_SUMS];
        let mut add = |run: &[f64]| {
            sums.iter_mut().zip(run).for_each(|(sum, value)| *sum += (value * scale).powi(2));
        };
        let (runs, rest) = chunk.as_chunks::<RUNNING_SUMS>();
        runs.iter().for_each(|run| add(run));
        add(rest);
        sums.iter().sum()
    };
    let sums: Vec<f64> = values.par_chunks(GRAIN).map(sum_chunk).collect();
    sums.iter().sum::<f64>().sqrt()
}
