//! The innermost loop: steps on two coefficients at a time, within one working set.

use pulp::{Arch, Simd, WithSimd};

use super::dual::Dual;

/// The most rows in a working set. Their Gram matrix stays near the core.
pub(super) const MAX_WORKING_SET: usize = 512;

/// Stands in for a curvature that is not positive, as an indefinite kernel or equal rows give.
const LEAST_CURVATURE: f64 = 1e-12;

/// Keeps a row out of a search. Finite, so that a row number can be written into it.
const BARRED: f64 = f64::MAX / 4.0;

/// The lowest bits of a searched value carry its row, so that one `max` finds both.
const ROW_BITS: u64 = MAX_WORKING_SET.next_power_of_two() as u64 - 1;

/// The length of a row of a working set's Gram matrix: whole vectors on every instruction set.
pub(super) fn padded(rows: usize) -> usize {
    rows.next_multiple_of(8)
}

/// Improves `dual` until its gap is at most `target` or `limit` steps are done, and counts them.
///
/// `gram` has [`padded`] rows. Pairs are chosen by the second-order rule of Fan, Chen and Lin.
pub(super) fn take_steps(dual: &mut Dual, gram: &[f64], target: f64, limit: usize) -> usize {
    Arch::new().dispatch(Steps { dual, gram, target, limit })
}

struct Steps<'a> {
    dual: &'a mut Dual,
    gram: &'a [f64],
    target: f64,
    limit: usize,
}

impl WithSimd for Steps<'_> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let Self { dual, gram, target, limit } = self;
        let width = padded(dual.len());
        let row = |row: usize| &gram[row * width..][..width];
        let mut search = Search::new(dual, gram);
        let (mut rising, mut lowest) = search.update(simd, 0.0, row(0), row(0));
        for done in 0..limit {
            let gap = search.residuals[rising] - search.residuals[lowest];
            let movable = search.rise_bar[rising] == 0.0 && search.fall_bar[lowest] == 0.0;
            if !(movable && gap > target) {
                return done;
            }
            let falling = search.best_partner(simd, rising, row(rising));
            let slope = search.residuals[rising] - search.residuals[falling];
            let curvature =
                search.diagonal[rising] + search.diagonal[falling] - 2.0 * row(rising)[falling];
            if !(slope > 0.0 && search.fall_bar[falling] == 0.0) {
                return done;
            }
            let step = shift(dual, rising, falling, slope / curvature.max(LEAST_CURVATURE));
            search.set_bars(dual, rising);
            search.set_bars(dual, falling);
            (rising, lowest) = search.update(simd, step, row(rising), row(falling));
        }
        limit
    }
}

/// Moves up to `wanted` from one coefficient to another, landing exactly on a bound that stops it.
#[inline(always)]
fn shift(dual: &mut Dual, rising: usize, falling: usize, wanted: f64) -> f64 {
    let Dual { coefficients, lower, upper, .. } = dual;
    let room_above = upper[rising] - coefficients[rising];
    let room_below = coefficients[falling] - lower[falling];
    let step = wanted.min(room_above).min(room_below);
    coefficients[rising] =
        if step == room_above { upper[rising] } else { coefficients[rising] + step };
    coefficients[falling] =
        if step == room_below { lower[falling] } else { coefficients[falling] - step };
    step
}

/// What the two searches of a step read, padded to whole vectors.
struct Search {
    rows: usize,
    numbers: Vec<u64>,
    residuals: Vec<f64>,
    diagonal: Vec<f64>,
    /// 0 where the coefficient can rise, and [`BARRED`] elsewhere.
    rise_bar: Vec<f64>,
    /// 0 where the coefficient can fall, and [`BARRED`] elsewhere.
    fall_bar: Vec<f64>,
}

impl Search {
    fn new(dual: &Dual, gram: &[f64]) -> Self {
        let (rows, width) = (dual.len(), padded(dual.len()));
        let mut search = Self {
            rows,
            numbers: (0..width as u64).collect(),
            residuals: vec![0.0; width],
            diagonal: vec![0.0; width],
            rise_bar: vec![BARRED; width],
            fall_bar: vec![BARRED; width],
        };
        for row in 0..rows {
            search.residuals[row] = dual.residuals[row];
            search.diagonal[row] = gram[row * width + row];
            search.set_bars(dual, row);
        }
        search
    }

    #[inline(always)]
    fn set_bars(&mut self, dual: &Dual, row: usize) {
        self.rise_bar[row] = if dual.can_rise(row) { 0.0 } else { BARRED };
        self.fall_bar[row] = if dual.can_fall(row) { 0.0 } else { BARRED };
    }

    /// Applies a step to the residuals, and finds the rows of the new extremes.
    #[inline(always)]
    fn update<S: Simd>(
        &mut self,
        simd: S,
        step: f64,
        rose: &[f64],
        fell: &[f64],
    ) -> (usize, usize) {
        let residuals = S::as_mut_simd_f64s(&mut self.residuals).0;
        let count = residuals.len();
        let numbers = &S::as_simd_u64s(&self.numbers).0[..count];
        let (rose, fell) = (vectors::<S>(rose, count), vectors::<S>(fell, count));
        let rise_bar = vectors::<S>(&self.rise_bar, count);
        let fall_bar = vectors::<S>(&self.fall_bar, count);

        let step = simd.splat_f64s(step);
        let (mut highest, mut lowest) = (simd.splat_f64s(f64::MIN), simd.splat_f64s(f64::MAX));
        for at in 0..count {
            let change = simd.mul_f64s(step, simd.sub_f64s(rose[at], fell[at]));
            let residual = simd.sub_f64s(residuals[at], change);
            residuals[at] = residual;
            let residual = numbered(simd, residual, numbers[at]);
            highest = simd.max_f64s(highest, simd.sub_f64s(residual, rise_bar[at]));
            lowest = simd.min_f64s(lowest, simd.add_f64s(residual, fall_bar[at]));
        }
        (self.row_of(simd.reduce_max_f64s(highest)), self.row_of(simd.reduce_min_f64s(lowest)))
    }

    /// The row whose fall, with the rise of `rising`, gains most: `slope^2 / curvature`.
    #[inline(always)]
    fn best_partner<S: Simd>(&self, simd: S, rising: usize, values: &[f64]) -> usize {
        let numbers = S::as_simd_u64s(&self.numbers).0;
        let count = numbers.len();
        let (values, diagonal) = (vectors::<S>(values, count), vectors::<S>(&self.diagonal, count));
        let residuals = vectors::<S>(&self.residuals, count);
        let fall_bar = vectors::<S>(&self.fall_bar, count);

        let own_residual = simd.splat_f64s(self.residuals[rising]);
        let own_value = simd.splat_f64s(self.diagonal[rising]);
        let (zero, least) = (simd.splat_f64s(0.0), simd.splat_f64s(LEAST_CURVATURE));
        let mut best = zero;
        for at in 0..count {
            let slope = simd.sub_f64s(own_residual, simd.add_f64s(residuals[at], fall_bar[at]));
            let slope = simd.max_f64s(slope, zero);
            let twice = simd.add_f64s(values[at], values[at]);
            let curvature = simd.sub_f64s(simd.add_f64s(own_value, diagonal[at]), twice);
            let gain = simd.div_f64s(simd.mul_f64s(slope, slope), simd.max_f64s(curvature, least));
            best = simd.max_f64s(best, numbered(simd, gain, numbers[at]));
        }
        self.row_of(simd.reduce_max_f64s(best))
    }

    /// The row that [`numbered`] wrote. If a barred value won, any row: the caller checks the bars.
    #[inline(always)]
    fn row_of(&self, value: f64) -> usize {
        ((value.to_bits() & ROW_BITS) as usize).min(self.rows - 1)
    }
}

#[inline(always)]
fn vectors<S: Simd>(values: &[f64], count: usize) -> &[S::f64s] {
    &S::as_simd_f64s(values).0[..count]
}

#[inline(always)]
fn numbered<S: Simd>(simd: S, values: S::f64s, rows: S::u64s) -> S::f64s {
    let high_bits = simd.and_u64s(simd.transmute_u64s_f64s(values), simd.splat_u64s(!ROW_BITS));
    simd.transmute_f64s_u64s(simd.or_u64s(high_bits, rows))
}
