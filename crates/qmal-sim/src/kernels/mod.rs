//! The inner loops, each written once over [`lanes::Lanes`] and run on one thread.
//!
//! Slices given to a kernel are whole vectors, aligned as a [`Buffer`](crate::state::Buffer) is.
#![allow(unsafe_code)]

/// Runs a kernel call with the instruction set of `$lanes` enabled.
macro_rules! vectorized {
    ($lanes:expr, $call:expr) => {
        $lanes.vectorize(
            #[inline(always)]
            || $call,
        )
    };
}

mod elementwise;
mod hadamard;
mod lanes;
mod level;
mod outer;
mod program;
mod shared;
mod sweep;
mod tile;
mod walk;
mod wide;

use num_complex::{Complex, Complex64};

use self::lanes::Lanes;
pub(crate) use self::level::Dispatch;
pub use self::level::SimdLevel;
pub(crate) use self::outer::OuterJob;
pub(crate) use self::program::{
    Condition, Entries, MAX_TABLES, MAX_TILE_QUBITS, MAX_TILE_TARGETS, MatrixPass, Pass, Program,
    Rotation, RotationPass, SLOTS, Scatter, Shape, Table, Term, WideMatrix,
};
pub(crate) use self::shared::SharedPlanes;
pub(crate) use self::sweep::{ONE, SweepJob, Turn, TurnProgram, Turns, UNUSED, ZERO};
pub(crate) use self::tile::TileJob;
pub(crate) use self::wide::PanelJob;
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
    /// `products[i] = conj(bra[i ^ flips]) * ket[i]`.
    fn products(&self, bra: Planes<T>, ket: Planes<T>, flips: usize, products: PlanesMut<T>);
    /// The sum of those products, each negated if `i & signs` has odd parity.
    fn overlap(&self, bra: Planes<T>, ket: Planes<T>, flips: usize, signs: usize) -> Complex64;
    /// Runs a list of plane rotations, forward and perhaps back.
    fn sweep(&self, job: SweepJob<T>);
    /// # Safety
    ///
    /// No other thread may be using this tile of the state.
    unsafe fn run_tile(&self, job: &TileJob<T>, scratch: &mut [T]);
    /// # Safety
    ///
    /// No other thread may be using these columns of the state.
    unsafe fn multiply_panel(&self, job: &PanelJob<T>, scratch: &mut [T]);
    /// # Safety
    ///
    /// No other thread may be using this panel of the state.
    unsafe fn multiply_out(&self, job: &OuterJob<T>, scratch: &mut [T]);
}

/// The widest kernels whose vectors are no longer than `length`.
pub(crate) fn kernels_for<T: Real>(length: usize) -> Box<dyn Kernels<T>> {
    T::kernels(SimdLevel::default().at_most::<T>(length))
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

    fn products(&self, bra: Planes<T>, ket: Planes<T>, flips: usize, products: PlanesMut<T>) {
        vectorized!(self, elementwise::products(*self, bra, ket, flips, products));
    }

    fn overlap(&self, bra: Planes<T>, ket: Planes<T>, flips: usize, signs: usize) -> Complex64 {
        vectorized!(self, elementwise::overlap(*self, bra, ket, flips, signs))
    }

    fn sweep(&self, job: SweepJob<T>) {
        vectorized!(self, sweep::run(*self, job));
    }

    unsafe fn run_tile(&self, job: &TileJob<T>, scratch: &mut [T]) {
        // SAFETY: passed on to the caller.
        unsafe { vectorized!(self, tile::run(*self, job, scratch)) }
    }

    unsafe fn multiply_panel(&self, job: &PanelJob<T>, scratch: &mut [T]) {
        // SAFETY: passed on to the caller.
        unsafe { vectorized!(self, wide::multiply(*self, job, scratch)) }
    }

    unsafe fn multiply_out(&self, job: &OuterJob<T>, scratch: &mut [T]) {
        // SAFETY: passed on to the caller.
        unsafe { vectorized!(self, outer::multiply(*self, job, scratch)) }
    }
}
