//! What is prepared classically: a matrix's range of eigenvalues, and the gates `exp(i A t)`.

use ndarray::{Array1, Array2, ArrayView2, Zip, s};
use qmal_core::{Error, Result, ensure};
use qmal_linalg::{Update, hermitian_eigen, multiply, symmetric_eigen};
use qmal_sim::Complex64;
use qmal_sim::circuit::Unitary;

/// `A = V diag(values) V^H`.
#[derive(Clone, Debug)]
pub(super) struct Spectrum {
    values: Array1<f64>,
    /// The real part of `V` and, unless it is 0, the imaginary part.
    real: Array2<f64>,
    imaginary: Option<Array2<f64>>,
}

impl Spectrum {
    pub(super) fn new(matrix: ArrayView2<'_, Complex64>) -> Result<Self> {
        ensure::at_least("the number of equations", matrix.nrows(), 1)?;
        ensure::length("columns of a square matrix", matrix.nrows(), matrix.ncols())?;
        let largest = matrix.iter().fold(0.0, |largest, entry| entry.l1_norm().max(largest));
        let mirrors = |a: &Complex64, b: &Complex64| (a - b.conj()).l1_norm() <= 1e-10 * largest;
        let is_hermitian = Zip::from(matrix).and(matrix.t()).all(mirrors);
        ensure::well_formed("matrix", is_hermitian, "it is not Hermitian, or not finite")?;
        if matrix.iter().all(|entry| entry.im == 0.0) {
            let eigen =
                symmetric_eigen(matrix.mapv(|entry| entry.re).view()).map_err(Error::other)?;
            return Ok(Self { values: eigen.values, real: eigen.vectors, imaginary: None });
        }
        let eigen = hermitian_eigen(matrix).map_err(Error::other)?;
        let imaginary = Some(eigen.vectors.mapv(|entry| entry.im));
        Ok(Self { values: eigen.values, real: eigen.vectors.mapv(|entry| entry.re), imaginary })
    }

    pub(super) fn size(&self) -> usize {
        self.values.len()
    }

    /// The least and the greatest size of an eigenvalue.
    pub(super) fn range(&self) -> (f64, f64) {
        let sizes = self.values.abs();
        (sizes.fold(f64::INFINITY, |a, &b| a.min(b)), sizes.fold(0.0, |a, &b| a.max(b)))
    }

    /// `exp(i A time)`, padded with the identity to `size` rows.
    pub(super) fn evolution(&self, time: f64, size: usize) -> Result<Unitary> {
        let (cosines, sines) = ((&self.values * time).cos(), (&self.values * time).sin());
        let mut left = [&self.real * &cosines, &self.real * &sines];
        if let Some(imaginary) = &self.imaginary {
            left[0] -= &(imaginary * &sines);
            left[1] += &(imaginary * &cosines);
        }
        let mut parts = [(); 2].map(|()| Array2::zeros(self.real.dim()));
        let mut add = |part: usize, left: &Array2<f64>, right: &Array2<f64>| {
            multiply(parts[part].view_mut(), Update::Add, left.view(), right.t())
                .map_err(Error::other)
        };
        add(0, &left[0], &self.real)?;
        add(1, &left[1], &self.real)?;
        if let Some(imaginary) = &self.imaginary {
            add(0, &left[1], imaginary)?;
            add(1, &-&left[0], imaginary)?;
        }
        let mut gate = Array2::eye(size);
        Zip::from(gate.slice_mut(s![..self.size(), ..self.size()]))
            .and(&parts[0])
            .and(&parts[1])
            .for_each(|entry, &re, &im| *entry = Complex64::new(re, im));
        Unitary::new(gate).map_err(Into::into)
    }

    /// `A^-1 b`. It is only ever compared with what the circuit gives.
    pub(super) fn solve(&self, right_side: &[Complex64]) -> Array1<Complex64> {
        let entry = |at| {
            Complex64::new(self.real[at], self.imaginary.as_ref().map_or(0.0, |part| part[at]))
        };
        let vectors = Array2::from_shape_fn(self.real.dim(), entry);
        let conjugate: Array1<_> = right_side.iter().map(Complex64::conj).collect();
        let shares = conjugate.dot(&vectors);
        let shares = Zip::from(&shares).and(&self.values);
        vectors.dot(&shares.map_collect(|share, value| share.conj() / value))
    }
}
