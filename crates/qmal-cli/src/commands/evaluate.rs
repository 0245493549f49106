//! `qmal evaluate`

use std::path::PathBuf;

use clap::Args;
use qmal::core::Context;
use qmal::data::Summary;
use qmal::{ExperimentRecipe, Outcome};
use serde::Serialize;

use crate::failure::Result;
use crate::options::{Flags, OfExperiment, PipelineOptions, TableOptions};
use crate::output::{print, print_json, write_report};

#[derive(Args)]
#[command(after_help = "Examples:
  qmal evaluate apps.csv --model qsvm --select xgboost:20 --samples 10000 --test-size 0.5
  qmal evaluate dated.csv --model boosted --label-budget 50 --json")]
pub(crate) struct Evaluate {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also write one self-contained page with plots; a timeline's includes the k-fold reference
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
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
        self.report.iter().try_for_each(|path| self.table.check_destination(path))?;
        let (model, design) =
            (self.pipeline.model, ExperimentRecipe::from_settings(&self.design.given)?);
        let recipe = self.pipeline.recipe(design.baseline_of(Some(model)))?;
        let table = self.table.read(self.split.clone(), context)?;
        let mut experiment =
            design.experiment(model, &recipe, &table.dataset, table.split.as_ref())?;
        experiment.kfold_reference |= self.report.is_some();
        let outcome = experiment.run(&table.dataset, context)?;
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
