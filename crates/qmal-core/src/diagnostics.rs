//! How a model describes itself, as plain data.

use serde::{Serialize, Serializer};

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
    Names(Vec<String>),
    /// Numbers in order, such as a loss per step or an importance per feature.
    Series(Vec<f64>),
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
    Vec<String> => Names, Vec<f64> => Series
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
}

impl Serialize for Diagnostics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|fact| (&fact.name, &fact.value)))
    }
}
