//! Fitted boosted trees.

use ndarray::{Array2, ArrayView1};
use qmal_core::{Context, Diagnostics, Features, Model, Predictions, Result, ensure};
use rayon::prelude::*;

use crate::columns::gathered;
use crate::scores::normalised;
use crate::trees::TreeShap;
use crate::trees::ensemble::{Ensemble, are_totals};
use crate::trees::grow::Rule;
use crate::trees::tree::Tree;

/// Rows whose softmax one thread takes at least.
const SOFTMAX_ROWS: usize = 1024;

/// XGBoost's measures of how much a column matters, over the splits on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Importance {
    /// The number of splits.
    Weight,
    /// Their mean gain.
    Gain,
    /// The sum of their gains.
    TotalGain,
    /// The mean of their covers. A node's cover is the sum of its rows' Hessians.
    Cover,
    /// The sum of their covers.
    TotalCover,
}

/// Fitted [`BoostedTrees`](super::BoostedTrees). A row's scores are the softmax of its margins.
#[derive(Clone, Debug, PartialEq)]
pub struct BoostedTreesModel {
    /// Round after round, a tree for each output.
    pub(crate) ensemble: Ensemble,
    /// For each feature, the number of splits on it.
    pub(crate) splits: Vec<usize>,
    /// For each feature, the cover of all splits on it.
    pub(crate) covers: Vec<f64>,
    pub(crate) max_depth: usize,
    /// The refits since the first fit, which decide the rounds that the next one renews.
    pub(crate) refits: usize,
}

impl BoostedTreesModel {
    /// Fails unless a fit could have made this.
    pub(crate) fn check(&self) -> Result<()> {
        let Self { ensemble, splits, covers, .. } = self;
        let holds = |invariant, reason| ensure::well_formed("boosted trees", invariant, reason);
        ensure::length("split counts", ensemble.gains.len(), splits.len())?;
        ensure::length("covers", ensemble.gains.len(), covers.len())?;
        holds(are_totals(covers), "a cover is out of range")?;
        let is_whole = ensemble.trees.len().is_multiple_of(ensemble.intercepts.len());
        holds(is_whole, "each round must have a tree for each output")
    }

    pub(super) fn new(ensemble: Ensemble, max_depth: usize, refits: usize) -> Self {
        let width = ensemble.gains.len();
        Self { ensemble, splits: vec![0; width], covers: vec![0.0; width], max_depth, refits }
    }

    pub(super) fn push(&mut self, tree: Tree, rules: &[Rule]) {
        self.ensemble.push(tree, rules, 1.0);
        for rule in rules {
            self.splits[rule.feature] += 1;
            self.covers[rule.feature] += rule.cover;
        }
    }

    /// Each column's share of the total gain. All are 0 if nothing was gained.
    pub fn importances(&self) -> Vec<f64> {
        normalised(&self.ensemble.gains)
    }

    /// One of XGBoost's measures for each column, unscaled, and 0 for a column without splits.
    pub fn importances_by(&self, measure: Importance) -> Vec<f64> {
        let of_column = |((&splits, &gain), &cover): ((&usize, &f64), &f64)| match measure {
            Importance::Weight => splits as f64,
            Importance::Gain => gain / splits.max(1) as f64,
            Importance::TotalGain => gain,
            Importance::Cover => cover / splits.max(1) as f64,
            Importance::TotalCover => cover,
        };
        self.splits.iter().zip(&self.ensemble.gains).zip(&self.covers).map(of_column).collect()
    }

    /// Each row's margins: the log-odds of the second of two classes, or else one for each class.
    pub fn margins(&self, features: &Features, context: &Context) -> Result<Array2<f64>> {
        self.ensemble.sums(self.ensemble.trees.len(), features, context)
    }

    /// Explains a class's margin, which of two classes is its log-odds, unless the trees are from a
    /// model file of format 1.
    pub fn shap(&self, class: usize) -> Option<TreeShap<'_>> {
        match (self.ensemble.intercepts.len(), class) {
            (1, 0) => TreeShap::new(&self.ensemble, 0, -1.0),
            (1, _) => TreeShap::new(&self.ensemble, class - 1, 1.0),
            _ => TreeShap::new(&self.ensemble, class, 1.0),
        }
    }

    pub(super) fn class_count(&self) -> usize {
        self.ensemble.intercepts.len().max(2)
    }

    pub(super) fn rounds(&self) -> usize {
        self.ensemble.trees.len() / self.ensemble.intercepts.len()
    }

    /// The predictions of the first `rounds` rounds.
    pub(super) fn predict_after(
        &self,
        rounds: usize,
        features: &Features,
        context: &Context,
    ) -> Result<Predictions> {
        let outputs = self.ensemble.intercepts.len();
        let margins = self.ensemble.sums(rounds * outputs, features, context)?;
        let mut scores = match outputs {
            1 => Array2::from_shape_fn((features.nrows(), 2), |(row, class)| {
                [0.0, margins[[row, 0]]][class]
            }),
            _ => margins,
        };
        let classes = scores.ncols();
        let all = scores.as_slice_mut().expect("a new array is row-major");
        all.par_chunks_mut(classes).with_min_len(SOFTMAX_ROWS).for_each(softmax);
        Ok(Predictions::from_scores(scores))
    }
}

fn softmax(margins: &mut [f64]) {
    let highest = margins.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    margins.iter_mut().for_each(|margin| *margin = (*margin - highest).exp());
    let sum = ArrayView1::from(&*margins).sum();
    margins.iter_mut().for_each(|odds| *odds /= sum);
}

impl Model for BoostedTreesModel {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        self.predict_after(self.rounds(), features, context)
    }

    fn reads_single_precision(&self) -> bool {
        true
    }

    fn diagnostics(&self) -> Diagnostics {
        Diagnostics::default()
            .with("rounds", self.rounds())
            .with("max_depth", self.max_depth)
            .with("leaves", self.ensemble.leaf_count())
            .with("importances", self.importances())
    }

    /// None if a column that it splits on is gone.
    fn on_columns(&self, sources: &[Option<usize>]) -> Option<Self> {
        Some(Self {
            ensemble: self.ensemble.on_columns(sources)?,
            splits: gathered(&self.splits, sources)?,
            covers: gathered(&self.covers, sources)?,
            ..*self
        })
    }
}
