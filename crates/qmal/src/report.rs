//! An experiment as a page.

use std::fmt;
use std::path::Path;

use qmal_core::{Diagnostics, Result};
use qmal_data::{create_folder, write_atomically};
use qmal_tesseract::{Report, plots};

use crate::{CellOutcome, GridOutcome, Outcome};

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

impl GridOutcome {
    /// One page for the whole comparison. After its tables, it goes into the first model under the first
    /// budget, beside the other models.
    pub fn report(&self, title: impl Into<String>) -> Report<'_> {
        let entries = Vec::from_iter(self.results.iter().map(CellOutcome::entry));
        let first = || entries.iter().filter(|entry| entry.label_budget == entries[0].label_budget);
        Report {
            introduction: fmt::from_fn(|out| self.introduce(out)).to_string(),
            others: first().skip(1).map(|entry| entry.evaluation).collect(),
            kfold: first().filter_map(|entry| entry.kfold).collect(),
            comparison: Some((&self.table, entries)),
            ..self.results[0].outcome.report(title)
        }
    }

    /// Writes the [tables](Self::TABLE_FILES), and each [plot](plots::comparison) as an SVG file, into
    /// a folder that is made if need be.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let entries = Vec::from_iter(self.results.iter().map(CellOutcome::entry));
        let figures = plots::comparison(&self.table, &entries)?;
        let tables = Self::TABLE_FILES.into_iter().map(String::from).zip(self.table_texts()?);
        create_folder(&folder)?;
        for (name, text) in tables.chain(figures) {
            write_atomically(folder.as_ref().join(name), |file| file.write_all(text.as_bytes()))?;
        }
        Ok(())
    }
}
