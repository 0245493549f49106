//! A grove's votes, taken apart by feature.

use ndarray::{Array1, Array2};
use qmal_core::{Context, Error, Features, Result, Row};
use rayon::prelude::*;

use super::{WideGrove, WideTensor};
use crate::rfot::explanation::{Parts, sign};
use crate::rfot::{Condition, Evidence, Span};

impl WideGrove {
    /// Adds to each row's `parts` those of this grove's votes for `leader`, less its votes for others.
    pub(in crate::rfot) fn take_apart(
        &self,
        rows: &Features,
        leader: Option<usize>,
        parts: &mut [Parts],
        context: &Context,
    ) -> Result<()> {
        let signs = Array1::from_shape_fn(self.intercepts.len(), |class| sign(class, leader));
        let tensors: Vec<_> = self.tensors.iter().map(|each| Signed::new(each, &signs)).collect();
        let mut base = signs.dot(&Array1::from(self.intercepts.clone())) - self.tree_weight;
        base += tensors.iter().map(|tensor| tensor.at_mean.sum()).sum::<f64>();

        // The trees' shares sum to 1, so what the leader gains, the others lose.
        if let Some(leader) = leader {
            let lacking = || Error::malformed("grove of a forest", "its trees have no covers");
            let shap = self.trees.shap(leader).ok_or_else(lacking)?;
            base += 2.0 * self.tree_weight * shap.base();
            let values = shap.values(rows, &context.clone().with_observer(()))?;
            for (parts, values) in parts.iter_mut().zip(values.outer_iter()) {
                for (&column, value) in shap.columns().iter().zip(values) {
                    let condition = Condition { column, bin: Span::default() };
                    parts.add(Evidence { condition, weight: 2.0 * self.tree_weight * value });
                }
            }
        }
        parts.par_iter_mut().enumerate().for_each(|(row, parts)| {
            parts.base += base;
            tensors.iter().for_each(|tensor| tensor.take_apart(rows.row(row), parts));
        });
        Ok(())
    }
}

/// A tensor whose components vote for one class and against the others.
struct Signed<'a> {
    tensor: &'a WideTensor,
    log_ratios: Array2<f64>,
    /// Each component's signed votes on a row that is in each far bin by the pool's share.
    at_mean: Array1<f64>,
}

impl<'a> Signed<'a> {
    fn new(tensor: &'a WideTensor, signs: &Array1<f64>) -> Self {
        let log_ratios = tensor.ratios.mapv(|ratio| f64::from(ratio).ln());
        let shares = Array1::from_iter(tensor.cuts.iter().map(|cut| f64::from(cut.share)));
        let base = Array1::from_iter(tensor.base.iter().map(|&base| f64::from(base)));
        let at_mean =
            signs.dot(&tensor.weights.mapv(f64::from)) * base * shares.dot(&log_ratios).exp();
        Self { tensor, log_ratios, at_mean }
    }

    /// The logarithm of a loading is a sum with a term for each cut. The change of the loading from
    /// the mean row is shared out in proportion to the changes of those terms.
    fn take_apart(&self, row: Row<'_>, parts: &mut Parts) {
        let cuts = || self.tensor.cuts.iter().map(|cut| (cut, row.get(cut.column)));
        let moves = cuts().map(|(cut, value)| f64::from(cut.is_far(value)) - f64::from(cut.share));
        let moves = Array1::from_iter(moves);
        let mut changes = Array1::<f64>::zeros(self.at_mean.len());
        moves
            .iter()
            .zip(self.log_ratios.rows())
            .for_each(|(&by, logs)| changes.scaled_add(by, &logs));
        let slope = |change: f64| if change == 0.0 { 1.0 } else { change.exp_m1() / change };
        let weights = self.log_ratios.dot(&(changes.mapv(slope) * &self.at_mean)) * moves;
        for ((cut, value), weight) in cuts().zip(weights) {
            let condition = Condition { column: cut.column, bin: cut.span(value) };
            parts.add(Evidence { condition, weight });
        }
    }
}
