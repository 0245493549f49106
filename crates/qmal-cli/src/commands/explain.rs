//! `qmal explain`

use std::path::PathBuf;

use clap::Args;
use qmal::SavedModel;
use qmal::core::Context;
use qmal::data::{Batches, RecordWriter, id_heading};

use crate::failure::Result;
use crate::options::{SpellingOptions, count};
use crate::output::print_whole;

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
    spelling: SpellingOptions,
}

impl Explain {
    pub(super) fn run(self, context: &Context) -> Result {
        let model = SavedModel::load(&self.model)?;
        let batches =
            Batches::open(&self.data, model.columns(), &self.spelling.options(), context)?;
        print_whole(|out| {
            let (mut writer, mut row) = (RecordWriter::new(out), 0);
            let header = ["row", "label", "feature", "value", "contribution"];
            let id = self.spelling.id.as_ref().map(|id| id_heading(id, &header));
            writer.write(header.into_iter().chain(id.as_deref()))?;
            for batch in batches {
                let batch = batch?;
                let explanations = model.explain(&batch.features, self.top, context)?;
                for (at, explanation) in explanations.into_iter().enumerate() {
                    let label =
                        explanation.class.and_then(|class| model.classes().names().get(class));
                    let verdict = [row.to_string(), label.cloned().unwrap_or_default()];
                    let id = batch.ids.as_ref().map(|ids| &ids[at]);
                    let cells = explanation.reasons.iter().map(|reason| {
                        [reason.to_string(), reason.value.to_string(), reason.margin.to_string()]
                    });
                    // An abstention, or a row that the intercept alone decides, still gets a line.
                    for reason in cells.chain(explanation.reasons.is_empty().then(Default::default))
                    {
                        writer.write(verdict.iter().chain(&reason).chain(id))?;
                    }
                    row += 1;
                }
            }
            Ok(writer.finish()?)
        })
    }
}
