//! `qmal evaluate`

use std::path::PathBuf;

use clap::Args;
use qmal::ExperimentRecipe;
use qmal::core::{Context, PredictionTable};
use qmal::data::{self, Summary, Table, write_atomically, write_predictions};
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::options::{Flags, OfExperiment, PipelineOptions, TableOptions};
use crate::output::{note, print, print_json, write_report};

#[derive(Args)]
#[command(after_help = "Examples:
  qmal evaluate apps.csv --model qsvm --select xgboost:20 --samples 10000 --test-size 0.5
  qmal evaluate dated.csv --model boosted --label-budget 50 --json
  qmal evaluate dated.csv --model linear-svm --by family --predictions predictions.csv")]
pub(crate) struct Evaluate {
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    pipeline: PipelineOptions,
    #[command(flatten)]
    design: Flags<OfExperiment>,
}

/// What `evaluate` and `compare` write, and the columns that only they read.
#[derive(Args)]
pub(super) struct Results {
    /// Print one JSON object
    #[arg(long)]
    pub(super) json: bool,
    /// Also write one self-contained page with plots
    #[arg(long, value_name = "FILE.html")]
    pub(super) report: Option<PathBuf>,
    /// Also write a line for each model, run and test row, which `qmal score` reads back
    #[arg(long, value_name = "FILE.csv")]
    predictions: Option<PathBuf>,
    /// Also give the figures for each value of this column, which need not be a feature [default: a text column called family]
    #[arg(long, value_name = "COL")]
    by: Option<String>,
    /// Split by this column, which says train or test, or is a flag such as is_test
    #[arg(long, value_name = "COL", help_heading = "Protocol")]
    split: Option<String>,
}

impl Results {
    /// Reads the table, unless a result could not be written.
    pub(super) fn read(&self, table: &TableOptions, context: &Context) -> Result<Table> {
        let mut destinations = self.report.iter().chain(&self.predictions);
        destinations.try_for_each(|path| table.check_destination(path))?;
        if self.report.is_some() && self.report == self.predictions {
            return Err(Failure::Usage("--report and --predictions name the same file".into()));
        }
        let (split, by) = (self.split.clone(), self.by.clone());
        table.read_with(&data::TableOptions { split, by, ..table.options() }, context)
    }

    pub(super) fn write_predictions(
        &self,
        table: impl FnOnce() -> qmal::core::Result<PredictionTable>,
    ) -> Result {
        let Some(path) = &self.predictions else { return Ok(()) };
        let table = table()?;
        write_atomically(path, |file| write_predictions(file, &table))?;
        note(format_args!("Wrote {} predictions to {}", table.lines.len(), path.display()));
        Ok(())
    }
}

#[derive(Serialize)]
pub(super) struct Json<'a, T> {
    #[serde(flatten)]
    pub(super) outcome: &'a T,
    pub(super) table: &'a Summary,
}

impl Evaluate {
    pub(super) fn run(self, context: &Context) -> Result {
        let (model, design) =
            (self.pipeline.model, ExperimentRecipe::from_settings(&self.design.given)?);
        let recipe = self.pipeline.recipe(design.baseline_of(Some(model)))?;
        let table = self.results.read(&self.table, context)?;
        let mut experiment =
            design.experiment(model, &recipe, &table.dataset, table.split.as_ref())?;
        experiment.kfold_reference |= self.results.report.is_some();
        let outcome = experiment.run(&table.dataset, context)?;
        self.results.write_predictions(|| outcome.predictions(&table.dataset))?;
        if let Some(path) = &self.results.report {
            let name = self.table.path.file_name().unwrap_or_default().display();
            let mut report = outcome.report(format!("{model} on {name}"));
            report.settings = report.settings.with("data_hash", &*table.summary.hash);
            write_report(path, report)?;
        }
        if self.results.json {
            return Ok(print_json(&Json { outcome: &outcome, table: &table.summary })?);
        }
        Ok(print(outcome)?)
    }
}
