//! Sets of qubits or classical bits: masks for statevectors, and two types for any width.

mod flags;
mod wide;

pub(crate) use self::flags::Flags;
pub use self::wide::Bits;
use crate::{Error, Result};

/// The bits in a mask.
pub(crate) const WIDTH: usize = u64::BITS as usize;

/// The positions of the set bits, lowest first.
pub(crate) fn ones(mask: u64) -> impl DoubleEndedIterator<Item = usize> + Clone {
    Ones(mask)
}

#[derive(Clone)]
struct Ones(u64);

impl Iterator for Ones {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then(|| self.0.trailing_zeros())?;
        self.0 &= self.0 - 1;
        Some(lowest as usize)
    }
}

impl DoubleEndedIterator for Ones {
    fn next_back(&mut self) -> Option<usize> {
        let highest = self.0.checked_ilog2()?;
        self.0 ^= 1 << highest;
        Some(highest as usize)
    }
}

/// The mask with these bits set, all of which are below 64.
pub(crate) fn of(positions: impl IntoIterator<Item = usize>) -> u64 {
    positions.into_iter().fold(0, |mask, position| mask | 1 << position)
}

/// The mask of the lowest `count` bits.
pub(crate) fn lowest(count: usize) -> u64 {
    if count < 64 { (1 << count) - 1 } else { u64::MAX }
}

/// Moves bit `k` of `value` to `positions[k]`.
pub(crate) fn scatter(value: u64, positions: &[usize]) -> u64 {
    of(ones(value).map(|bit| positions[bit]))
}

/// Moves bit `positions[k]` of `value` to bit `k`.
pub(crate) fn gather(value: u64, positions: &[usize]) -> u64 {
    positions.iter().rev().fold(0, |gathered, position| gathered << 1 | value >> position & 1)
}

/// Fails unless `qubits` are distinct and below `qubit_count`.
pub(crate) fn require_distinct(
    qubits: impl IntoIterator<Item = usize>,
    qubit_count: usize,
) -> Result<()> {
    let (mut lower, mut higher) = (0, Vec::new());
    for qubit in qubits {
        if qubit >= qubit_count {
            return Err(Error::NoSuchQubit { qubit, qubit_count });
        } else if qubit >= WIDTH {
            higher.push(qubit);
        } else if lower >> qubit & 1_u64 == 1 {
            return Err(Error::RepeatedQubit { qubit });
        } else {
            lower |= 1 << qubit;
        }
    }
    higher.sort_unstable();
    let repeated = higher.windows(2).find(|pair| pair[0] == pair[1]);
    repeated.map_or(Ok(()), |pair| Err(Error::RepeatedQubit { qubit: pair[0] }))
}

/// The mask of `qubits`, which must be distinct qubits of a statevector of `qubit_count`.
pub(crate) fn mask_of(qubits: &[usize], qubit_count: usize) -> Result<u64> {
    require_distinct(qubits.iter().copied(), qubit_count.min(WIDTH))?;
    Ok(of(qubits.iter().copied()))
}

/// Whether an odd number of bits is set.
#[inline(always)]
pub(crate) fn is_odd(bits: u64) -> bool {
    bits.count_ones() % 2 == 1
}

/// Every subset of `mask`, in rising order.
pub(crate) fn subsets(mask: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(0), move |&subset| {
        (subset != mask).then(|| (subset | !mask).wrapping_add(1) & mask)
    })
}

/// Moves the lowest bits of `value` to the set bits of `mask`.
pub(crate) fn deposit(value: u64, mask: u64) -> u64 {
    ones(mask).enumerate().fold(0, |bits, (from, to)| bits | (value >> from & 1) << to)
}

/// Moves the bits of `value` that are set in `mask` to the lowest places.
pub(crate) fn extract(value: u64, mask: u64) -> u64 {
    ones(mask).enumerate().fold(0, |bits, (to, from)| bits | (value >> from & 1) << to)
}
