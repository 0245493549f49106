//! `qmal kernel`

use std::path::PathBuf;

use clap::Args;
use qmal::core::{Context, Transform, Transformer};
use qmal::data::write_npy;
use qmal::features::Imputer;
use qmal::quantum::{FidelityKernel, Kernel};

use crate::failure::Result;
use crate::options::{MapOptions, TableOptions, positive};
use crate::output::{check_destination, note};

#[derive(Args)]
#[command(
    after_help = "Each feature column is a qubit, and a missing cell gets its column's median.

Example:
  qmal kernel apps.csv --entanglement full --scale 0.1 --out gram.npy"
)]
pub(crate) struct GramMatrix {
    /// The factor on every feature; there is no other scaling
    #[arg(long, value_name = "X", value_parser = positive)]
    scale: f64,
    /// The NumPy file to write
    #[arg(long, value_name = "FILE.npy")]
    out: PathBuf,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    map: MapOptions,
}

impl GramMatrix {
    pub(super) fn run(self, context: &Context) -> Result {
        check_destination(&self.out, &[&self.table.path])?;
        let data = self.table.read_unlabelled(context)?.dataset;
        let imputation = Imputer { keep_constant_columns: true }.fit(&data, context)?;
        let rows = imputation.transform(data.features(), context)?;
        let kernel = FidelityKernel {
            map: self.map.feature_map(),
            scale: Some(self.scale),
            ..FidelityKernel::default()
        };
        write_npy(&self.out, &kernel.gram(&rows, context)?)?;
        let (size, qubits, out) = (rows.nrows(), rows.ncols(), self.out.display());
        note(format_args!("Wrote the {size} x {size} Gram matrix on {qubits} qubits to {out}"));
        Ok(())
    }
}
