//! Slots that follow the calendar, so that a row's slot does not depend on the other rows.

use jiff::civil::Date;
use jiff::{Span, ToSpan};
use qmal_core::{Error, Period, Result, ensure};
use qmal_tesseract::{Length, Unit};

/// A Monday, and the first day of a year.
const ORIGIN: Date = Date::constant(2001, 1, 1);

/// The first day of the slots that a time touches, and the first day after them.
pub(super) fn days_around(time: Period, slot: Length) -> Result<(Date, Date)> {
    ensure::at_least("the length of a slot", slot.count.into(), 1)?;
    let count = i64::from(slot.count);
    let (months, days) = match slot.unit {
        Unit::Day => (0, count),
        Unit::Week => (0, 7 * count),
        Unit::Month => (count, 0),
        Unit::Quarter => (3 * count, 0),
        Unit::Year => (12 * count, 0),
    };
    let number = |day: Date| match months {
        0 => (day.duration_since(ORIGIN).as_hours() / 24).div_euclid(days),
        _ => {
            let years = i64::from(day.year() - ORIGIN.year());
            (12 * years + i64::from(day.month() - 1)).div_euclid(months)
        }
    };
    let start = |number: i64| {
        ORIGIN.checked_add(Span::new().try_months(number * months)?.try_days(number * days)?)
    };
    let last = time.end().saturating_sub(1.second()).date();
    let days =
        start(number(time.start().date())).and_then(|first| Ok((first, start(number(last) + 1)?)));
    days.map_err(Error::other)
}
