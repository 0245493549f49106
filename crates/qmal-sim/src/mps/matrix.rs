//! The two operations on complex matrices that a matrix-product state spends its time in.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use num_complex::Complex64;
use pulp::{Arch, Simd, WithSimd};

/// A part of a matrix with less than this share of its squared length is rounding noise.
pub(super) const NEGLIGIBLE: f64 = 1e-26;

/// A row-major matrix. As a tensor, its first index is the row and the others share the column.
#[derive(Clone, Debug, Default)]
pub(super) struct Matrix {
    pub(super) rows: usize,
    pub(super) entries: Vec<Complex64>,
}

impl Matrix {
    pub(super) fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, entries: vec![Complex64::ZERO; rows * columns] }
    }

    pub(super) fn from_fn(
        rows: usize,
        columns: usize,
        entry: impl Fn(usize, usize) -> Complex64,
    ) -> Self {
        let mut entries = Vec::with_capacity(rows * columns);
        (0..rows).for_each(|row| entries.extend((0..columns).map(|column| entry(row, column))));
        Self { rows, entries }
    }

    pub(super) fn identity(size: usize) -> Self {
        Self::from_fn(size, size, |row, column| f64::from(row == column).into())
    }

    pub(super) fn columns(&self) -> usize {
        self.entries.len() / self.rows
    }

    /// The same entries, cut into this many rows.
    pub(super) fn with_rows(self, rows: usize) -> Self {
        Self { rows, ..self }
    }

    pub(super) fn transposed(&self) -> Self {
        let columns = self.columns();
        Self::from_fn(columns, self.rows, |row, column| self.entries[column * columns + row])
    }

    pub(super) fn adjoint(&self) -> Self {
        let mut adjoint = self.transposed();
        adjoint.entries.iter_mut().for_each(|entry| *entry = entry.conj());
        adjoint
    }

    pub(super) fn scale(&mut self, factor: f64) {
        self.entries.iter_mut().for_each(|entry| *entry *= factor);
    }

    /// Sums over the last index of this tensor and the first of `other`.
    pub(super) fn times(&self, other: &Self) -> Self {
        let length = self.entries.len() / other.rows * other.columns();
        let mut product = Self { rows: self.rows, entries: vec![Complex64::ZERO; length] };
        let (left, right) = (&self.entries, &other.entries);
        Arch::new().dispatch(Products(
            &mut product.entries,
            left,
            right,
            (other.rows, right.len()),
        ));
        product
    }

    /// Applies this matrix to the second index of `tensor`, whose size is this one's columns.
    pub(super) fn applied_to(&self, tensor: &Self) -> Self {
        let (inner, each) = (self.columns(), tensor.columns());
        let mut product = Self::zeros(tensor.rows, each / inner * self.rows);
        let (left, right) = (&self.entries, &tensor.entries);
        Arch::new().dispatch(Products(&mut product.entries, left, right, (inner, each)));
        product
    }

    /// `(L, Q)` with `self = L Q`, where `Q` has orthonormal rows and no more of them than all but a
    /// negligible part needs. `None` if that is over `max_rank`.
    ///
    /// This is Gram-Schmidt with pivoting. It costs O(rows x columns x rank), where a singular value
    /// decomposition would cost as much as full rank does, several times over.
    pub(super) fn factor(self, max_rank: usize) -> Option<(Self, Self)> {
        Arch::new().dispatch(Factoring(self, max_rank))
    }
}

pub(super) fn norm_sqr(entries: &[Complex64]) -> f64 {
    entries.iter().map(Complex64::norm_sqr).sum()
}

/// Adds to the output the products of one left factor with several right ones. The last field has
/// the rows and the entries of each of those.
struct Products<'a>(&'a mut [Complex64], &'a [Complex64], &'a [Complex64], (usize, usize));

impl WithSimd for Products<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(output, left, rights, (inner, each)) = self;
        let mut sums = output.chunks_exact_mut(each / inner);
        for right in rights.chunks_exact(each) {
            for (factors, sum) in left.chunks_exact(inner).zip(&mut sums) {
                for (&factor, row) in factors.iter().zip(right.chunks_exact(sum.len())) {
                    if factor != Complex64::ZERO {
                        add_multiple(simd, sum, factor, row);
                    }
                }
            }
        }
    }
}

struct Factoring(Matrix, usize);

impl WithSimd for Factoring {
    type Output = Option<(Matrix, Matrix)>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self(mut rest, max_rank) = self;
        let (rows, columns) = (rest.rows, rest.columns());
        let mut weights = Vec::with_capacity(rows);
        for row in rest.entries.chunks_exact(columns) {
            weights.push(dot(simd, row, row).re);
        }
        let noise = NEGLIGIBLE * weights.iter().sum::<f64>();
        let (mut shares, mut basis, mut rank) = (Vec::new(), Vec::<Complex64>::new(), 0);
        while rank == 0 || (rank < columns && weights.iter().sum::<f64>() > noise) {
            if rank == max_rank {
                return None;
            }
            let pivot = (0..rows).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0);
            basis.extend_from_slice(&rest.entries[pivot * columns..][..columns]);
            let (earlier, new) = basis.split_at_mut(rank * columns);
            // What is left of a row is mostly rounding once it is small, so it is made orthogonal anew.
            for other in earlier.chunks_exact(columns) {
                add_multiple(simd, new, -dot(simd, other, new), other);
            }
            let scale = dot(simd, new, new).re.max(f64::MIN_POSITIVE).sqrt().recip();
            new.iter_mut().for_each(|entry| *entry *= scale);
            for (row, weight) in rest.entries.chunks_exact_mut(columns).zip(&mut weights) {
                let mut share = Complex64::ZERO;
                if *weight > 0.0 {
                    share = dot(simd, new, row);
                    add_multiple(simd, row, -share, new);
                    *weight = dot(simd, row, row).re;
                }
                shares.push(share);
            }
            (weights[pivot], rank) = (0.0, rank + 1);
        }
        let shares = Matrix { rows: rank, entries: shares };
        Some((shares.transposed(), Matrix { rows: rank, entries: basis }))
    }
}

/// How many of `length` numbers fill whole vectors.
#[inline(always)]
fn in_vectors<S: Simd>(length: usize) -> usize {
    length - length % S::C64_LANES
}

/// `sum += factor * row`.
#[inline(always)]
fn add_multiple<S: Simd>(simd: S, sum: &mut [Complex64], factor: Complex64, row: &[Complex64]) {
    let (sums, last_sums) = sum.split_at_mut(in_vectors::<S>(row.len()));
    let (terms, last_terms) = row.split_at(sums.len());
    let factors = simd.splat_c64s(factor);
    for (sum, &term) in cast_slice_mut::<_, S::c64s>(sums).iter_mut().zip(cast_slice(terms)) {
        *sum = simd.mul_add_e_c64s(factors, term, *sum);
    }
    last_sums.iter_mut().zip(last_terms).for_each(|(sum, term)| *sum += factor * term);
}

/// The sum of `conj(a) b`.
#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[Complex64], b: &[Complex64]) -> Complex64 {
    // Several sums, so that none waits for another.
    const SUMS: usize = 4;
    let whole = in_vectors::<S>(a.len() / SUMS) * SUMS;
    let rest = a[whole..].iter().zip(&b[whole..]).map(|(a, b)| a.conj() * b).sum();
    if whole == 0 {
        return rest;
    }
    let mut sums = [S::c64s::zeroed(); SUMS];
    let [a, b] = [&a[..whole], &b[..whole]];
    for (a, b) in
        cast_slice::<_, S::c64s>(a).chunks_exact(SUMS).zip(cast_slice(b).chunks_exact(SUMS))
    {
        for at in 0..SUMS {
            sums[at] = simd.conj_mul_add_e_c64s(a[at], b[at], sums[at]);
        }
    }
    let halves = [simd.add_c64s(sums[0], sums[1]), simd.add_c64s(sums[2], sums[3])];
    simd.reduce_sum_c64s(simd.add_c64s(halves[0], halves[1])) + rest
}
