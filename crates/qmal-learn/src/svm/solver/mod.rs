//! Sequential minimal optimisation of the two-class dual problem.
//!
//! Steps on pairs of coefficients (`steps`) run within a small working set. Between sets
//! (`rounds`) the residuals of all rows are updated at once, from kernel rows that are computed
//! in batches and kept in a `cache`.

mod cache;
mod dual;
mod one_class;
mod rounds;
mod steps;

use ndarray::ArrayView2;
use qmal_core::{Context, Error, Result, ensure};
use qmal_runtime::Task;
use serde::{Deserialize, Serialize};

use self::cache::{RowCache, gather};
use self::dual::Dual;
use self::rounds::Rounds;
use self::steps::MAX_WORKING_SET;
use super::GramParts;

/// The steps of a [`Task`] that one solution takes.
pub(super) const PROGRESS_STEPS: usize = 100;

/// The gap when all coefficients are 0.
const FIRST_GAP: f64 = 2.0;

/// Residuals are about 1, and the searches compare all but their lowest bits.
const LEAST_TOLERANCE: f64 = 1e-12;

/// The solver of the two-class problem: maximise `y'c - c'Kc / 2` over `c = y * alpha`, where
/// `sum(c) = 0` and `0 <= alpha[i] <= C * weight[i]`.
///
/// `K` must be symmetric. If it is indefinite, the result is a stationary point.
///
/// ```
/// use ndarray::array;
/// use qmal_core::Context;
/// use qmal_learn::svm::{Smo, StopReason};
///
/// let gram = array![[1.0, 0.5], [0.5, 1.0]];
/// let solution = Smo::default().solve(gram.view(), &[true, false], &[10.0; 2], &Context::default())?;
/// assert_eq!(solution.coefficients, [2.0, -2.0]);
/// assert_eq!(solution.stop, StopReason::Converged);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Smo {
    /// The violation of the optimality conditions at which to stop, as in LIBSVM: 0.001 by default.
    pub tolerance: f64,
    /// The most steps on a pair of coefficients. By default 1,000 a row, and at least 20 million.
    pub max_steps: Option<usize>,
}

impl Default for Smo {
    fn default() -> Self {
        Self { tolerance: 1e-3, max_steps: None }
    }
}

/// The margin of a row `x` is `sum(coefficients[i] * K(x, i)) + intercept`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// `y * alpha` for each row; 0 unless it is a support vector.
    pub coefficients: Vec<f64>,
    /// The constant term.
    pub intercept: f64,
    /// The value of the dual objective.
    pub objective: f64,
    /// The number of steps on a pair of coefficients.
    pub steps: usize,
    /// Why the solver stopped.
    pub stop: StopReason,
}

/// Why the solver stopped, from the best reason to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The optimality conditions hold within the tolerance.
    Converged,
    /// Rounding left no step that changes a coefficient.
    Stalled,
    /// [`Smo::max_steps`] were taken.
    StepLimit,
}

impl StopReason {
    /// The reason in words.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::Stalled => "stalled",
            Self::StepLimit => "step limit",
        }
    }
}

/// Two classes among the rows of a Gram matrix.
pub(super) struct Problem<'a> {
    pub(super) gram: &'a dyn GramParts,
    /// The rows that take part. The other fields follow this order.
    pub(super) members: Vec<usize>,
    /// 1 or -1; 0 in a one-class problem.
    pub(super) signs: Vec<f64>,
    pub(super) weights: Vec<f64>,
}

impl Smo {
    /// Solves for a precomputed Gram matrix, with `bounds[i] = C * weight[i]`.
    pub fn solve(
        &self,
        gram: ArrayView2<'_, f64>,
        is_positive: &[bool],
        bounds: &[f64],
        context: &Context,
    ) -> Result<Solution> {
        Ok(self.solve_path(gram, is_positive, bounds, &[1.0], context)?.remove(0))
    }

    /// Solves for each of `c_values`, starting from the solution for the next smaller one.
    pub fn solve_path(
        &self,
        gram: ArrayView2<'_, f64>,
        is_positive: &[bool],
        weights: &[f64],
        c_values: &[f64],
        context: &Context,
    ) -> Result<Vec<Solution>> {
        let rows = is_positive.len();
        self.check(rows, context)?;
        super::kernel::check_shape(gram, rows, rows)?;
        ensure::length("weights", rows, weights.len())?;
        weights.iter().try_for_each(|&weight| ensure::non_negative("a row's weight", weight))?;
        c_values.iter().try_for_each(|&c| ensure::positive("C", c))?;
        let has =
            |side| is_positive.iter().zip(weights).any(|(&is, &weight)| is == side && weight > 0.0);
        if !(has(true) && has(false)) {
            let found =
                [(true, "positive"), (false, "negative")].into_iter().find(|side| has(side.0));
            return Err(Error::TooFewClasses { found: found.map(|side| side.1.to_owned()) });
        }
        // The transpose of a symmetric matrix is the same matrix, so column-major needs no copy.
        let gram = if gram.t().is_standard_layout() { gram.reversed_axes() } else { gram };
        let gram = gram.as_standard_layout();
        let problem = Problem {
            gram: &WholeGram(gram.view()),
            members: (0..rows).collect(),
            signs: is_positive.iter().map(|&is| if is { 1.0 } else { -1.0 }).collect(),
            weights: weights.to_vec(),
        };
        let task = context.task("solving", c_values.len() * PROGRESS_STEPS);
        self.run(&problem, c_values, &task, context)
    }

    /// The memory that a problem of `rows` needs beside its row cache.
    pub(super) fn working_bytes(rows: usize) -> usize {
        const VECTORS: usize = 32;
        (2 * rows.min(MAX_WORKING_SET).pow(2) + VECTORS * rows) * size_of::<f64>()
    }

    pub(super) fn check(&self, rows: usize, context: &Context) -> Result<()> {
        if !(LEAST_TOLERANCE..=1.0).contains(&self.tolerance) {
            let expected = format_args!("from {LEAST_TOLERANCE:e} to 1");
            return Err(Error::parameter("the tolerance", self.tolerance, expected));
        }
        ensure::at_least("the step limit", self.max_steps.unwrap_or(1), 1)?;
        let what = format_args!("a support vector machine on {rows} rows");
        Ok(context.budget().require(what, Self::working_bytes(rows) as u128)?)
    }

    /// [`solve_path`](Self::solve_path) for a checked problem.
    pub(super) fn run(
        &self,
        problem: &Problem<'_>,
        c_values: &[f64],
        task: &Task<'_>,
        context: &Context,
    ) -> Result<Vec<Solution>> {
        let rows = problem.members.len();
        let mut cache =
            RowCache::new(problem.gram, &problem.members, Self::cache_bytes(rows, context));
        let mut dual = Dual::new(&problem.signs);
        let mut order: Vec<_> = (0..c_values.len()).collect();
        order.sort_by(|&a, &b| c_values[a].total_cmp(&c_values[b]));
        let mut solutions = Vec::new();
        for at in order {
            problem.set_bounds(&mut dual, c_values[at])?;
            solutions.push((at, self.converge(problem, &mut dual, &mut cache, task, context)?));
        }
        solutions.sort_by_key(|&(at, _)| at);
        Ok(solutions.into_iter().map(|(_, solution)| solution).collect())
    }

    /// Half of the spare memory. The caches of shrunken problems share the rest.
    fn cache_bytes(rows: usize, context: &Context) -> usize {
        context.budget().as_bytes().saturating_sub(Self::working_bytes(rows)) / 2
    }

    /// Takes `dual` from where it is to the optimum.
    fn converge(
        &self,
        problem: &Problem<'_>,
        dual: &mut Dual,
        cache: &mut RowCache<'_>,
        task: &Task<'_>,
        context: &Context,
    ) -> Result<Solution> {
        let max_steps = self.max_steps.unwrap_or((dual.len() * 1000).max(20_000_000));
        let spare_bytes = Self::cache_bytes(dual.len(), context) / 2;
        // A bar for each batch of kernel rows would only flicker.
        let silent = context.clone().with_observer(());
        let mut reported = 0;
        let mut report = |gap: f64| {
            let reached = self.progress(gap).max(reported);
            Ok(task.advance(reached - std::mem::replace(&mut reported, reached))?)
        };
        let mut rounds = Rounds {
            context: &silent,
            steps_left: max_steps,
            report: &mut report,
            square: Vec::new(),
        };
        let stop = rounds.solve(dual, cache, self.tolerance, spare_bytes)?;
        let solution = problem.solution(dual, max_steps - rounds.steps_left, stop);
        report(0.0).map(|()| solution)
    }

    /// How far a gap is from the first to the last, on a log scale.
    fn progress(&self, gap: f64) -> usize {
        let share = (FIRST_GAP / gap.max(self.tolerance)).log(FIRST_GAP / self.tolerance);
        (share * PROGRESS_STEPS as f64) as usize
    }
}

impl Problem<'_> {
    fn set_bounds(&self, dual: &mut Dual, c: f64) -> Result<()> {
        for (row, (sign, weight)) in self.signs.iter().zip(&self.weights).enumerate() {
            ensure::non_negative("C times a row's weight", c * weight)?;
            let bound = sign * c * weight;
            (dual.lower[row], dual.upper[row]) = (bound.min(0.0), bound.max(0.0));
        }
        Ok(())
    }

    fn solution(&self, dual: &Dual, steps: usize, stop: StopReason) -> Solution {
        let term = |row: usize| dual.coefficients[row] * (self.signs[row] + dual.residuals[row]);
        Solution {
            coefficients: dual.coefficients.clone(),
            intercept: dual.intercept(),
            objective: (0..dual.len()).map(term).sum::<f64>() / 2.0,
            steps,
            stop,
        }
    }
}

/// A Gram matrix that is in memory, in row-major order.
pub(super) struct WholeGram<'a>(pub(super) ArrayView2<'a, f64>);

impl GramParts for WholeGram<'_> {
    fn fill(
        &self,
        rows: &[usize],
        columns: &[usize],
        out: &mut [&mut [f64]],
        _: &Context,
    ) -> Result<()> {
        let stored = rows.iter().filter_map(|&row| self.stored_row(row));
        gather(stored.zip(out.iter_mut().map(|out| &mut **out)).collect(), columns);
        Ok(())
    }

    fn stored_row(&self, row: usize) -> Option<&[f64]> {
        self.0.row(row).to_slice()
    }
}
