//! qmal's side of `benches/peers/pe.py`.

use std::path::PathBuf;

use qmal_extract::pe::Layout;

use crate::{Result, best_seconds};

/// Makes EMBER2024's vector of PE files that are in memory, on one thread.
#[derive(clap::Args)]
pub(crate) struct Job {
    files: Vec<PathBuf>,
}

impl Job {
    pub(crate) fn run(&self) -> Result<serde_json::Value> {
        let files = self.files.iter().map(std::fs::read).collect::<std::io::Result<Vec<_>>>()?;
        let extract = |bytes: &Vec<u8>| Ok(Layout::Ember2024.extract(bytes)?);
        let (seconds, vectors) =
            best_seconds(3, || files.iter().map(extract).collect::<Result<Vec<_>>>())?;
        let names = Layout::Ember2024.names();
        Ok(serde_json::json!({ "seconds": seconds, "names": names, "vectors": vectors }))
    }
}
