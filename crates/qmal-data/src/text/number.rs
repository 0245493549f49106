//! What one cell's text means.

use std::borrow::Cow;

use crate::names::composed;
use crate::{Cell, DecimalMark, Error};

/// Spellings of a missing cell in any column.
const MISSING: &[&str] = &["", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "\\n"];
/// Cells that are missing among numbers, but may be a class or a category.
const MISSING_NUMBER: &[&str] = &["none", "nil", "missing", "-", "--", ".", "\u{2013}", "\u{2014}"];
/// What separates thousands whatever the decimal mark.
const GROUP_MARKS: &[char] = &[' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value {
    Number(f64),
    /// An empty cell, a word for one, or an infinity.
    Missing,
    /// A number under a decimal mark that the file is not known to have.
    Ambiguous,
    Word,
}

/// How a file spells numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Notation {
    mark: Option<DecimalMark>,
    /// Whether the point in `1.234` is a decimal point.
    pub(super) has_decimal_point: bool,
}

impl Notation {
    /// How programs write numbers.
    pub(crate) const PLAIN: Self = Self { mark: Some(DecimalMark::Point), has_decimal_point: true };

    pub(super) fn new(mark: Option<DecimalMark>, separator: u8) -> Self {
        // Semicolons come from places that group thousands with a point.
        let has_decimal_point = mark.map_or(separator != b';', |mark| mark == DecimalMark::Point);
        Self { mark, has_decimal_point }
    }

    /// The mark that `text` must have to be a number, if only one will do.
    pub(super) fn mark_shown_by(self, text: &str) -> Option<DecimalMark> {
        if !text.contains([',', '.']) {
            return None;
        }
        match (number(text, DecimalMark::Point), number(text, DecimalMark::Comma)) {
            (Some(_), None) => Some(DecimalMark::Point),
            // An address such as 192.168.100.200 is no sign of decimal commas.
            (None, Some(_)) if text.contains(',') || !self.has_decimal_point => {
                Some(DecimalMark::Comma)
            }
            _ => None,
        }
    }

    pub(crate) fn read(self, text: &str) -> Value {
        if is_among(text, MISSING) || is_among(text, MISSING_NUMBER) {
            return Value::Missing;
        }
        if self.has_decimal_point
            && let Ok(value) = fast_float2::parse::<f64, _>(text)
            && value.is_finite()
        {
            return Value::Number(value);
        }
        let plain_point = self.has_decimal_point && !text.contains(',');
        let mark = self.mark.or(plain_point.then_some(DecimalMark::Point));
        let value = match mark {
            Some(mark) => number(text, mark),
            None => match (number(text, DecimalMark::Point), number(text, DecimalMark::Comma)) {
                (Some(point), Some(comma)) if point != comma => return Value::Ambiguous,
                (point, comma) => point.or(comma),
            },
        };
        match value {
            Some(value) if value.is_finite() => Value::Number(value),
            // A hash may be all digits but for one `e`.
            Some(_) if text.len() >= 32 => Value::Word,
            Some(_) => Value::Missing,
            None if self.mark_shown_by(text).is_some() => Value::Ambiguous,
            None if is_among(text, &["true", "yes"]) => Value::Number(1.0),
            None if is_among(text, &["false", "no"]) => Value::Number(0.0),
            None => Value::Word,
        }
    }

    /// The error for a cell that should be a number; `for_word` makes it for a mere word.
    pub(crate) fn refusal(self, cell: Cell, for_word: fn(Cell) -> Error) -> Error {
        match self.read(&cell.value) {
            Value::Ambiguous => Error::AmbiguousNumber(cell),
            _ => for_word(cell),
        }
    }

    /// The name of a class or category: `1.0` is `1`, `benign.` is `benign`, and a missing cell has none.
    pub(crate) fn category(self, text: &str) -> Option<Cow<'_, str>> {
        const EXACT_BELOW: f64 = 1e15;
        let text = text.trim_matches(is_invisible);
        if is_among(text, MISSING) || text == "." {
            return None;
        }
        let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.,".contains(&byte));
        match is_decimal.then(|| self.read(text)) {
            Some(Value::Number(value)) if value.abs() < EXACT_BELOW => {
                Some((value + 0.0).to_string().into())
            }
            _ => Some(composed(text.strip_suffix('.').unwrap_or(text))),
        }
    }
}

fn is_invisible(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{200b}'..='\u{200f}' | '\u{feff}')
}

fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// A number, perhaps with grouped thousands, as a percentage or in hexadecimal.
fn number(text: &str, mark: DecimalMark) -> Option<f64> {
    if let Some(digits) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        return u64::from_str_radix(digits, 16).ok().map(|value| value as f64);
    }
    let (text, is_percentage) =
        text.strip_suffix('%').map_or((text, false), |text| (text.trim_end(), true));
    let (sign, text) = match text.strip_prefix(['-', '\u{2212}']) {
        Some(text) => (-1.0, text),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    };
    if is_among(text, &["inf", "infinity", "\u{221e}"]) {
        return Some(f64::INFINITY);
    }
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    if !text.starts_with(|first: char| first.is_ascii_digit() || first == decimal) {
        return None;
    }
    let (whole, fraction) =
        text.split_once(decimal).map_or((text, None), |parts| (parts.0, Some(parts.1)));
    let mut plain = String::with_capacity(text.len() + 3);
    let groups = whole.split(|letter| letter == grouping || GROUP_MARKS.contains(&letter));
    for (index, group) in groups.enumerate() {
        let leads = || (1..=3).contains(&plain.len()) && !plain.starts_with('0');
        let is_triple = group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
        if (index > 0 && !is_triple) || (index == 1 && !leads()) {
            return None;
        }
        plain.push_str(group);
    }
    plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    // As an exponent the division by 100 is exact.
    plain.extend(is_percentage.then_some("e-2"));
    plain.parse().ok().map(|value: f64| sign * value)
}
