//! The quantum feature map.

use clap::Args;
use qmal::quantum::{Entanglement, FeatureMap, Paulis};

use super::count;

#[derive(Args)]
#[command(next_help_heading = "Feature map")]
pub(crate) struct MapOptions {
    /// zz, z, or Pauli strings such as Z,YY
    #[arg(long, value_name = "MAP", default_value = "zz")]
    map: Paulis,
    /// Which qubits a term joins: linear, circular or full
    #[arg(long, value_name = "KIND", default_value = "linear")]
    entanglement: Entanglement,
    /// How often the map is repeated
    #[arg(long, value_name = "N", value_parser = count, default_value_t = FeatureMap::default().repetitions)]
    reps: usize,
}

impl MapOptions {
    pub(crate) fn feature_map(&self) -> FeatureMap {
        FeatureMap {
            paulis: self.map.clone(),
            entanglement: self.entanglement,
            repetitions: self.reps,
            ..FeatureMap::default()
        }
    }
}
