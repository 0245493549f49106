//! qmal's side of `benches/peers/gram.py`.

use std::path::PathBuf;

use ndarray::Array2;
use ndarray_npy::{read_npy, write_npy};
use qmal::Backend;
use qmal_benches::uniform_rows;
use qmal_core::{Context, Features, MemoryBudget};
use qmal_linalg::{Update, multiply};
use qmal_quantum::{Entanglement, FeatureMap, FidelityKernel, Kernel, Measurement, Usage};
use qmal_sim::device::Device;
use serde_json::{Value, json};

use crate::{Result, best_seconds};

/// Computes the Gram matrix of a map at scale 1, on either back end.
#[derive(clap::Args)]
pub(crate) struct Job {
    /// The NumPy file of the rows.
    rows: PathBuf,
    /// The NumPy file for the matrix.
    output: PathBuf,
    entanglement: Entanglement,
    repeats: usize,
    #[arg(long, default_value = "zz")]
    map: FeatureMap,
    /// The simulated device to run on.
    #[arg(long)]
    device: Option<Device>,
    #[arg(long, default_value_t)]
    backend: Backend,
    #[arg(long)]
    adapter: Option<String>,
    /// The memory budget.
    #[arg(long, default_value_t = 4)]
    gibibytes: usize,
}

impl Job {
    pub(crate) fn run(&self) -> Result<Value> {
        let rows = Features::from(read_npy::<_, Array2<f64>>(&self.rows)?);
        let map = FeatureMap { entanglement: self.entanglement, ..self.map.clone() };
        let measurement = Measurement { device: self.device.clone(), ..Measurement::default() };
        let kernel =
            FidelityKernel { map, scale: Some(1.0), measurement, ..FidelityKernel::default() };
        let context = Context::default().with_budget(MemoryBudget::bytes(self.gibibytes << 30));
        let context = self.backend.attach(self.adapter.as_deref(), context)?;
        let (seconds, gram) = best_seconds(self.repeats, || Ok(kernel.gram(&rows, &context)?))?;
        write_npy(&self.output, &gram)?;
        Ok(json!({ "seconds": seconds, "backend": Usage::of(&context) }))
    }
}

/// Multiplies two square matrices.
#[derive(clap::Args)]
pub(crate) struct ProductJob {
    size: usize,
}

impl ProductJob {
    pub(crate) fn run(&self) -> Result<Value> {
        let [left, right, mut output] =
            [1, 2, 3].map(|seed| uniform_rows(self.size, self.size, seed));
        let product =
            || Ok(multiply(output.view_mut(), Update::Overwrite, left.view(), right.t())?);
        Ok(json!({ "seconds": best_seconds(3, product)?.0 }))
    }
}
