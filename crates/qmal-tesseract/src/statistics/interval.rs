//! Intervals that have a closed form.

use std::cmp::Ordering;

use qmal_core::metrics::Metrics;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// The upper quantile of a two-sided 95% interval.
pub(crate) const UPPER_QUANTILE: f64 = 0.975;

/// An interval for each headline figure that has one.
pub type Intervals = Metrics<Option<Interval>>;

/// A 95% confidence interval.
///
/// ```
/// use qmal_tesseract::statistics::Interval;
///
/// let interval = Interval::wilson(10, 10).unwrap();
/// assert!((interval.low - 0.7225).abs() < 1e-4 && interval.high == 1.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Interval {
    /// Wilson's interval for a proportion `p` of `n` trials:
    /// `(p + z^2/2n +- z sqrt(p (1 - p)/n + z^2/4n^2)) / (1 + z^2/n)`. No trials have none.
    pub fn wilson(successes: usize, trials: usize) -> Option<Self> {
        (trials > 0 && successes <= trials)
            .then(|| Self::wilson_of(successes as f64, trials as f64))
    }

    pub(crate) fn wilson_of(successes: f64, n: f64) -> Self {
        let z = normal_quantile(UPPER_QUANTILE);
        let lower_end = |k: f64| {
            let half_width = z * (k * (n - k) / n + z * z / 4.0).sqrt();
            ((k + z * z / 2.0 - half_width) / (n + z * z)).max(0.0)
        };
        Self { low: lower_end(successes), high: 1.0 - lower_end(n - successes) }
    }

    /// The interval for the mean of `n` scores from splits of the same rows, as Nadeau and Bengio
    /// correct it: `mean +- t(0.975, n - 1) s sqrt(1/n + test rows / training rows)`.
    ///
    /// A `test_to_train` of 0 gives Student's interval for independent values. It needs two values.
    pub fn over_splits(values: &[f64], test_to_train: f64) -> Option<Self> {
        let margin = student_margin(values, test_to_train, UPPER_QUANTILE)?;
        mean(values.iter().copied()).map(|mean| Self { low: mean - margin, high: mean + margin })
    }

    /// The interval of a rising function of the quantity.
    #[must_use]
    pub fn map(self, rising: impl Fn(f64) -> f64) -> Self {
        Self { low: rising(self.low), high: rising(self.high) }
    }

    /// Whether `value` is within the interval.
    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// Whether a difference is clearly above 0 or clearly below it; `Equal` if it is neither.
    ///
    /// ```
    /// use qmal_tesseract::statistics::Interval;
    ///
    /// let side = |low, high| Interval { low, high }.side_of_zero();
    /// assert!(side(0.1, 0.2).is_gt() && side(-0.2, -0.1).is_lt() && side(0.0, 0.2).is_eq());
    /// ```
    pub fn side_of_zero(self) -> Ordering {
        (self.low > 0.0).cmp(&(self.high < 0.0))
    }
}

/// The arithmetic mean, if there are any values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (count, sum) =
        values.into_iter().fold((0.0, 0.0), |(n, sum), value| (n + 1.0, sum + value));
    (count > 0.0).then(|| sum / count)
}

/// The sample variance, if there are two values.
pub(super) fn variance(values: &[f64]) -> Option<f64> {
    let mean = mean(values.iter().copied()).filter(|_| values.len() > 1)?;
    Some(values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64)
}

pub(super) fn normal_quantile(quantile: f64) -> f64 {
    Normal::standard().inverse_cdf(quantile)
}

/// `t(quantile, n - 1) s sqrt(1/n + extra)`, if there are two values.
pub(super) fn student_margin(values: &[f64], extra: f64, quantile: f64) -> Option<f64> {
    let count = values.len() as f64;
    let t = StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(quantile);
    Some(t * (variance(values)? * (1.0 / count + extra)).sqrt())
}
