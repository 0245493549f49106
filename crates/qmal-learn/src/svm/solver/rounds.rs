//! The outer loop: choose a part of the problem, solve it, and update all residuals at once.

use qmal_core::{Context, Error, Result};

use super::StopReason;
use super::cache::RowCache;
use super::dual::Dual;
use super::steps::{MAX_WORKING_SET, take_steps};
use crate::svm::combine::vectorised;

/// Early guesses are poor and each row that moves costs a kernel row, so sets start small.
const FIRST_WORKING_SET: usize = 64;
/// A set grows only if one of its rows in this many has moved, so it stays small for few support vectors.
const GROWS_FROM_ONE_IN: usize = 4;

/// A working set is left at this share of the whole gap, or after so many steps a row.
const WORKING_SET_PROGRESS: f64 = 0.1;
const STEPS_PER_ROW: usize = 100;

/// A shrunken problem is left at this share of the whole gap, to look at the other rows again.
const SHRUNKEN_PROGRESS: f64 = 0.01;

/// One run of the solver towards one optimum.
pub(super) struct Rounds<'a> {
    pub(super) context: &'a Context,
    pub(super) steps_left: usize,
    /// Hears of the gap before each round.
    pub(super) report: &'a mut dyn FnMut(f64) -> Result<()>,
    /// The Gram matrix of the working set.
    pub(super) square: Vec<f64>,
}

impl Rounds<'_> {
    /// Brings the gap of `dual` down to `target`. Shrunken problems may cache `spare_bytes`.
    pub(super) fn solve(
        &mut self,
        dual: &mut Dual,
        cache: &mut RowCache<'_>,
        target: f64,
        spare_bytes: usize,
    ) -> Result<StopReason> {
        let is_cold = dual.coefficients.iter().all(|&coefficient| coefficient == 0.0);
        let is_large = dual.len() > MAX_WORKING_SET;
        let mut size = if is_cold && is_large { FIRST_WORKING_SET } else { MAX_WORKING_SET };
        let mut rows = Vec::new();
        loop {
            let extremes = dual.extremes();
            let gap = extremes.gap();
            (self.report)(gap)?;
            if gap <= target {
                return Ok(StopReason::Converged);
            }
            if self.steps_left == 0 {
                return Ok(StopReason::StepLimit);
            }
            let unsettled = dual.unsettled(extremes);
            let changes = if (MAX_WORKING_SET..=dual.len() / 2).contains(&unsettled.len()) {
                let mut part = dual.restrict(&unsettled);
                let mut shorter_rows = RowCache::new(cache, &unsettled, spare_bytes / 2);
                let target = target.max(gap * SHRUNKEN_PROGRESS);
                self.solve(&mut part, &mut shorter_rows, target, spare_bytes / 2)?;
                dual.adopt(&unsettled, &part)
            } else {
                rows = dual.working_set(size, &rows);
                let is_whole = rows.len() == dual.len();
                let share = if is_whole { 0.0 } else { WORKING_SET_PROGRESS };
                let part = self.improve(dual, cache, &rows, target.max(gap * share))?;
                let changes = dual.adopt(&rows, &part);
                if changes.len() >= size / GROWS_FROM_ONE_IN {
                    size = MAX_WORKING_SET.min(size * 2);
                }
                changes
            };
            if changes.is_empty() {
                return Ok(StopReason::Stalled);
            }
            cache.add_to(&mut dual.residuals, &changes, self.context)?;
            check_finite(&dual.residuals)?;
        }
    }

    fn improve(
        &mut self,
        dual: &Dual,
        cache: &RowCache<'_>,
        rows: &[usize],
        target: f64,
    ) -> Result<Dual> {
        cache.square(rows, &mut self.square, self.context)?;
        check_finite(&self.square)?;
        let mut part = dual.restrict(rows);
        let limit = self.steps_left.min(STEPS_PER_ROW * MAX_WORKING_SET);
        self.steps_left -= take_steps(&mut part, &self.square, target, limit);
        Ok(part)
    }
}

fn check_finite(values: &[f64]) -> Result<()> {
    // Without an early exit the loop is vectorised.
    let faults = vectorised(
        #[inline(always)]
        || values.iter().filter(|value| !value.is_finite()).count(),
    );
    if faults == 0 {
        return Ok(());
    }
    Err(Error::malformed("Gram matrix", "its values, times C, are not all finite"))
}
