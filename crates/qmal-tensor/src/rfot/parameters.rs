//! What can be chosen before a fit.

use std::ops::RangeInclusive;

use qmal_core::{Error, Result, choices, ensure};
use qmal_learn::clustering::{GaussianMixture, MeanShift};
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::Abstention;
use crate::{MAX_ORDER, MAX_RANK};

/// The most tensors in a forest.
const MAX_TENSORS: usize = 100_000;

/// The parameters of a [random forest of tensors](super).
///
/// Rows that share a cell are decomposed as one, which gives the same factors. So a fit costs
/// O(tensors x rows x order) to find the cells, and beyond that only grows with their number.
/// [`Rfot::original`] is the method as its authors published it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rfot {
    /// The number of tensors; 200 by default.
    pub tensors: usize,
    /// Each tensor draws its number of modes, the sample mode included, from this range.
    pub order: RangeInclusive<usize>,
    /// Each tensor draws its number of components from this range.
    pub rank: RangeInclusive<usize>,
    /// How a tensor's features and bins are chosen.
    pub modes: Modes,
    /// Which decomposition is made.
    pub solver: Solver,
    /// The most sweeps of a decomposition.
    pub max_sweeps: usize,
    /// How the loadings of a component are clustered.
    pub clustering: Clustering,
    /// Loadings are first rounded to multiples of this share of the component's largest, and rows
    /// that round to 0 are left out. At 0 none is rounded, and only those within 1e-8 of the
    /// component's 1-norm are left out.
    pub resolution: f64,
    /// The least share of a cluster's labelled rows that must agree for it to vote. By default it
    /// is 1.4 times an even share, which is 0.7 with two classes.
    pub cluster_purity: Option<f64>,
    /// The least share of a component's labelled rows that must be of their cluster's commonest
    /// class for any of its clusters to vote; 0 by default.
    pub component_purity: f64,
    /// The fewest labelled rows with which a cluster may vote.
    pub min_labelled: usize,
    /// How much each vote counts.
    pub voting: Voting,
    /// Which rows get no answer.
    pub abstention: Abstention,
}

/// How a tensor's features and bins are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Modes {
    /// Each feature and its cut are the best of a random few at separating the labelled rows that
    /// earlier tensors get wrong. A feature that is chosen again gains a bin in place of a mode.
    /// A cell's value is the entry feature's bin, counted from 1, so that every row is seen.
    Guided,
    /// Features are drawn evenly, and cut into bins of equal width. A cell's value is the entry
    /// feature itself, so a row in which that is 0 gets no vote from the tensor.
    Random {
        /// The bins for each distinct value of a feature.
        bin_scale: f64,
    },
}

/// A CP decomposition. It parses from, and prints as, `als` or `apr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Solver {
    /// [`CpAls`](crate::CpAls), whose components go to the heaviest cells.
    Als,
    /// [`CpApr`](crate::CpApr) on the magnitudes of the values, whose components share out all cells.
    Apr,
}

/// How the loadings of a component are clustered. It prints as `mixture`, `mean-shift` or
/// `component`, and each name parses to that method as [`Rfot::default`] or [`Rfot::original`] has it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Clustering {
    /// By the likeliest component of a Gaussian mixture.
    Mixture(GaussianMixture),
    /// By the nearest mode of their density.
    MeanShift(MeanShift),
    /// All the rows that load on the component are one cluster.
    Component,
}

/// How much each vote counts, and how votes become scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Voting {
    /// Each cluster has a weight of 0 or more, fitted so that a labelled row's own class leads by
    /// about 1 in each grove, and the groves are averaged.
    /// Scores are the softmax of the votes, scaled so that such a lead scores 0.9. Here
    /// and in purities, a row counts by the inverse square root of its class's share.
    Weighted,
    /// Every vote and every row counts alike. A class scores `(its votes + 1) / (all votes + classes)`.
    Equal,
}

choices!(Solver, "the decomposition");
choices!(
    Clustering,
    "the clustering",
    [Rfot::default().clustering, Rfot::original().clustering, Clustering::Component]
);

impl Default for Rfot {
    fn default() -> Self {
        Self {
            tensors: 200,
            order: 4..=12,
            rank: 8..=24,
            modes: Modes::Guided,
            solver: Solver::Apr,
            max_sweeps: 3,
            clustering: Clustering::Mixture(GaussianMixture {
                max_components: 4,
                ..GaussianMixture::default()
            }),
            resolution: 1.0 / 16.0,
            cluster_purity: None,
            component_purity: 0.0,
            min_labelled: 2,
            voting: Voting::Weighted,
            abstention: Abstention::Below(0.65),
        }
    }
}

impl Rfot {
    /// The method and defaults of Eren and others' RFoT package, without its faults: 80 random
    /// tensors of order 3, CP-ALS, mean shift, a purity of 0.9, and an answer unless the votes tie.
    pub fn original() -> Self {
        Self {
            tensors: 80,
            order: 3..=3,
            rank: 2..=19,
            modes: Modes::Random { bin_scale: 1.0 },
            solver: Solver::Als,
            max_sweeps: 50,
            clustering: Clustering::MeanShift(MeanShift::default()),
            resolution: 0.0,
            cluster_purity: Some(0.9),
            component_purity: 0.0,
            min_labelled: 1,
            voting: Voting::Equal,
            abstention: Abstention::Below(0.0),
        }
    }

    pub(super) fn check_parameters(&self) -> Result<()> {
        if !(1..=MAX_TENSORS).contains(&self.tensors) {
            let expected = format!("from 1 to {MAX_TENSORS}");
            return Err(Error::parameter("the number of tensors", self.tensors, expected));
        }
        ensure_range("the order", &self.order, 2..=MAX_ORDER)?;
        ensure_range("the rank", &self.rank, 1..=MAX_RANK)?;
        ensure::at_least("the number of sweeps", self.max_sweeps, 1)?;
        ensure::at_least("min_labelled", self.min_labelled, 1)?;
        ensure_fraction("the resolution", self.resolution)?;
        ensure_fraction("the cluster purity", self.cluster_purity.unwrap_or_default())?;
        ensure_fraction("the component purity", self.component_purity)?;
        if let Modes::Random { bin_scale } = self.modes {
            ensure::positive("bin_scale", bin_scale)?;
        }
        match self.clustering {
            Clustering::Mixture(mixture) => mixture.check()?,
            Clustering::MeanShift(mean_shift) => mean_shift.check()?,
            Clustering::Component => {}
        }
        match self.abstention {
            Abstention::Below(score) => ensure_fraction("the least score", score),
            Abstention::Coverage(share) => ensure::share("the target coverage", share),
            Abstention::Precision(share) => ensure::share("the target precision", share),
        }
    }
}

fn ensure_fraction(name: &'static str, value: f64) -> Result<()> {
    if (0.0..=1.0).contains(&value) {
        return Ok(());
    }
    Err(Error::parameter(name, value, "from 0 to 1"))
}

fn ensure_range(
    name: &'static str,
    range: &RangeInclusive<usize>,
    limits: RangeInclusive<usize>,
) -> Result<()> {
    if !range.is_empty() && limits.contains(range.start()) && limits.contains(range.end()) {
        return Ok(());
    }
    let words = |range: &RangeInclusive<usize>| format!("{} to {}", range.start(), range.end());
    Err(Error::parameter(name, words(range), format!("a rising range within {}", words(&limits))))
}
