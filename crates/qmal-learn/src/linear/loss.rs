//! What a row costs at each margin.

use serde::{Deserialize, Serialize};

use std::fmt::Debug;

/// A convex function of the margin `m = y (w·x + b)`, which is above 0 where a row is right.
pub trait Loss: Clone + Debug + Default + PartialEq + Send + Sync {
    /// The name of the classifier that minimises it.
    const CLASSIFIER: &'static str;

    /// The loss.
    fn value(margin: f64) -> f64;

    /// Its first and second derivatives.
    fn derivatives(margin: f64) -> (f64, f64);

    /// The score, from 0 to 1, of the class that a margin above 0 speaks for.
    fn score(margin: f64) -> f64;
}

/// `max(0, 1 - m)²`. A margin scores `(1 + m / (1 + |m|)) / 2`, as in a kernel SVM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SquaredHinge;

impl Loss for SquaredHinge {
    const CLASSIFIER: &'static str = "linear-svm";

    fn value(margin: f64) -> f64 {
        (1.0 - margin).max(0.0).powi(2)
    }

    fn derivatives(margin: f64) -> (f64, f64) {
        if margin < 1.0 { (2.0 * (margin - 1.0), 2.0) } else { (0.0, 0.0) }
    }

    fn score(margin: f64) -> f64 {
        (1.0 + margin / (1.0 + margin.abs())) / 2.0
    }
}

/// `ln(1 + exp(-m))`. A margin scores `1 / (1 + exp(-m))`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogLoss;

impl Loss for LogLoss {
    const CLASSIFIER: &'static str = "logistic";

    fn value(margin: f64) -> f64 {
        (-margin).max(0.0) + (-margin.abs()).exp().ln_1p()
    }

    fn derivatives(margin: f64) -> (f64, f64) {
        let wrong = Self::score(-margin);
        (-wrong, wrong * (1.0 - wrong))
    }

    fn score(margin: f64) -> f64 {
        (1.0 + (-margin).exp()).recip()
    }
}
