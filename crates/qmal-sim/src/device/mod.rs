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
mod expectation;
mod ibm;

use std::borrow::Cow;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::calibration::Calibration;
use crate::circuit::Instruction;
use crate::noise::NoisyCircuit;
use crate::{Circuit, Error, Result};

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
    /// The most qubits of a machine.
    pub const MAX_QUBITS: usize = 4096;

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

    /// Reads IBM's `BackendProperties` JSON, whose two-qubit gate may be CX, CZ or ECR.
    ///
    /// A gate that is not operational, or whose error is 1, is left out. So are all gates of a qubit
    /// that is not operational, has no T1, or has lost SX or X in that way. Qubits keep their numbers.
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

    /// The number of qubits, with those that are out of order.
    pub fn qubit_count(&self) -> usize {
        self.0.qubits.len()
    }

    /// The same circuit, up to a global phase, in `rz`, `sx`, `x` and the two-qubit gate on coupled
    /// qubits. Its parameters stay open.
    ///
    /// The circuit measures only at its end; if it does not, every qubit is measured. Idle qubits are left out. The others are
    /// placed and swapped for the fewest two-qubit gates that a beam search finds, and then for the
    /// least error. Each measurement follows its qubit, so the classical bits mean what they did.
    pub fn compile(&self, circuit: &Circuit) -> Result<Circuit> {
        compile::compile(circuit, &self.0)
    }

    /// Whether every gate is one that the machine has, on qubits that it has that gate for.
    pub fn fits(&self, circuit: &Circuit) -> bool {
        let (mut fits, mut measures) = (true, false);
        let mut visit = |instruction: &Instruction| match *instruction {
            Instruction::Gate(ref gate) => {
                fits = fits && (gate.qubits().next().is_none() || self.0.noise_of(gate).is_some());
            }
            Instruction::Measure { qubit, .. } | Instruction::Reset(qubit) => {
                measures |= matches!(instruction, Instruction::Measure { .. });
                fits &= qubit < self.qubit_count();
            }
            Instruction::Barrier(_) | Instruction::If(_) => {}
        };
        let Ok(instructions) = circuit.instructions() else { return false };
        instructions.iter().for_each(|instruction| instruction.walk(&mut visit));
        fits && (measures || circuit.qubit_count() <= self.qubit_count())
    }

    /// What the machine runs: a circuit that [fits](Self::fits) as it is written, on its own qubits,
    /// and any other [compiled](Self::compile).
    pub fn prepare<'c>(&self, circuit: &'c Circuit) -> Result<Cow<'c, Circuit>> {
        if self.fits(circuit) {
            Ok(Cow::Borrowed(circuit))
        } else {
            self.compile(circuit).map(Cow::Owned)
        }
    }

    /// The [prepared](Self::prepare) circuit with this device's noise.
    pub fn run(&self, circuit: &Circuit) -> Result<NoisyCircuit> {
        NoisyCircuit::new(&*self.prepare(circuit)?, self)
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
