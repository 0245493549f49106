//! A tree of reproducible random streams.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The root of a tree of independent random streams.
///
/// Parallel work takes one child per item, never one per thread, so that the result does not
/// depend on the number of threads. Deriving a child costs a few multiplications.
///
/// ```
/// use qmal_runtime::Seed;
///
/// let trees = Seed::new(7).child("trees");
/// assert_eq!(trees.nth(3), Seed::new(7).child("trees").nth(3));
/// assert_ne!(trees.nth(3), trees.nth(4));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Seed(u64);

impl Seed {
    /// The seed with this value.
    pub const fn new(value: u64) -> Self {
        Self(value)
    }

    /// The value that [`Seed::new`] turns back into this seed.
    pub const fn value(self) -> u64 {
        self.0
    }

    /// The child for one purpose.
    pub fn child(self, purpose: &str) -> Self {
        // The length ends the name, so that ("ab", "c") and ("a", "bc") differ.
        let spelled = purpose.bytes().fold(self, |seed, byte| seed.nth(byte.into()));
        spelled.nth(usize::MAX - purpose.len())
    }

    /// The child for one item of a sequence.
    pub fn nth(self, index: usize) -> Self {
        self.mix(index as u64)
    }

    /// The child for a list of numbers, which also serves as their hash.
    pub fn of_numbers(self, numbers: impl IntoIterator<Item = f64>) -> Self {
        numbers.into_iter().fold(self, |seed, number| seed.mix(number.to_bits()))
    }

    fn mix(self, word: u64) -> Self {
        Self(split_mix(split_mix(self.0) ^ word))
    }

    /// This seed's stream (ChaCha8), which is the same on every platform.
    pub fn rng(self) -> impl Rng + Clone + Send + Sync + use<> {
        ChaCha8Rng::seed_from_u64(self.0)
    }
}

impl From<u64> for Seed {
    fn from(value: u64) -> Self {
        Self(value)
    }
}

/// One step of SplitMix64, a bijection in which every input bit reaches every output bit.
fn split_mix(value: u64) -> u64 {
    let z = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn neighbouring_roots_share_no_children() {
        let children: HashSet<_> =
            (0..50).flat_map(|root| (0..50).map(move |index| Seed::new(root).nth(index))).collect();
        assert_eq!(children.len(), 2500);
    }

    #[test]
    fn a_path_is_not_the_concatenation_of_its_names() {
        let root = Seed::new(1);
        assert_ne!(root.child("ab").child("c"), root.child("a").child("bc"));
    }
}
