//! Gradient-boosted trees.

mod adaptive;
mod model;
mod odds;
mod rounds;
mod sample;
mod shortlist;

use qmal_core::{Classifier, Context, Dataset, Error, Features, Predictions, Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::adaptive::Adaptive;
pub use self::model::{BoostedTreesModel, Importance};
use super::grow::Binned;

const DEFAULT_ROUNDS: usize = 100;
const DEFAULT_DEPTH: usize = 6;

/// XGBoost's algorithm, with its defaults: the logistic loss for two classes, else softmax.
///
/// Each round fits a tree (one per class under softmax) to the gradients g and Hessians h of the
/// loss. A split gains G_L² / (H_L + λ) + G_R² / (H_R + λ) − G² / (H + λ), and a leaf adds
/// −η G / (H + λ) to the margin. A level of a tree costs at most half a pass over the stored values.
///
/// [`refit`](Classifier::refit) keeps the number of trees. It grows every fourth round afresh, a
/// different quarter each time; the others keep their splits and get new leaf values.
///
/// ```
/// use ndarray::Array2;
/// use qmal_core::{Classifier, Context, Dataset};
/// use qmal_learn::trees::BoostedTrees;
///
/// // The label is the second of three bits.
/// let bits = Array2::from_shape_fn((64, 3), |(row, bit)| ((row >> bit) & 1) as f64);
/// let data = Dataset::labelled(bits, (0..64).map(|row| (row >> 1) & 1))?;
/// let model = BoostedTrees::default().fit(&data, &Context::default())?;
/// assert_eq!(model.importances(), [0.0, 1.0, 0.0]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BoostedTrees {
    /// The number of rounds. `None` is 100, and open to tuning.
    pub rounds: Option<usize>,
    /// The most splits on a path. `None` is 6, and open to tuning.
    pub max_depth: Option<usize>,
    /// η, the share of each Newton step that is taken: 0.3 by default.
    pub learning_rate: f64,
    /// λ, the penalty on the squares of the leaf values: 1 by default.
    pub lambda: f64,
    /// γ: splits that gain less are undone, from the leaves up. 0 by default.
    pub gamma: f64,
    /// The sum of Hessians that each side of a split needs: 1 by default.
    pub min_child_weight: f64,
    /// The share of the columns that a node tries, drawn at random: 1 by default.
    pub column_share: f64,
    /// The least number of columns that a node tries, whatever the share: 1 by default.
    pub min_columns: usize,
    /// The share of the rows among which a tree looks for its splits, drawn by the size of their
    /// gradients: 1 by default. Its leaves are set by all rows. `None` takes fewer, the more work a
    /// round would be.
    pub row_share: Option<f64>,
    /// Each class's weights are multiplied by `(heaviest class / this class) ^ balance`: from 0, as
    /// by default, to 1, where all classes weigh the same.
    pub balance: f64,
    /// Whether margins start from the class shares, as by default, or from 0.
    pub start_from_prior: bool,
    /// A column with more distinct values than this is cut at its quantiles. From 2 to 65,536;
    /// 256 by default.
    pub max_bins: usize,
    /// The most that a leaf moves a margin under softmax: 100 by default. Among many classes each is
    /// unlikely, so Hessians are small and Newton steps overshoot.
    pub largest_softmax_step: f64,
    /// The settings that a fit may change to suit its rows.
    pub adaptive: Adaptive,
}

impl Default for BoostedTrees {
    fn default() -> Self {
        Self {
            rounds: None,
            max_depth: None,
            learning_rate: 0.3,
            lambda: 1.0,
            gamma: 0.0,
            min_child_weight: 1.0,
            column_share: 1.0,
            min_columns: 1,
            row_share: Some(1.0),
            balance: 0.0,
            start_from_prior: true,
            max_bins: 256,
            largest_softmax_step: rounds::LARGEST_STEP,
            adaptive: Adaptive::default(),
        }
    }
}

impl BoostedTrees {
    /// Settings for malware that is rare and drifts: 200 slow rounds of deep trees on random columns,
    /// with classes of equal weight. They [adapt](Adaptive) to continuous columns and many classes,
    /// and leave nothing to a pipeline's tuning, whose small sample would always choose shallow trees.
    pub fn detector() -> Self {
        Self {
            rounds: Some(200),
            max_depth: Some(16),
            learning_rate: 0.15,
            lambda: 5.0,
            column_share: 0.1,
            min_columns: 10,
            row_share: None,
            balance: 1.0,
            largest_softmax_step: 1.0,
            adaptive: Adaptive { depth: true, rounds: true, rate: true, columns: true },
            ..Self::default()
        }
    }

    fn balanced(&self, data: &Dataset) -> Result<Dataset> {
        if self.balance == 0.0 {
            return Ok(data.clone());
        }
        let mut totals = vec![0.0; data.classes().count()];
        let rows =
            || data.labels().iter().enumerate().map(|(row, &class)| (class, data.weight(row)));
        rows().for_each(|(class, weight)| class.iter().for_each(|&class| totals[class] += weight));
        let heaviest = totals.iter().copied().fold(0.0, f64::max);
        let factor =
            |&total: &f64| if total > 0.0 { (heaviest / total).powf(self.balance) } else { 0.0 };
        let factors: Vec<_> = totals.iter().map(factor).collect();
        data.clone().with_weights(
            rows().map(|(class, weight)| class.map_or(0.0, |class| weight * factors[class])),
        )
    }

    fn round_count(&self) -> usize {
        self.rounds.unwrap_or(DEFAULT_ROUNDS)
    }

    fn depth(&self) -> usize {
        self.max_depth.unwrap_or(DEFAULT_DEPTH)
    }

    fn train(
        &self,
        previous: Option<&BoostedTreesModel>,
        data: &Dataset,
        context: &Context,
    ) -> Result<BoostedTreesModel> {
        self.check(data, context)?;
        let data = &self.balanced(data)?;
        // Entering the thread pool once is cheaper than entering it for each short parallel step.
        rayon::scope(|_| {
            let binned = Binned::new(data, self.max_bins)?;
            let adapted = self.adapted(data, &binned, previous, context)?;
            rounds::boost(&adapted, &binned, previous, context)
        })
    }
}

impl Classifier for BoostedTrees {
    type Model = BoostedTreesModel;

    fn name(&self) -> String {
        "boosted".into()
    }

    fn reads_single_precision(&self) -> bool {
        true
    }

    fn needs_scaling(&self) -> bool {
        false
    }

    fn learns_from_pseudo_labels(&self) -> bool {
        true
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        ensure::at_least("rounds", self.round_count(), 1)?;
        ensure::at_least("max_depth", self.depth(), 1)?;
        ensure::share("learning_rate", self.learning_rate)?;
        ensure::non_negative("lambda", self.lambda)?;
        ensure::non_negative("gamma", self.gamma)?;
        ensure::non_negative("min_child_weight", self.min_child_weight)?;
        ensure::share("column_share", self.column_share)?;
        ensure::share("row_share", self.row_share.unwrap_or(1.0))?;
        if !(f64::MIN_POSITIVE..=rounds::LARGEST_STEP).contains(&self.largest_softmax_step) {
            let range = format!("above 0 and at most {}", rounds::LARGEST_STEP);
            return Err(Error::parameter("largest_softmax_step", self.largest_softmax_step, range));
        }
        if !(0.0..=1.0).contains(&self.balance) {
            return Err(Error::parameter("balance", self.balance, "from 0 to 1"));
        }
        Binned::check(data, self.max_bins, context)
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<BoostedTreesModel> {
        self.train(None, data, context)
    }

    fn refit(
        &self,
        previous: &BoostedTreesModel,
        data: &Dataset,
        context: &Context,
    ) -> Result<BoostedTreesModel> {
        let is_alike = previous.ensemble.gains.len() == data.ncols()
            && previous.class_count() == data.classes().count()
            && self.may_have_depth(previous.max_depth);
        self.train(is_alike.then_some(previous), data, context)
    }

    fn candidates(&self, _data: &Dataset) -> Vec<Self> {
        let depths = self.max_depth.map_or(vec![3, DEFAULT_DEPTH], |depth| vec![depth]);
        let rounds = self.rounds.map_or(vec![DEFAULT_ROUNDS, 300], |rounds| vec![rounds]);
        let of_depth = |&depth| {
            let max_depth = Some(depth);
            rounds.iter().map(move |&rounds| Self { rounds: Some(rounds), max_depth, ..*self })
        };
        depths.iter().flat_map(of_depth).collect()
    }

    /// Candidates that differ only in their rounds share the fit of the longest.
    fn predict_grid(
        candidates: &[Self],
        training: &Dataset,
        validation: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        let mut predictions = Vec::with_capacity(candidates.len());
        let share_a_fit = |one: &Self, next: &Self| {
            Self { rounds: next.rounds, ..*one } == *next && one.adaptive == Adaptive::default()
        };
        for group in candidates.chunk_by(share_a_fit) {
            group.iter().try_for_each(|candidate| candidate.check(training, context))?;
            let rounds = group.iter().map(Self::round_count).max();
            let model = Self { rounds, ..group[0] }.fit(training, context)?;
            for candidate in group {
                let rounds = if group.len() > 1 { candidate.round_count() } else { model.rounds() };
                predictions.push(model.predict_after(rounds, validation, context)?);
            }
        }
        Ok(predictions)
    }
}
