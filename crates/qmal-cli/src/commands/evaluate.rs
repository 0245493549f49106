//! `qmal evaluate`

use std::path::PathBuf;

use clap::Args;
use qmal::core::Context;
use qmal::data::{self, Summary, write_atomically, write_predictions};
use qmal::{ExperimentRecipe, Outcome};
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
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also write one self-contained page with plots; a timeline's includes the k-fold reference
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Also write a line for each model, run and test row, which `qmal score` reads back
    #[arg(long, value_name = "FILE.csv")]
    predictions: Option<PathBuf>,
    /// Also give the figures for each value of this column, which need not be a feature [default: a text column called family]
    #[arg(long, value_name = "COL")]
    by: Option<String>,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    pipeline: PipelineOptions,
    #[command(flatten)]
    design: Flags<OfExperiment>,
    /// Split by this column, which says train or test, or is a flag such as is_test
    #[arg(long, value_name = "COL", help_heading = "Protocol")]
    split: Option<String>,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    outcome: &'a Outcome,
    table: &'a Summary,
}

impl Evaluate {
    pub(super) fn run(self, context: &Context) -> Result {
        let mut destinations = self.report.iter().chain(&self.predictions);
        destinations.try_for_each(|path| self.table.check_destination(path))?;
        if self.report.is_some() && self.report == self.predictions {
            return Err(Failure::Usage("--report and --predictions name the same file".into()));
        }
        let (model, design) =
            (self.pipeline.model, ExperimentRecipe::from_settings(&self.design.given)?);
        let recipe = self.pipeline.recipe(design.baseline_of(Some(model)))?;
        let options = data::TableOptions { split: self.split, by: self.by, ..self.table.options() };
        let table = self.table.read_with(&options, context)?;
        let mut experiment =
            design.experiment(model, &recipe, &table.dataset, table.split.as_ref())?;
        experiment.kfold_reference |= self.report.is_some();
        let outcome = experiment.run(&table.dataset, context)?;
        if let Some(path) = &self.predictions {
            let predictions = outcome.predictions(&table.dataset)?;
            write_atomically(path, |file| write_predictions(file, &predictions))?;
            note(format_args!(
                "Wrote {} predictions to {}",
                predictions.lines.len(),
                path.display()
            ));
        }
        if let Some(path) = &self.report {
            let name = self.table.path.file_name().unwrap_or_default().display();
            let mut report = outcome.report(format!("{model} on {name}"));
            report.settings = report.settings.with("data_hash", &*table.summary.hash);
            write_report(path, report)?;
        }
        if self.json {
            return Ok(print_json(&Json { outcome: &outcome, table: &table.summary })?);
        }
        Ok(print(outcome)?)
    }
}
