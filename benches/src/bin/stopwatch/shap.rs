//! qmal's side of `benches/peers/tree_shap.py`.

use std::path::PathBuf;

use ndarray::Array2;
use ndarray_npy::{read_npy, write_npy};
use qmal_core::{Context, Features};
use qmal_learn::trees::BoostedTreesModel;

use crate::{Result, best_seconds};

/// Finds the Shapley values of the boosted trees in `model.json` for `rows.npy`, and writes `values.npy`.
#[derive(clap::Args)]
pub(crate) struct Job {
    folder: PathBuf,
}

impl Job {
    pub(crate) fn run(&self) -> Result<serde_json::Value> {
        let model: BoostedTreesModel =
            serde_json::from_slice(&std::fs::read(self.folder.join("model.json"))?)?;
        let rows = Features::from(read_npy::<_, Array2<f64>>(self.folder.join("rows.npy"))?);
        let (seconds, (shap, values)) = best_seconds(3, || {
            let shap = model.shap(1).ok_or("the trees have no covers")?;
            let values = shap.values(&rows, &Context::default())?;
            Ok((shap, values))
        })?;
        write_npy(self.folder.join("values.npy"), &values)?;
        Ok(serde_json::json!({ "seconds": seconds, "columns": shap.columns() }))
    }
}
