//! `qmal train`

use std::path::PathBuf;

use clap::Args;
use qmal::Service;
use qmal::core::{Classifier, Context, Model, Rejection};

use crate::failure::Result;
use crate::options::{PipelineOptions, TableOptions};
use crate::output::note;

#[derive(Args)]
#[command(
    after_help = "Example:\n  qmal train apps.csv --model qsvm --select xgboost:20 --out apps.qmal"
)]
pub(crate) struct Train {
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Save the model even if it gives one answer, or does no better than that
    #[arg(long)]
    allow_trivial: bool,
    /// Give a reason in place of a label by confidence:SCORE, share:SHARE, quartile or conformal:LEVEL
    #[arg(long, value_name = "RULE")]
    reject: Option<Rejection>,
    /// Give probabilities for rows of which this share is malware [default: the table's]
    #[arg(long, value_name = "X", conflicts_with = "no_calibration")]
    malware_share: Option<f64>,
    /// Answer "unknown" for rows that look like no class, with this share of false alarms
    #[arg(long, value_name = "X", conflicts_with = "no_calibration")]
    unknown: Option<f64>,
    /// Skip the fits on parts of the rows; the model then has no probabilities
    #[arg(long)]
    no_calibration: bool,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

impl Train {
    pub(super) fn run(self, context: &Context) -> Result {
        self.table.check_destination(&self.out)?;
        let recipe = self.pipeline.recipe(None)?;
        let pipeline = recipe.pipeline(self.pipeline.model);
        let data = match pipeline.is_one_class() {
            true => self.table.read_with_any_labels(context)?.dataset.with_malware_class()?,
            false => self.table.read(None, context)?.dataset,
        };
        let Self { reject: rejection, malware_share, unknown, no_calibration, .. } = self;
        let service = Service { rejection, malware_share, unknown, no_calibration };
        let model = pipeline.train(&data, &service, context)?;
        if !self.allow_trivial {
            pipeline.check_not_trivial(&model, &data, context)?;
        }
        let model = model.with_extraction_verified(self.table.files(), context);
        let model = model.with_columns_left_out_by(&self.table.options());
        model.earlier_extraction_warning().inspect(|warning| note(warning));
        model.rejection_warning().inspect(|warning| note(warning));
        let (kind, out) = (self.pipeline.model, self.out.display());
        let rows = match pipeline.is_one_class() {
            true => format!("{} rows of goodware", data.class_counts()[0]),
            false => format!("{} labelled rows", data.labelled_rows().len()),
        };
        // The model's text needs the room.
        drop(data);
        model.save(&self.out)?;
        note(format_args!("{}Saved {kind}, made from {rows}, to {out}", model.diagnostics()));
        Ok(())
    }
}
