//! Whether two classifiers err equally often on the same rows.

use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::interval::normal_quantile;
use super::{Repetition, Tally, mean};

/// The search for a p-value goes no lower than this.
const LEAST_P: f64 = 1e-9;

/// McNemar's exact test, on the rows that just one of two classifiers got right.
///
/// ```
/// use qmal_tesseract::statistics::McNemar;
///
/// assert!((McNemar::new(5, 0).p_value - 2.0 / 32.0).abs() < 1e-12);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct McNemar {
    /// The rows that only the model got right.
    pub only_model: usize,
    /// The rows that only the baseline got right.
    pub only_baseline: usize,
    /// The chance of so uneven a division if the two fitted models are equally accurate:
    /// `min(1, 2 P(X <= the smaller count))` for `X` binomial with the sum of the counts and 1/2.
    pub exact_p_value: f64,
    /// The same, but a [`Comparison`](crate::Comparison) raises it to cover the luck of training.
    pub p_value: f64,
}

impl McNemar {
    /// The test for these two counts.
    pub fn new(only_model: usize, only_baseline: usize) -> Self {
        let fair_coin = Binomial::new(0.5, (only_model + only_baseline) as u64);
        let tail =
            fair_coin.expect("1/2 is a probability").cdf(only_model.min(only_baseline) as u64);
        let p_value = (2.0 * tail).min(1.0);
        Self { only_model, only_baseline, exact_p_value: p_value, p_value }
    }

    /// The test on a `tally` of every tested row once, where `gaps` is each run's difference in
    /// accuracy. Its p-value is no less than that at which the interval of their mean reaches 0.
    /// `allowance` multiplies the standard error of the rows.
    pub(crate) fn over_runs(
        tally: &Tally<2>,
        gaps: &[f64],
        repetition: Repetition,
        allowance: f64,
    ) -> Self {
        let only = |model: usize, power| {
            tally.sum_of_sizes(power, |(truth, said)| {
                said[model] == Some(truth) && said[1 - model] != Some(truth)
            })
        };
        let exact = Self::new(only(0, 1), only(1, 1));
        let variance = only(0, 2) + only(1, 2);
        let standard_error =
            allowance * (variance as f64).sqrt() / tally.sum_of_sizes(1, |_| true) as f64;
        let gap = mean(gaps.iter().copied()).unwrap_or(0.0).abs();
        let (mut too_low, mut p_value) = (LEAST_P, 1.0_f64);
        for _ in 0..30 {
            let middle = (too_low * p_value).sqrt();
            let quantile = 1.0 - middle / 2.0;
            let of_rows = normal_quantile(quantile) * standard_error;
            if repetition.margin(gaps, of_rows, quantile) < gap {
                p_value = middle;
            } else {
                too_low = middle;
            }
        }
        Self { p_value: p_value.max(exact.p_value), ..exact }
    }
}
