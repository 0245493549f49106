//! An experiment as a page.

use std::fmt;

use qmal_core::Diagnostics;
use qmal_tesseract::Report;

use crate::{Lineup, Outcome};

impl Outcome {
    /// The report of this experiment. Add to its settings what only the caller knows, such as the
    /// data's hash.
    ///
    /// ```
    /// use qmal::core::Context;
    /// use qmal::{Experiment, ModelKind, Recipe};
    ///
    /// let context = Context::default();
    /// let data = qmal::data::Synthetic { rows: 300, ..Default::default() }.generate(&context)?;
    /// let tree = Recipe::default().pipeline(ModelKind::Tree);
    /// let page = Experiment::new(tree).run(&data, &context)?.report("A synthetic table").to_html()?;
    /// assert!(page.contains("<svg"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn report(&self, title: impl Into<String>) -> Report<'_> {
        let settings = Diagnostics::default()
            .with("protocol", self.evaluator.protocol.to_string())
            .with("seed", self.seed.to_string())
            .with("qmal_version", env!("CARGO_PKG_VERSION"));
        Report {
            introduction: fmt::from_fn(|out| self.introduce(out)).to_string(),
            conclusions: self.conclusions().collect(),
            others: self.others.iter().map(|other| &other.evaluation).collect(),
            kfold: self.kfold.iter().collect(),
            settings,
            ..Report::new(title, self.summary())
        }
    }
}

impl Lineup {
    /// The report of the first classifier beside the baseline, with all the others.
    pub fn report(&self, title: impl Into<String>) -> Report<'_> {
        Report {
            others: self.outcomes.iter().skip(1).map(|outcome| &outcome.model).collect(),
            kfold: self.all().filter_map(|outcome| outcome.kfold.as_ref()).collect(),
            ..self.outcomes.first().unwrap_or(&self.baseline).report(title)
        }
    }
}
