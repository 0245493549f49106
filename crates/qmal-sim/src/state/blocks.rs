//! Splitting work on amplitudes between threads. Blocks do not depend on the number of threads,
//! so neither do results.

use num_complex::Complex;
use rayon::prelude::*;

use crate::kernels::{Planes, PlanesMut};

/// Runs of fewer amplitudes stay on the calling thread.
pub(crate) const PARALLEL_LENGTH: usize = 1 << 17;
/// The amplitudes in one piece of work.
pub(crate) const BLOCK: usize = 1 << 12;

/// Calls `work` on each item, in parallel if their `length` in amplitudes is large enough.
pub(crate) fn for_each<I: Send>(
    length: usize,
    items: impl Iterator<Item = I>,
    work: impl Fn(I) + Sync + Send,
) {
    if length < PARALLEL_LENGTH {
        items.for_each(work);
    } else {
        items.collect::<Vec<_>>().into_par_iter().for_each(work);
    }
}

/// The sum, in order, of `term` on the start of each block of `length` amplitudes.
pub(crate) fn sum_blocks<S: std::iter::Sum + Send>(
    length: usize,
    term: impl Fn(usize) -> S + Sync + Send,
) -> S {
    if length < PARALLEL_LENGTH {
        return (0..length).step_by(BLOCK).map(term).sum();
    }
    (0..length).into_par_iter().step_by(BLOCK).map(term).collect::<Vec<_>>().into_iter().sum()
}

/// The block that begins at `start`.
pub(crate) fn block<'a, T>(planes: Planes<'a, T>, start: usize) -> Planes<'a, T> {
    let end = planes.re.len().min(start + BLOCK);
    Complex::new(&planes.re[start..end], &planes.im[start..end])
}

pub(crate) fn blocks_mut<T>(planes: PlanesMut<'_, T>) -> impl Iterator<Item = PlanesMut<'_, T>> {
    planes.re.chunks_mut(BLOCK).zip(planes.im.chunks_mut(BLOCK)).map(|(re, im)| Complex { re, im })
}
