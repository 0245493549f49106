//! The vectors that a rotation pass holds at one time.
//!
//! They stay in registers only if every index is a constant from the start, so nothing here loops.

use crate::kernels::lanes::Lanes;
use crate::kernels::program::SLOTS;

pub(super) const GROUP: usize = 1 << SLOTS;
pub(super) const RE: usize = 0;
pub(super) const IM: usize = 1;

/// The real or the imaginary parts of a group.
pub(super) type Group<L> = [<L as Lanes>::Vector; GROUP];

/// The array of `$value` for each member of a group, in order.
macro_rules! each {
    ($member:ident => $value:expr) => {
        each!($member => $value; 0 1 2 3 4 5 6 7)
    };
    ($member:ident => $value:expr; $($number:literal)*) => {
        [$({
            let $member: usize = $number;
            $value
        }),*]
    };
}
pub(super) use each;

/// Where a group is in the tile. With `EXCHANGE`, its lanes are permuted while it is held.
pub(super) struct Places<'a, L: Lanes, const EXCHANGE: bool> {
    lanes: L,
    /// Valid to read and write for as long as this lives.
    pointers: [*mut [L::Vector; 2]; GROUP],
    exchanges: &'a Group<L>,
}

impl<'a, L: Lanes, const EXCHANGE: bool> Places<'a, L, EXCHANGE> {
    /// # Safety
    ///
    /// `pointers` must be valid to read and write for as long as the result lives.
    #[inline(always)]
    pub(super) unsafe fn new(
        lanes: L,
        pointers: [*mut [L::Vector; 2]; GROUP],
        exchanges: &'a Group<L>,
    ) -> Self {
        Self { lanes, pointers, exchanges }
    }

    #[inline(always)]
    pub(super) fn load(&self, member: usize, part: usize) -> L::Vector {
        self.exchanged(member, self.resume(member, part))
    }

    /// Writes a vector back for good.
    #[inline(always)]
    pub(super) fn store(&self, member: usize, part: usize, value: L::Vector) {
        self.park(member, part, self.exchanged(member, value));
    }

    /// Frees a vector's register until [`resume`](Self::resume).
    #[inline(always)]
    pub(super) fn park(&self, member: usize, part: usize, value: L::Vector) {
        // SAFETY: by the invariant of `pointers`.
        unsafe { (*self.pointers[member])[part] = value };
    }

    #[inline(always)]
    pub(super) fn resume(&self, member: usize, part: usize) -> L::Vector {
        // SAFETY: by the invariant of `pointers`.
        unsafe { (*self.pointers[member])[part] }
    }

    /// An exchange undoes itself, and the first member's is the identity.
    #[inline(always)]
    fn exchanged(&self, member: usize, value: L::Vector) -> L::Vector {
        if EXCHANGE && member != 0 {
            self.lanes.permute(value, self.exchanges[member])
        } else {
            value
        }
    }
}
