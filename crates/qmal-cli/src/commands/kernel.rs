//! `qmal kernel`

use std::path::PathBuf;

use clap::Args;
use qmal::core::{Context, Transform, Transformer};
use qmal::data::write_npy_rows;
use qmal::features::Imputer;
use qmal::sim::qasm::Version;
use qmal::{BundleFolder, ModelKind};

use crate::failure::Result;
use crate::options::{Flags, OfKernel, TableOptions, recipe_of};
use crate::output::note;

#[derive(Args)]
#[command(
    after_help = "Each feature column is a qubit, and a missing cell gets its column's median.

Example:
  qmal kernel apps.csv --entanglement full --scale 0.1 --out gram.npy"
)]
#[command(mut_arg("scale", |scale| {
    scale.required(true).help("The factor on every feature; there is no other scaling")
}))]
pub(crate) struct GramMatrix {
    /// The NumPy file to write
    #[arg(long, value_name = "FILE.npy", required_unless_present = "export")]
    out: Option<PathBuf>,
    /// Write the circuits to this new folder instead, to run on any back end; see `qmal import`
    #[arg(long, value_name = "DIR", conflicts_with = "out")]
    export: Option<PathBuf>,
    /// The version of OpenQASM that --export writes, 2 or 3
    #[arg(long, value_name = "VERSION", default_value_t, requires = "export")]
    qasm_version: Version,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    kernel: Flags<OfKernel>,
}

impl GramMatrix {
    pub(super) fn run(self, context: &Context) -> Result {
        self.out.iter().try_for_each(|out| self.table.check_destination(out))?;
        let kernel = recipe_of(&self.kernel.given, &[ModelKind::Qsvm])?.quantum.fidelity_kernel();
        let data = self.table.read_unlabelled(context)?.dataset;
        let imputation = Imputer { keep_constant_columns: true }.fit(&data, context)?;
        let rows = imputation.transform(data.features(), context)?;
        if let Some(folder) = &self.export {
            super::bundle::announce(
                &BundleFolder::export_kernel_as(
                    &kernel,
                    &rows,
                    self.qasm_version,
                    folder,
                    context,
                )?,
                folder,
            );
        }
        if let Some(out) = &self.out {
            let (gram, size) = (kernel.compact_gram(&rows, context)?, rows.nrows());
            write_npy_rows(out, (size, size), &|row, values| gram.copy_row(row, values))?;
            let (qubits, out) = (rows.ncols(), out.display());
            note(format_args!("Wrote the {size} x {size} Gram matrix on {qubits} qubits to {out}"));
        }
        Ok(())
    }
}
