//! `qmal export` and `qmal import`

use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use qmal::core::{Context, Features, SparseMatrix};
use qmal::data::{PredictionWriter, write_npy};
use qmal::quantum::{Bundle, BundleResult};
use qmal::sim::qasm::Version;
use qmal::{BundleFolder, Recipe, SavedModel};

use super::predict::InputOptions;
use crate::failure::{Failure, Result};
use crate::options::{Flags, OfMeasurement};
use crate::output::{check_destination, note};

#[derive(Args)]
#[command(after_help = "A kernel's circuits come from `qmal kernel --export`.

Example:
  qmal export vqc.qmal new.csv --out job --shots 4096")]
pub(crate) struct Export {
    /// A file from `qmal train --model vqc`
    model: PathBuf,
    /// The rows to classify
    data: PathBuf,
    /// The new folder for the circuits and their manifest
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The version of OpenQASM to write, 2 or 3
    #[arg(long, value_name = "VERSION", default_value_t)]
    qasm_version: Version,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    measurement: Flags<OfMeasurement>,
}

#[derive(Args)]
#[command(after_help = "Examples:
  qmal import job counts.json --out gram.npy
  qmal import job counts.json > verdicts.csv")]
pub(crate) struct Import {
    /// A folder from `qmal export` or `qmal kernel --export`
    folder: PathBuf,
    /// The JSON file of its circuits' counts
    counts: PathBuf,
    /// The NumPy file for a Gram matrix; predictions go to standard output
    #[arg(long, value_name = "FILE.npy")]
    out: Option<PathBuf>,
}

impl Export {
    pub(super) fn run(self, context: &Context) -> Result {
        if self.input.spelling.id.is_some() {
            return Err(Failure::Usage(
                "a bundle keeps no --id; its predictions come in the rows' order".into(),
            ));
        }
        let model = SavedModel::load_within(&self.model, context.budget())?;
        let mut rows = Features::from(SparseMatrix::new(model.columns().len()));
        let mut reasons = Vec::new();
        let report = self.input.open(&model, &self.data, context)?.for_each(|batch| {
            rows = rows.stack(&batch.features)?;
            reasons.extend(batch.reasons);
            if rows.nrows() <= Bundle::MAX_CIRCUITS {
                return Ok(());
            }
            let (path, most) = (self.data.display(), Bundle::MAX_CIRCUITS);
            let message = format!("{path} has over {most} rows, the most for one bundle; split it");
            Err(qmal::core::Error::unsuitable(message))
        })?;
        report.notes().iter().for_each(note);
        let given = Recipe::from_settings(&self.measurement.given)?.quantum.measurement;
        let folder = BundleFolder::export_checked_vqc(
            &model,
            &rows,
            &reasons,
            given,
            self.qasm_version,
            &self.out,
            context,
        )?;
        announce(&folder, &self.out);
        Ok(())
    }
}

pub(super) fn announce(folder: &BundleFolder, path: &Path) {
    let (circuits, shots) = (folder.manifest.circuits.len(), folder.manifest.shots);
    note(format_args!(
        "Wrote {circuits} circuits, to run {shots} times each, to {}",
        path.display()
    ));
}

impl Import {
    pub(super) fn run(self, context: &Context) -> Result {
        let folder = BundleFolder::open(&self.folder)?;
        match (folder.import_with(&self.counts, context)?, &self.out) {
            (BundleResult::Gram(gram), Some(out)) => {
                check_destination(out, [&self.counts, &self.folder.join("manifest.json")])?;
                Ok(write_npy(out, &gram)?)
            }
            (BundleResult::Predictions(predictions), None) => {
                let mut writer = PredictionWriter::new(io::stdout().lock(), &folder.classes, None)?;
                writer.write_checked(
                    &predictions,
                    None,
                    &folder.reasons(predictions.labels().len()),
                )?;
                Ok(writer.finish()?)
            }
            _ => Err(Failure::Usage("a kernel's job needs --out, and a VQC's takes none".into())),
        }
    }
}
