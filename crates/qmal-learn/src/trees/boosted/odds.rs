//! What the trees so far say of each training row, and the gradients of the loss there.

use qmal_core::{Context, Result};
use rayon::prelude::*;

use crate::svm::vectorised;
use crate::trees::grow::{Binned, Rounding};

/// The least share that a class starts from, even one without rows.
const LEAST_PRIOR: f64 = 1e-6;
/// Odds up to this do not overflow in the largest step.
const LARGEST_ODDS: f64 = 1e250;
/// Rows that one thread takes at a time.
const CHUNK: usize = 8192;

/// The starting margins: the log-odds of the second of two classes, or else one for each class.
pub(super) fn intercepts(binned: &Binned, from_prior: bool) -> Vec<f64> {
    let mut weights = vec![0.0; binned.class_count];
    binned.labels.iter().zip(&binned.weights).for_each(|(&class, weight)| weights[class] += weight);
    let total: f64 = weights.iter().sum();
    let margin =
        |weight: f64| if from_prior { (weight / total).max(LEAST_PRIOR).ln() } else { 0.0 };
    match *weights {
        [negative, positive] => vec![margin(positive) - margin(negative)],
        _ => weights.into_iter().map(margin).collect(),
    }
}

/// For each output, every row's odds at the start.
///
/// Odds are exp(margin): keeping them takes an exponential per leaf, not one per row.
pub(super) fn starting_odds(
    intercepts: &[f64],
    rows: usize,
    context: &Context,
) -> Result<Vec<Vec<f64>>> {
    let outputs = intercepts.len();
    let bytes = rows as u128 * size_of_val(intercepts) as u128;
    context.budget().require(format_args!("a table of {rows} x {outputs} margins"), bytes)?;
    Ok(intercepts.iter().map(|margin| vec![margin.exp(); rows]).collect())
}

/// Adds `step` to the margins of `rows`.
pub(super) fn add_to_margins(odds: &mut [f64], rows: &[u32], step: f64) {
    let factor = step.exp();
    for &row in rows {
        let odds = &mut odds[row as usize];
        *odds = (*odds * factor).clamp(LARGEST_ODDS.recip(), LARGEST_ODDS);
    }
}

/// The loss at the start of a round.
pub(super) struct Loss<'a> {
    binned: &'a Binned,
    pub(super) rounding: Rounding,
    /// The denominator of each row's softmax. Two classes need none.
    sums: Vec<f64>,
}

impl<'a> Loss<'a> {
    pub(super) fn new(binned: &'a Binned) -> Self {
        let sums = vec![0.0; if binned.class_count > 2 { binned.nrows() } else { 0 }];
        Self { binned, rounding: Rounding::for_total(binned.weights.iter().sum()), sums }
    }

    pub(super) fn move_to(&mut self, odds: &[Vec<f64>]) {
        self.sums.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, sums)| {
            sums.fill(0.0);
            for odds in odds {
                sums.iter_mut().zip(&odds[chunk * CHUNK..]).for_each(|(sum, odds)| *sum += odds);
            }
        });
    }

    /// The log-odds of an output's class against all others, for a row with these `odds` of it.
    pub(super) fn log_odds(&self, row: usize, odds: f64) -> f64 {
        (odds / self.sums.get(row).map_or(1.0, |sum| sum - odds)).ln()
    }

    /// Each row's weighted gradient p − y and Hessian p (1 − p), for one output.
    pub(super) fn gradients(&self, output: usize, odds: &[f64]) -> Vec<[f64; 2]> {
        // XGBoost doubles the Hessian of softmax, since all classes move at once.
        let (class, curvature) = if self.sums.is_empty() { (1, 1.0) } else { (output, 2.0) };
        let rounding = self.rounding;
        let (labels, weights) = (&self.binned.labels, &self.binned.weights);
        let pair = move |odds: f64, sum: f64, label: usize, weight: f64| {
            let p = odds / sum;
            let (g, h) = (p - f64::from(label == class), curvature * p * (1.0 - p));
            [rounding.nearest(weight * g), rounding.positive(weight * h)]
        };
        let mut pairs = vec![[0.0; 2]; odds.len()];
        pairs.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, pairs)| {
            let span = chunk * CHUNK..chunk * CHUNK + pairs.len();
            let (odds, sums) = (&odds[span.clone()], self.sums.get(span.clone()));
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
