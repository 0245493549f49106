//! Whether two classifiers err equally often on the same rows.

use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};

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
    /// The chance of so uneven a division if the two are equally accurate:
    /// `min(1, 2 P(X <= the smaller count))` for `X` binomial with the sum of the counts and 1/2.
    pub p_value: f64,
}

impl McNemar {
    /// The test for these two counts.
    pub fn new(only_model: usize, only_baseline: usize) -> Self {
        let fair_coin = Binomial::new(0.5, (only_model + only_baseline) as u64);
        let tail =
            fair_coin.expect("1/2 is a probability").cdf(only_model.min(only_baseline) as u64);
        Self { only_model, only_baseline, p_value: (2.0 * tail).min(1.0) }
    }
}
