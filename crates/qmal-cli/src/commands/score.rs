//! `qmal score`

use std::path::PathBuf;

use clap::{Arg, Args};
use qmal::ScoreRecipe;
use qmal::core::{Context, Diagnostics};
use qmal::data::{self, PredictionColumns, PredictionFile};

use crate::failure::Result;
use crate::options::{Flags, OfScoring, TableOptions};
use crate::output::{note, print, print_json, write_report};

#[derive(Args)]
#[command(after_help = "Examples:
  qmal score theirs.csv --label y_true --predicted y_pred --score probability --time date
  qmal score predictions.csv --report report.html")]
#[command(mut_args = for_predictions)]
pub(crate) struct Score {
    /// The column of predicted classes; an empty cell is no answer [default: label]
    #[arg(long, value_name = "COL")]
    predicted: Option<String>,
    /// The column of scores: a probability of malware, or a margin [default: score, if there is one]
    #[arg(long, value_name = "COL")]
    score: Option<String>,
    /// Also give the figures for each value of this column [default: family, if there is one]
    #[arg(long, value_name = "COL")]
    by: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also write one self-contained page with plots
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    scoring: Flags<OfScoring>,
}

/// A table's option, for a file that has no features.
fn for_predictions(option: Arg) -> Arg {
    match option.get_id().as_str() {
        "path" => option.value_name("FILE"),
        "label" => option.help("The column of true classes [default: truth]"),
        "time" => option.help("The column of times, or none; every slot is a test slot"),
        "keep" | "keep_leaks" | "categorical" | "group" | "drop" | "coerce" => {
            option.hide(true).conflicts_with("path")
        }
        _ => option,
    }
}

impl Score {
    pub(super) fn run(self, context: &Context) -> Result {
        self.report.iter().try_for_each(|path| self.table.check_destination(path))?;
        let recipe = ScoreRecipe::from_settings(&self.scoring.given)?;
        let options = data::TableOptions { by: self.by, ..self.table.options() };
        let columns = PredictionColumns { predicted: self.predicted, score: self.score };
        let file = PredictionFile::read(self.table.files(), &options, &columns, context)?;
        let facts = Diagnostics::default()
            .with("models", file.table.models.clone())
            .with("classes", file.table.truth.classes().names().to_vec())
            .with("scores", file.scores)
            .with("lines_without_a_label", file.unlabelled_lines);
        note(format_args!("Predictions\n{facts}"));

        let outcome = recipe.score(&file.table, context)?;
        if let Some(path) = &self.report {
            let name = self.table.path.file_name().unwrap_or_default().display();
            write_report(path, outcome.report(format!("The predictions in {name}")))?;
        }
        Ok(if self.json { print_json(&outcome) } else { print(outcome) }?)
    }
}
