//! Features from the matrices that programs already have.

use ndarray::{Array2, ArrayBase, ArrayView2, Data, Ix2};

use super::{Features, SingleBlock, SingleMatrix, SparseMatrix, Storage, as_single};
use crate::{Error, Result};

impl From<Array2<f64>> for Features {
    fn from(matrix: Array2<f64>) -> Self {
        if !matrix.is_standard_layout() {
            return matrix.view().into();
        }
        Self::of(Storage::Dense(matrix))
    }
}

impl From<Array2<f32>> for Features {
    fn from(matrix: Array2<f32>) -> Self {
        if matrix.is_empty() {
            return Array2::<f64>::zeros(matrix.dim()).into();
        }
        if !matrix.is_standard_layout() {
            return matrix.as_standard_layout().into_owned().into();
        }
        // An array that was sliced in place still owns the rest.
        let (count, width) = (matrix.len(), matrix.ncols());
        let (mut cells, start) = matrix.into_raw_vec_and_offset();
        cells.drain(..start.unwrap_or(0));
        cells.truncate(count);
        let block = SingleBlock::new(cells, width);
        block.and_then(|block| Self::from_blocks(vec![block])).expect("a matrix has whole rows")
    }
}

/// Copies any numbers that `f64` holds exactly, such as `f32`, `u8`, `i32` or `bool`.
impl<T: Copy + Into<f64>> From<ArrayView2<'_, T>> for Features {
    fn from(view: ArrayView2<'_, T>) -> Self {
        let is_single = |&value: &T| as_single(value.into()).is_some();
        if size_of::<T>() == size_of::<f32>() && view.iter().all(is_single) {
            return Array2::from_shape_fn(view.dim(), |cell| view[cell].into() as f32).into();
        }
        Self::of(Storage::Dense(Array2::from_shape_fn(view.dim(), |cell| view[cell].into())))
    }
}

impl<S: Data<Elem: Copy + Into<f64>>> From<&ArrayBase<S, Ix2>> for Features {
    fn from(matrix: &ArrayBase<S, Ix2>) -> Self {
        matrix.view().into()
    }
}

impl From<SparseMatrix> for Features {
    fn from(matrix: SparseMatrix) -> Self {
        Self::of(Storage::Sparse(matrix))
    }
}

impl From<&Features> for Features {
    fn from(features: &Features) -> Self {
        features.clone()
    }
}

impl Features {
    /// The rows of one or more blocks of the same width, without a copy.
    pub fn from_blocks(blocks: Vec<SingleBlock>) -> Result<Self> {
        Ok(Self::of(Storage::Single(SingleMatrix::new(blocks)?)))
    }

    /// Copies rows, which must all be as long as the first.
    ///
    /// ```
    /// use qmal_core::Features;
    ///
    /// assert_eq!(Features::from_rows(&[[0_u8, 2], [1, 0]])?.stored_values(), [0.0, 2.0, 1.0, 0.0]);
    /// assert!(Features::from_rows(&[vec![0.5, 2.0], vec![1.0]]).is_err());
    /// # Ok::<(), qmal_core::Error>(())
    /// ```
    pub fn from_rows<T: Copy + Into<f64>>(rows: &[impl AsRef<[T]>]) -> Result<Self> {
        let width = rows.first().map_or(0, |first| first.as_ref().len());
        if let Some(row) = rows.iter().position(|row| row.as_ref().len() != width) {
            let found = rows[row].as_ref().len();
            let reason = format_args!("row {row} has {found} values, but row 0 has {width}");
            return Err(Error::malformed("features", reason));
        }
        let value = |(row, column): (usize, usize)| rows[row].as_ref()[column].into();
        Ok(Array2::<f64>::from_shape_fn((rows.len(), width), value).into())
    }
}

impl<T: Copy + Into<f64>> TryFrom<&[Vec<T>]> for Features {
    type Error = Error;

    fn try_from(rows: &[Vec<T>]) -> Result<Self> {
        Self::from_rows(rows)
    }
}

impl<T: Copy + Into<f64>> TryFrom<&Vec<Vec<T>>> for Features {
    type Error = Error;

    fn try_from(rows: &Vec<Vec<T>>) -> Result<Self> {
        Self::from_rows(rows)
    }
}

impl<T: Copy + Into<f64>> TryFrom<Vec<Vec<T>>> for Features {
    type Error = Error;

    fn try_from(rows: Vec<Vec<T>>) -> Result<Self> {
        Self::from_rows(&rows)
    }
}
