//! Settings that take one of a few names.

use std::fmt::Display;

use crate::{Error, Result};

/// A setting that prints as, and parses from, one of a few names. [`choices!`](crate::choices)
/// implements it.
pub trait Choice: Display + Sized {
    /// What an error calls the setting, such as `the scaler`.
    const WHAT: &'static str;

    /// Every value that has a name.
    fn choices() -> Vec<Self>;

    /// The choice of this name, in any letter case and with `_` for `-`. The error lists them all.
    fn from_name(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase().replace('_', "-");
        Self::choices().into_iter().find(|choice| choice.to_string() == name).ok_or_else(|| {
            let names: Vec<_> = Self::choices().iter().map(Self::to_string).collect();
            let expected = format!("one of {}", names.join(", "));
            Error::parameter(Self::WHAT, format_args!("`{text}`"), expected)
        })
    }
}

/// Implements [`Choice`] and `FromStr` for a type that prints as a name. Without a list, the choices
/// are the variants that `strum::VariantArray` gives.
///
/// ```
/// #[derive(Clone, Debug, PartialEq)]
/// struct Side(&'static str);
///
/// impl std::fmt::Display for Side {
///     fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
///         out.write_str(self.0)
///     }
/// }
///
/// qmal_core::choices!(Side, "the side", [Side("far-left"), Side("right")]);
/// assert_eq!("Far_Left".parse::<Side>()?, Side("far-left"));
/// assert!("up".parse::<Side>().unwrap_err().to_string().contains("far-left, right"));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[macro_export]
macro_rules! choices {
    ($type:ty, $what:literal) => {
        $crate::choices!($type, $what, <$type as strum::VariantArray>::VARIANTS);
    };
    ($type:ty, $what:literal, $choices:expr) => {
        impl $crate::Choice for $type {
            const WHAT: &'static str = $what;

            fn choices() -> Vec<Self> {
                Vec::from($choices)
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                $crate::Choice::from_name(text)
            }
        }
    };
}
