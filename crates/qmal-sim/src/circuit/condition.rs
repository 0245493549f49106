//! Tests of classical bits.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Bits, Circuit, Error, Result};

/// A test of classical bits.
///
/// ```
/// use qmal_sim::circuit::Condition;
///
/// let is_two = Condition::equals(0..2, 2)?;
/// assert!(is_two.holds(&0b110.into()));
/// assert_eq!(Condition::Not(Box::new(is_two)).to_string(), "!(c[0..2]=2)");
/// # Ok::<(), qmal_sim::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// Each of these bits has the value beside it.
    Equals(Vec<(usize, bool)>),
    /// The condition fails.
    Not(Box<Condition>),
    /// All of these hold.
    All(Vec<Condition>),
    /// At least one of these holds.
    Any(Vec<Condition>),
    /// An odd number of these hold, which is their exclusive or.
    Odd(Vec<Condition>),
}

impl Condition {
    /// That consecutive `bits`, lowest first, spell `value`. Fails if they never can.
    pub fn equals(bits: Range<usize>, value: impl Into<Bits>) -> Result<Self> {
        let value = value.into();
        if bits.is_empty() || value.width() > bits.len() {
            return Err(Error::Condition { width: bits.len(), value });
        }
        if bits.end > Circuit::MAX_BITS {
            return Err(Error::NoSuchBit { bit: bits.end - 1 });
        }
        Ok(Self::Equals(bits.enumerate().map(|(at, bit)| (bit, value.get(at))).collect()))
    }

    /// The bits and the value of a condition that [`equals`](Self::equals) could have made.
    pub fn as_range(&self) -> Option<(Range<usize>, Bits)> {
        let Self::Equals(tests) = self else { return None };
        let start = tests.first()?.0;
        let ones = (0..tests.len()).filter(|&at| tests[at].1);
        let is_range = tests.iter().zip(start..).all(|(test, bit)| test.0 == bit);
        is_range.then(|| (start..start + tests.len(), ones.collect()))
    }

    /// Whether it holds when classical bit `k` is bit `k` of `memory`.
    pub fn holds(&self, memory: &Bits) -> bool {
        match self {
            Self::Equals(tests) => tests.iter().all(|&(bit, value)| memory.get(bit) == value),
            Self::Not(inner) => !inner.holds(memory),
            Self::All(parts) => parts.iter().all(|part| part.holds(memory)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(memory)),
            Self::Odd(parts) => parts.iter().filter(|part| part.holds(memory)).count() % 2 == 1,
        }
    }

    /// Calls `visit` with each bit that it reads.
    pub(crate) fn for_each_bit(&self, visit: &mut dyn FnMut(usize)) {
        match self {
            Self::Equals(tests) => tests.iter().for_each(|&(bit, _)| visit(bit)),
            Self::Not(inner) => inner.for_each_bit(visit),
            Self::All(parts) | Self::Any(parts) | Self::Odd(parts) => {
                parts.iter().for_each(|part| part.for_each_bit(visit));
            }
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bracketed = |parts: &[Self]| parts.iter().map(|part| format!("({part})")).collect();
        let (parts, joint): (Vec<_>, _) = match (self, self.as_range()) {
            (_, Some((bits, value))) if bits.len() > 1 => {
                return write!(formatter, "c[{bits:?}]={value}");
            }
            (Self::Not(inner), _) => return write!(formatter, "!({inner})"),
            (Self::Equals(tests), _) => {
                let test = |&(bit, value): &(usize, bool)| format!("c{bit}={}", u8::from(value));
                (tests.iter().map(test).collect(), "&")
            }
            (Self::All(parts), _) => (bracketed(parts), "&"),
            (Self::Any(parts), _) => (bracketed(parts), "|"),
            (Self::Odd(parts), _) => (bracketed(parts), "^"),
        };
        formatter.write_str(&parts.join(joint))
    }
}
