//! How an error names the setting that would settle it, so that each front end can spell it.

use std::fmt;

/// A setting by its name in the library, such as `test_size`, perhaps with a value to give it.
///
/// ```
/// use qmal_core::Setting;
///
/// assert_eq!(Setting::named("label").to_string(), "the setting `label`");
/// assert_eq!(Setting::named("time").set_to("none").to_string(), "the setting `time = none`");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// The name, in `snake_case`.
    pub name: &'static str,
    /// The value, as a user would type it. A list has commas between its items.
    pub value: Option<String>,
}

impl Setting {
    /// The setting of this name.
    pub const fn named(name: &'static str) -> Self {
        Self { name, value: None }
    }

    /// The same setting, with a value.
    #[must_use]
    pub fn set_to(self, value: impl fmt::Display) -> Self {
        Self { value: Some(value.to_string()), ..self }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(out, "the setting `{} = {value}`", self.name),
            None => write!(out, "the setting `{}`", self.name),
        }
    }
}

/// An error whose message names settings.
///
/// ```
/// use qmal_core::{Labels, SettingError};
///
/// let error = Labels::from_names([Some("cat"), Some("dog")], None).unwrap_err();
/// assert!(error.spelled(&|setting| setting.name.to_uppercase()).contains("POSITIVE"));
/// ```
pub trait SettingError: std::error::Error + Send + Sync {
    /// Every [`Setting`] that the message prints.
    fn settings(&self) -> Vec<Setting>;

    /// The message, with each setting as `spell` writes it: as a flag, or as a keyword.
    fn spelled(&self, spell: &dyn Fn(&Setting) -> String) -> String {
        let respell = |message: String, setting: &Setting| {
            message.replace(&setting.to_string(), &spell(setting))
        };
        self.settings().iter().fold(self.to_string(), respell)
    }
}
