//! Accuracies with their intervals, as cells of a Markdown table.

use std::fmt;

use qmal::tesseract::statistics::{Interval, mean};

/// The accuracy of each repeat.
#[derive(Clone)]
pub(crate) struct Figure {
    pub(crate) values: Vec<f64>,
    /// Test rows over training rows if the repeats share their rows, and otherwise 0.
    pub(crate) overlap: f64,
}

impl Figure {
    /// The paired difference.
    pub(crate) fn minus(&self, other: &Self) -> Self {
        let values = self.values.iter().zip(&other.values).map(|(ours, theirs)| ours - theirs);
        Self { values: values.collect(), ..*self }
    }

    pub(crate) fn mean(&self) -> f64 {
        mean(self.values.iter().copied()).unwrap_or(f64::NAN)
    }
}

/// The mean in percent, and half the width of its 95% interval.
impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let interval = Interval::over_splits(&self.values, self.overlap);
        let half = interval.map_or(f64::NAN, |interval| (interval.high - interval.low) / 2.0);
        write!(out, "{:.1} ± {:.1}", 100.0 * self.mean(), 100.0 * half)
    }
}

pub(crate) fn heading(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}
