//! The statevector, and the whole-state transforms that need no plan.

pub(crate) mod blocks;
mod diagonal;
mod hadamard;
mod overlaps;
mod stages;

use std::fmt;

use num_complex::{Complex, Complex64};
use qmal_runtime::MemoryBudget;

use self::blocks::{BLOCK, for_each};
pub use self::diagonal::ZEvolution;
pub(crate) use self::overlaps::pauli_overlaps;
use crate::kernels::{Planes, PlanesMut};
use crate::{Error, PauliString, Real, Result};
pub use qmal_runtime::Buffer;

/// The `2^n` amplitudes of `n` qubits. Bit `q` of an index is qubit `q`, as in Qiskit.
///
/// # Layout
///
/// One 64-byte aligned allocation holds two planes: all real parts in index order, then all
/// imaginary parts. So `Re <a|b>` is the dot product of two [`as_planar`](Self::as_planar) slices,
/// and states can go to a real matrix product as they are.
///
/// # Threads
///
/// Small states are worked on by the calling thread, so run many of them in parallel. Large ones
/// are split across the caller's rayon pool. No result depends on the number of threads.
///
/// ```
/// use qmal_runtime::MemoryBudget;
/// use qmal_sim::Statevector;
///
/// let mut state = Statevector::<f32>::zero(2, MemoryBudget::default())?;
/// state.apply_hadamard_layer();
/// assert_eq!(state.as_planar(), [0.5, 0.5, 0.5, 0.5, 0.0, 0.0, 0.0, 0.0]);
/// assert!(Statevector::<f32>::zero(50, MemoryBudget::default()).is_err());
/// # Ok::<(), qmal_sim::Error>(())
/// ```
pub struct Statevector<T: Real = f64> {
    qubit_count: usize,
    values: Buffer<T>,
    /// The qubits that may be 1: an amplitude whose index has any other bit set is zero.
    support: u64,
}

impl<T: Real> Statevector<T> {
    /// The state `|0...0>`. Refused at once if it exceeds `budget`.
    pub fn zero(qubit_count: usize, budget: MemoryBudget) -> Result<Self> {
        Self::require_fit(qubit_count, budget)?;
        Ok(Self::allocate(qubit_count))
    }

    /// Refuses a width that exceeds `budget` or the address space.
    pub(crate) fn require_fit(qubit_count: usize, budget: MemoryBudget) -> Result<()> {
        let what =
            format_args!("a state of {qubit_count} qubits in {}", std::any::type_name::<T>());
        let addressable = MemoryBudget::bytes(isize::MAX as usize);
        Ok(budget.min(addressable).require(what, Self::bytes(qubit_count))?)
    }

    /// `|0...0>`, for a width that is known to fit.
    pub(crate) fn allocate(qubit_count: usize) -> Self {
        let mut values = Buffer::zeroed(2 << qubit_count);
        values[0] = T::one();
        Self { qubit_count, values, support: 0 }
    }

    /// A state with these amplitudes, as given: they are not normalised.
    pub fn from_amplitudes(amplitudes: &[Complex<T>]) -> Result<Self> {
        if !amplitudes.len().is_power_of_two() {
            return Err(Error::NotPowerOfTwo { length: amplitudes.len() });
        }
        let mut state = Self::allocate(amplitudes.len().ilog2() as usize);
        let (re, im) = state.planes_mut();
        for ((re, im), &amplitude) in re.iter_mut().zip(im).zip(amplitudes) {
            Complex { re: *re, im: *im } = amplitude;
        }
        Ok(state)
    }

    /// The memory that a state of this width takes. It saturates.
    pub fn bytes(qubit_count: usize) -> u128 {
        (2 * size_of::<T>() as u128).saturating_mul(1 << qubit_count.min(127))
    }

    /// The number of qubits.
    pub fn qubit_count(&self) -> usize {
        self.qubit_count
    }

    /// The number of amplitudes.
    pub fn dimension(&self) -> usize {
        1 << self.qubit_count
    }

    /// Returns to `|0...0>`, in the same memory.
    pub fn reset(&mut self) {
        let length = self.dimension();
        for_each(length, self.values.chunks_mut(BLOCK), |values| values.fill(T::zero()));
        self.values[0] = T::one();
        self.support = 0;
    }

    /// Becomes a copy of a state of the same width, in the same memory.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        self.require_qubits(source.qubit_count)?;
        self.overwrite(source, |value| value);
        Ok(())
    }

    /// The amplitude of a basis state, or `None` past the last.
    pub fn amplitude(&self, index: usize) -> Option<Complex<T>> {
        let (re, im) = self.planes();
        Some(Complex::new(*re.get(index)?, im[index]))
    }

    /// The amplitudes in index order.
    pub fn amplitudes(&self) -> impl ExactSizeIterator<Item = Complex<T>> {
        let (re, im) = self.planes();
        re.iter().zip(im).map(|(&re, &im)| Complex { re, im })
    }

    /// `<self|other>`, summed in `f64` across blocks.
    pub fn inner_product(&self, other: &Self) -> Result<Complex64> {
        other.require_qubits(self.qubit_count)?;
        Ok(pauli_overlaps(self, other, &[PauliString::default()])[0])
    }

    /// The real parts and the imaginary parts, each in index order.
    pub fn planes(&self) -> (&[T], &[T]) {
        self.values.split_at(self.dimension())
    }

    /// The [`planes`](Self::planes), to write to. Keeping the norm is then the caller's job.
    pub fn planes_mut(&mut self) -> (&mut [T], &mut [T]) {
        let length = self.dimension();
        self.as_planar_mut().split_at_mut(length)
    }

    /// Both planes as one slice: real parts, then imaginary parts.
    pub fn as_planar(&self) -> &[T] {
        &self.values
    }

    fn as_planar_mut(&mut self) -> &mut [T] {
        self.support = self.dimension() as u64 - 1;
        &mut self.values
    }

    pub(crate) fn complex_planes(&self) -> Planes<'_, T> {
        let (re, im) = self.planes();
        Complex { re, im }
    }

    pub(crate) fn complex_planes_mut(&mut self) -> PlanesMut<'_, T> {
        let (re, im) = self.planes_mut();
        Complex { re, im }
    }

    /// The qubits that may be 1.
    pub(crate) fn support(&self) -> u64 {
        self.support
    }

    /// Records that every amplitude whose index has a bit outside `qubits` is zero.
    pub(crate) fn narrow_support(&mut self, qubits: u64) {
        self.support &= qubits;
    }

    /// Fails unless the state has this width.
    pub(crate) fn require_qubits(&self, expected: usize) -> Result<()> {
        if self.qubit_count != expected {
            return Err(Error::QubitCount { expected, found: self.qubit_count });
        }
        Ok(())
    }

    /// Sets each number to `map` of its counterpart in `source`. `map` keeps zero.
    fn overwrite(&mut self, source: &Self, map: impl Fn(T) -> T + Sync) {
        let pairs = self.values.chunks_mut(BLOCK).zip(source.values.chunks(BLOCK));
        for_each(source.dimension(), pairs, |(targets, sources)| {
            targets.iter_mut().zip(sources).for_each(|(target, &value)| *target = map(value));
        });
        self.support = source.support;
    }
}

impl<T: Real> Clone for Statevector<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::allocate(self.qubit_count);
        copy.overwrite(self, |value| value);
        copy
    }
}

impl<T: Real> PartialEq for Statevector<T> {
    fn eq(&self, other: &Self) -> bool {
        self.as_planar() == other.as_planar()
    }
}

impl<T: Real> fmt::Debug for Statevector<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first: Vec<_> = self.amplitudes().take(8).collect();
        formatter
            .debug_struct("Statevector")
            .field("qubit_count", &self.qubit_count)
            .field("first_amplitudes", &first)
            .finish()
    }
}
