//! qmal's side of `benches/peers/devices.py`.

use std::path::PathBuf;

use qmal_sim::device::Device;
use qmal_sim::qasm;
use serde_json::{Value, json};

use crate::{Result, best_seconds};

/// Compiles an OpenQASM file for a device.
#[derive(clap::Args)]
pub(crate) struct Job {
    circuit: PathBuf,
    device: Device,
}

impl Job {
    pub(crate) fn run(&self) -> Result<Value> {
        let circuit = qasm::read(&self.circuit)?;
        let (seconds, compiled) = best_seconds(1, || Ok(self.device.compile(&circuit)?))?;
        Ok(json!({ "seconds": seconds, "qasm": qasm::write(&compiled)? }))
    }
}
