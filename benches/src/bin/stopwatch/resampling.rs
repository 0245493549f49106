//! qmal's side of `benches/peers/resampling.py`.

use qmal_core::{Context, Resampler};
use qmal_features::Resampling;

use crate::tables::Table;
use crate::{Result, best_seconds};

/// Resamples the training rows of a saved table.
#[derive(clap::Args)]
pub(crate) struct Job {
    /// What `--resample` takes.
    resampling: Resampling,
    #[command(flatten)]
    table: Table,
}

impl Job {
    pub(crate) fn run(&self) -> Result<serde_json::Value> {
        let (data, context) = (self.table.read("train")?, Context::default());
        let (seconds, resampled) =
            best_seconds(self.table.repeats, || Ok(self.resampling.resample(&data, &context)?))?;
        Ok(serde_json::json!({ "seconds": seconds, "counts": resampled.data.class_counts() }))
    }
}
