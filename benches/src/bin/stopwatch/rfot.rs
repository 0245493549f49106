//! The random forest of tensors on synthetic rows.

use qmal_benches::sparsely_labelled;
use qmal_core::{Context, Model};
use qmal_tensor::rfot::Rfot;
use serde_json::{Value, json};

use crate::{Result, best_seconds};

/// Times the groves, their merge and a prediction of every row, once each.
#[derive(clap::Args)]
pub(crate) struct Job {
    rows: usize,
    /// The RFoT package's settings, in place of the defaults.
    #[arg(long)]
    original: bool,
}

impl Job {
    pub(crate) fn run(&self) -> Result<Value> {
        let (data, context) = (sparsely_labelled(self.rows), Context::default());
        let rfot = if self.original { Rfot::original() } else { Rfot::default() };
        let all = 0..rfot.grove_count();
        let (seconds, groves) =
            best_seconds(1, || Ok(rfot.fit_groves(&data, all.clone(), &context)?))?;
        let (merge, model) =
            best_seconds(1, || Ok(rfot.merge(&data, groves.clone(), &context)?))?;
        let (predict, _) = best_seconds(1, || Ok(model.predict(data.features(), &context)?))?;
        Ok(
            json!({ "seconds": seconds + merge, "merge_seconds": merge, "predict_seconds": predict }),
        )
    }
}
