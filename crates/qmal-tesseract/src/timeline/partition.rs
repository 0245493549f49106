//! Cutting time into a training window and test slots.

use std::fmt;
use std::str::FromStr;

use jiff::Span;
use jiff::civil::{Date, DateTime};
use qmal_core::{Dataset, Error, Period, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Timeline;
use crate::ProtocolError;
use crate::protocols::two_classes_among;

/// The most test slots. More than this comes from a stray date, or a slot far too short.
const MOST_SLOTS: usize = 20_000;

/// A gap of more years than this suggests placeholders for dates.
const STRAY_YEARS: i16 = 5;

/// A unit of the calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// One day.
    Day,
    /// Seven days.
    Week,
    /// A calendar month.
    Month,
    /// Three months.
    Quarter,
    /// Twelve months.
    Year,
}

impl Unit {
    const ALL: [Self; 5] = [Self::Day, Self::Week, Self::Month, Self::Quarter, Self::Year];

    /// The unit's name, and its length in months and days.
    fn facts(self) -> (&'static str, i64, i64) {
        match self {
            Self::Day => ("day", 0, 1),
            Self::Week => ("week", 0, 7),
            Self::Month => ("month", 1, 0),
            Self::Quarter => ("quarter", 3, 0),
            Self::Year => ("year", 12, 0),
        }
    }
}

/// A length of time. It parses from `month`, `2 weeks` and the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Length {
    /// The number of units; at least 1.
    pub count: u16,
    /// The unit.
    pub unit: Unit,
}

impl FromStr for Length {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        let name = lower.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let digits = &lower[..lower.len() - name.len()];
        let count = if digits.is_empty() {
            Some(1)
        } else {
            digits.parse().ok().filter(|&count| count > 0)
        };
        let name = name.trim_start_matches([' ', '-']).trim_end_matches('s');
        let unit = Unit::ALL.into_iter().find(|unit| unit.facts().0 == name);
        count.zip(unit).map(|(count, unit)| Self { count, unit }).ok_or_else(|| {
            let expected = "day, week, month, quarter or year, or a count of them as in `2 weeks`";
            Error::parameter("a length of time", text, expected)
        })
    }
}

impl fmt::Display for Length {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.count == 1 { "" } else { "s" };
        write!(formatter, "{} {}{plural}", self.count, self.unit.facts().0)
    }
}

/// The rows of the training window and of each later slot, from [`Timeline::partition`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Partition {
    /// The first day of the training window.
    pub start: Date,
    /// The rows in the training window.
    pub training: Vec<usize>,
    /// The test slots in order, empty ones included. The last may be only partly filled.
    pub slots: Vec<Slot>,
}

/// One stretch of time to test on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// Its first day.
    pub start: Date,
    /// The first day after it.
    pub end: Date,
    /// The rows in it.
    pub rows: Vec<usize>,
}

impl Timeline {
    /// Divides the rows by time, in O(rows x log slots).
    ///
    /// Every boundary is counted from the start, so a short month does not shift later ones. A
    /// boundary that falls inside a row's time, such as June inside `2012`, is an error.
    pub fn partition(&self, data: &Dataset) -> Result<Partition> {
        ensure::at_least("the length of the training window", self.training.count.into(), 1)?;
        self.cut(data)
    }

    /// Slots of this length without a training window before them.
    pub(crate) fn test_slots(
        slot: Length,
        start: Option<Date>,
        data: &Dataset,
    ) -> Result<Partition> {
        Self { training: Length { count: 0, ..slot }, slot, start, ..Self::default() }.cut(data)
    }

    fn cut(&self, data: &Dataset) -> Result<Partition> {
        ensure::at_least("the length of a slot", self.slot.count.into(), 1)?;
        let times = data.times().unwrap_or_default();
        let (first, last) = range_of(times)?;
        refuse_strays(times, self.start)?;
        let start = self.start.unwrap_or_else(|| self.start_at(first));
        let boundaries = self.boundaries(start, first, last)?;

        let mut rows_before = vec![Vec::new(); boundaries.len()];
        for (row, time) in times.iter().enumerate() {
            let next = boundaries.partition_point(|&day| DateTime::from(day) <= time.start());
            if time.end() > DateTime::from(boundaries[next]) {
                let boundary = boundaries[next];
                return Err(ProtocolError::BoundaryInsideTime { boundary, time: *time }.into());
            }
            rows_before[next].push(row);
        }
        let mut stretches = rows_before.into_iter().skip(1);
        let training = stretches.next().unwrap_or_default();
        let slot = |(days, rows): (&[Date], _)| Slot { start: days[0], end: days[1], rows };
        Ok(Partition {
            start,
            training,
            slots: boundaries[1..].windows(2).zip(stretches).map(slot).collect(),
        })
    }

    /// Fails unless there is a row to test on, and two classes to train on.
    pub(super) fn check_partition(&self, data: &Dataset, partition: &Partition) -> Result<()> {
        let (training, start, times) =
            (self.training, partition.start, data.times().unwrap_or_default());
        if partition.slots.iter().all(|slot| slot.rows.is_empty()) {
            let (first, last) = range_of(times)?;
            return Err(ProtocolError::NothingToTest { training, start, first, last }.into());
        }
        let Err(found) = two_classes_among(data, &partition.training) else { return Ok(()) };

        // The first later row that brings a second class is where training could begin.
        let mut later: Vec<_> = partition.slots.iter().flat_map(|slot| slot.rows.clone()).collect();
        later.sort_by_key(|&row| times[row]);
        let mut classes = partition
            .training
            .iter()
            .chain(&later)
            .filter_map(|&row| Some((row, data.labels()[row]?)));
        let first_class = classes.next().map(|(_, class)| class);
        let second = classes.find(|&(_, class)| Some(class) != first_class);
        let works = |&start: &Date| {
            let moved = Self { start: Some(start), ..self.clone() }.partition(data);
            moved.is_ok_and(|moved| two_classes_among(data, &moved.training).is_ok())
        };
        let better_start = second.map(|(row, _)| self.start_at(times[row])).filter(works);
        Err(ProtocolError::TooFewClassesInWindow { training, start, found, better_start }.into())
    }

    /// The start of a training window whose earliest row has this time.
    fn start_at(&self, time: Period) -> Date {
        match self.training.unit {
            Unit::Day | Unit::Week => time.start().date(),
            _ => time.start().date().first_of_month(),
        }
    }

    /// The start, the end of training, and the end of each slot up to that of the last row.
    fn boundaries(&self, start: Date, first: Period, last: Period) -> Result<Vec<Date>> {
        let mut boundaries = vec![start];
        while boundaries.len() < 2
            || DateTime::from(boundaries[boundaries.len() - 1]) <= last.start()
        {
            if boundaries.len() > MOST_SLOTS {
                let (slot, limit) = (self.slot, MOST_SLOTS);
                return Err(ProtocolError::TooManySlots { slot, limit, first, last }.into());
            }
            boundaries.push(self.after(start, 1, boundaries.len() - 1)?);
        }
        if boundaries.len() == 2 {
            let training = self.training;
            return Err(ProtocolError::NothingToTest { training, start, first, last }.into());
        }
        Ok(boundaries)
    }

    /// The day that lies `windows` training windows and `slots` slots after `start`.
    pub(super) fn after(&self, start: Date, windows: usize, slots: usize) -> Result<Date> {
        let (mut months, mut days) = (0, 0);
        for (length, times) in [(self.training, windows), (self.slot, slots)] {
            let (_, unit_months, unit_days) = length.unit.facts();
            let units = i64::from(length.count) * times as i64;
            (months, days) = (months + units * unit_months, days + units * unit_days);
        }
        let span = Span::new().try_months(months).and_then(|span| span.try_days(days));
        span.and_then(|span| start.checked_add(span))
            .map_err(|_| ProtocolError::PastTheCalendar.into())
    }
}

/// The earliest time and the latest.
fn range_of(times: &[Period]) -> Result<(Period, Period)> {
    let range = times.iter().copied().min().zip(times.iter().copied().max());
    Ok(range.ok_or(ProtocolError::NoTimes)?)
}

/// Archives date files 1980 or 2107 for want of a time. Early ones would be all the training, and a
/// few late ones would weigh in AUT as much as any full slot.
fn refuse_strays(times: &[Period], start: Option<Date>) -> Result<()> {
    let mut days: Vec<_> = times.iter().map(|time| time.start().date()).collect();
    days.sort_unstable();
    let is_gap = |pair: &[Date]| pair[1].year() - pair[0].year() > STRAY_YEARS;
    let Some(last) = days.windows(2).rposition(is_gap) else { return Ok(()) };
    let (early, late, before, after) =
        (last + 1, days.len() - last - 1, days[last], days[last + 1]);
    if late <= days.len() / 20 {
        return Err(ProtocolError::LateRows { rows: late, from: after, rest_end: before }.into());
    }
    if start.is_some() {
        return Ok(());
    }
    let (start_before, start_after) = (days[0].first_of_month(), after.first_of_month());
    Err(ProtocolError::EarlyRows { rows: early, until: before, start_before, start_after }.into())
}
