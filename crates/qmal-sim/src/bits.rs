//! Sets of qubits or classical bits, held as masks.

use crate::{Circuit, Error, Result};

/// The positions of the set bits, lowest first.
pub(crate) fn ones(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// The mask of the lowest `count` bits.
pub(crate) fn lowest(count: usize) -> u64 {
    if count < 64 { (1 << count) - 1 } else { u64::MAX }
}

/// One more than the position of the highest set bit.
pub(crate) fn width(mask: u64) -> usize {
    (u64::BITS - mask.leading_zeros()) as usize
}

/// Moves bit `k` of `value` to `positions[k]`.
pub(crate) fn scatter(value: u64, positions: &[usize]) -> u64 {
    ones(value).fold(0, |scattered, bit| scattered | 1 << positions[bit])
}

/// The mask of `qubits`, which must be distinct and below `qubit_count`.
pub(crate) fn mask_of(qubits: impl IntoIterator<Item = usize>, qubit_count: usize) -> Result<u64> {
    let qubit_count = qubit_count.min(Circuit::MAX_QUBITS);
    qubits.into_iter().try_fold(0, |mask: u64, qubit| {
        if qubit >= qubit_count {
            Err(Error::NoSuchQubit { qubit, qubit_count })
        } else if mask >> qubit & 1 == 1 {
            Err(Error::RepeatedQubit { qubit })
        } else {
            Ok(mask | 1 << qubit)
        }
    })
}
