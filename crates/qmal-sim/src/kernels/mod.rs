//! The inner loops, each written once over [`lanes::Lanes`] and run on one thread.
//!
//! Slices given to a kernel are whole vectors, aligned as a [`Buffer`](crate::state::Buffer) is.

mod elementwise;
mod hadamard;
mod lanes;
mod level;

use num_complex::{Complex, Complex64};

use self::lanes::Lanes;
pub(crate) use self::level::Dispatch;
pub use self::level::SimdLevel;
use crate::Real;

/// The real and the imaginary parts of a run of amplitudes.
pub(crate) type Planes<'a, T> = Complex<&'a [T]>;
/// [`Planes`] to write to.
pub(crate) type PlanesMut<'a, T> = Complex<&'a mut [T]>;

/// The kernels of one instruction set at the precision `T`.
pub(crate) trait Kernels<T>: Send + Sync {
    /// The numbers in one vector.
    fn lanes(&self) -> usize;
    /// `scale` times the Walsh-Hadamard transform of a block that fits the nearest cache.
    fn hadamard(&self, values: &mut [T], scale: T);
    /// The Walsh-Hadamard transform of each column of 2, 4 or 8 rows.
    fn hadamard_across(&self, rows: &mut [&mut [T]]);
    /// `values *= factors`.
    fn multiply(&self, values: PlanesMut<T>, factors: Planes<T>);
    /// `(a, b) = (a * b, a * conj(b))`, with `b` set to `constant` first, if there is one.
    fn split_phases(&self, a: PlanesMut<T>, b: PlanesMut<T>, constant: Option<Complex<T>>);
    /// The sum of `conj(a) * b`.
    fn inner_product(&self, a: Planes<T>, b: Planes<T>) -> Complex64;
}

/// The widest kernels whose vectors are no longer than `length`.
pub(crate) fn kernels_for<T: Real>(length: usize) -> Box<dyn Kernels<T>> {
    let widest = T::kernels(SimdLevel::default());
    if widest.lanes() <= length { widest } else { T::kernels(SimdLevel::SCALAR) }
}

/// Runs a kernel call with the instruction set of `$lanes` enabled.
macro_rules! vectorized {
    ($lanes:expr, $call:expr) => {
        $lanes.vectorize(
            #[inline(always)]
            || $call,
        )
    };
}

impl<T: Real, L: Lanes<Real = T>> Kernels<T> for L {
    fn lanes(&self) -> usize {
        L::LANES
    }

    fn hadamard(&self, values: &mut [T], scale: T) {
        vectorized!(self, hadamard::block(*self, values, scale));
    }

    fn hadamard_across(&self, rows: &mut [&mut [T]]) {
        vectorized!(self, hadamard::across(*self, rows));
    }

    fn multiply(&self, values: PlanesMut<T>, factors: Planes<T>) {
        vectorized!(self, elementwise::multiply(*self, values, factors));
    }

    fn split_phases(&self, a: PlanesMut<T>, b: PlanesMut<T>, constant: Option<Complex<T>>) {
        vectorized!(self, elementwise::split_phases(*self, a, b, constant));
    }

    fn inner_product(&self, a: Planes<T>, b: Planes<T>) -> Complex64 {
        vectorized!(self, elementwise::inner_product(*self, a, b))
    }
}
