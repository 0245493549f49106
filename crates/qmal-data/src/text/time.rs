//! Times in their usual spellings, each to its own precision.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::{SignedDuration, ToSpan};
use qmal_core::{DistinctRows, Period};

use super::number::{Notation, Value};
use crate::DateOrder::{self, DayFirst, MonthFirst, YearFirst};

const ORDERS: [DateOrder; 3] = [DayFirst, MonthFirst, YearFirst];
/// A span of this many years suggests that days of the month were read as years.
const YEARS_LIKE_DAYS: i16 = 27;
const YEARS: std::ops::RangeInclusive<i16> = 1900..=2200;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Numbers from here up are Unix seconds: this is early 1973, and above every `YYYYMMDD`.
const UNIX_FROM: f64 = 1e8;
/// Numbers from here up are milliseconds: as seconds they would pass the year 5000.
const MILLISECONDS_FROM: f64 = 1e11;

/// From 1970 to 2099.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 25_569.0..73_051.0;
const SPREADSHEET_EPOCH: Date = Date::constant(1899, 12, 30);

/// The row at which a column fails to be times.
pub(crate) enum TimeFault {
    Unreadable(usize),
    Ambiguous(usize),
}

/// Whether text that is not a number is a month, a date or a date with a time of day.
pub(crate) fn is_date(text: &str) -> bool {
    ORDERS.into_iter().any(|order| spelled(text, order).is_some())
}

/// Whether a number could be a year, a month, a day or a Unix time.
pub(crate) fn is_numeric_date(value: f64) -> bool {
    if value >= UNIX_FROM { unix(value) } else { compact(value) }.is_some()
}

/// Reads times in any spelling that a table may have, each to its own precision. Dates whose order
/// of day and month is open are an error.
///
/// ```
/// let times = qmal_data::parse_times(&["2012", "2013-01", "5 March 2014"])?;
/// assert!(times[0].is_before(times[1]) && qmal_data::parse_times(&["01/02/2024"]).is_err());
/// # Ok::<(), qmal_core::Error>(())
/// ```
pub fn parse_times(texts: &[&str]) -> qmal_core::Result<Vec<Period>> {
    read_times(texts, None, Notation::PLAIN).map_err(|fault| {
        let (row, expected) = match fault {
            TimeFault::Unreadable(row) => (row, "a year, a month, a date or Unix seconds"),
            TimeFault::Ambiguous(row) => (row, "clear on which is the day, as YYYY-MM-DD is"),
        };
        qmal_core::Error::parameter(
            "a time",
            format_args!("`{}` at index {row}", texts[row]),
            expected,
        )
    })
}

/// Reads a whole column, whose dates must agree on the order of day and month.
pub(crate) fn read_times(
    cells: &[&str],
    order: Option<DateOrder>,
    notation: Notation,
) -> Result<Vec<Period>, TimeFault> {
    let distinct = DistinctRows::of(cells.iter());
    let number = |row: usize| match notation.read(cells[row]) {
        Value::Number(value) => Some(value),
        _ => None,
    };
    let is_unix =
        distinct.first.iter().any(|&row| number(row).is_some_and(|value| value >= UNIX_FROM));
    let read = |tried| -> Vec<_> {
        // Unless the user says otherwise, `25-Mar-13` is a spreadsheet's, with the day first.
        let order_of = |text| order.unwrap_or(if names_month(text) { DayFirst } else { tried });
        let period = |row| match number(row) {
            Some(value) if is_unix => unix(value),
            Some(value) => compact(value),
            None => spelled(cells[row], order_of(cells[row])),
        };
        distinct.first.iter().map(|&row| period(row)).collect()
    };
    let orders = if order.is_some() { &ORDERS[..1] } else { &ORDERS };
    let mut periods = only_reading(orders.iter().copied().map(read).collect(), &distinct.first)?;
    // Spreadsheets and pandas write days as midnights.
    if periods.iter().all(|period| period.start().time() == Time::midnight()) {
        for period in &mut periods {
            *period = Period::day(period.start().date()).map_or(*period, |day| day.max(*period));
        }
    }
    Ok(distinct.group_of.iter().map(|&group| periods[group]).collect())
}

/// The times on which all plausible orders agree. Each reading has an entry for each of `rows`.
fn only_reading(
    mut readings: Vec<Vec<Option<Period>>>,
    rows: &[usize],
) -> Result<Vec<Period>, TimeFault> {
    // An order that reads most cells within few years is meant, even if it fails on a mistyped one.
    let is_narrow = |times: &Vec<Option<Period>>| {
        let years = times.iter().flatten().map(|time| time.start().year());
        let span = years.clone().max().unwrap_or(0) - years.clone().min().unwrap_or(0);
        span < YEARS_LIKE_DAYS && 2 * years.count() > times.len()
    };
    if readings.iter().any(is_narrow) {
        readings.retain(is_narrow);
    }
    let failures = readings.iter().filter_map(|times| times.iter().position(Option::is_none));
    let furthest = failures.max().map_or(0, |at| rows[at]);
    let mut whole: Vec<Vec<_>> = readings.into_iter().filter_map(Option::from_iter).collect();
    let times = whole.pop().ok_or(TimeFault::Unreadable(furthest))?;
    match (0..rows.len()).find(|&at| whole.iter().any(|other| other[at] != times[at])) {
        Some(differing) => Err(TimeFault::Ambiguous(rows[differing])),
        None => Ok(times),
    }
}

fn names_month(text: &str) -> bool {
    text.split(|letter: char| !letter.is_alphabetic())
        .any(|word| name_number(word, &MONTHS).is_some())
}

fn unix(value: f64) -> Option<Period> {
    let seconds = if value >= MILLISECONDS_FROM { value / 1e3 } else { value };
    let since = SignedDuration::try_from_secs_f64(seconds.floor()).ok()?;
    let time = DateTime::constant(1970, 1, 1, 0, 0, 0, 0).checked_add(since).ok()?;
    Period::second(time).ok().filter(|_| YEARS.contains(&time.year()))
}

/// `2013`, `201301`, `20130131`, or a spreadsheet's count of days such as `41305`.
fn compact(value: f64) -> Option<Period> {
    if SPREADSHEET_DAYS.contains(&value) {
        return Period::day(SPREADSHEET_EPOCH.checked_add((value as i32).days()).ok()?).ok();
    }
    let digits = value.to_string();
    match digits.len() {
        4 => Period::year(full_year(&digits)?).ok(),
        6 => calendar(&digits[..4], &digits[4..], None),
        8 => calendar(&digits[..4], &digits[4..6], Some(&digits[6..])),
        _ => None,
    }
}

fn spelled(text: &str, order: DateOrder) -> Option<Period> {
    let Some(colon) = text.find(':') else { return date(text, order) };
    let (day, clock) = text.split_at(text[..colon].rfind([' ', 'T'])?);
    // C's `Mon Mar 25 14:05:00 2013` has the year last.
    let (day, clock) = match clock.rsplit_once(' ') {
        Some((clock, year))
            if year.len() == 4 && !clock.is_empty() && full_year(year).is_some() =>
        {
            (date(&format!("{day} {year}"), order)?, clock)
        }
        _ => (date(day, order)?, clock),
    };
    let start = day.start();
    let is_day = Period::day(start.date()).ok() == Some(day);
    let (time, offset) = time_of_day(&clock[1..]).filter(|_| is_day)?;
    Period::second(start.date().to_datetime(time).checked_sub(offset.seconds()).ok()?).ok()
}

/// The time on the clock, and how many seconds its zone is ahead of UTC.
fn time_of_day(text: &str) -> Option<(Time, i32)> {
    let formats = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
    let (clock, length) =
        formats.iter().find_map(|format| BrokenDownTime::parse_prefix(format, text).ok())?;
    let offset =
        match text.get(length..)?.trim().trim_start_matches("UTC").trim_start_matches("GMT") {
            "" | "Z" | "z" => 0,
            zone => {
                let zone = ["%:z", "%z", "%:::z"]
                    .iter()
                    .find_map(|format| BrokenDownTime::parse(format, zone).ok())?;
                zone.offset()?.seconds()
            }
        };
    Some((clock.to_time().ok()?, offset))
}

/// A month or a day.
fn date(text: &str, order: DateOrder) -> Option<Period> {
    let parts = text.split([' ', '-', '/', '.', ',']).filter(|part| !part.is_empty());
    let parts: Vec<_> =
        parts.filter(|part| name_number(part, &WEEKDAYS).is_none()).take(4).collect();
    let is_name = |part: &str| name_number(part, &MONTHS).is_some();
    // 1.2.10 is a version, 01.02.10 a date.
    let is_version = text.contains('.') && text.len() < 8;
    match parts[..] {
        [year, month] if year.len() == 4 && !is_name(year) => calendar(year, month, None),
        [month, year] if year.len() == 4 || is_name(month) => calendar(year, month, None),
        [year, month, day] if year.len() == 4 && !is_name(year) => calendar(year, month, Some(day)),
        [month, day, year] if is_name(month) => calendar(year, month, Some(day)),
        [_, _, _] if is_version => None,
        [year, month, day] if order == YearFirst => calendar(year, month, Some(day)),
        [day, month, year] if is_name(month) || order == DayFirst => {
            calendar(year, month, Some(day))
        }
        [month, day, year] => calendar(year, month, Some(day)),
        _ => None,
    }
}

fn calendar(year: &str, month: &str, day: Option<&str>) -> Option<Period> {
    let year = full_year(year)?;
    let month = name_number(month, &MONTHS).or_else(|| month.parse().ok())?;
    let Some(day) = day else { return Period::month(year, month).ok() };
    let day =
        ["st", "nd", "rd", "th"].iter().find_map(|ending| day.strip_suffix(ending)).unwrap_or(day);
    Period::day(Date::new(year, month, day.parse().ok()?).ok()?).ok()
}

/// Two digits are a year from 1969 to 2068, as in POSIX.
fn full_year(text: &str) -> Option<i16> {
    match (text.parse().ok()?, text.len()) {
        (year @ ..69, 2) => Some(2000 + year),
        (year, 2) => Some(1900 + year),
        (year, _) => YEARS.contains(&year).then_some(year),
    }
}

/// The number, from 1, of the name that starts with these three or more letters.
fn name_number(text: &str, names: &[&str]) -> Option<i8> {
    let starts =
        |name: &&str| name.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
    names.iter().position(starts).filter(|_| text.len() >= 3).map(|index| index as i8 + 1)
}
