//! What can be wrong with settings.

use qmal_core::{Error, Setting, SettingError};

use crate::ModelKind;

/// A setting that is unknown, out of range, or at odds with the others.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SettingsError {
    /// Nothing is declared under this name.
    #[error("there is no such setting as `{name}`")]
    Unknown {
        /// The name that was given.
        name: String,
    },
    /// A value cannot be read, or is out of range.
    #[error("{setting} is not valid: {reason}")]
    Invalid {
        /// The setting, with the value that was given.
        setting: Setting,
        /// What is wrong with the value.
        reason: String,
    },
    /// Two settings contradict each other.
    #[error("{setting} cannot be used with {other}")]
    Conflict {
        /// One of them.
        setting: Setting,
        /// The other.
        other: Setting,
    },
    /// A setting has an effect only beside another.
    #[error("{setting} needs {needed}")]
    Needs {
        /// The setting that was given.
        setting: Setting,
        /// The one that was not.
        needed: Setting,
    },
    /// The protocol would ignore a setting, and leave its user believing in another experiment.
    #[error("{setting} needs {needed}, but this run is: {protocol}")]
    OtherProtocol {
        /// The setting that was given.
        setting: Setting,
        /// What chooses the protocol that has it.
        needed: Setting,
        /// The protocol that was chosen, in words.
        protocol: String,
    },
    /// None of the models has these settings. The front ends warn of that, and go on.
    #[error("{} no use for {}", subject(models), listed(settings))]
    Unused {
        /// qmal's models in the run.
        models: Vec<ModelKind>,
        /// The settings that they ignore.
        settings: Vec<Setting>,
    },
}

fn subject(models: &[ModelKind]) -> String {
    match models {
        [] => "a model that is not qmal's own has".into(),
        [model] => format!("{model} has"),
        _ => Vec::from_iter(models.iter().map(|model| model.name())).join(" and ") + " have",
    }
}

fn listed(settings: &[Setting]) -> String {
    Vec::from_iter(settings.iter().map(Setting::to_string)).join(", ")
}

impl SettingError for SettingsError {
    fn settings(&self) -> Vec<Setting> {
        match self.clone() {
            Self::Unknown { .. } => Vec::new(),
            Self::Invalid { setting, .. } => vec![setting],
            Self::Conflict { setting, other: needed }
            | Self::Needs { setting, needed }
            | Self::OtherProtocol { setting, needed, .. } => vec![setting, needed],
            Self::Unused { settings, .. } => settings,
        }
    }
}

impl From<SettingsError> for Error {
    fn from(error: SettingsError) -> Self {
        Self::of_settings(error)
    }
}
