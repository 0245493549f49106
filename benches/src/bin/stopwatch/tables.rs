//! Times a classifier on a table that `benches/peers/tables.py` saved.

use std::path::PathBuf;

use ndarray::{Array1, Array2};
use ndarray_npy::read_npy;
use qmal_core::{Classifier, Context, Dataset, Features, MemoryBudget, Model};
use serde_json::{Value, json};

use crate::{Result, best_seconds};

/// A saved table.
#[derive(clap::Args)]
pub(crate) struct Table {
    /// The folder of its `.npy` files.
    folder: PathBuf,
    /// Store the rows sparsely.
    #[arg(long)]
    sparse: bool,
    /// The fits of which the fastest counts.
    #[arg(long, default_value_t = 3)]
    pub(crate) repeats: usize,
    /// The predictions of which the fastest counts.
    #[arg(long, default_value_t = 1)]
    predictions: usize,
    /// The memory budget in MiB.
    #[arg(long)]
    budget: Option<usize>,
}

impl Table {
    /// The `seconds` of a fit, `predict_seconds` and `accuracy` on the test rows, and the `model`'s
    /// diagnostics.
    pub(crate) fn time(&self, classifier: &impl Classifier) -> Result<Value> {
        let (training, test) = (self.read("train")?, self.read("test")?);
        let budget = self.budget.map(|mebibytes| MemoryBudget::bytes(mebibytes << 20));
        let context = Context::default().with_budget(budget.unwrap_or_default());
        let (seconds, model) =
            best_seconds(self.repeats, || Ok(classifier.fit(&training, &context)?))?;
        let (predict_seconds, predictions) =
            best_seconds(self.predictions, || Ok(model.predict(test.features(), &context)?))?;
        let right = predictions.labels().iter().zip(test.labels()).filter(|(a, b)| a == b).count();
        Ok(json!({
            "seconds": seconds,
            "predict_seconds": predict_seconds,
            "accuracy": right as f64 / test.nrows() as f64,
            "model": model.diagnostics(),
        }))
    }

    pub(crate) fn read(&self, part: &str) -> Result<Dataset> {
        let rows: Array2<f64> = read_npy(self.folder.join(format!("{part}_x.npy")))?;
        let labels: Array1<i64> = read_npy(self.folder.join(format!("{part}_y.npy")))?;
        let dense = Features::from(rows);
        Ok(Dataset::labelled(if self.sparse { dense.to_sparse() } else { dense }, labels)?)
    }
}
