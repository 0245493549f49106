//! How a model describes itself, as plain data.

use std::fmt;

use ndarray::Array2;
use serde::{Serialize, Serializer};

use crate::{Names, printable};

/// Named facts about a fitted model, in the order in which a report should show them.
///
/// Names are `snake_case`, and become the keys of a JSON object.
///
/// ```
/// use qmal_core::{Diagnostics, Value};
///
/// let diagnostics = Diagnostics::default().with("c", 10.0).with("support_vectors", 42_usize);
/// assert_eq!(diagnostics.get("support_vectors"), Some(&Value::Count(42)));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostics(Vec<Diagnostic>);

/// One named fact.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    /// What the fact is about.
    pub name: String,
    /// The fact.
    pub value: Value,
}

/// The value of a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// Yes or no.
    Flag(bool),
    /// A count of things.
    Count(usize),
    /// A setting or a measurement.
    Number(f64),
    /// A word or a sentence.
    Text(String),
    /// Names, such as those of the selected features.
    Names(Names),
    /// Numbers in order, such as a loss per step or an importance per feature.
    Series(Vec<f64>),
    /// A table for a picture, such as a kernel's heat map. JSON and text leave it out.
    Matrix(Array2<f64>),
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(
    bool => Flag, usize => Count, f64 => Number, String => Text, &str => Text,
    Vec<String> => Names, Names => Names, Vec<f64> => Series, Array2<f64> => Matrix
);

impl Diagnostics {
    /// Adds a fact, in place of any other of that name.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        let name = name.into();
        self.0.retain(|fact| fact.name != name);
        self.0.push(Diagnostic { name, value: value.into() });
        self
    }

    /// Adds all of `other`'s facts.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        other.0.into_iter().fold(self, |all, fact| all.with(fact.name, fact.value))
    }

    /// The fact of this name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.iter().find(|fact| fact.name == name).map(|fact| &fact.value)
    }

    /// The facts in order.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter()
    }

    /// The memory that its lists take, which can have an entry for each column of a table.
    pub fn bytes(&self) -> usize {
        let bytes = |fact: &Diagnostic| match &fact.value {
            Value::Names(names) => names.bytes(),
            Value::Series(values) => size_of::<f64>() * values.len(),
            Value::Matrix(values) => size_of::<f64>() * values.len(),
            _ => 0,
        };
        self.iter().map(bytes).sum()
    }
}

impl Serialize for Diagnostics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let facts = self.iter().filter(|fact| !matches!(fact.value, Value::Matrix(_)));
        serializer.collect_map(facts.map(|fact| (&fact.name, &fact.value)))
    }
}

/// An indented line for each fact, leaving out series and empty lists.
impl fmt::Display for Diagnostics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let worth_a_line = |fact: &&Diagnostic| match &fact.value {
            Value::Series(_) | Value::Matrix(_) => false,
            Value::Names(names) => !names.is_empty(),
            _ => true,
        };
        let mut facts = self.iter().filter(worth_a_line);
        facts.try_for_each(|fact| {
            writeln!(formatter, "  {:<22} {}", fact.name.replace('_', " "), fact.value)
        })
    }
}

/// A short form for people: four significant digits, and the start of a long list.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES_SHOWN: usize = 8;
        match self {
            Self::Flag(flag) => formatter.write_str(if *flag { "yes" } else { "no" }),
            Self::Count(count) => write!(formatter, "{count}"),
            Self::Number(number) => match format!("{number:.3e}").parse::<f64>() {
                Ok(rounded) if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) => {
                    write!(formatter, "{rounded}")
                }
                _ => write!(formatter, "{number:.3e}"),
            },
            Self::Text(text) => formatter.write_str(&printable(text)),
            Self::Names(names) => {
                let shown = Vec::from_iter(names.iter().take(NAMES_SHOWN));
                formatter.write_str(&printable(&shown.join(", ")))?;
                match names.len() - shown.len() {
                    0 => Ok(()),
                    more => write!(formatter, " and {more} more"),
                }
            }
            Self::Matrix(values) => {
                write!(formatter, "{} x {} values", values.nrows(), values.ncols())
            }
            Self::Series(values) => write!(formatter, "{} values", values.len()),
        }
    }
}
