//! The arrays of an `.npz` file, all open at once.

use std::path::{Path, PathBuf};

use super::array::Array;
use crate::error::{listed, shown};
use crate::read::zip::Member;
use crate::{Error, Result};

pub(super) struct Archive {
    pub path: PathBuf,
    arrays: Vec<(String, Array)>,
}

impl Archive {
    pub(super) fn open(path: &Path, members: Vec<Member>) -> Result<Self> {
        let mut arrays = Vec::new();
        for member in members {
            if let Some(name) = member.name.strip_suffix(".npy") {
                let called = format!("the array `{}`", shown(name));
                arrays.push((name.to_owned(), Array::open(path, &called, member.bytes)?));
            }
        }
        Ok(Self { path: path.into(), arrays })
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Array> {
        let at = self.arrays.iter().position(|(found, _)| found == name)?;
        Some(self.arrays.remove(at).1)
    }

    pub(super) fn require(&mut self, name: &str) -> Result<Array> {
        self.take(name).ok_or_else(|| {
            Error::malformed(&self.path, format_args!("it lacks the array `{name}`"))
        })
    }

    /// The array of a usual name, or else the only one with several columns.
    pub(super) fn only_matrix(&mut self, usual: &[&str]) -> Result<Array> {
        if let Some(matrix) = usual.iter().find_map(|name| self.take(name)) {
            return Ok(matrix);
        }
        let mut matrices = self
            .arrays
            .iter()
            .filter(|(_, array)| matches!(array.shape[..], [_, columns] if columns > 1));
        if let (Some((name, _)), None) = (matrices.next(), matrices.next()) {
            return self.require(&name.clone());
        }
        let names = listed(&self.arrays.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>());
        let reason = format_args!(
            "cannot tell which of {names} holds the features; save one matrix, or call it X"
        );
        Err(Error::malformed(&self.path, reason))
    }

    pub(super) fn into_arrays(self) -> Vec<(String, Array)> {
        self.arrays
    }
}
