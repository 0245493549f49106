//! A list of names that stays small when there are a million.

use std::fmt::{self, Display, Write};
use std::ops::{Index, Range};

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Names in one text. Each costs 8 bytes beside its letters, where a `String` costs about 50.
///
/// It serialises as a list of strings.
///
/// ```
/// use qmal_core::Names;
///
/// let mut names = Names::numbered("x", 2);
/// names.push("label");
/// assert_eq!(Vec::from_iter(names.iter()), ["x0", "x1", "label"]);
/// assert_eq!(&names[2], "label");
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
}

impl Names {
    /// `stem` with each number below `count`.
    pub fn numbered(stem: &str, count: usize) -> Self {
        let mut names = Self::default();
        for number in 0..count {
            // All but the last digit is an earlier name.
            match number / 10 {
                0 => names.text.push_str(stem),
                tens => names.text.extend_from_within(names.span(tens)),
            }
            names.text.push(char::from(b'0' + (number % 10) as u8));
            names.ends.push(names.text.len());
        }
        names
    }

    /// Each of `items` as it prints.
    pub fn printed(items: impl IntoIterator<Item = impl Display>) -> Self {
        let mut names = Self::default();
        for item in items {
            // Writing to a string cannot fail.
            _ = write!(names.text, "{item}");
            names.ends.push(names.text.len());
        }
        names
    }

    /// Appends a name.
    pub fn push(&mut self, name: &str) {
        self.text.push_str(name);
        self.ends.push(self.text.len());
    }

    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The names in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|at| &self[at])
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.ends[..])
    }

    #[inline]
    fn span(&self, at: usize) -> Range<usize> {
        at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]
    }
}

impl Index<usize> for Names {
    type Output = str;

    #[inline]
    fn index(&self, at: usize) -> &str {
        &self.text[self.span(at)]
    }
}

impl<T: AsRef<str>> Extend<T> for Names {
    fn extend<I: IntoIterator<Item = T>>(&mut self, names: I) {
        names.into_iter().for_each(|name| self.push(name.as_ref()));
    }
}

impl<T: AsRef<str>> FromIterator<T> for Names {
    fn from_iter<I: IntoIterator<Item = T>>(names: I) -> Self {
        let mut all = Self::default();
        all.extend(names);
        all
    }
}

impl From<Vec<String>> for Names {
    fn from(names: Vec<String>) -> Self {
        names.into_iter().collect()
    }
}

impl fmt::Debug for Names {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(OneByOne)
    }
}

/// Reads a list without holding it as strings.
struct OneByOne;

impl<'de> Visitor<'de> for OneByOne {
    type Value = Names;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of names")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Names, A::Error> {
        std::iter::from_fn(|| list.next_element::<String>().transpose()).collect()
    }
}
