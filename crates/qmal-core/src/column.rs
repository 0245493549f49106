//! What a feature is called, and where it came from.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Names;

/// The origin of one feature: a numeric column, or one level of a categorical column.
///
/// A table's columns share their text, so a clone takes 16 bytes and allocates nothing.
///
/// ```
/// use qmal_core::Column;
///
/// assert_eq!(Column::from("size").to_string(), "size");
/// assert_eq!(Column::indicator("packer", "UPX").to_string(), "packer=UPX");
/// assert_eq!(Column::indicator("packer", "UPX").name(), "packer");
/// ```
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Column {
    names: Arc<Names>,
    /// The place of its name among the `names`. An indicator's level follows it.
    at: u32,
    is_indicator: bool,
}

impl Column {
    /// A numeric column, or with a `level` the indicator of that.
    pub fn new(name: &str, level: Option<&str>) -> Self {
        let names = Arc::new([name].into_iter().chain(level).collect());
        Self { names, at: 0, is_indicator: level.is_some() }
    }

    /// The 0/1 feature for one level of a categorical column.
    pub fn indicator(name: impl Into<String>, level: impl Into<String>) -> Self {
        Self::new(&name.into(), Some(&level.into()))
    }

    /// The numeric column that has the name `at` this place, without a copy of it. Panics if there is
    /// no such name, as indexing does.
    #[inline]
    pub fn among(names: &Arc<Names>, at: usize) -> Self {
        assert!(at < names.len().min(u32::MAX as usize), "there is no name at {at}");
        Self { names: names.clone(), at: at as u32, is_indicator: false }
    }

    /// A numeric column for each name.
    pub fn all(names: Names) -> impl ExactSizeIterator<Item = Self> {
        let names = Arc::new(names);
        (0..names.len()).map(move |at| Self::among(&names, at))
    }

    /// The same columns, sharing one text.
    pub(crate) fn packed(columns: impl Iterator<Item = Self>) -> Arc<[Self]> {
        let mut names = Names::default();
        let place = |column: Self| {
            let at = names.len();
            names.extend([column.name()].into_iter().chain(column.level()));
            (at, column.is_indicator)
        };
        let places = Vec::from_iter(columns.map(place));
        let names = Arc::new(names);
        let column = |(at, is_indicator)| Self { is_indicator, ..Self::among(&names, at) };
        places.into_iter().map(column).collect()
    }

    /// The table's name for the column.
    #[inline]
    pub fn name(&self) -> &str {
        &self.names[self.at as usize]
    }

    /// For a categorical column, the value at which this feature is 1; elsewhere it is 0.
    #[inline]
    pub fn level(&self) -> Option<&str> {
        self.is_indicator.then(|| &self.names[self.at as usize + 1])
    }

    /// About the memory that a list of columns takes, with the text that they share.
    pub fn bytes_of(columns: &[Self]) -> usize {
        size_of_val(columns) + columns.first().map_or(0, |first| first.names.bytes())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Column")]
struct Stored {
    name: String,
    level: Option<String>,
}

impl From<Column> for Stored {
    fn from(column: Column) -> Self {
        Self { name: column.name().into(), level: column.level().map(Into::into) }
    }
}

impl From<Stored> for Column {
    fn from(Stored { name, level }: Stored) -> Self {
        Self::new(&name, level.as_deref())
    }
}

impl PartialEq for Column {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let is_clone = Arc::ptr_eq(&self.names, &other.names) && self.at == other.at;
        (is_clone || self.name() == other.name()) && self.level() == other.level()
    }
}

impl Eq for Column {}

impl Hash for Column {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name(), self.level()).hash(state);
    }
}

impl From<String> for Column {
    fn from(name: String) -> Self {
        Self::new(&name, None)
    }
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        Self::new(name, None)
    }
}

impl From<&String> for Column {
    fn from(name: &String) -> Self {
        Self::new(name, None)
    }
}

impl From<&&str> for Column {
    fn from(name: &&str) -> Self {
        (*name).into()
    }
}

impl From<&Column> for Column {
    fn from(column: &Column) -> Self {
        column.clone()
    }
}

impl fmt::Display for Column {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.level() {
            Some(level) => write!(formatter, "{}={level}", self.name()),
            None => formatter.write_str(self.name()),
        }
    }
}

impl fmt::Debug for Column {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Column");
        fields.field("name", &self.name()).field("level", &self.level()).finish()
    }
}
