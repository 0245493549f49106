//! Why a file gives no features.

use std::io;

use serde::{Serialize, Serializer};

use crate::pe;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file gives no features. A message never quotes the file, so it is safe to print.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file or folder cannot be opened or read.
    #[error("it cannot be read: {0}")]
    Read(io::ErrorKind),
    /// It is a link, a device or a pipe.
    #[error("not a regular file; links are not followed")]
    NotAFile,
    /// It is something else than an APK.
    #[error("not an APK: {0}")]
    NotAnApk(&'static str),
    /// An APK's zip archive is damaged.
    #[error("its archive is damaged: {0}")]
    Archive(&'static str),
    /// An APK's manifest is damaged.
    #[error("its manifest is damaged: {0}")]
    Manifest(&'static str),
    /// One of an APK's DEX files is damaged.
    #[error("its {} is damaged: {reason}", crate::apk::dex_name(*number))]
    Dex {
        /// 1 for `classes.dex`, 2 for `classes2.dex`, and so on.
        number: u32,
        /// What is wrong.
        reason: &'static str,
    },
    /// It is no PE file, or a damaged one.
    #[error(transparent)]
    Pe(#[from] pe::Error),
    /// It passes one of the [`limits`](crate::limits).
    #[error("it passes the limit of {limit} {what}")]
    PastLimit {
        /// The limit.
        limit: usize,
        /// What the limit counts.
        what: &'static str,
    },
    /// A part that must be held whole does not fit the memory budget.
    #[error("it needs more memory than the budget allows")]
    OverBudget,
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Read(error.kind())
    }
}

impl From<Error> for qmal_core::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

/// As its message.
impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
