//! `qmal predict`

use std::io::{self, Seek};
use std::path::PathBuf;

use clap::Args;
use qmal::SavedModel;
use qmal::core::{Context, Model};
use qmal::data::{Batches, PredictionWriter};

use crate::failure::Result;
use crate::options::SpellingOptions;

/// Results wait in memory up to this size, and past it in a temporary file.
const HELD_IN_MEMORY: usize = 16 << 20;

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

        // A fault in a late row must not leave a list that looks complete.
        let mut held = tempfile::spooled_tempfile(HELD_IN_MEMORY);
        let mut writer =
            PredictionWriter::new(&mut held, model.classes(), self.spelling.id.as_deref())?;
        for batch in batches {
            let batch = batch?;
            writer.write(&model.predict(&batch.features, context)?, batch.ids.as_deref())?;
        }
        writer.finish()?;
        held.rewind()?;
        io::copy(&mut held, &mut io::stdout().lock())?;
        Ok(())
    }
}
