//! Whether one row has anything that a model can use.

use qmal_core::{Model, Row, Transform};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::profile::categorical_columns;
use crate::FittedPipeline;

/// Why a row gets no label: it has nothing that the model can use, or its prediction is rejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoVerdict {
    /// The row stands for an APK or a PE file that gives no features.
    #[cfg(feature = "extract")]
    #[error(transparent)]
    #[serde(skip_deserializing)]
    Unreadable(qmal_extract::Error),
    /// Every column that the model uses is missing, or has a new category.
    #[error("every cell that the model uses is missing or new")]
    AllMissing,
    /// The row names features, but none of the model's.
    #[error("the model knows none of the row's features")]
    UnknownNames,
    /// The row names no feature, whereas every training row had one.
    #[error("the row has no features")]
    NoFeatures,
    /// The model refuses one of the row's values, as a kernel for two values does a third.
    #[error("the row has a value that the model cannot take")]
    UnfitValue,
    /// The model's rejection rule asks for a higher score.
    #[error("rejected: the model is not confident enough")]
    LowConfidence,
    /// Too few held-out rows of the predicted class had a score as low.
    #[error("rejected: the conformal p-value is below the level")]
    LowPValue,
    /// Its novelty is above the model's threshold.
    #[error("unknown: the row looks like no class of training")]
    Unknown,
}

impl NoVerdict {
    /// Whether the row has nothing usable. Otherwise it has scores, though no label.
    pub fn is_unusable(self) -> bool {
        !matches!(self, Self::LowConfidence | Self::LowPValue | Self::Unknown)
    }
}

/// How a model uses one of its columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    /// It was constant in training, or not selected.
    Unused,
    Number,
    /// An indicator of a categorical column of which at least one indicator is used.
    Level,
}

/// What is needed to check single rows, each in time linear in its non-zero values.
#[derive(Clone, Debug)]
pub(crate) struct RowCheck {
    /// By column.
    pub(super) uses: Vec<Use>,
    numbers: usize,
    categorical: usize,
    /// The used columns that were never 0 in training, ascending.
    pub never_zero: Vec<usize>,
    /// Whether a training row was 0 throughout. An old model does not know, and answers every row.
    had_empty_row: Option<bool>,
}

/// What one row lacks in the columns that the model uses.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CheckedRow {
    pub missing_cells: usize,
    /// The categorical columns whose value is new or missing.
    pub unset_categories: usize,
    pub reason: Option<NoVerdict>,
}

impl RowCheck {
    pub(crate) fn of<M: Model, S: Transform>(model: &FittedPipeline<M, S>) -> Self {
        let mut uses = vec![Use::Unused; model.columns().len()];
        for column in model.used_columns() {
            uses.get_mut(column).into_iter().for_each(|used| *used = Use::Number);
        }
        let mut categorical = 0;
        for levels in categorical_columns(model.columns()) {
            if uses[levels.clone()].contains(&Use::Number) {
                uses[levels].fill(Use::Level);
                categorical += 1;
            }
        }
        let profile = model.input_profile();
        let never_zero = profile.into_iter().flat_map(|profile| {
            let never_zero = profile.columns.iter().filter(|each| each.is_never_zero(profile.rows));
            never_zero.map(|each| each.column).filter(|&at| uses.get(at) == Some(&Use::Number))
        });
        Self {
            numbers: uses.iter().filter(|&&used| used == Use::Number).count(),
            categorical,
            never_zero: never_zero.collect(),
            had_empty_row: profile.map(|profile| profile.empty_rows > 0),
            uses,
        }
    }

    /// The numeric columns that the model uses, ascending.
    pub(crate) fn numbers(&self) -> impl Iterator<Item = usize> {
        (0..self.uses.len()).filter(|&column| self.uses[column] == Use::Number)
    }

    /// All the columns that the model uses, ascending.
    pub(crate) fn used(&self) -> impl Iterator<Item = usize> {
        (0..self.uses.len()).filter(|&column| self.uses[column] != Use::Unused)
    }

    pub(super) fn has_categories(&self) -> bool {
        self.categorical > 0
    }

    /// Checks a row that is as wide as the model. A zero is a value like any other.
    pub(crate) fn check(&self, row: Row<'_>) -> CheckedRow {
        let (mut missing_cells, mut levels) = (0, 0);
        for (column, value) in row.non_zeros() {
            match self.uses[column] {
                Use::Number if value.is_nan() => missing_cells += 1,
                Use::Level if !value.is_nan() => levels += 1,
                _ => {}
            }
        }
        let is_unusable = missing_cells == self.numbers && levels == 0;
        CheckedRow {
            missing_cells,
            unset_categories: self.categorical.saturating_sub(levels),
            reason: self.had_empty_row.filter(|_| is_unusable).map(|_| NoVerdict::AllMissing),
        }
    }

    /// A hash of a row's cells in the columns that the model uses. Model files hold such hashes.
    pub(crate) fn fingerprint(&self, row: Row<'_>) -> u32 {
        let used = row.non_zeros().filter(|&(column, _)| self.uses[column] != Use::Unused);
        let hashes = used.map(|(column, value)| {
            let bits = if value.is_nan() { u64::MAX } else { value.to_bits() };
            xxh3_64_with_seed(&bits.to_le_bytes(), column as u64) as u32
        });
        hashes.fold(0, u32::wrapping_add)
    }

    /// Checks a row that only names what it has, by how many of its names the model knows.
    pub(crate) fn check_names(&self, known: usize, unknown: usize) -> Option<NoVerdict> {
        match (known, unknown, self.had_empty_row?) {
            (0, 1.., _) => Some(NoVerdict::UnknownNames),
            (0, 0, false) => Some(NoVerdict::NoFeatures),
            _ => None,
        }
    }
}
