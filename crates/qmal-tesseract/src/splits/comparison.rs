//! The paired difference between two classifiers.

use qmal_core::{Result, Seed, ensure};
use serde::Serialize;

use super::run::Subset;
use super::{Evaluation, Scores};

/// One classifier's figures minus a baseline's, paired split by split.
///
/// Pairing cancels the luck of the split, so these intervals are narrower than either model's own.
/// Where one contains 0, the data do not tell the two apart.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The differences on all test rows.
    #[serde(flatten)]
    pub all: Scores,
    /// The differences on test rows that equal no training row.
    pub unseen: Scores,
}

impl Comparison {
    /// Compares two evaluations on the same splits. `seed` serves the bootstrap of a single split.
    pub fn new(model: &Evaluation, baseline: &Evaluation, seed: Seed) -> Result<Self> {
        let (ours, theirs) = (&model.runs, &baseline.runs);
        let same_rows =
            ours.iter().map(|run| &run.test_rows).eq(theirs.iter().map(|run| &run.test_rows));
        ensure::well_formed("comparison", same_rows, "the two were not tested on the same rows")?;
        let difference = |subset| Scores::difference(ours, theirs, subset, seed);
        Ok(Self { all: difference(Subset::All), unseen: difference(Subset::Unseen) })
    }
}
