//! Visits every XOR of a few steps, at one XOR a visit.

use std::ops::BitXor;

use super::program::MAX_TILE_QUBITS;

/// `start` XOR each subset of the steps, in the order of a binary counter.
#[derive(Clone)]
pub(super) struct Walk<C> {
    cursor: C,
    visited: usize,
    length: usize,
    /// Entry `k` is the change when the counter carries into bit `k`.
    carries: [C; MAX_TILE_QUBITS + 1],
}

impl<C: Copy + Default + BitXor<Output = C>> Walk<C> {
    #[inline(always)]
    pub(super) fn new(start: C, steps: impl Iterator<Item = C>) -> Self {
        let mut walk = Self { cursor: start, visited: 0, length: 1, carries: Default::default() };
        let mut carry = C::default();
        for (slot, step) in walk.carries.iter_mut().zip(steps) {
            carry = carry ^ step;
            *slot = carry;
            walk.length *= 2;
        }
        walk
    }
}

impl<C: Copy + BitXor<Output = C>> Iterator for Walk<C> {
    type Item = C;

    #[inline(always)]
    fn next(&mut self) -> Option<C> {
        if self.visited == self.length {
            return None;
        }
        let current = self.cursor;
        self.visited += 1;
        self.cursor = current ^ self.carries[self.visited.trailing_zeros() as usize];
        Some(current)
    }
}
