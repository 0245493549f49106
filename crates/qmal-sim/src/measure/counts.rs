//! How often each outcome occurred.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::Bits;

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
    entries: Vec<(Bits, u64)>,
}

impl Counts {
    /// Adds up `(outcome, count)` pairs, for outcomes of `bit_count` bits.
    pub fn new(bit_count: usize, pairs: impl IntoIterator<Item = (impl Into<Bits>, u64)>) -> Self {
        let pairs = pairs.into_iter().filter(|&(_, count)| count > 0);
        Self::add_up(bit_count, pairs.map(|(outcome, count)| (outcome.into(), count)).collect())
    }

    fn add_up(bit_count: usize, mut entries: Vec<(Bits, u64)>) -> Self {
        entries.sort_unstable();
        entries.dedup_by(|later, earlier| {
            let is_repeat = later.0 == earlier.0;
            if is_repeat {
                earlier.1 = earlier.1.saturating_add(later.1);
            }
            is_repeat
        });
        Self { bit_count, entries }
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
    pub fn get(&self, outcome: impl Into<Bits>) -> u64 {
        let outcome = outcome.into();
        let found = self.entries.binary_search_by(|entry| entry.0.cmp(&outcome));
        found.map_or(0, |at| self.entries[at].1)
    }

    /// The share of the shots that gave `outcome`.
    pub fn frequency(&self, outcome: impl Into<Bits>) -> f64 {
        self.get(outcome) as f64 / self.shots().max(1) as f64
    }

    /// The outcomes that occurred, lowest first, each with its count.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Bits, u64)> {
        self.entries.iter().map(|(outcome, count)| (outcome, *count))
    }

    /// The counts of `function(outcome)`, which has `bit_count` bits.
    #[must_use]
    pub fn map(mut self, bit_count: usize, function: impl Fn(&Bits) -> Bits) -> Self {
        self.entries.iter_mut().for_each(|entry| entry.0 = function(&entry.0));
        Self::add_up(bit_count, self.entries)
    }

    /// The counts with bit `k` of each outcome moved to `places[k]`, among `bit_count` bits.
    #[must_use]
    pub fn moved(self, bit_count: usize, places: &[usize]) -> Self {
        self.map(bit_count, |bits| bits.ones().filter_map(|bit| places.get(bit).copied()).collect())
    }

    fn by_bit_string(&self) -> impl Iterator<Item = (String, u64)> + '_ {
        self.iter().map(|(outcome, count)| {
            let mut digits = vec![b'0'; self.bit_count.max(outcome.width()).max(1)];
            let last = digits.len() - 1;
            outcome.ones().for_each(|bit| digits[last - bit] = b'1');
            (String::from_utf8(digits).expect("the digits are ASCII"), count)
        })
    }
}

impl fmt::Debug for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Digits need no escapes, which would take most of the time.
        let quoted = |digits| fmt::from_fn(move |formatter| write!(formatter, "\"{digits}\""));
        let entries = self.by_bit_string().map(|(digits, count)| (quoted(digits), count));
        formatter.debug_map().entries(entries).finish()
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
