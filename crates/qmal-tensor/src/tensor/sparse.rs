//! Tensors that store only some cells.

use std::cmp::Ordering;

use qmal_core::{Error, Result, ensure};
use qmal_runtime::Buffer;
use rayon::prelude::*;

use super::{MAX_MODE_SIZE, check_shape, checked_norm};
use crate::{GRAIN, HUGE_PAGES_FROM, items_per_thread};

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
            if let Some(index) = largest_index(indices).filter(|&index| index as usize >= size) {
                let reason = format!("mode {mode} has size {size}, but holds index {index}");
                return Err(Error::malformed("tensor", reason));
            }
        }
        let norm = checked_norm(&values)?;
        let tensor = Self { shape, indices, values, norm };
        let cells = (1..tensor.values.len()).into_par_iter().with_min_len(GRAIN);
        let in_order = cells.all(|cell| tensor.compare(cell - 1, cell).is_lt());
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
        let bits: Vec<_> = self.shape.iter().map(|size| size.ilog2() + 1).collect();
        if bits.iter().sum::<u32>() <= u64::BITS {
            self.sort_packed(&bits);
        } else {
            self.sort_by_position();
        }
        Ok(Self { norm: checked_norm(&self.values)?, ..self })
    }

    /// Sorts words that hold a cell's indices above its value, which avoids random memory accesses.
    fn sort_packed(&mut self, bits: &[u32]) {
        let pack = |cell: usize| {
            let modes = self.indices.iter().zip(bits);
            let key =
                modes.fold(0_u64, |key, (indices, bits)| key << bits | u64::from(indices[cell]));
            u128::from(key) << 64 | u128::from(self.values[cell].to_bits())
        };
        let mut words = Buffer::zeroed_with_huge_pages_from(HUGE_PAGES_FROM, self.values.len());
        words.par_chunks_mut(GRAIN).enumerate().for_each(|(chunk, words)| {
            (chunk * GRAIN..).zip(words).for_each(|(cell, word)| *word = pack(cell));
        });
        words.par_sort_unstable();

        let unpack_mode = |(mode, indices): (usize, &mut Vec<u32>)| {
            let (below, mask) = (bits[mode + 1..].iter().sum::<u32>(), (1 << bits[mode]) - 1);
            indices.clear();
            indices
                .extend(repeats(&words).map(|run| ((run[0] >> 64) as u64 >> below & mask) as u32));
        };
        let sum = |run: &[u128]| run.iter().map(|&word| f64::from_bits(word as u64)).sum::<f64>();
        let modes = self.indices.par_iter_mut().enumerate();
        self.values.clear();
        rayon::join(
            || modes.with_min_len(items_per_thread(words.len())).for_each(unpack_mode),
            || self.values.extend(repeats(&words).map(sum)),
        );
    }

    fn sort_by_position(&mut self) {
        let mut cells: Vec<_> = (0..self.values.len()).collect();
        cells.par_sort_by(|&first, &second| self.compare(first, second));
        let sum = |repeats: &[usize]| {
            (repeats[0], repeats.iter().map(|&cell| self.values[cell]).sum::<f64>())
        };
        let repeats = cells.chunk_by(|&first, &second| self.compare(first, second).is_eq());
        let (firsts, values): (Vec<_>, _) = repeats.map(sum).unzip();
        self.values = values;
        self.indices
            .iter_mut()
            .for_each(|mode| *mode = firsts.iter().map(|&cell| mode[cell]).collect());
    }
}

/// The runs of sorted words that hold the same cell.
fn repeats(words: &[u128]) -> impl Iterator<Item = &[u128]> {
    words.chunk_by(|first, second| first >> 64 == second >> 64)
}

pub(crate) fn largest_index(indices: &[u32]) -> Option<u32> {
    indices.par_chunks(GRAIN).map(|some| some.iter().copied().fold(0, u32::max)).max()
}
