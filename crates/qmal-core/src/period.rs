//! Times that know their own precision.

use std::fmt;

use jiff::ToSpan;
use jiff::civil::{Date, DateTime};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// When a sample appeared: a half-open interval of UTC as long as the time's own precision.
///
/// `2012` is the whole year, so no split may put a boundary inside it. Periods order by start.
///
/// ```
/// use qmal_core::Period;
///
/// assert!(Period::year(2012)?.is_before(Period::month(2013, 1)?));
/// assert!(!Period::year(2012)?.is_before(Period::month(2012, 6)?));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Period {
    start: DateTime,
    end: DateTime,
}

impl Period {
    /// A calendar year.
    pub fn year(year: i16) -> Result<Self> {
        Self::lasting(Date::new(year, 1, 1).map_err(Error::other)?.into(), 1.year())
    }

    /// A calendar month, from 1 to 12.
    pub fn month(year: i16, month: i8) -> Result<Self> {
        Self::lasting(Date::new(year, month, 1).map_err(Error::other)?.into(), 1.month())
    }

    /// A calendar day.
    pub fn day(date: Date) -> Result<Self> {
        Self::lasting(date.into(), 1.day())
    }

    /// The second in which a time falls.
    pub fn second(time: DateTime) -> Result<Self> {
        Self::lasting(time.with().subsec_nanosecond(0).build().map_err(Error::other)?, 1.second())
    }

    fn lasting(start: DateTime, length: jiff::Span) -> Result<Self> {
        Ok(Self { start, end: start.checked_add(length).map_err(Error::other)? })
    }

    /// The first instant.
    pub fn start(self) -> DateTime {
        self.start
    }

    /// The first instant after the period.
    pub fn end(self) -> DateTime {
        self.end
    }

    /// Whether this period has ended when `other` starts.
    pub fn is_before(self, other: Self) -> bool {
        self.end <= other.start
    }
}

impl fmt::Display for Period {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format = match self.start.duration_until(self.end).as_hours() / 24 {
            0 => "%Y-%m-%dT%H:%M:%S",
            1 => "%Y-%m-%d",
            2..=31 => "%Y-%m",
            _ => "%Y",
        };
        write!(formatter, "{}", self.start.strftime(format))
    }
}
