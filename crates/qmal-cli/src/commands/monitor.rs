//! `qmal monitor`

use std::path::PathBuf;

use clap::Args;
use qmal::core::Context;
use qmal::tesseract::Length;

use super::predict::ModelOptions;
use crate::failure::Result;
use crate::options::{SpellingOptions, TimeOptions};
use crate::output::{note, print, print_json};

#[derive(Args)]
#[command(after_help = "Example:\n  qmal monitor apps.qmal 2013.csv --time first_seen")]
pub(crate) struct Monitor {
    #[command(flatten)]
    model: ModelOptions,
    /// The new rows, which need no labels; columns are matched by name, and others are ignored. Or an APK, a PE file or a folder of them
    data: PathBuf,
    #[command(flatten)]
    time: TimeOptions,
    /// The length of a slot: day, week, month, quarter, year, or "2 weeks"
    #[arg(long, value_name = "LENGTH", default_value = "month")]
    slot: Length,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    spelling: SpellingOptions,
}

impl Monitor {
    pub(super) fn run(self, context: &Context) -> Result {
        let model = self.model.load(context)?;
        let mut monitor = model.monitor(self.slot)?;
        let options = self.time.with(self.spelling.options());
        let files = self.spelling.files(&self.data);
        let batches = self.spelling.open(&model, files, &options, true, context)?;
        let input = monitor.add_batches(batches.dated(&options)?, context)?;
        input.notes().iter().for_each(note);
        let report = monitor.report();
        if report.slots.iter().any(|slot| slot.start.is_none()) {
            note("The rows have no times, so they are one slot; --time names a column of times.");
        }
        Ok(if self.json { print_json(&report) } else { print(report) }?)
    }
}
