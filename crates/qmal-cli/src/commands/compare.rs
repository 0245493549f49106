//! `qmal compare`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use qmal::core::Context;
use qmal::data::{self, Summary, write_atomically};
use qmal::tesseract::{ComparisonTable, TableFormat};
use qmal::{CellOutcome, GridOutcome, GridRecipe, ModelKind, Settings};
use serde::Serialize;

use super::evaluate::Results;
use crate::failure::Result;
use crate::options::{Flags, OfCells, OfGrid, OfPipeline, TableOptions, model_kind, recipe_of};
use crate::output::{note, print, print_json, write_report};

#[derive(Args)]
#[command(after_help = "Examples:
  qmal compare apps.csv --models qsvm,vqc,forest --baseline rbf-svm --select xgboost:20
  qmal compare dated.csv --models linear-svm,boosted --label-budgets 0,50 --out paper --checkpoint paper.part")]
pub(crate) struct Compare {
    /// The classifiers; each takes those of the options that it has a use for
    #[arg(long, value_name = "A,B", required = true, value_delimiter = ',', value_parser = model_kind())]
    models: Vec<ModelKind>,
    /// How the table is printed
    #[arg(long, value_name = "NAME", default_value = "text", conflicts_with = "json")]
    format: Format,
    /// Also write into this folder the table in every format, the JSON, the report, and each plot as SVG
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    pipeline: Flags<OfPipeline>,
    #[command(flatten)]
    comparison: Flags<OfGrid>,
    #[command(flatten)]
    cells: Flags<OfCells>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Csv,
    Markdown,
    Latex,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    comparison: &'a ComparisonTable,
    results: Vec<super::evaluate::Json<'a, CellOutcome>>,
    table: &'a Summary,
}

impl<'a> Json<'a> {
    fn of(outcome: &'a GridOutcome, table: &'a Summary) -> Self {
        let results =
            outcome.results.iter().map(|outcome| super::evaluate::Json { outcome, table });
        Self { comparison: &outcome.table, results: results.collect(), table }
    }
}

impl Compare {
    pub(super) fn run(mut self, context: &Context) -> Result {
        let given =
            Settings::from_iter(self.comparison.given.iter().chain(self.cells.given.iter()));
        let design = GridRecipe::from_settings(&given)?;
        let names = Vec::from_iter(self.models.iter().map(|kind| kind.name()));
        self.models.extend(design.added_baseline(&names));
        let recipe = recipe_of(&self.pipeline.given, &self.models)?;
        if let Some(folder) = &self.out {
            data::create_folder(folder)?;
            let mut files =
                GridOutcome::TABLE_FILES.into_iter().chain(["results.json", "report.html"]);
            files.try_for_each(|name| self.table.check_destination(&folder.join(name)))?;
        }
        let table = self.results.read(&self.table, context)?;

        let models = self.models.iter().map(|&kind| recipe.grid_model(kind));
        let grid = design.grid(models, &table.dataset, table.split.as_ref())?;
        let outcome = grid.run(&table.dataset, context)?;

        let json = Json::of(&outcome, &table.summary);
        self.results.write_predictions(|| outcome.predictions(&table.dataset))?;
        if let Some(folder) = &self.out {
            outcome.save(folder)?;
            let text = serde_json::to_string_pretty(&json)? + "\n";
            write_atomically(folder.join("results.json"), |file| file.write_all(text.as_bytes()))?;
            note(format_args!("Wrote the tables and plots to {}", folder.display()));
        }
        let in_folder = self.out.as_ref().map(|folder| folder.join("report.html"));
        for path in self.results.report.iter().chain(&in_folder) {
            let name = self.table.path.file_name().unwrap_or_default().display();
            let mut report = outcome.report(format!("A comparison on {name}"));
            report.settings = report.settings.with("data_hash", &*table.summary.hash);
            write_report(path, report)?;
        }
        Ok(match self.format {
            _ if self.results.json => print_json(&json),
            Format::Text => print(&outcome),
            Format::Csv => print(outcome.to_csv()?),
            Format::Markdown => print(outcome.table.means().to_text(TableFormat::Markdown)),
            Format::Latex => print(outcome.table.means().to_text(TableFormat::Latex)),
        }?)
    }
}
