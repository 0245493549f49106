//! IBM's `BackendProperties` JSON.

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
    value: f64,
}

pub(super) fn parse(json: &[u8]) -> Result<Calibration> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let properties: Properties = serde_json::from_slice(json).map_err(|error| Error::Device {
        reason: format!("this is not IBM's JSON of backend properties: {error}"),
    })?;
    let qubits = properties.qubits.iter().take(crate::bits::WIDTH).enumerate();
    let qubits = qubits.map(|(number, figures)| {
        let get = |name| figures.get(name, &format!("qubit {number}"));
        let flip = |name| get(name).or_else(|_| get("readout_error"));
        let readout = ReadoutError {
            one_for_zero: flip("prob_meas1_prep0")?,
            zero_for_one: flip("prob_meas0_prep1")?,
        };
        Ok(Qubit { t1: get("T1")?, t2: get("T2")?, readout })
    });

    let mut gates = Vec::new();
    for Gate { gate, qubits, parameters } in properties.gates {
        let kind = match gate.as_str() {
            _ if qubits.iter().any(|&qubit| qubit >= crate::bits::WIDTH) => continue,
            "id" => Kind::Id,
            "sx" => Kind::Sx,
            "x" => Kind::X,
            "cx" | "ecr" => Kind::Cx,
            "cz" => Kind::Cz,
            _ => continue,
        };
        let get = |name| parameters.get(name, &format!("{gate} on {qubits:?}"));
        let (error, length) = (get("gate_error")?, get("gate_length")?);
        // An error of 1 marks a link that is out of order.
        if error < 1.0 || qubits.len() == 1 {
            gates.push(NativeGate { kind, qubits, error, length });
        }
    }
    Ok(Calibration { name: properties.backend_name, qubits: qubits.collect::<Result<_>>()?, gates })
}

impl Figures {
    /// The figure of this name, with any time in seconds.
    fn get(&self, name: &str, owner: &str) -> Result<f64> {
        let fault = |what: &str| Error::Device { reason: format!("{name} of {owner} {what}") };
        let figure = self.0.iter().find(|figure| figure.name == name);
        let figure = figure.ok_or_else(|| fault("is missing"))?;
        let factor = match figure.unit.as_str() {
            "" | "s" => 1.0,
            "ms" => 1e-3,
            "us" | "µs" => 1e-6,
            "ns" => 1e-9,
            unit => return Err(fault(&format!("has the unknown unit `{unit}`"))),
        };
        Ok(figure.value * factor)
    }
}
