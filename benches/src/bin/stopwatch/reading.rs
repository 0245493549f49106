//! Reads a table.

use std::path::PathBuf;

use qmal_core::Context;
use qmal_data::{Table, TableOptions};
use serde_json::{Value, json};

use crate::{Result, best_seconds};

/// Reads a table with every check, and reports its rows and the sum of its features.
#[derive(clap::Args)]
pub(crate) struct Job {
    path: PathBuf,
    #[arg(long, default_value_t = 3)]
    repeats: usize,
}

impl Job {
    pub(crate) fn run(&self) -> Result<Value> {
        let read = || Ok(Table::read(&self.path, &TableOptions::default(), &Context::default())?);
        let (seconds, Table { dataset, .. }) = best_seconds(self.repeats, read)?;
        let sum: f64 =
            dataset.features().stored_values().iter().filter(|value| !value.is_nan()).sum();
        Ok(json!({ "seconds": seconds, "rows": dataset.nrows(), "sum": sum }))
    }
}
