//! The one-class dual problem, which differs from the two-class one only in where it starts.

use qmal_core::{Context, Result};

use super::cache::RowCache;
use super::dual::Dual;
use super::{PROGRESS_STEPS, Problem, Smo, Solution};
use crate::svm::GramParts;

impl Smo {
    /// Minimises `a'Ka / 2`, where `0 <= a[i] <= weights[i]` and the `a[i]` sum to a `share` of the
    /// weights. The intercept is `-rho`.
    pub(in crate::svm) fn run_one_class(
        &self,
        gram: &dyn GramParts,
        weights: &[f64],
        share: f64,
        context: &Context,
    ) -> Result<Solution> {
        let (rows, weights) = (weights.len(), weights.to_vec());
        // Without labels, the objective has no linear part.
        let problem =
            Problem { gram, members: (0..rows).collect(), signs: vec![0.0; rows], weights };
        let mut dual = Dual { upper: problem.weights.clone(), ..Dual::new(&problem.signs) };
        // Steps keep the sum, so the first rows start with all of it.
        let (mut left, mut changes) = (share * problem.weights.iter().sum::<f64>(), Vec::new());
        for (row, &weight) in problem.weights.iter().enumerate() {
            dual.coefficients[row] = weight.min(left);
            changes.extend((left > 0.0).then_some((row, -dual.coefficients[row])));
            left -= dual.coefficients[row];
        }
        let mut cache = RowCache::new(gram, &problem.members, Self::cache_bytes(rows, context));
        cache.add_to(&mut dual.residuals, &changes, &context.clone().with_observer(()))?;
        let task = context.task("support vectors", PROGRESS_STEPS);
        self.converge(&problem, &mut dual, &mut cache, &task, context)
    }
}
