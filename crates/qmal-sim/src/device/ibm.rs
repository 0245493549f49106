//! IBM's `BackendProperties` JSON.

use std::collections::HashSet;
use std::fmt::Display;

use serde::Deserialize;

use super::calibration::{Calibration, Kind, NativeGate, Qubit};
use crate::noise::ReadoutError;
use crate::{Error, Result};

#[derive(Deserialize)]
struct Properties {
    backend_name: String,
    qubits: Vec<Figures>,
    gates: Vec<Gate>,
}

#[derive(Deserialize)]
struct Gate {
    gate: String,
    qubits: Vec<usize>,
    parameters: Figures,
}

#[derive(Deserialize)]
struct Figures(Vec<Figure>);

#[derive(Deserialize)]
struct Figure {
    name: String,
    #[serde(default)]
    unit: String,
    value: Option<f64>,
}

pub(super) fn parse(json: &[u8]) -> Result<Calibration> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let properties: Properties = serde_json::from_slice(json).map_err(|error| Error::Device {
        reason: format!("this is not IBM's JSON of backend properties: {error}"),
    })?;
    let (mut qubits, mut works) = (Vec::new(), Vec::new());
    for (number, figures) in properties.qubits.iter().enumerate() {
        let get = |name| figures.get(name, &format_args!("qubit {number}"));
        let flip = |name| Ok::<_, Error>(get(name)?.or(get("readout_error")?));
        let flips = flip("prob_meas1_prep0")?.zip(flip("prob_meas0_prep1")?);
        let t1 = get("T1")?.unwrap_or(0.0);
        // Without a T2, the qubit dephases no more than its damping makes it.
        let t2 = get("T2")?.unwrap_or(2.0 * t1);
        works.push(t1 > 0.0 && t2 > 0.0 && flips.is_some() && get("operational")? != Some(0.0));
        let (one_for_zero, zero_for_one) = flips.unwrap_or_default();
        qubits.push(Qubit { t1, t2, readout: ReadoutError { one_for_zero, zero_for_one } });
    }

    let mut gates = Vec::new();
    for Gate { gate, qubits, parameters } in properties.gates {
        let kind = match gate.as_str() {
            "id" => Kind::Id,
            "sx" => Kind::Sx,
            "x" => Kind::X,
            "rx" => Kind::Rx,
            "cx" => Kind::Cx,
            "cz" => Kind::Cz,
            "ecr" => Kind::Ecr,
            "rzz" => Kind::Rzz,
            _ => continue,
        };
        let get = |name| parameters.get(name, &format_args!("{gate} on {qubits:?}"));
        // An error of 1 marks a gate that is out of order.
        if let (Some(error @ ..1.0), Some(length)) = (get("gate_error")?, get("gate_length")?)
            && get("operational")? != Some(0.0)
        {
            gates.push(NativeGate { kind, qubits, error, length });
        }
    }
    for kind in [Kind::Sx, Kind::X] {
        let of_kind = gates.iter().filter(|gate| gate.kind == kind);
        let having: HashSet<_> = of_kind.flat_map(|gate| &gate.qubits).collect();
        works.iter_mut().enumerate().for_each(|(qubit, works)| *works &= having.contains(&qubit));
    }
    // A gate on a qubit that does not exist stays, so that the check refuses it.
    gates.retain(|gate| gate.qubits.iter().all(|&qubit| works.get(qubit) != Some(&false)));
    Ok(Calibration { name: properties.backend_name, qubits, gates })
}

impl Figures {
    /// The figure of this name, if there is one, with any time in seconds.
    fn get(&self, name: &str, owner: &dyn Display) -> Result<Option<f64>> {
        let Some(figure) = self.0.iter().find(|figure| figure.name == name) else {
            return Ok(None);
        };
        let factor = match figure.unit.as_str() {
            "" | "s" => 1.0,
            "ms" => 1e-3,
            "us" | "µs" => 1e-6,
            "ns" => 1e-9,
            unit => {
                let reason = format!("{name} of {owner} has the unknown unit {unit:?}");
                return Err(Error::Device { reason });
            }
        };
        Ok(figure.value.map(|value| value * factor))
    }
}
