//! qmal's side of `benches/peers/svm.py`.

use qmal_learn::svm::{Rbf, Svm};

use crate::Result;
use crate::tables::Table;

/// Fits and applies an RBF support vector machine.
#[derive(clap::Args)]
pub(crate) struct Job {
    #[command(flatten)]
    table: Table,
    #[arg(long)]
    gamma: f64,
    #[arg(long)]
    c: f64,
    #[arg(long)]
    landmarks: Option<usize>,
}

impl Job {
    pub(crate) fn run(&self) -> Result<serde_json::Value> {
        self.table.time(&Svm {
            c: Some(self.c),
            landmarks: self.landmarks,
            ..Svm::new(Rbf { gamma: Some(self.gamma) })
        })
    }
}
