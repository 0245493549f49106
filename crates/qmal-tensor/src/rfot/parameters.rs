//! What can be chosen before a fit.

use std::ops::RangeInclusive;

use qmal_core::{Error, Result, Setting, SettingError, choices, ensure};
use qmal_learn::clustering::{GaussianMixture, MeanShift};
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::Abstention;
use super::model::Voting;
use super::wide::MAX_WIDE_ORDER;
use crate::{MAX_ORDER, MAX_RANK};

/// The most tensors in a forest.
const MAX_TENSORS: usize = 100_000;

/// The parameters of a [random forest of tensors](super).
///
/// [`Rfot::default`] is qmal's method, and [`Rfot::of`] gives the settings of any [`Method`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rfot {
    /// How tensors are made, and how their loadings become votes.
    pub method: Method,
    /// The number of tensors; 50 by default.
    pub tensors: usize,
    /// Each tensor draws its number of modes, the sample mode included, from this range.
    pub order: RangeInclusive<usize>,
    /// Each tensor draws its number of components from this range.
    pub rank: RangeInclusive<usize>,
    /// Which decomposition is made. [`Method::Wide`] takes only [`Solver::Apr`].
    pub solver: Solver,
    /// The most sweeps of a decomposition.
    pub max_sweeps: usize,
    /// How the loadings of a component are clustered. [`Method::Wide`] clusters none, and so has no
    /// use for this or the next three.
    pub clustering: Option<Clustering>,
    /// The least share of a cluster's labelled rows that must agree for it to vote, if there is one.
    pub cluster_purity: Option<f64>,
    /// The least share of a component's labelled rows that must be of their cluster's commonest
    /// class for any of its clusters to vote, if there is one.
    pub component_purity: Option<f64>,
    /// The bins of equal width for each distinct value of a feature; 1 by default.
    pub bin_scale: f64,
    /// Which rows get no answer.
    pub abstention: Abstention,
    /// A part that is left out, in order to measure what it adds.
    pub without: Option<Part>,
}

/// A way to make tensors and votes. It parses from, and prints as, `wide`, `package` or `poster`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// qmal's own. A tensor has dozens of modes, each one cut of a feature. A ridge regression turns
    /// the loadings of 25 tensors into votes, and 50 randomised trees vote beside them.
    ///
    /// Each such grove learns from samples of bounded size, so a fit costs O(rows) for drawing them.
    Wide,
    /// That of Eren and others' RFoT package, without its faults: random tensors of order 3, mean
    /// shift on each component's loadings, and a vote for each cluster with a purity of 0.9.
    Package,
    /// That of their poster: random tensors of varying order, Gaussian mixtures on the loadings,
    /// and no vote for a component whose clusters are impure.
    Poster,
}

/// A part of the method that a [control](Rfot::controls) leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// The trees and the cuts stay the same, and the regression reads a row's bins in place of its
    /// loadings. Only [`Method::Wide`] can do without it.
    Decomposition,
    /// The fit sees the labelled rows alone.
    UnlabelledRows,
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
/// `component`, and each name parses to that method as the poster or the package has it.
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

choices!(Method, "the method");
choices!(Solver, "the decomposition");
choices!(
    Clustering,
    "the clustering",
    [
        Clustering::Mixture(GaussianMixture::default()),
        Clustering::MeanShift(MeanShift::default()),
        Clustering::Component
    ]
);

impl Default for Rfot {
    fn default() -> Self {
        Self {
            method: Method::Wide,
            tensors: 50,
            order: MAX_WIDE_ORDER..=MAX_WIDE_ORDER,
            rank: 24..=24,
            solver: Solver::Apr,
            max_sweeps: 2,
            clustering: None,
            cluster_purity: None,
            component_purity: None,
            bin_scale: 1.0,
            abstention: Abstention::Lead(0.3),
            without: None,
        }
    }
}

impl Rfot {
    /// The usual settings of a method.
    ///
    /// Both published methods have 80 tensors of rank 2 to 19, CP-ALS, and an answer unless the
    /// votes tie. The poster's order of 3 to 8 comes from the package's examples.
    pub fn of(method: Method) -> Self {
        let published = Self {
            method,
            tensors: 80,
            rank: 2..=19,
            solver: Solver::Als,
            max_sweeps: 50,
            abstention: Abstention::Below(0.0),
            ..Self::default()
        };
        match method {
            Method::Wide => Self::default(),
            Method::Package => Self {
                order: 3..=3,
                clustering: Some(Clustering::MeanShift(MeanShift::default())),
                cluster_purity: Some(0.9),
                ..published
            },
            Method::Poster => Self {
                order: 3..=8,
                clustering: Some(Clustering::Mixture(GaussianMixture::default())),
                component_purity: Some(0.9),
                ..published
            },
        }
    }

    /// The settings of [`Method::Package`].
    pub fn original() -> Self {
        Self::of(Method::Package)
    }

    /// The same forest without each part that its method can leave out.
    ///
    /// ```
    /// use qmal_tensor::rfot::{Part, Rfot};
    ///
    /// let parts: Vec<_> = Rfot::default().controls().map(|control| control.without).collect();
    /// assert_eq!(parts, [Some(Part::Decomposition), Some(Part::UnlabelledRows)]);
    /// ```
    pub fn controls(&self) -> impl Iterator<Item = Self> {
        let decomposition = (self.method == Method::Wide).then_some(Part::Decomposition);
        let parts = decomposition.into_iter().chain([Part::UnlabelledRows]);
        parts.map(|part| Self { without: Some(part), ..self.clone() })
    }

    pub(super) fn voting(&self) -> Voting {
        if self.method == Method::Wide { Voting::Weighted } else { Voting::Equal }
    }

    pub(super) fn check_parameters(&self) -> Result<()> {
        if !(1..=MAX_TENSORS).contains(&self.tensors) {
            let expected = format!("from 1 to {MAX_TENSORS}");
            return Err(Error::parameter("the number of tensors", self.tensors, expected));
        }
        let most_modes = if self.method == Method::Wide { MAX_WIDE_ORDER } else { MAX_ORDER };
        ensure_range("the order", &self.order, 2..=most_modes)?;
        ensure_range("the rank", &self.rank, 1..=MAX_RANK)?;
        ensure::at_least("the number of sweeps", self.max_sweeps, 1)?;
        ensure_fraction("the cluster purity", self.cluster_purity.unwrap_or_default())?;
        ensure_fraction("the component purity", self.component_purity.unwrap_or_default())?;
        ensure::positive("bin_scale", self.bin_scale)?;
        match self.clustering {
            Some(Clustering::Mixture(mixture)) => mixture.check()?,
            Some(Clustering::MeanShift(mean_shift)) => mean_shift.check()?,
            Some(Clustering::Component) | None => {}
        }
        self.check_method()?;
        match self.abstention {
            Abstention::Lead(lead) => ensure::non_negative("the least lead", lead),
            Abstention::Below(score) => ensure_fraction("the least score", score),
            Abstention::Coverage(share) => ensure::share("the target coverage", share),
            Abstention::Precision(share) => ensure::share("the target precision", share),
        }
    }

    /// Refuses a choice that the method would ignore.
    fn check_method(&self) -> Result<()> {
        if self.method != Method::Wide {
            return match self.without {
                Some(Part::Decomposition) => {
                    Err(Error::unsuitable("only the wide method can do without the decomposition"))
                }
                _ => Ok(()),
            };
        }
        let unused = [
            (self.solver == Solver::Als, Setting::named("decomposition").set_to(Solver::Als)),
            (self.clustering.is_some(), Setting::named("clustering")),
            (self.cluster_purity.is_some(), Setting::named("purity")),
            (self.component_purity.is_some(), Setting::named("component_purity")),
        ];
        let first = unused.into_iter().find(|(is_given, _)| *is_given);
        first.map_or(Ok(()), |(_, setting)| Err(Error::of_settings(NeedsPublishedMethod(setting))))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{} needs {} or {}", .0, named(Method::Package), named(Method::Poster))]
struct NeedsPublishedMethod(Setting);

impl SettingError for NeedsPublishedMethod {
    fn settings(&self) -> Vec<Setting> {
        vec![self.0.clone(), named(Method::Package), named(Method::Poster)]
    }
}

fn named(method: Method) -> Setting {
    Setting::named("method").set_to(method)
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
