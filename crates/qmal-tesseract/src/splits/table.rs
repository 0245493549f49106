//! Scores as plain text.

use std::fmt;

use qmal_core::metrics::Metrics;

use super::Scores;
use crate::statistics::Interval;

/// [`Scores`] side by side, as percentages with their intervals; it implements `Display`.
///
/// ```text
///               qsvm                    rbf-svm                 difference
///   accuracy     96.70 [96.10, 97.30]    96.72 [96.15, 97.29]    -0.02 [-0.31, +0.27]
/// ```
#[derive(Clone, Debug, Default)]
pub struct ScoreTable<'a> {
    columns: Vec<TableColumn<'a>>,
}

#[derive(Clone, Debug)]
struct TableColumn<'a> {
    heading: &'a str,
    scores: &'a Scores,
    signed: bool,
}

impl<'a> ScoreTable<'a> {
    /// Adds a model's scores.
    #[must_use]
    pub fn scores(mut self, heading: &'a str, scores: &'a Scores) -> Self {
        self.columns.push(TableColumn { heading, scores, signed: false });
        self
    }

    /// Adds the difference between two models, in signed percentage points.
    #[must_use]
    pub fn difference(mut self, scores: &'a Scores) -> Self {
        self.columns.push(TableColumn { heading: "difference", scores, signed: true });
        self
    }
}

impl TableColumn<'_> {
    fn cell(&self, figure: usize) -> String {
        let percent = |share: f64| match self.signed {
            true => format!("{:+.2}", 100.0 * share),
            false => format!("{:.2}", 100.0 * share),
        };
        match (self.scores.metrics.each()[figure], self.scores.intervals.each()[figure]) {
            (None, _) => "undefined".to_owned(),
            (Some(value), None) => format!("{:>6}", percent(*value)),
            (Some(value), Some(Interval { low, high })) => {
                format!("{:>6} [{}, {}]", percent(*value), percent(*low), percent(*high))
            }
        }
    }
}

impl fmt::Display for ScoreTable<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |name: &str, cell: &dyn Fn(&TableColumn<'_>) -> String| {
            let cells: String =
                self.columns.iter().map(|column| format!("{:<25}", cell(column))).collect();
            writeln!(formatter, "  {name:<11}{}", cells.trim_end())
        };
        line("", &|column| format!(" {}", column.heading))?;
        for (figure, name) in Metrics::<()>::NAMES.into_iter().enumerate() {
            line(name, &|column| column.cell(figure))?;
        }
        Ok(())
    }
}
