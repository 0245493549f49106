//! How a command ends badly.

use std::error::Error;
use std::io;
use std::process::ExitCode;

use qmal::SettingsError;
use qmal::core::{Setting, SettingError};

use crate::interrupt;
use crate::output::note;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

pub(crate) enum Failure {
    /// An option is out of range, or contradicts another.
    Usage(String),
    Failed(Box<dyn Error>),
}

impl<E: Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        let error: Box<dyn Error> = Box::new(error);
        match error.downcast_ref::<SettingsError>() {
            Some(error) => Self::Usage(error.spelled(&flag)),
            None => Self::Failed(error),
        }
    }
}

impl Failure {
    /// Tells the user, and gives the exit status.
    pub(crate) fn report(self) -> ExitCode {
        let error = match self {
            Self::Usage(message) => {
                note(format_args!("error: {message}"));
                return ExitCode::from(2);
            }
            Self::Failed(error) => error,
        };
        // The reader of the results has all that it wants, as with `| head`.
        if error
            .downcast_ref()
            .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        if interrupt::has_come() {
            return ExitCode::from(interrupt::STATUS);
        }
        note(format_args!("error: {}", spelled(&*error)));
        if let Some(qmal::core::Error::OverBudget(_)) = error.downcast_ref() {
            note("--memory sets the budget.");
        }
        if let Some(qmal::data::Error::Core(qmal::core::Error::OverBudget(_))) =
            error.downcast_ref()
        {
            note("--memory sets the budget.");
        }
        if let Some(qmal::sim::Error::OverBudget(_)) = error.downcast_ref() {
            note("--memory sets the budget, and --precision f32 halves a state.");
        }
        if let Some(qmal::sim::Error::Bond { .. } | qmal::sim::Error::NoMethod { .. }) =
            error.downcast_ref()
        {
            note("--max-bond sets that limit, and --truncate gives an approximation within it.");
        }
        ExitCode::FAILURE
    }
}

/// The message, with the settings that it names as flags.
fn spelled(error: &(dyn Error + 'static)) -> String {
    if let Some(error) = error.downcast_ref::<qmal::data::Error>() {
        return error.spelled(&flag);
    }
    match error.downcast_ref::<qmal::core::Error>() {
        Some(error) => error.spelled(&flag),
        None => error.to_string(),
    }
}

/// A setting as it is typed: `--test-size 0.5`.
pub(crate) fn flag(setting: &Setting) -> String {
    let flag = format!("--{}", setting.name.replace('_', "-"));
    match &setting.value {
        Some(value) if value.contains(' ') => format!("{flag} \"{value}\""),
        Some(value) => format!("{flag} {value}"),
        None => flag,
    }
}
