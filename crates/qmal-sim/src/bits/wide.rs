//! Strings of bits of any length.

use std::fmt;

use num_bigint::BigUint;

/// An outcome, or the classical bits of a circuit: a number of any width. The default is all zeros.
///
/// `{:b}` writes it with bit 0 on the right, as in Qiskit.
///
/// ```
/// use qmal_sim::Bits;
///
/// let mut bits = Bits::from(0b10);
/// assert_eq!(format!("{bits:04b}"), "0010");
/// bits.set(100, true);
/// assert_eq!(Vec::from_iter(bits.ones()), [1, 100]);
/// assert_eq!(bits.to_u64(), None);
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bits(BigUint);

impl Bits {
    /// The number that `digits` spell in base `radix`, which is from 2 to 36.
    pub fn parse(digits: &str, radix: u32) -> Option<Self> {
        (2..=36).contains(&radix).then(|| BigUint::parse_bytes(digits.as_bytes(), radix))?.map(Self)
    }

    /// Whether bit `position` is 1.
    pub fn get(&self, position: usize) -> bool {
        self.0.bit(position as u64)
    }

    /// Sets bit `position`.
    pub fn set(&mut self, position: usize, value: bool) {
        self.0.set_bit(position as u64, value);
    }

    /// The positions of the bits that are 1, ascending.
    pub fn ones(&self) -> impl Iterator<Item = usize> + '_ {
        let words = self.0.iter_u64_digits().enumerate();
        words.flat_map(|(at, word)| super::ones(word).map(move |bit| at * super::WIDTH + bit))
    }

    /// One more than the position of the highest 1.
    pub fn width(&self) -> usize {
        self.0.bits() as usize
    }

    /// The number, if it has at most 64 bits.
    pub fn to_u64(&self) -> Option<u64> {
        (&self.0).try_into().ok()
    }
}

impl From<u64> for Bits {
    fn from(value: u64) -> Self {
        Self(value.into())
    }
}

impl From<&Bits> for Bits {
    fn from(bits: &Bits) -> Self {
        bits.clone()
    }
}

/// The bits at these positions are 1.
impl FromIterator<usize> for Bits {
    fn from_iter<I: IntoIterator<Item = usize>>(positions: I) -> Self {
        let mut bits = Self::default();
        positions.into_iter().for_each(|position| bits.set(position, true));
        bits
    }
}

impl fmt::Binary for Bits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_u64() {
            Some(word) => word.fmt(formatter),
            None => self.0.fmt(formatter),
        }
    }
}

/// In decimal.
impl fmt::Display for Bits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self:#b}")
    }
}
