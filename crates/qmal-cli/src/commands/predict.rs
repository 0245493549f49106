//! `qmal predict`

use std::path::{Path, PathBuf};

use clap::Args;
use qmal::core::Context;
use qmal::data::PredictionWriter;
use qmal::{CheckedBatches, SavedModel};

use crate::failure::Result;
use crate::options::SpellingOptions;
use crate::output::{note, print_whole};

/// A saved model, and the rows that its probabilities are for.
#[derive(Args)]
pub(super) struct ModelOptions {
    /// A file from `qmal train`
    model: PathBuf,
    /// Give probabilities for rows of which this share is malware [default: the model's own]
    #[arg(long, value_name = "X")]
    malware_share: Option<f64>,
}

impl ModelOptions {
    pub(super) fn load(&self, context: &Context) -> Result<SavedModel> {
        let model = SavedModel::load_within(&self.model, context.budget())?;
        let share = self.malware_share.or(model.service().malware_share);
        Ok(model.with_malware_share(share)?)
    }
}

/// How new rows for a saved model are read.
#[derive(Args)]
pub(super) struct InputOptions {
    #[command(flatten)]
    pub(super) spelling: SpellingOptions,
    /// Go on although a column is empty, cannot be extracted, or holds another kind of value than in training
    #[arg(long)]
    accept_changes: bool,
}

impl InputOptions {
    pub(super) fn open<'m>(
        &self,
        model: &'m SavedModel,
        data: &Path,
        context: &Context,
    ) -> Result<CheckedBatches<'m>> {
        let (files, options) = (self.spelling.files(data), self.spelling.options());
        self.spelling.open(model, files, &options, self.accept_changes, context)
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  qmal predict apps.qmal new.csv --id sha256 > verdicts.csv")]
pub(crate) struct Predict {
    #[command(flatten)]
    model: ModelOptions,
    /// The rows to classify; columns are matched by name, and others are ignored. Or an APK, a PE file or a folder of them
    data: PathBuf,
    #[command(flatten)]
    input: InputOptions,
}

impl Predict {
    pub(super) fn run(self, context: &Context) -> Result {
        let model = self.model.load(context)?;
        let batches = self.input.open(&model, &self.data, context)?;
        print_whole(|out| {
            let id = batches.id_name();
            let mut writer = PredictionWriter::new(out, model.classes(), id.as_deref())?;
            let report = batches.for_each(|batch| -> Result {
                let (verdicts, ids) = (batch.verdicts(&model, context)?, batch.ids.as_deref());
                Ok(writer.write_with(&verdicts.predictions, ids, |row| verdicts.remarks(row))?)
            })?;
            report.notes().iter().for_each(note);
            Ok(writer.finish()?)
        })
    }
}
