//! How often each outcome occurred.

use std::fmt;

use serde::{Serialize, Serializer};

/// The outcomes of some shots. Bit `k` of an outcome is qubit `k`, or classical bit `k`.
///
/// It is displayed and serialised as a map from bit strings, with bit 0 on the right, as in Qiskit.
///
/// ```
/// let counts = qmal_sim::Counts::new(3, [(0b110, 5), (0b001, 2), (0b110, 1)]);
/// assert_eq!(counts.to_string(), r#"{"001": 2, "110": 6}"#);
/// assert_eq!(counts.frequency(0b001), 0.25);
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Counts {
    bit_count: usize,
    /// By rising outcome, with no count of zero.
    entries: Vec<(u64, u64)>,
}

impl Counts {
    /// Adds up `(outcome, count)` pairs, for outcomes of `bit_count` bits.
    pub fn new(bit_count: usize, pairs: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let mut entries: Vec<_> = pairs.into_iter().filter(|&(_, count)| count > 0).collect();
        entries.sort_unstable();
        entries.dedup_by(|later, earlier| {
            let is_repeat = later.0 == earlier.0;
            if is_repeat {
                earlier.1 = earlier.1.saturating_add(later.1);
            }
            is_repeat
        });
        Self { bit_count: bit_count.min(u64::BITS as usize), entries }
    }

    /// The number of bits in an outcome.
    pub fn bit_count(&self) -> usize {
        self.bit_count
    }

    /// The sum of all counts.
    pub fn shots(&self) -> u64 {
        self.iter().fold(0, |sum, (_, count)| sum.saturating_add(count))
    }

    /// How often `outcome` occurred.
    pub fn get(&self, outcome: u64) -> u64 {
        self.entries
            .binary_search_by_key(&outcome, |entry| entry.0)
            .map_or(0, |at| self.entries[at].1)
    }

    /// The share of the shots that gave `outcome`.
    pub fn frequency(&self, outcome: u64) -> f64 {
        self.get(outcome) as f64 / self.shots().max(1) as f64
    }

    /// The outcomes that occurred, lowest first, each with its count.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u64, u64)> + '_ {
        self.entries.iter().copied()
    }

    /// The counts of `function(outcome)`, which has `bit_count` bits.
    #[must_use]
    pub fn map(mut self, bit_count: usize, function: impl Fn(u64) -> u64) -> Self {
        self.entries.iter_mut().for_each(|entry| entry.0 = function(entry.0));
        Self::new(bit_count, self.entries)
    }

    fn by_bit_string(&self) -> impl Iterator<Item = (String, u64)> + '_ {
        self.iter()
            .map(|(outcome, count)| (format!("{outcome:0width$b}", width = self.bit_count), count))
    }
}

impl fmt::Debug for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.by_bit_string()).finish()
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.by_bit_string())
    }
}
