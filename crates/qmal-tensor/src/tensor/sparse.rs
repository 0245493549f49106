//! Tensors that store only some cells.

use std::cmp::Ordering;

use qmal_core::{Error, Result, ensure};
use rayon::prelude::*;

use super::{MAX_MODE_SIZE, check_shape, checked_norm};
use crate::items_per_thread;

/// A tensor of finite numbers in coordinate form. Absent cells are zeros, not missing values.
///
/// Its cells are distinct and in lexicographic order.
///
/// ```
/// let indices = vec![vec![1, 0, 1], vec![2, 0, 2]];
/// let tensor = qmal_tensor::SparseTensor::new(vec![2, 3], indices, vec![1.0, 3.0, 3.0])?;
/// assert_eq!((tensor.indices(1), tensor.values()), (&[0, 2][..], &[3.0, 4.0][..]));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SparseTensor {
    shape: Vec<usize>,
    indices: Vec<Vec<u32>>,
    values: Vec<f64>,
    norm: f64,
}

impl SparseTensor {
    /// The tensor whose cell `c` has index `indices[m][c]`, from 0, in mode `m`, and `values[c]`.
    ///
    /// The values of a repeated cell are added. Cells that are in order already cost one pass, and
    /// others a sort.
    pub fn new(shape: Vec<usize>, indices: Vec<Vec<u32>>, values: Vec<f64>) -> Result<Self> {
        check_shape(&shape)?;
        ensure::length("lists of indices", shape.len(), indices.len())?;
        if values.len() > MAX_MODE_SIZE {
            let expected = format!("at most {MAX_MODE_SIZE}");
            return Err(Error::parameter("the number of cells", values.len(), expected));
        }
        for (mode, (&size, indices)) in shape.iter().zip(&indices).enumerate() {
            ensure::length("indices in each mode", values.len(), indices.len())?;
            if let Some(index) = indices.iter().max().filter(|&&index| index as usize >= size) {
                let reason = format!("mode {mode} has size {size}, but holds index {index}");
                return Err(Error::malformed("tensor", reason));
            }
        }
        let norm = checked_norm(&values)?;
        let tensor = Self { shape, indices, values, norm };
        let in_order = (1..tensor.values.len()).all(|cell| tensor.compare(cell - 1, cell).is_lt());
        if in_order { Ok(tensor) } else { tensor.sorted() }
    }

    /// The size of each mode.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Each stored cell's index in `mode`; empty if there is no such mode.
    pub fn indices(&self, mode: usize) -> &[u32] {
        self.indices.get(mode).map_or(&[], Vec::as_slice)
    }

    /// Each stored cell's value.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The Frobenius norm.
    pub fn norm(&self) -> f64 {
        self.norm
    }

    /// The memory that the cells of a tensor take.
    pub(crate) fn bytes(order: usize, cells: usize) -> u128 {
        (order * size_of::<u32>() + size_of::<f64>()) as u128 * cells as u128
    }

    fn compare(&self, first: usize, second: usize) -> Ordering {
        let mut modes = self.indices.iter().map(|indices| indices[first].cmp(&indices[second]));
        modes.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    }

    fn sorted(mut self) -> Result<Self> {
        let (mut cells, mut values) = (Vec::new(), Vec::new());
        for run in self.sort_keys().chunk_by_mut(|first, second| first >> 32 == second >> 32) {
            let compare = |first: &u128, second: &u128| self.compare(cell(first), cell(second));
            run.sort_by(compare);
            for repeats in run.chunk_by(|first, second| compare(first, second).is_eq()) {
                cells.push(cell(&repeats[0]) as u32);
                values.push(repeats.iter().map(|key| self.values[cell(key)]).sum());
            }
        }
        self.indices.par_iter_mut().with_min_len(items_per_thread(cells.len())).for_each(|mode| {
            *mode = cells.iter().map(|&cell| mode[cell as usize]).collect();
        });
        Ok(Self { norm: checked_norm(&values)?, values, ..self })
    }

    /// In ascending order, each cell's leading indices, as many as fit, above its 32-bit position.
    fn sort_keys(&self) -> Vec<u128> {
        let mut keys: Vec<u128> = (0..self.values.len() as u128).collect();
        let mut free_bits = u128::BITS;
        for (size, indices) in self.shape.iter().zip(&self.indices) {
            let bits = size.ilog2() + 1;
            if free_bits < bits + 32 {
                break;
            }
            free_bits -= bits;
            for (key, &index) in keys.iter_mut().zip(indices) {
                *key |= u128::from(index) << free_bits;
            }
        }
        keys.par_sort_unstable();
        keys
    }
}

/// The position of the cell that a sort key stands for.
fn cell(key: &u128) -> usize {
    *key as u32 as usize
}
