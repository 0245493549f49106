//! The vectors that a rotation pass holds at one time.

use bytemuck::Zeroable;
use num_complex::Complex;

use crate::kernels::lanes::{Complexes, Lanes};
use crate::kernels::program::SLOTS;

pub(super) const GROUP: usize = 1 << SLOTS;
pub(super) const RE: usize = 0;
pub(super) const IM: usize = 1;

/// The real or the imaginary parts of a group.
pub(super) type Group<L> = [<L as Lanes>::Vector; GROUP];

/// A group and where it came from. With `EXCHANGE`, its lanes are permuted while it is held.
pub(super) struct Registers<'a, L: Lanes, const EXCHANGE: bool> {
    lanes: L,
    /// Valid to read and write for as long as this lives.
    places: [*mut [L::Vector; 2]; GROUP],
    exchanges: &'a Group<L>,
    pub(super) values: [Group<L>; 2],
}

impl<'a, L: Lanes, const EXCHANGE: bool> Registers<'a, L, EXCHANGE> {
    /// # Safety
    ///
    /// `places` must be valid to read and write for as long as the result lives.
    #[inline(always)]
    pub(super) unsafe fn load(
        lanes: L,
        places: [*mut [L::Vector; 2]; GROUP],
        exchanges: &'a Group<L>,
    ) -> Self {
        let mut group = Self { lanes, places, exchanges, values: Zeroable::zeroed() };
        for part in [RE, IM] {
            group.resume(part);
            for member in 0..GROUP {
                group.values[part][member] = group.exchanged(part, member);
            }
        }
        group
    }

    #[inline(always)]
    pub(super) fn multiply(&mut self, member: usize, factor: Complexes<L>) {
        let [re, im] = &mut self.values;
        let product = self.lanes.complex_mul(Complex::new(re[member], im[member]), factor);
        (re[member], im[member]) = (product.re, product.im);
    }

    /// Writes some parts back for good.
    #[inline(always)]
    pub(super) fn store<const N: usize>(&self, parts: [usize; N]) {
        for member in 0..GROUP {
            for part in parts {
                // SAFETY: by the invariant of `places`.
                unsafe { (*self.places[member])[part] = self.exchanged(part, member) };
            }
        }
    }

    /// Frees the registers of one part until [`resume`](Self::resume).
    #[inline(always)]
    pub(super) fn park(&self, part: usize) {
        for member in 0..GROUP {
            // SAFETY: by the invariant of `places`.
            unsafe { (*self.places[member])[part] = self.values[part][member] };
        }
    }

    #[inline(always)]
    pub(super) fn resume(&mut self, part: usize) {
        for member in 0..GROUP {
            // SAFETY: by the invariant of `places`.
            self.values[part][member] = unsafe { (*self.places[member])[part] };
        }
    }

    /// An exchange undoes itself, and the first member's is the identity.
    #[inline(always)]
    fn exchanged(&self, part: usize, member: usize) -> L::Vector {
        let value = self.values[part][member];
        if EXCHANGE && member != 0 {
            self.lanes.permute(value, self.exchanges[member])
        } else {
            value
        }
    }
}
