//! qmal's side of `benches/peers/variational.py`.

use std::path::PathBuf;

use ndarray::{Array1, Array2};
use ndarray_npy::read_npy;
use qmal_core::{Context, Dataset};
use qmal_quantum::{Ansatz, AnsatzKind, FeatureMap, Links, Method, Vqc};
use serde_json::{Value, json};

use crate::{Result, best_seconds};

/// Computes the loss and its gradient for a linear map and three real-amplitude layers.
#[derive(clap::Args)]
pub(crate) struct Job {
    /// The NumPy file of the rows, whose labels alternate.
    rows: PathBuf,
    /// The NumPy file of the weights.
    weights: PathBuf,
    #[arg(long, default_value = "zz")]
    map: FeatureMap,
    /// Use the matrix-product state in place of the statevector.
    #[arg(long)]
    chain: bool,
}

impl Job {
    pub(crate) fn run(&self) -> Result<Value> {
        let (rows, weights): (Array2<f64>, Array1<f64>) =
            (read_npy(&self.rows)?, read_npy(&self.weights)?);
        let labels = (0..rows.nrows()).map(|row| row % 2);
        let (data, weights) = (Dataset::labelled(rows, labels)?, weights.to_vec());
        let vqc = Vqc {
            map: self.map.clone(),
            scale: Some(1.0),
            ansatz: Ansatz {
                kind: AnsatzKind::RealAmplitudes,
                layers: 3,
                links: Links::ReverseLinear,
            },
            method: if self.chain { Method::Chain } else { Method::States },
            ..Vqc::default()
        };
        let run = || Ok(vqc.loss_and_gradient(&data, &weights, &Context::default())?);
        let (seconds, (loss, gradient)) = best_seconds(3, run)?;
        Ok(json!({ "seconds": seconds, "loss": loss, "gradient": gradient }))
    }
}
