//! Settings by name, as a command line, a Python call or a configuration file gives them.
//!
//! Each setting has one [`Declaration`], beside the part of the [`Recipe`](crate::Recipe) that it
//! sets. The command line's flags and Python's keywords are made from the declarations, so all
//! three have the same names, defaults and ranges.
//!
//! ```
//! use qmal::{ModelKind, Recipe, Settings};
//!
//! let given: Settings = serde_json::from_str(r#"{"trees": "50", "layers": "3"}"#)?;
//! let recipe = Recipe::from_settings(&given)?;
//! assert_eq!(recipe.settings_of(ModelKind::Forest).get("trees"), Some("50"));
//!
//! let unused = recipe.check_used(&given, &[ModelKind::Forest]).unwrap_err();
//! assert_eq!(unused.to_string(), "forest has no use for the setting `layers`");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod declaration;
mod error;
pub(crate) mod values;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::declaration::{Declaration, Description, Form};
pub(crate) use self::declaration::{Field, apply, field, section};
pub use self::error::SettingsError;

/// The values of settings by their names, each as the text that a user would type.
///
/// ```
/// let settings = qmal::Settings::default().with("select", "xgboost:20").with("c", 8);
/// assert_eq!(settings.get("c"), Some("8"));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Settings(pub(crate) BTreeMap<String, String>);

impl Settings {
    /// Adds a value, in place of any other of that name. A flag's value is `true` or `false`.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.0.insert(name.into(), value.to_string());
        self
    }

    /// The value of this name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The names with their values, in alphabetical order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl<N: Into<String>, V: ToString> FromIterator<(N, V)> for Settings {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        pairs.into_iter().fold(Self::default(), |all, (name, value)| all.with(name, value))
    }
}
