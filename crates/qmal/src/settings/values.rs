//! The kinds of value that a setting takes, each with its range.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use qmal_core::{Choice, Error};

use super::Form;

type Parse<T> = Box<dyn Fn(&str) -> Result<T, String> + Send + Sync>;

/// How values of a type are read from text, and written as text that reads back.
pub(crate) struct Values<T> {
    pub(super) form: Form,
    pub(super) parse: Parse<T>,
    pub(super) show: Box<dyn Fn(&T) -> String + Send + Sync>,
}

fn in_range<T: FromStr + Display + 'static>(
    form: Form,
    expected: impl Display,
    allows: impl Fn(&T) -> bool + Send + Sync + 'static,
) -> Values<T> {
    let refusal = format!("expected {expected}");
    let parse = move |text: &str| text.trim().parse().ok().filter(&allows).ok_or(refusal.clone());
    Values { form, parse: Box::new(parse), show: Box::new(T::to_string) }
}

pub(crate) fn flag() -> Values<bool> {
    Values { form: Form::Flag, ..one_of([("true", true), ("false", false)]) }
}

pub(crate) fn at_least(least: usize) -> Values<usize> {
    in_range(Form::Whole, format!("a whole number, {least} or more"), move |&n| n >= least)
}

pub(crate) fn whole<T>(range: RangeInclusive<T>) -> Values<T>
where
    T: FromStr + Display + PartialOrd + Send + Sync + 'static,
{
    let expected = format!("a whole number from {} to {}", range.start(), range.end());
    in_range(Form::Whole, expected, move |number| range.contains(number))
}

pub(crate) fn positive() -> Values<f64> {
    in_range(Form::Number, "a number above 0", |x: &f64| *x > 0.0 && x.is_finite())
}

pub(crate) fn non_negative() -> Values<f64> {
    in_range(Form::Number, "a number, 0 or more", |x: &f64| *x >= 0.0 && x.is_finite())
}

/// Above 0 and below 1.
pub(crate) fn share() -> Values<f64> {
    in_range(Form::Number, "a share between 0 and 1, such as 0.25", |&x| x > 0.0 && x < 1.0)
}

/// Above 0 and at most 1.
pub(crate) fn share_or_all() -> Values<f64> {
    in_range(Form::Number, "a share above 0 and at most 1", |&x| x > 0.0 && x <= 1.0)
}

/// `8-24`, or one number for both ends.
pub(crate) fn span(limits: RangeInclusive<usize>) -> Values<RangeInclusive<usize>> {
    let end = whole(limits).parse;
    let parse = move |text: &str| {
        let (low, high) = text.split_once('-').unwrap_or((text, text));
        let span = end(low)?..=end(high)?;
        if span.is_empty() { Err("expected the lower end first".to_owned()) } else { Ok(span) }
    };
    custom("N-M", parse, |span| format!("{}-{}", span.start(), span.end()))
}

/// One of these names, in any letter case.
pub(crate) fn one_of<T: Clone + PartialEq + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> Values<T> {
    let choices = Vec::from_iter(choices);
    let (names, shown) = (Vec::from_iter(choices.iter().map(|choice| choice.0)), choices.clone());
    let refusal = format!("expected one of {}", names.join(", "));
    let parse = move |text: &str| {
        let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(text.trim()));
        found.map(|choice| choice.1.clone()).ok_or(refusal.clone())
    };
    let show = move |value: &T| {
        shown.iter().find(|choice| choice.1 == *value).map_or("", |choice| choice.0).to_owned()
    };
    Values {
        form: Form::Choice(Vec::from_iter(names.into_iter().map(String::from))),
        parse: Box::new(parse),
        show: Box::new(show),
    }
}

/// Any of a type's named values.
pub(crate) fn choice<T: Choice + 'static>() -> Values<T> {
    let names = T::choices().iter().map(T::to_string).collect();
    Values {
        form: Form::Choice(names),
        ..custom("", |text| T::from_name(text).map_err(reason), T::to_string)
    }
}

/// A type that parses and prints itself. Help calls its value `placeholder`.
pub(crate) fn text<T: FromStr<Err: Into<Error>> + Display + 'static>(
    placeholder: &'static str,
) -> Values<T> {
    custom(placeholder, |text| text.parse().map_err(reason), T::to_string)
}

/// Why a value was refused, without the setting and the value, which the caller names.
fn reason(error: impl Into<Error>) -> String {
    match error.into() {
        Error::InvalidParameter { expected, .. } => format!("expected {expected}"),
        other => other.to_string(),
    }
}

pub(crate) fn custom<T, E: Display>(
    placeholder: &'static str,
    parse: impl Fn(&str) -> Result<T, E> + Send + Sync + 'static,
    show: impl Fn(&T) -> String + Send + Sync + 'static,
) -> Values<T> {
    let parse = move |text: &str| parse(text).map_err(|error| error.to_string());
    Values { form: Form::Text(placeholder), parse: Box::new(parse), show: Box::new(show) }
}
