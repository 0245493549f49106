//! The Hadamard layer as one cache-blocked Walsh-Hadamard transform.

use super::Statevector;
use super::blocks::{BLOCK, PARALLEL_LENGTH, for_each};
use crate::Real;
use crate::kernels::{Kernels, kernels_for};

/// The bytes that are transformed without leaving the nearest cache.
const LEAF_BYTES: usize = 32 << 10;

impl<T: Real> Statevector<T> {
    /// Applies H to every qubit, in `n 2^(n+1)` additions.
    pub fn apply_hadamard_layer(&mut self) {
        let (length, scale) = (self.dimension(), self.uniform_amplitude());
        let kernels = kernels_for::<T>(length);
        let planes = self.as_planar_mut().chunks_mut(length);
        for_each(length, planes, |plane| transform(&*kernels, plane, scale));
    }

    /// `2^(-n/2)`.
    pub(super) fn uniform_amplitude(&self) -> T {
        T::from_f64((self.dimension() as f64).recip().sqrt())
    }
}

/// Transforms up to eight parts, each while it is in cache, and then across them.
fn transform<T: Real>(kernels: &dyn Kernels<T>, values: &mut [T], scale: T) {
    let (length, leaves) = (values.len(), size_of_val(values) / LEAF_BYTES);
    if leaves <= 1 {
        return kernels.hadamard(values, scale);
    }
    let part = length / leaves.min(8);
    for_each(length, values.chunks_mut(part), |part| transform(kernels, part, scale));
    let width = if length < PARALLEL_LENGTH { part } else { BLOCK };
    let mut rows: Vec<_> = values.chunks_mut(part).map(|row| row.chunks_mut(width)).collect();
    let strips = std::iter::from_fn(|| rows.iter_mut().map(Iterator::next).collect());
    for_each(length, strips, |mut strip: Vec<_>| kernels.hadamard_across(&mut strip));
}
