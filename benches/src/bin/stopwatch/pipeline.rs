//! Rust's side of `benches/peers/python_package.py`.

use std::path::PathBuf;

use ndarray::{Array1, Array2};
use ndarray_npy::read_npy;
use qmal::core::{Classifier, Context, Dataset, Model};
use qmal::features::Selector;
use qmal::{ModelKind, Recipe};
use serde_json::{Value, json};

use crate::{Result, best_seconds};

/// Fits a pipeline on NumPy files of rows and labels, and predicts the same rows.
#[derive(clap::Args)]
pub(crate) struct Job {
    rows: PathBuf,
    labels: PathBuf,
    model: ModelKind,
    select: Selector,
}

impl Job {
    pub(crate) fn run(&self) -> Result<Value> {
        let (rows, labels): (Array2<f64>, Array1<f64>) =
            (read_npy(&self.rows)?, read_npy(&self.labels)?);
        let (data, context) = (Dataset::labelled(rows, labels)?, Context::default());
        let pipeline = Recipe { select: self.select, ..Recipe::default() }.pipeline(self.model);
        let (seconds, model) = best_seconds(5, || Ok(pipeline.fit(&data, &context)?))?;
        let (predict, _) = best_seconds(9, || Ok(model.predict(data.features(), &context)?))?;
        Ok(json!({ "seconds": seconds, "predict": predict }))
    }
}
