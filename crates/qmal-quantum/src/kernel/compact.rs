//! A Gram matrix that holds each value of equal rows once.

use ndarray::Array2;
use qmal_core::{Context, Features, Result};
use qmal_learn::svm::Kernel;

use super::FidelityKernel;

/// A Gram matrix whose rows are read one at a time, from [`FidelityKernel::compact_gram`].
///
/// ```
/// use qmal_quantum::FidelityKernel;
///
/// let rows = ndarray::array![[0.0, 1.0], [0.5, 0.2], [0.0, 1.0]].into();
/// let gram = FidelityKernel::default().compact_gram(&rows, &Default::default())?;
/// let mut last = [0.0; 3];
/// gram.copy_row(2, &mut last);
/// assert!(last[0] == 1.0 && last[1] < 1.0);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CompactGram {
    values: Array2<f64>,
    /// Each row's place in `values`.
    places: Vec<usize>,
}

impl CompactGram {
    /// Writes a row of the whole matrix. Panics if there is no such row, as indexing does.
    pub fn copy_row(&self, row: usize, out: &mut [f64]) {
        let values = self.values.row(self.places[row]);
        out.iter_mut().zip(&self.places).for_each(|(out, &place)| *out = values[place]);
    }
}

impl FidelityKernel {
    /// The values of [`Kernel::gram`], in the memory that the distinct rows need. A measured matrix
    /// is still held whole, because its repair counts every copy.
    pub fn compact_gram(&self, rows: &Features, context: &Context) -> Result<CompactGram> {
        let distinct = rows.distinct_rows();
        if distinct.first.len() == rows.nrows() || !self.measurement.is_exact() {
            let places = (0..rows.nrows()).collect();
            return Ok(CompactGram { values: self.gram(rows, context)?, places });
        }
        // An error should name the row as the caller counts it.
        rows.check_complete(rows.ncols())?;
        let values = self.resolve(rows).gram(&rows.select_rows(&distinct.first), context)?;
        Ok(CompactGram { values, places: distinct.group_of })
    }
}
