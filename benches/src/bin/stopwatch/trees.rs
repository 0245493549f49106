//! qmal's side of `benches/peers/trees.py`.

use qmal_learn::trees::{BoostedTrees, RandomForest};

use crate::Result;
use crate::tables::Table;

/// Fits and applies boosted trees or a forest, with their defaults.
#[derive(clap::Args)]
pub(crate) struct Job {
    model: Model,
    #[command(flatten)]
    table: Table,
}

#[derive(Clone, clap::ValueEnum)]
enum Model {
    Boosted,
    Forest,
}

impl Job {
    pub(crate) fn run(&self) -> Result<serde_json::Value> {
        match self.model {
            Model::Boosted => self.table.time(&BoostedTrees::default()),
            Model::Forest => self.table.time(&RandomForest::default()),
        }
    }
}
