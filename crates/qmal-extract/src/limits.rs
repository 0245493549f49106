//! The largest APK that is read. One that passes a limit gets a reason and no features.
//!
//! The size of the archive is not limited, since only its directory, manifest and DEX files are read.

use crate::{Error, Result};

/// The most entries in an archive.
pub const ENTRIES: usize = 1 << 20;

/// The most DEX files in an APK.
pub const DEX_FILES: usize = 1 << 10;

/// The most bytes in the unpacked manifest.
pub const MANIFEST_BYTES: usize = 32 << 20;

/// The most bytes in one unpacked DEX file. One is held at a time.
pub const DEX_BYTES: usize = 128 << 20;

/// The most bytes in the manifest and all DEX files together, packed or unpacked.
pub const UNPACKED_BYTES: usize = 512 << 20;

/// The most bytes in the manifest's names, and again in the names and URLs taken from the code.
pub const NAME_BYTES: usize = 16 << 20;

/// How many times over the DEX files may be read, beyond [`NAME_BYTES`]. Their items may share or
/// overlap offsets, which would otherwise make the work quadratic.
pub const DEX_READINGS: usize = 4;

/// What is left of a limit.
pub(crate) struct Allowance {
    left: usize,
    refusal: Error,
}

impl Allowance {
    pub(crate) fn new(limit: usize, what: &'static str) -> Self {
        Self { left: limit, refusal: Error::PastLimit { limit, what } }
    }

    pub(crate) fn for_names() -> Self {
        Self::new(NAME_BYTES, "bytes of names")
    }

    /// It must be [raised](Self::raise) for each DEX file.
    pub(crate) fn for_reading_code() -> Self {
        let what = "readings of its code, whose parts overlap";
        Self { left: NAME_BYTES, refusal: Error::PastLimit { limit: DEX_READINGS, what } }
    }

    pub(crate) fn left(&self) -> usize {
        self.left
    }

    pub(crate) fn raise(&mut self, bytes: usize) {
        self.left = self.left.saturating_add(bytes);
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Result<()> {
        self.left = self.left.checked_sub(bytes).ok_or(self.refusal)?;
        Ok(())
    }

    /// Spends what a name takes in a set.
    pub(crate) fn spend_on(&mut self, name: &str) -> Result<()> {
        self.spend(name.len() + size_of::<String>())
    }
}
