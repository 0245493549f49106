//! The answer to a bundle.

use std::collections::{BTreeMap, HashSet};

use qmal_core::{Error, Result};
use qmal_sim::{Bits, Counts};
use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::Measurement;

/// The counts of a bundle's circuits. As JSON: `{"id": ID, "counts": {NAME: {"011": 7, ...}, ...}}`,
/// where the rightmost bit is bit 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BundleCounts {
    id: String,
    counts: BTreeMap<String, BTreeMap<String, u64>>,
}

impl BundleCounts {
    /// No counts yet, for this manifest's circuits.
    pub fn new(manifest: &Manifest) -> Self {
        Self { id: manifest.id.clone(), counts: BTreeMap::new() }
    }

    /// Sets the counts of one circuit.
    pub fn insert(&mut self, name: &str, counts: &Counts) {
        let width = counts.bit_count();
        let spelled = counts.iter().map(|(bits, count)| (format!("{bits:0width$b}"), count));
        self.counts.insert(name.to_owned(), spelled.collect());
    }

    pub(super) fn in_order_of(&self, manifest: &Manifest) -> Result<Vec<Counts>> {
        let fault = |reason: String| Error::malformed("counts", reason);
        if self.id != manifest.id {
            return Err(fault(format!("they are of bundle {}, not of {}", self.id, manifest.id)));
        }
        let names: HashSet<_> = manifest.circuits.iter().collect();
        if let Some(name) = self.counts.keys().find(|name| !names.contains(name)) {
            return Err(fault(format!("the bundle has no circuit `{name}`")));
        }
        let of_circuit = |name: &String| {
            let spelled = self.counts.get(name).ok_or_else(|| {
                let missing = names.len() - self.counts.len();
                fault(format!("`{name}` is missing ({missing} of {} circuits are)", names.len()))
            })?;
            let shots: u128 = spelled.values().map(|&count| u128::from(count)).sum();
            if !(1..=Measurement::MAX_SHOTS.into()).contains(&shots) {
                return Err(fault(format!("`{name}` has {shots} shots")));
            }
            let pairs = spelled.iter().map(|(text, &count)| {
                let is_string = text.len() == manifest.bits && !text.contains(['+', '_']);
                let bits = Bits::parse(text, 2).filter(|_| is_string).ok_or_else(|| {
                    fault(format!(
                        "`{name}` has the outcome `{text}`, not one of {} bits",
                        manifest.bits
                    ))
                })?;
                Ok((bits, count))
            });
            Ok(Counts::new(manifest.bits, pairs.collect::<Result<Vec<_>>>()?))
        };
        manifest.circuits.iter().map(of_circuit).collect()
    }
}
