//! The variables of the dual problem, and the choice of those to work on.

/// Coefficients `c = y * alpha` within their bounds and of constant sum, and their residuals
/// `y - K c`, which are the gradient of the objective that is maximised.
#[derive(Clone, Debug)]
pub(super) struct Dual {
    pub(super) coefficients: Vec<f64>,
    pub(super) residuals: Vec<f64>,
    pub(super) lower: Vec<f64>,
    pub(super) upper: Vec<f64>,
}

/// The highest residual of a coefficient that can rise, and the lowest of one that can fall.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extremes {
    highest: f64,
    lowest: f64,
}

impl Extremes {
    /// The violation of the optimality conditions; at most 0 at the optimum.
    pub(super) fn gap(self) -> f64 {
        self.highest - self.lowest
    }
}

impl Dual {
    /// All coefficients at 0, with no room to move yet.
    pub(super) fn new(signs: &[f64]) -> Self {
        let zeros = vec![0.0; signs.len()];
        Self {
            coefficients: zeros.clone(),
            residuals: signs.to_vec(),
            lower: zeros.clone(),
            upper: zeros,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.coefficients.len()
    }

    pub(super) fn can_rise(&self, row: usize) -> bool {
        self.coefficients[row] < self.upper[row]
    }

    pub(super) fn can_fall(&self, row: usize) -> bool {
        self.coefficients[row] > self.lower[row]
    }

    fn is_free(&self, row: usize) -> bool {
        self.can_rise(row) & self.can_fall(row)
    }

    /// The problem in which only `rows` may change.
    pub(super) fn restrict(&self, rows: &[usize]) -> Self {
        let select = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        Self {
            coefficients: select(&self.coefficients),
            residuals: select(&self.residuals),
            lower: select(&self.lower),
            upper: select(&self.upper),
        }
    }

    /// Takes the coefficients of `rows` from `part`, and lists `(row, decrease)` for those changed.
    pub(super) fn adopt(&mut self, rows: &[usize], part: &Self) -> Vec<(usize, f64)> {
        let replace = |(&row, &new): (&usize, &f64)| {
            let old = std::mem::replace(&mut self.coefficients[row], new);
            (old != new).then_some((row, old - new))
        };
        rows.iter().zip(&part.coefficients).filter_map(replace).collect()
    }

    pub(super) fn extremes(&self) -> Extremes {
        let (mut highest, mut lowest) = (f64::NEG_INFINITY, f64::INFINITY);
        for (row, &residual) in self.residuals.iter().enumerate() {
            if residual > highest && self.can_rise(row) {
                highest = residual;
            }
            if residual < lowest && self.can_fall(row) {
                lowest = residual;
            }
        }
        Extremes { highest, lowest }
    }

    /// The rows that are part of some violating pair. Shrinking sets the others aside.
    pub(super) fn unsettled(&self, extremes: Extremes) -> Vec<usize> {
        self.rows_where(|row| {
            (self.can_rise(row) & (self.residuals[row] >= extremes.lowest))
                | (self.can_fall(row) & (self.residuals[row] <= extremes.highest))
        })
    }

    /// About `size` rows: the worst violators on each side, then free rows, of which those that
    /// came first in the `previous` set are kept if not all fit.
    pub(super) fn working_set(&self, size: usize, previous: &[usize]) -> Vec<usize> {
        if self.len() <= size {
            return (0..self.len()).collect();
        }
        let mut kept = self.rows_where(|row| self.is_free(row));
        if kept.len() > size * 3 / 4 {
            kept = previous.iter().copied().filter(|&row| self.is_free(row)).collect();
            kept.truncate(size / 2);
        }
        let mut taken = vec![false; self.len()];
        kept.iter().for_each(|&row| taken[row] = true);

        let each_side = (size - kept.len()) / 2;
        let rising = self.lowest_rows(each_side, -1.0, |row| !taken[row] & self.can_rise(row));
        rising.iter().for_each(|&row| taken[row] = true);
        let falling = self.lowest_rows(each_side, 1.0, |row| !taken[row] & self.can_fall(row));
        [rising, falling, kept].concat()
    }

    /// The `count` eligible rows of lowest `sign * residual`.
    fn lowest_rows(&self, count: usize, sign: f64, eligible: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut rows = self.rows_where(eligible);
        if rows.len() > count {
            let key = |row: usize| sign * self.residuals[row];
            rows.select_nth_unstable_by(count, |&a, &b| key(a).total_cmp(&key(b)).then(a.cmp(&b)));
            rows.truncate(count);
            rows.sort_unstable();
        }
        rows
    }

    fn rows_where(&self, holds: impl Fn(usize) -> bool) -> Vec<usize> {
        // Written without a branch, which would be mispredicted for every other row.
        let (mut rows, mut count) = (vec![0; self.len()], 0);
        for row in 0..self.len() {
            rows[count] = row;
            count += usize::from(holds(row));
        }
        rows.truncate(count);
        rows
    }

    /// The mean residual of the free rows, or with none the middle of the range that is allowed.
    pub(super) fn intercept(&self) -> f64 {
        let free = self.rows_where(|row| self.is_free(row));
        if free.is_empty() {
            let extremes = self.extremes();
            return extremes.highest.midpoint(extremes.lowest);
        }
        free.iter().map(|&row| self.residuals[row]).sum::<f64>() / free.len() as f64
    }
}
