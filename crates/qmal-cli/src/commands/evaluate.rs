//! `qmal evaluate`

use std::path::PathBuf;

use clap::Args;
use qmal::core::Context;
use qmal::data::Summary;
use qmal::tesseract::Protocol;
use qmal::{Experiment, ModelKind, Outcome};
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::options::{PipelineOptions, ProtocolOptions, TableOptions, one_of};
use crate::output::{print, print_json, write_report};

#[derive(Args)]
#[command(after_help = "Examples:
  qmal evaluate apps.csv --model qsvm --select xgboost:20 --samples 10000 --test-size 0.5
  qmal evaluate dated.csv --model boosted --label-budget 50 --json")]
pub(crate) struct Evaluate {
    /// The model to compare with [default: rbf-svm for a quantum model, forest for rfot, else none]
    #[arg(long, value_name = "MODEL", value_parser = one_of(baselines()))]
    baseline: Option<Baseline>,
    /// Leave out the run with entanglement removed, as `--baseline none` also does
    #[arg(long)]
    no_control: bool,
    /// Beside a timeline, show what 5-fold cross-validation would report
    #[arg(long)]
    kfold_reference: bool,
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
    protocol: ProtocolOptions,
}

#[derive(Clone, Copy)]
struct Baseline(Option<ModelKind>);

fn baselines() -> impl Iterator<Item = (&'static str, Baseline)> {
    let models = ModelKind::ALL.iter().map(|&kind| (kind.name(), Baseline(Some(kind))));
    models.chain([("none", Baseline(None))])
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
        let table = self.table.read(self.protocol.split.clone(), context)?;
        let model = self.pipeline.model;
        let baseline = self.baseline.map_or(model.usual_baseline(), |Baseline(chosen)| chosen);
        let recipe = self.pipeline.recipe(baseline);
        let protocol = self.protocol.protocol(&table)?;
        if self.kfold_reference && !matches!(protocol, Protocol::Timeline(_)) {
            return Err(Failure::Usage("--kfold-reference applies only to a timeline".into()));
        }
        let experiment = Experiment {
            model: recipe.pipeline(model),
            baseline: baseline.map(|kind| recipe.pipeline(kind)),
            control: recipe.control(model).filter(|_| !self.no_control && baseline.is_some()),
            protocol: Some(protocol),
            test_ratio: self.protocol.test_ratio(),
            samples: self.protocol.samples,
            kfold_reference: self.kfold_reference || self.report.is_some(),
        };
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
