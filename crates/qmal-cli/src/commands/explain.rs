//! `qmal explain`

use std::path::PathBuf;

use clap::Args;
use qmal::SavedModel;
use qmal::core::Context;
use qmal::data::{ABSTAINS, RecordWriter, id_heading};

use super::predict::InputOptions;
use crate::failure::Result;
use crate::options::count;
use crate::output::{note, print_whole};

#[derive(Args)]
#[command(after_help = "Example:\n  qmal explain drebin.qmal new.csv --top 5 > reasons.csv")]
pub(crate) struct Explain {
    /// A file from `qmal train` with the model rfot, linear-svm or logistic
    model: PathBuf,
    /// The rows to explain; columns are matched by name, and others are ignored
    data: PathBuf,
    /// The most features for each row
    #[arg(long, value_name = "N", value_parser = count, default_value_t = 5)]
    top: usize,
    #[command(flatten)]
    input: InputOptions,
}

impl Explain {
    pub(super) fn run(self, context: &Context) -> Result {
        let model = SavedModel::load(&self.model)?;
        let batches = self.input.open(&model, &self.data, context)?;
        print_whole(|out| {
            let (mut writer, mut row) = (RecordWriter::new(out), 0);
            let header = ["row", "label", "feature", "value", "contribution", "reason"];
            let id = self.input.spelling.id.as_ref().map(|id| id_heading(id, &header));
            let (before_id, after_id) = header.split_at(5);
            writer.write(before_id.iter().chain(&id.as_deref()).chain(after_id))?;
            let report = batches.for_each(|batch| -> Result {
                let explanations = model.explain(&batch.features, self.top, context)?;
                for (at, explanation) in explanations.into_iter().enumerate() {
                    let (label, reason) = match (batch.reasons[at], explanation.class) {
                        (Some(reason), _) => (None, reason.to_string()),
                        (None, None) => (None, ABSTAINS.into()),
                        (None, Some(class)) => (model.classes().names().get(class), String::new()),
                    };
                    let verdict = [row.to_string(), label.cloned().unwrap_or_default()];
                    let id = batch.ids.as_ref().map(|ids| &ids[at]);
                    let parts = if label.is_some() { &explanation.reasons[..] } else { &[] };
                    let cells = parts.iter().map(|part| {
                        [part.to_string(), part.value.to_string(), part.margin.to_string()]
                    });
                    // A row without a label, or one that the intercept alone decides, still gets a line.
                    for cells in cells.chain(parts.is_empty().then(Default::default)) {
                        writer.write(verdict.iter().chain(&cells).chain(id).chain([&reason]))?;
                    }
                    row += 1;
                }
                Ok(())
            })?;
            report.notes().iter().for_each(note);
            Ok(writer.finish()?)
        })
    }
}
