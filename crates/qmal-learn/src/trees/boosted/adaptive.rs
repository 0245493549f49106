//! Fitting the depth, the rounds and the rate of boosted trees to their training rows.

use qmal_core::split::{Together, stratified_folds, stratified_sample};
use qmal_core::{Context, Dataset, Error, Model, Result};
use serde::{Deserialize, Serialize};

use super::rounds::boost;
use super::{BoostedTrees, BoostedTreesModel, shortlist};
use crate::trees::grow::Binned;

/// The rounds and the greatest depth of shallow trees.
const SHALLOW_ROUNDS: usize = 500;
const SHALLOW_DEPTH: usize = 10;
/// Many classes get fewer and faster rounds, which have about this many trees in all.
const MOST_TREES: usize = 6000;
const LEAST_ROUNDS: usize = 60;
const FASTEST_RATE: f64 = 0.3;

/// A trial takes from this many rows to this many, and holds out one in `TRIAL_FOLDS`.
const LEAST_TRIAL_ROWS: usize = 2000;
const MOST_TRIAL_ROWS: usize = 9000;
const TRIAL_FOLDS: usize = 3;
/// It grows one round in this many, at a rate that is this many times higher.
const TRIAL_THINNING: usize = 5;
const TRIAL_SPEED: f64 = 2.5;
/// The standard errors by which a loss must be lower to be clearly so.
const CLEARLY: f64 = 2.0;
/// A table with fewer cuts in its mean column is one of flags.
const LEAST_CUTS: f64 = 2.0;

/// Which settings of [`BoostedTrees`] a fit may change to suit its rows. By default none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Adaptive {
    /// Whether trees may be *shallow*: three levels, and up to ten where a split gains more than noise
    /// would. That suits a signal in continuous noise.
    ///
    /// A short trial on held-out training rows decides. Trees on flags are never shallow, as a split
    /// on a flag sets only a few rows apart, and nor are those with a limit of ten levels or fewer.
    pub depth: bool,
    /// Whether shallow trees get 500 rounds, and many classes as few as 60.
    pub rounds: bool,
    /// Whether the rate rises, up to 0.3, to make up for the fewer rounds of many classes.
    pub rate: bool,
    /// Whether the trees of a table with many continuous columns grow on a shortlist of columns,
    /// which is drawn up again every ten rounds. A node tries all of those.
    pub columns: bool,
}

/// Settings that leave nothing to adapt but the shortlist.
pub(super) struct Adapted {
    pub(super) settings: BoostedTrees,
    pub(super) is_shallow: bool,
}

impl BoostedTrees {
    /// The settings for `data`, which is `binned`. A refit has trees like the `previous` ones.
    pub(super) fn adapted(
        &self,
        data: &Dataset,
        binned: &Binned,
        previous: Option<&BoostedTreesModel>,
        context: &Context,
    ) -> Result<Adapted> {
        let is_shallow = match previous {
            _ if !self.may_be_shallow() || binned.cuts_per_column() < LEAST_CUTS => false,
            Some(previous) => previous.max_depth != self.depth(),
            // Deep trees are slow on a wide table, so there they must prove themselves.
            None => {
                let needed = if shortlist::longest(binned).is_some() { -CLEARLY } else { CLEARLY };
                self.lead_of_shallow(data, &context.holding(binned.bytes()))? > needed
            }
        };
        Ok(self.with_depth(is_shallow, binned.class_count))
    }

    fn may_be_shallow(&self) -> bool {
        self.adaptive.depth && self.depth() > SHALLOW_DEPTH
    }

    /// Whether a fit could have given its trees this limit.
    pub(super) fn may_have_depth(&self, depth: usize) -> bool {
        depth == self.depth() || (self.may_be_shallow() && depth == SHALLOW_DEPTH)
    }

    fn with_depth(&self, is_shallow: bool, classes: usize) -> Adapted {
        let (usual_rounds, depth) = match is_shallow {
            true => (SHALLOW_ROUNDS, SHALLOW_DEPTH),
            false => (self.round_count(), self.depth()),
        };
        let (mut rounds, mut learning_rate) = (self.round_count(), self.learning_rate);
        if self.adaptive.rounds {
            rounds = usual_rounds.min((MOST_TREES / classes).max(LEAST_ROUNDS));
            if self.adaptive.rate {
                let faster = learning_rate * (usual_rounds as f64 / rounds as f64);
                learning_rate = learning_rate.max(faster.min(FASTEST_RATE));
            }
        }
        let settings =
            Self { rounds: Some(rounds), max_depth: Some(depth), learning_rate, ..*self };
        Adapted { settings, is_shallow }
    }

    /// By how many standard errors shallow trees have a lower loss than deep ones, on held-out rows
    /// of a sample. It is 0 if the rows are too few to tell.
    fn lead_of_shallow(&self, data: &Dataset, context: &Context) -> Result<f64> {
        let context = &context.child("depth");
        let Some([training, held_out]) = trial_rows(data, context)? else { return Ok(0.0) };
        Binned::check(&training, self.max_bins, context)?;
        let binned = match Binned::new(&training, self.max_bins) {
            Err(Error::TooFewClasses { .. }) => return Ok(0.0),
            binned => binned?,
        };
        let losses = |is_shallow| {
            let mut trial = self.with_depth(is_shallow, binned.class_count);
            let settings = &mut trial.settings;
            settings.rounds = Some(settings.round_count().div_ceil(TRIAL_THINNING));
            settings.learning_rate = (settings.learning_rate * TRIAL_SPEED).min(1.0);
            let said =
                boost(&trial, &binned, None, context)?.predict(held_out.features(), context)?;
            // The Brier score, unlike the logistic loss, forgives the overconfidence of hasty rounds.
            let loss = |row: usize| {
                let (scores, label) = (said.scores(), held_out.labels()[row]);
                let miss = |(class, score): (usize, &f64)| {
                    (score - f64::from(label == Some(class))).powi(2)
                };
                held_out.weight(row) * scores.row(row).iter().enumerate().map(miss).sum::<f64>()
            };
            Ok::<_, Error>(Vec::from_iter((0..held_out.nrows()).map(loss)))
        };
        let leads =
            std::iter::zip(losses(false)?, losses(true)?).map(|(deep, shallow)| deep - shallow);
        let (sum, squares) =
            leads.fold((0.0, 0.0), |(sum, squares), lead| (sum + lead, squares + lead * lead));
        Ok(if squares > 0.0 { sum / squares.sqrt() } else { 0.0 })
    }
}

/// The rows that a trial trains on and those that it holds out.
///
/// Copies may fall on both sides, because new rows can be copies of training rows too.
fn trial_rows(data: &Dataset, context: &Context) -> Result<Option<[Dataset; 2]>> {
    let labelled = data.labelled_rows();
    if labelled.len() < LEAST_TRIAL_ROWS {
        return Ok(None);
    }
    let labels = Vec::from_iter(labelled.iter().map(|&row| data.labels()[row]));
    let drawn = stratified_sample(&labels, MOST_TRIAL_ROWS, context.seed().child("sample"));
    if !data.features().is_single() {
        // The sample is a copy, and so are its two sides.
        let bytes =
            2 * data.features().bytes() as u128 * drawn.len() as u128 / data.nrows() as u128;
        context.budget().require("the sample that decides the depth of boosted trees", bytes)?;
    }
    let sample = data.select_rows(&Vec::from_iter(drawn.into_iter().map(|at| labelled[at])));
    let sets = Together::Groups.of(&sample);
    if sets.as_ref().is_some_and(|sets| sets.iter().all(|&set| set < TRIAL_FOLDS)) {
        return Ok(None);
    }
    let folds = stratified_folds(sample.labels(), sets.as_deref(), TRIAL_FOLDS, context.seed())?;
    Ok(folds.first().map(|fold| [&fold.train, &fold.test].map(|rows| sample.select_rows(rows))))
}
