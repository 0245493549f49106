//! `qmal predict`

use std::path::PathBuf;

use clap::Args;
use qmal::SavedModel;
use qmal::core::{Context, Model};
use qmal::data::{Batches, PredictionWriter};

use crate::failure::Result;
use crate::options::SpellingOptions;
use crate::output::print_whole;

#[derive(Args)]
#[command(after_help = "Example:\n  qmal predict apps.qmal new.csv --id sha256 > verdicts.csv")]
pub(crate) struct Predict {
    /// A file from `qmal train`
    model: PathBuf,
    /// The rows to classify; columns are matched by name, and others are ignored
    data: PathBuf,
    #[command(flatten)]
    spelling: SpellingOptions,
}

impl Predict {
    pub(super) fn run(self, context: &Context) -> Result {
        let model = SavedModel::load(&self.model)?;
        let batches =
            Batches::open(&self.data, model.columns(), &self.spelling.options(), context)?;
        print_whole(|out| {
            let mut writer =
                PredictionWriter::new(out, model.classes(), self.spelling.id.as_deref())?;
            for batch in batches {
                let batch = batch?;
                writer.write(&model.predict(&batch.features, context)?, batch.ids.as_deref())?;
            }
            Ok(writer.finish()?)
        })
    }
}
