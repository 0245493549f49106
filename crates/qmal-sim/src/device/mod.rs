//! Simulated devices, from the calibration of real ones, and a compiler for them.
//!
//! ```
//! use qmal_sim::device::Device;
//! use qmal_sim::{Circuit, Context};
//!
//! let mut ghz = Circuit::new(3);
//! ghz.h(0).cx(0, 1).cx(0, 2);
//! let counts = Device::manila().run(&ghz)?.sample(&[], 1000, &Context::default())?;
//! assert!((800..1000).contains(&(counts.get(0b000) + counts.get(0b111))));
//! # Ok::<(), qmal_sim::Error>(())
//! ```

mod calibration;
mod compile;
mod ibm;

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::calibration::Calibration;
use crate::noise::NoisyCircuit;
use crate::{Circuit, Context, Error, Pauli, PauliString, PauliSum, Result, bits};

/// A machine's basis gates, coupling map and noise. It is a simulation, never hardware.
///
/// Its noise is that of Aer's `NoiseModel.from_backend`, except that the two readout errors of a
/// qubit stay apart. After a gate of length `t` each qubit is damped by `1 - exp(-t / T1)` and
/// dephased to `exp(-t / T2)`; depolarising makes up the rest of the gate's reported error.
///
/// It parses from `manila`, `quito`, or the path of a [calibration file](Self::from_ibm_json).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Calibration")]
pub struct Device(Arc<Calibration>);

impl Device {
    /// The largest calibration file, in bytes.
    pub const MAX_FILE_BYTES: u64 = 64 << 20;

    /// `ibmq_manila`, five qubits in a line, as IBM calibrated it on 27 May 2024.
    pub fn manila() -> Self {
        Self::built_in(include_str!("snapshots/manila.json"))
    }

    /// `ibmq_quito`, five qubits in a T, as IBM calibrated it on 15 March 2021.
    pub fn quito() -> Self {
        Self::built_in(include_str!("snapshots/quito.json"))
    }

    fn built_in(text: &str) -> Self {
        serde_json::from_str(text).expect("the built-in snapshots are valid")
    }

    /// Reads IBM's `BackendProperties` JSON. Of a larger machine, the first 64 qubits are kept.
    ///
    /// The two-qubit gate may be CX, CZ or ECR. An ECR is modelled as a CX of the same direction,
    /// error and length, from which it differs by gates on single qubits.
    pub fn from_ibm_json(json: &[u8]) -> Result<Self> {
        ibm::parse(json)?.try_into()
    }

    /// [Reads](Self::from_ibm_json) a calibration file. Errors name the file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let unreadable = |error: std::io::Error| Error::Device { reason: error.to_string() };
        let read = || {
            if std::fs::metadata(path).map_err(unreadable)?.len() > Self::MAX_FILE_BYTES {
                return Err(Error::Device { reason: "the file is larger than 64 MiB".into() });
            }
            Self::from_ibm_json(&std::fs::read(path).map_err(unreadable)?)
        };
        read().map_err(|cause| Error::File { path: path.to_owned(), cause: Box::new(cause) })
    }

    /// The machine's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The number of qubits.
    pub fn qubit_count(&self) -> usize {
        self.0.qubits.len()
    }

    /// The same circuit, up to a global phase, in `rz`, `sx`, `x` and the two-qubit gate on coupled
    /// qubits. Its parameters stay open.
    ///
    /// The circuit measures only at its end; if it does not, every qubit is measured. Qubits are
    /// placed and swapped for the fewest two-qubit gates that a beam search finds, and then for the
    /// least error. Each measurement follows its qubit, so the classical bits mean what they did.
    pub fn compile(&self, circuit: &Circuit) -> Result<Circuit> {
        compile::compile(circuit, &self.0)
    }

    /// The [compiled](Self::compile) circuit with this device's noise.
    pub fn run(&self, circuit: &Circuit) -> Result<NoisyCircuit> {
        NoisyCircuit::new(&self.compile(circuit)?, self)
    }

    /// The mean that measuring `observable` on this device would give, readout errors included.
    /// Each of its strings takes a circuit, in which it replaces the final measurements.
    pub fn expectation(
        &self,
        circuit: &Circuit,
        values: &[f64],
        observable: &PauliSum,
        context: &Context,
    ) -> Result<f64> {
        observable.check(circuit.qubit_count())?;
        let of_term = |&(weight, ref string): &(f64, PauliString)| {
            let mut measured = circuit.unitary_part()?.into_owned();
            for (bit, (qubit, letter)) in string.factors().enumerate() {
                match letter {
                    Pauli::X => measured.h(qubit),
                    Pauli::Y => measured.sdg(qubit).h(qubit),
                    Pauli::I | Pauli::Z => &mut measured,
                }
                .measure(qubit, bit);
            }
            let outcomes = (0..).zip(self.run(&measured)?.probabilities(values, context)?);
            let read = bits::lowest(string.factors().count());
            let signed = outcomes.map(
                |(outcome, chance)| if bits::is_odd(outcome & read) { -chance } else { chance },
            );
            Ok(weight * signed.sum::<f64>())
        };
        observable.terms().iter().map(of_term).sum()
    }
}

impl TryFrom<Calibration> for Device {
    type Error = Error;

    fn try_from(calibration: Calibration) -> Result<Self> {
        calibration.check().map(|()| Self(Arc::new(calibration)))
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().trim_start_matches("ibmq_") {
            "manila" => Ok(Self::manila()),
            "quito" => Ok(Self::quito()),
            _ if Path::new(text).exists() => Self::read(text),
            _ => Err(Error::Device { reason: format!("`{text}` is not manila, quito or a file") }),
        }
    }
}
