//! Matrices that are known to be unitary.

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::{Arc, LazyLock};

use ndarray::{Array1, Array2, array};
use num_complex::Complex64;
use rand::RngExt;

use crate::{Error, Result, Seed};

/// Loose enough for a matrix from an eigensolver, tight enough to catch a wrong entry.
const TOLERANCE: f64 = 1e-8;

/// The echoed cross-resonance gate, `(IX - XY) / sqrt(2)`.
pub(super) static ECR: LazyLock<Unitary> = LazyLock::new(|| {
    let (o, r, i) = (Complex64::ZERO, FRAC_1_SQRT_2.into(), Complex64::I * FRAC_1_SQRT_2);
    Unitary::row_major(array![[o, r, o, i], [r, o, -i, o], [o, i, o, r], [-i, o, r, o]])
});

/// A unitary matrix on some number of qubits. Clones share the entries.
#[derive(Clone, Debug, PartialEq)]
pub struct Unitary(Arc<Array2<Complex64>>);

impl Unitary {
    /// Checks that `matrix` has `2^k` rows and columns and is unitary to within 1e-8.
    ///
    /// The check sends a fixed random vector through the matrix and its adjoint, so it costs
    /// `4^k` rather than `8^k`.
    pub fn new(matrix: Array2<Complex64>) -> Result<Self> {
        let (rows, columns) = matrix.dim();
        if rows != columns || !rows.is_power_of_two() {
            return Err(Error::MatrixShape { rows, columns });
        }
        let mut rng = Seed::default().rng();
        let probe = Array1::from_shape_fn(rows, |_| Complex64::cis(rng.random_range(0.0..6.0)));
        let image = matrix.dot(&probe);
        let mut residual = -probe;
        for (row, amplitude) in matrix.rows().into_iter().zip(image) {
            residual.zip_mut_with(&row, |sum, entry| *sum += entry.conj() * amplitude);
        }
        let deviation = residual.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
        if deviation.is_nan() || deviation > TOLERANCE * (rows as f64).sqrt() {
            return Err(Error::NotUnitary { deviation });
        }
        Ok(Self::row_major(matrix))
    }

    /// For a matrix that is unitary by construction.
    pub(crate) fn row_major(matrix: Array2<Complex64>) -> Self {
        if matrix.is_standard_layout() {
            return Self(Arc::new(matrix));
        }
        Self(Arc::new(matrix.as_standard_layout().into_owned()))
    }

    /// The entries, in row-major order.
    pub fn matrix(&self) -> &Array2<Complex64> {
        &self.0
    }

    /// How many qubits it acts on.
    pub fn qubit_count(&self) -> usize {
        self.0.nrows().ilog2() as usize
    }

    /// The conjugate transpose.
    #[must_use]
    pub fn inverse(&self) -> Self {
        Self::row_major(self.0.t().mapv(|entry| entry.conj()))
    }
}
