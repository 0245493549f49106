//! The boosting loop.

use qmal_core::{Context, Result, Seed};
use rayon::prelude::*;

use super::{BoostedTrees, BoostedTreesModel};
use crate::svm::vectorised;
use crate::trees::ensemble::Ensemble;
use crate::trees::grow::{Grower, Newton, Plan, Rounding, Rule, Table};
use crate::trees::tree::Tree;

/// XGBoost's least gain of a split.
const MIN_GAIN: f64 = 1e-6;
/// The least share that a class starts from, even one without rows.
const LEAST_PRIOR: f64 = 1e-6;
/// A refit grows one round in this many afresh.
const RENEWAL_PERIOD: usize = 4;
/// The most that a leaf moves a margin, which matters when its Hessian is near 0.
const LARGEST_STEP: f64 = 100.0;
/// Odds up to this do not overflow in the largest step.
const LARGEST_ODDS: f64 = 1e250;
/// Rows that one thread takes at a time.
const CHUNK: usize = 8192;

/// Fits all rounds, taking most splits from `previous` if there is one.
pub(super) fn boost(
    parameters: &BoostedTrees,
    table: &Table,
    previous: Option<&BoostedTreesModel>,
    context: &Context,
) -> Result<BoostedTreesModel> {
    let intercepts = intercepts(table, parameters.start_from_prior);
    let (rounds, outputs, rows) = (parameters.round_count(), intercepts.len(), table.nrows());
    let bytes = rows as u128 * (outputs * size_of::<f64>()) as u128;
    context.budget().require(format_args!("a table of {rows} x {outputs} margins"), bytes)?;
    let mut odds: Vec<_> = intercepts.iter().map(|margin| vec![margin.exp(); rows]).collect();
    let ensemble =
        Ensemble::new(intercepts, table.width(), rounds.saturating_mul(outputs), context)?;
    let refits = previous.map_or(0, |previous| previous.refits.wrapping_add(1));
    let mut model = BoostedTreesModel::new(ensemble, parameters.depth(), refits);

    let booster = Booster::new(parameters, table, outputs, context)?;
    let task = context.task("boosting", rounds);
    let mut odds_sums = vec![0.0; if outputs > 1 { rows } else { 0 }];
    for round in 0..rounds {
        sum_odds(&odds, &mut odds_sums);
        let is_renewed = round % RENEWAL_PERIOD == refits % RENEWAL_PERIOD;
        let step = |(output, odds): (usize, &mut Vec<f64>)| {
            let place = round * outputs + output;
            let old_tree = previous.and_then(|previous| previous.ensemble.trees.get(place));
            let guide = old_tree.filter(|tree| !is_renewed && tree.leaf_count() > 1);
            booster.step(output, odds, &odds_sums, booster.grower.seed().nth(place), guide)
        };
        let trees: Vec<_> = odds.par_iter_mut().enumerate().map(step).collect::<Result<_>>()?;
        trees.into_iter().for_each(|(tree, rules)| model.push(tree, &rules));
        task.advance(1)?;
    }
    Ok(model)
}

/// The starting margins: the log-odds of the second of two classes, or else one for each class.
fn intercepts(table: &Table, from_prior: bool) -> Vec<f64> {
    let mut weights = vec![0.0; table.class_count];
    table.labels.iter().zip(&table.weights).for_each(|(&class, weight)| weights[class] += weight);
    let total: f64 = weights.iter().sum();
    let margin =
        |weight: f64| if from_prior { (weight / total).max(LEAST_PRIOR).ln() } else { 0.0 };
    match *weights {
        [negative, positive] => vec![margin(positive) - margin(negative)],
        _ => weights.into_iter().map(margin).collect(),
    }
}

/// The denominator of each row's softmax.
fn sum_odds(odds: &[Vec<f64>], sums: &mut [f64]) {
    sums.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, sums)| {
        sums.fill(0.0);
        for odds in odds {
            sums.iter_mut().zip(&odds[chunk * CHUNK..]).for_each(|(sum, odds)| *sum += odds);
        }
    });
}

struct Booster<'a> {
    parameters: &'a BoostedTrees,
    table: &'a Table,
    grower: Grower<'a>,
    rounding: Rounding,
}

impl<'a> Booster<'a> {
    fn new(
        parameters: &'a BoostedTrees,
        table: &'a Table,
        outputs: usize,
        context: &'a Context,
    ) -> Result<Self> {
        let width = table.varying_width();
        let share = (parameters.column_share * width as f64).ceil() as usize;
        let plan = Plan {
            max_depth: parameters.depth(),
            min_cover: parameters.min_child_weight,
            min_gain: Some(MIN_GAIN),
            columns_per_split: share.max(parameters.min_columns).min(width),
            random_cuts: false,
            inherits_dense: true,
            concurrent_trees: outputs,
        };
        let grower = Grower::new(table, plan, context);
        grower.check_budget(2)?;
        let rounding = Rounding::for_total(table.weights.iter().sum());
        Ok(Self { parameters, table, grower, rounding })
    }

    /// Grows one output's tree, and moves its `odds` by the leaves.
    ///
    /// Odds are exp(margin): keeping them takes an exponential per leaf, not one per row.
    fn step(
        &self,
        output: usize,
        odds: &mut [f64],
        odds_sums: &[f64],
        seed: Seed,
        guide: Option<&Tree>,
    ) -> Result<(Tree, Vec<Rule>)> {
        let &BoostedTrees { learning_rate, lambda, gamma, .. } = self.parameters;
        let pairs = self.gradients(output, odds, odds_sums);
        let mut rows: Vec<_> = (0..odds.len() as u32).collect();
        let criterion = Newton { pairs: &pairs, lambda, is_gini: false };
        let mut grown = self.grower.grow(&criterion, &mut rows, seed, guide)?;
        grown.prune(gamma);
        let tree = grown.finish(|leaf| {
            let [g, h] = leaf.total;
            let value = (-learning_rate * g / (h + lambda)).clamp(-LARGEST_STEP, LARGEST_STEP);
            let factor = value.exp();
            for &row in &rows[leaf.rows.clone()] {
                let odds = &mut odds[row as usize];
                *odds = (*odds * factor).clamp(LARGEST_ODDS.recip(), LARGEST_ODDS);
            }
            [(output, value)]
        });
        Ok((tree, grown.rules()))
    }

    /// Each row's weighted gradient p − y and Hessian p (1 − p), for one output.
    fn gradients(&self, output: usize, odds: &[f64], odds_sums: &[f64]) -> Vec<[f64; 2]> {
        // XGBoost doubles the Hessian of softmax, since all classes move at once.
        let (class, curvature) = if odds_sums.is_empty() { (1, 1.0) } else { (output, 2.0) };
        let rounding = self.rounding;
        let (labels, weights) = (&self.table.labels, &self.table.weights);
        let pair = move |odds: f64, sum: f64, label: usize, weight: f64| {
            let p = odds / sum;
            let (g, h) = (p - f64::from(label == class), curvature * p * (1.0 - p));
            [rounding.nearest(weight * g), rounding.positive(weight * h)]
        };
        let mut pairs = vec![[0.0; 2]; odds.len()];
        pairs.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, pairs)| {
            let span = chunk * CHUNK..chunk * CHUNK + pairs.len();
            let (odds, sums) = (&odds[span.clone()], odds_sums.get(span.clone()));
            let (labels, weights) = (&labels[span.clone()], &weights[span]);
            vectorised(
                #[inline(always)]
                || {
                    for (row, out) in pairs.iter_mut().enumerate() {
                        let sum = sums.map_or(1.0 + odds[row], |sums| sums[row]);
                        *out = pair(odds[row], sum, labels[row], weights[row]);
                    }
                },
            );
        });
        pairs
    }
}
