//! The stored forms of a device, a circuit and a template, which `docs/model-file.md` describes.
//!
//! These keys are the model file's format. A device is only its calibration, so it holds that form
//! as it is; a circuit is rebuilt, and so checked, one instruction at a time.

use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::circuit::{self, Branch, Condition, Controls, Gate, OneQubit, Unitary};
use crate::noise::ReadoutError;
use crate::{Complex64, Parameter};

type Refusal = Box<dyn std::error::Error>;

/// Times are in seconds.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub(crate) name: String,
    pub(crate) qubits: Vec<Qubit>,
    pub(crate) gates: Vec<NativeGate>,
}

/// One that no gate names is out of order, and its figures may be 0.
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
    Ecr,
    Rx,
    Rzz,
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
    /// What must all hold for a branch to take its first arm.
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
    Branch { then: Vec<Instruction>, otherwise: Vec<Instruction> },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Angle {
    offset: f64,
    /// `(parameter, factor)` pairs.
    terms: Vec<(usize, f64)>,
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
        let mut conditions = Vec::new();
        let action = match instruction {
            circuit::Instruction::If(branch) => {
                conditions.push(branch.condition.clone());
                let [then, otherwise] = [&branch.then, &branch.otherwise]
                    .map(|arm| arm.iter().map(Self::from).collect());
                Action::Branch { then, otherwise }
            }
            circuit::Instruction::Gate(operation) => Action::from(&operation.gate),
            &circuit::Instruction::Measure { qubit, bit } => Action::Measure { qubit, bit },
            &circuit::Instruction::Reset(qubit) => Action::Reset { qubit },
            circuit::Instruction::Barrier(qubits) => Action::Barrier { qubits: qubits.clone() },
        };
        let all = instruction.operation().map(|gate| gate.controls.clone()).unwrap_or_default();
        let (controls, open_controls) = (all.ones().collect(), all.zeros().collect());
        Self { action, controls, open_controls, conditions }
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
            _ if !controls.is_empty() => return Err("only a gate can have controls".into()),
            _ => {}
        }
        match (&mut body, <[_; 1]>::try_from(self.conditions)) {
            (circuit::Instruction::If(branch), Ok([only])) => branch.condition = only,
            (circuit::Instruction::If(branch), Err(all)) => branch.condition = Condition::All(all),
            (_, Err(none)) if none.is_empty() => {}
            _ => return Err("only a branch can have conditions".into()),
        }
        Ok(body)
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
            Self::Barrier { qubits } => circuit::Instruction::Barrier(qubits),
            Self::Branch { then, otherwise } => {
                let [then, otherwise] = [then, otherwise]
                    .map(|arm| arm.into_iter().map(Instruction::build).collect::<Result<_, _>>());
                let condition = Condition::All(Vec::new());
                Branch { condition, then: then?, otherwise: otherwise? }.into()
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
