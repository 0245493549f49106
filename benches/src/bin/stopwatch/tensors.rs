//! CP decompositions of a tensor in NumPy files, from given factors.

use std::path::PathBuf;

use ndarray::{Array1, Array2, ArrayD};
use ndarray_npy::read_npy;
use qmal_core::Context;
use qmal_tensor::{CpAls, CpApr, Decomposition, DenseTensor, SparseTensor};
use serde_json::{Value, json};

use crate::{Result, best_seconds};

/// Times a CP decomposition. A sparse tensor's sort and layout are timed too.
#[derive(clap::Args)]
pub(crate) struct Job {
    method: Method,
    /// Holds `values.npy`, `factor0.npy` and so on, and for a sparse tensor `indices.npy`.
    folder: PathBuf,
    order: usize,
    sweeps: usize,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
    DenseAls,
    SparseAls,
    SparseApr,
}

impl Job {
    pub(crate) fn run(self) -> Result<Value> {
        let start = (0..self.order).map(|mode| Ok(read_npy(self.file(&format!("factor{mode}")))?));
        let start = start.collect::<Result<Vec<Array2<f64>>>>()?;
        let (seconds, found) = self.time(&start)?;
        Ok(json!({ "seconds": seconds, "fit": found.fit, "weight": found.model.weights()[0] }))
    }

    fn time(&self, start: &[Array2<f64>]) -> Result<(f64, Decomposition)> {
        let (rank, max_sweeps, context) = (start[0].ncols(), self.sweeps, Context::default());
        let als = CpAls { rank, max_sweeps, tolerance: 0.0 };
        if self.method == Method::DenseAls {
            let tensor = DenseTensor::new(read_npy::<_, ArrayD<f64>>(self.file("values"))?)?;
            return best_seconds(3, || Ok(als.fit_from(&tensor, start, &context)?));
        }
        let indices: Array2<u32> = read_npy(self.file("indices"))?;
        let values: Array1<f64> = read_npy(self.file("values"))?;
        best_seconds(3, || {
            let shape = start.iter().map(Array2::nrows).collect();
            let indices = indices.rows().into_iter().map(|mode| mode.to_vec()).collect();
            let tensor = SparseTensor::new(shape, indices, values.to_vec())?;
            Ok(if self.method == Method::SparseAls {
                als.fit_from(&tensor, start, &context)?
            } else {
                let apr = CpApr { rank, max_sweeps, ..CpApr::default() };
                apr.fit_from(&tensor, start, &context)?
            })
        })
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name).with_extension("npy")
    }
}
