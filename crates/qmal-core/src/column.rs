//! What a feature is called, and where it came from.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The origin of one feature: a numeric column, or one level of a categorical column.
///
/// ```
/// use qmal_core::Column;
///
/// assert_eq!(Column::from("size").to_string(), "size");
/// assert_eq!(Column::indicator("packer", "UPX").to_string(), "packer=UPX");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Column {
    /// The table's name for the column.
    pub name: String,
    /// For a categorical column, the value at which this feature is 1; elsewhere it is 0.
    pub level: Option<String>,
}

impl Column {
    /// The 0/1 feature for one level of a categorical column.
    pub fn indicator(name: impl Into<String>, level: impl Into<String>) -> Self {
        Self { name: name.into(), level: Some(level.into()) }
    }
}

impl From<String> for Column {
    fn from(name: String) -> Self {
        Self { name, level: None }
    }
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        name.to_owned().into()
    }
}

impl From<&String> for Column {
    fn from(name: &String) -> Self {
        name.clone().into()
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
        match &self.level {
            Some(level) => write!(formatter, "{}={level}", self.name),
            None => formatter.write_str(&self.name),
        }
    }
}
