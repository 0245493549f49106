//! The stored forms of a device, a circuit and a template, which `docs/model-file.md` describes.
//!
//! These keys are the model file's format. A device is only its calibration, so it holds that form
//! as it is; a circuit is rebuilt, and so checked, one instruction at a time.

use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::circuit::{self, Controls, Gate, OneQubit, Unitary};
use crate::noise::ReadoutError;
use crate::{Complex64, Parameter, bits};

/// Each condition nests an instruction one level deeper on the stack.
const MAX_CONDITIONS: usize = 256;

type Refusal = Box<dyn std::error::Error>;

/// Times are in seconds.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub(crate) name: String,
    pub(crate) qubits: Vec<Qubit>,
    pub(crate) gates: Vec<NativeGate>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Qubit {
    pub(crate) t1: f64,
    pub(crate) t2: f64,
    pub(crate) readout: ReadoutError,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NativeGate {
    pub(crate) kind: Kind,
    pub(crate) qubits: Vec<usize>,
    pub(crate) error: f64,
    pub(crate) length: f64,
}

/// The basis gates that take time. RZ is a change of frame, and has no noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Id,
    Sx,
    X,
    Cx,
    Cz,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Circuit {
    qubits: usize,
    bits: usize,
    parameters: usize,
    instructions: Vec<Instruction>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Instruction {
    action: Action,
    /// The qubits that must be 1 for a gate to act.
    controls: Vec<usize>,
    /// Those that must be 0.
    open_controls: Vec<usize>,
    conditions: Vec<Condition>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
enum Action {
    OneQubit { gate: OneQubit, qubit: usize },
    Phase { angle: Angle },
    Rotation { paulis: String, angle: Angle },
    Swap { qubits: [usize; 2] },
    // The entries are `[real, imaginary]`, row after row.
    Unitary { qubits: Vec<usize>, entries: Vec<[f64; 2]> },
    Measure { qubit: usize, bit: usize },
    Reset { qubit: usize },
    Barrier { qubits: Vec<usize> },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Angle {
    offset: f64,
    /// `(parameter, factor)` pairs.
    terms: Vec<(usize, f64)>,
}

/// The classical bits from `start` up to `end` must spell `value`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Condition {
    start: usize,
    end: usize,
    value: u64,
}

/// A circuit with a fault gives that as the error.
impl Serialize for crate::Circuit {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let instructions = self.instructions().map_err(ser::Error::custom)?;
        Circuit {
            qubits: self.qubit_count(),
            bits: self.bit_count(),
            parameters: self.parameter_count(),
            instructions: instructions.iter().map(Instruction::from).collect(),
        }
        .serialize(to)
    }
}

impl<'de> Deserialize<'de> for crate::Circuit {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Circuit::deserialize(from)?.build().map_err(de::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Template {
    circuit: crate::Circuit,
    /// The expression, as text, that each parameter stands for.
    angles: Vec<String>,
}

impl Serialize for crate::Template {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let angles = self.angles().iter().map(ToString::to_string).collect();
        Template { circuit: self.circuit().clone(), angles }.serialize(to)
    }
}

impl<'de> Deserialize<'de> for crate::Template {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Template { circuit, angles } = Template::deserialize(from)?;
        let angles: crate::Result<Vec<_>> = angles.iter().map(|text| text.parse()).collect();
        angles.and_then(|angles| Self::new(&circuit, angles)).map_err(de::Error::custom)
    }
}

impl Circuit {
    fn build(self) -> Result<crate::Circuit, Refusal> {
        if self.bits > crate::Circuit::MAX_BITS {
            return Err(crate::Error::NoSuchBit { bit: self.bits - 1 }.into());
        }
        let mut circuit = crate::Circuit::new(self.qubits);
        circuit.widen(0, self.bits);
        circuit.reserve_parameters(self.parameters);
        for instruction in self.instructions {
            circuit.push(instruction.build()?);
        }
        circuit.instructions()?;
        Ok(circuit)
    }
}

impl From<&circuit::Instruction> for Instruction {
    fn from(instruction: &circuit::Instruction) -> Self {
        let qubits_of = |mask| bits::ones(mask).collect();
        let action = match instruction {
            circuit::Instruction::If(circuit::Condition { bits, value }, body) => {
                let mut stored = Self::from(&**body);
                let condition = Condition { start: bits.start, end: bits.end, value: *value };
                stored.conditions.insert(0, condition);
                return stored;
            }
            circuit::Instruction::Gate(operation) => Action::from(&operation.gate),
            &circuit::Instruction::Measure { qubit, bit } => Action::Measure { qubit, bit },
            &circuit::Instruction::Reset(qubit) => Action::Reset { qubit },
            &circuit::Instruction::Barrier(mask) => Action::Barrier { qubits: qubits_of(mask) },
        };
        let controls = instruction.operation().map(|gate| gate.controls).unwrap_or_default();
        Self {
            action,
            controls: qubits_of(controls.values()),
            open_controls: qubits_of(controls.mask() & !controls.values()),
            conditions: Vec::new(),
        }
    }
}

impl From<&Gate> for Action {
    fn from(gate: &Gate) -> Self {
        match gate {
            &Gate::OneQubit(gate, qubit) => Self::OneQubit { gate, qubit },
            Gate::Phase(angle) => Self::Phase { angle: angle.into() },
            Gate::Rotation(paulis, angle) => {
                Self::Rotation { paulis: paulis.to_string(), angle: angle.into() }
            }
            &Gate::Swap(first, second) => Self::Swap { qubits: [first, second] },
            Gate::Matrix(unitary, qubits) => {
                let entries = unitary.matrix().iter().map(|entry| [entry.re, entry.im]).collect();
                Self::Unitary { qubits: qubits.to_vec(), entries }
            }
        }
    }
}

impl Instruction {
    fn build(self) -> Result<circuit::Instruction, Refusal> {
        let controls = Controls::new(&self.controls, &self.open_controls)?;
        let mut body = self.action.build()?;
        match &mut body {
            circuit::Instruction::Gate(operation) => operation.controls = controls,
            _ if controls.mask() != 0 => return Err("only a gate can have controls".into()),
            _ => {}
        }
        if self.conditions.len() > MAX_CONDITIONS {
            return Err(format!("an instruction has more than {MAX_CONDITIONS} conditions").into());
        }
        Ok(self.conditions.into_iter().rfold(body, |body, Condition { start, end, value }| {
            circuit::Instruction::If(circuit::Condition { bits: start..end, value }, Box::new(body))
        }))
    }
}

impl Action {
    fn build(self) -> Result<circuit::Instruction, Refusal> {
        Ok(match self {
            Self::OneQubit { gate, qubit } => Gate::OneQubit(gate, qubit).into(),
            Self::Phase { angle } => Gate::Phase(angle.build()?).into(),
            Self::Rotation { paulis, angle } => {
                Gate::Rotation(paulis.parse()?, angle.build()?).into()
            }
            Self::Swap { qubits: [first, second] } => Gate::Swap(first, second).into(),
            Self::Unitary { qubits, entries } => {
                let side = entries.len().isqrt();
                let entries = entries.into_iter().map(|[re, im]| Complex64::new(re, im)).collect();
                let matrix = Array2::from_shape_vec((side, side), entries)
                    .map_err(|_| "the entries of a unitary must fill a square")?;
                Gate::Matrix(Unitary::new(matrix)?, qubits.into()).into()
            }
            Self::Measure { qubit, bit } => circuit::Instruction::Measure { qubit, bit },
            Self::Reset { qubit } => circuit::Instruction::Reset(qubit),
            Self::Barrier { qubits } => {
                circuit::Instruction::Barrier(bits::mask_of(qubits, crate::Circuit::MAX_QUBITS)?)
            }
        })
    }
}

impl From<&crate::Angle> for Angle {
    fn from(angle: &crate::Angle) -> Self {
        let terms = angle.terms().iter().map(|&(Parameter(index), factor)| (index, factor));
        Self { offset: angle.offset(), terms: terms.collect() }
    }
}

impl Angle {
    fn build(self) -> Result<crate::Angle, Refusal> {
        let terms = self.terms.into_iter().map(|(index, factor)| (Parameter(index), factor));
        let angle = crate::Angle::from_parts(self.offset, terms.collect());
        Ok(angle.ok_or("the parameters of an angle must ascend")?)
    }
}
