//! A state that several threads write to, each at indices of its own.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use bytemuck::Pod;
use num_complex::Complex;

use super::PlanesMut;

/// The planes of a state, borrowed for as long as this lives. Bounds are checked.
#[derive(Clone, Copy)]
pub(crate) struct SharedPlanes<'a, T> {
    planes: Complex<*mut T>,
    length: usize,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: all access is through `read` and `write`, whose callers rule out races.
unsafe impl<T: Send> Sync for SharedPlanes<'_, T> {}

impl<'a, T: Pod> SharedPlanes<'a, T> {
    pub(crate) fn new(Complex { re, im }: PlanesMut<'a, T>) -> Self {
        let length = re.len().min(im.len());
        Self { planes: Complex::new(re.as_mut_ptr(), im.as_mut_ptr()), length, borrow: PhantomData }
    }

    /// The number or the vector that starts at `index`.
    ///
    /// # Safety
    ///
    /// No other thread may be writing those amplitudes.
    #[inline(always)]
    pub(super) unsafe fn read<V: Pod>(&self, index: usize) -> Complex<V> {
        let Complex { re, im } = self.pointers::<V>(index);
        // SAFETY: in bounds, and any bits are a valid `V`.
        unsafe { Complex::new(re.read_unaligned(), im.read_unaligned()) }
    }

    /// Overwrites the number or the vector that starts at `index`.
    ///
    /// # Safety
    ///
    /// No other thread may be reading or writing those amplitudes.
    #[inline(always)]
    pub(super) unsafe fn write<V: Pod>(&self, index: usize, value: Complex<V>) {
        let Complex { re, im } = self.pointers::<V>(index);
        // SAFETY: in bounds, and any bits are a valid `T`.
        unsafe {
            re.write_unaligned(value.re);
            im.write_unaligned(value.im);
        }
    }

    #[inline(always)]
    fn pointers<V>(&self, index: usize) -> Complex<*mut V> {
        assert!(index < (self.length + 1).saturating_sub(size_of::<V>().div_ceil(size_of::<T>())));
        Complex::new(
            self.planes.re.wrapping_add(index).cast(),
            self.planes.im.wrapping_add(index).cast(),
        )
    }
}
