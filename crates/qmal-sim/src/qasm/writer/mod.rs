//! A circuit as text.

mod conditions;
mod names;

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::str::FromStr;

use self::conditions::Registers;
use super::decompose::decompose;
use super::{MAX_BYTES, MAX_MATRIX_QUBITS};
use crate::circuit::{Branch, Gate, Instruction, OneQubit, Operation, check_values};
use crate::{Angle, Circuit, Error, Parameter, Result};

/// Version 2 takes `O(n^3)` gates for `n` controls.
const MAX_CONTROLS_OF_VERSION_2: usize = 64;

/// A version of OpenQASM. It parses from `2` and `3`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    /// OpenQASM 2.0, with `qelib1.inc`.
    #[default]
    Two,
    /// OpenQASM 3.0, with `stdgates.inc`.
    Three,
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "2" | "2.0" => Ok(Self::Two),
            "3" | "3.0" => Ok(Self::Three),
            _ => Err(Error::QasmVersion { text: text.to_owned() }),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if *self == Self::Two { "2" } else { "3" })
    }
}

pub(super) fn write(circuit: &Circuit, version: Version) -> Result<String> {
    let instructions = circuit.instructions()?;
    if version == Version::Two {
        check_values(circuit.parameter_count(), &[])?;
    }
    let mut writer = Writer {
        version,
        circuit,
        registers: Registers::new(instructions, circuit.bit_count(), version),
        definitions: BTreeMap::new(),
        text: String::new(),
    };
    for (position, instruction) in instructions.iter().enumerate() {
        let refusal = |reason| Error::QasmExport { position, version, reason };
        writer.instruction("", instruction).map_err(refusal)?;
    }
    Ok(writer.head() + &writer.text)
}

/// Why an instruction cannot be written.
type Written = Result<(), String>;

struct Writer<'a> {
    version: Version,
    circuit: &'a Circuit,
    registers: Registers,
    /// The gates in use that the included file lacks, by name.
    definitions: BTreeMap<&'static str, &'static str>,
    text: String,
}

impl Writer<'_> {
    /// The version, the definitions and the declarations.
    fn head(&self) -> String {
        let is_two = self.version == Version::Two;
        let file = if is_two { "qelib1" } else { "stdgates" };
        let mut head = format!("OPENQASM {}.0;\ninclude \"{file}.inc\";\n", self.version);
        let inputs = (0..self.circuit.parameter_count()).map(Parameter);
        head.extend(inputs.map(|input| format!("input float[64] {};\n", self.input(input))));
        head.extend(self.definitions.iter().map(|(name, rest)| format!("gate {name}{rest}\n")));
        let qubits = (["qreg", "qubit"], "q", self.circuit.qubit_count());
        let bits = self.registers.iter().map(|(name, size)| (["creg", "bit"], name, size));
        for ([old, new], name, size) in [qubits].into_iter().chain(bits) {
            head += &match size {
                0 => continue,
                _ if is_two => format!("{old} {name}[{size}];\n"),
                _ => format!("{new}[{size}] {name};\n"),
            };
        }
        head
    }

    /// Qiskit sorts parameters by name, so all names have one length.
    fn input(&self, Parameter(index): Parameter) -> String {
        let width = self.circuit.parameter_count().saturating_sub(1).to_string().len();
        format!("p{index:0width$}")
    }

    /// Writes `instruction` with `prefix` before each statement.
    fn instruction(&mut self, prefix: &str, instruction: &Instruction) -> Written {
        match *instruction {
            Instruction::Gate(ref operation) => self.operation(prefix, operation),
            Instruction::Measure { qubit, bit } => {
                let bit = self.registers.bit(bit);
                self.text += &match self.version {
                    Version::Two => format!("{prefix}measure q[{qubit}] -> {bit};\n"),
                    Version::Three => format!("{prefix}{bit} = measure q[{qubit}];\n"),
                };
                Ok(())
            }
            Instruction::Reset(qubit) => self.statement(prefix, "reset", &[], [qubit]),
            Instruction::Barrier(ref qubits) if qubits.is_empty() => Ok(()),
            Instruction::Barrier(ref qubits) => {
                let prefix = if self.version == Version::Two { "" } else { prefix };
                self.statement(prefix, "barrier", &[], qubits.iter().copied())
            }
            Instruction::If(ref branch) if self.version == Version::Three => {
                self.block(prefix, branch)
            }
            Instruction::If(_) if !prefix.is_empty() => Err("a condition is inside another".into()),
            Instruction::If(ref branch) => {
                let arms = self
                    .registers
                    .prefixes(branch)?
                    .into_iter()
                    .zip([&branch.then, &branch.otherwise]);
                let mut all = arms
                    .flat_map(|(prefix, arm)| arm.iter().map(move |step| (prefix.clone(), step)));
                all.try_for_each(|(prefix, instruction)| self.instruction(&prefix, instruction))
            }
        }
    }

    fn block(&mut self, indent: &str, Branch { condition, then, otherwise }: &Branch) -> Written {
        let inner = format!("{indent}  ");
        self.text += &format!("{indent}if ({}) {{\n", self.registers.test(condition));
        then.iter().try_for_each(|instruction| self.instruction(&inner, instruction))?;
        if !otherwise.is_empty() {
            self.text += &format!("{indent}}} else {{\n");
            otherwise.iter().try_for_each(|instruction| self.instruction(&inner, instruction))?;
        }
        self.text += &format!("{indent}}}\n");
        Ok(())
    }

    fn operation(&mut self, prefix: &str, operation: &Operation) -> Written {
        let (is_two, controls) = (self.version == Version::Two, operation.controls.len());
        match (&operation.gate, names::spelling(operation, self.version)) {
            (Gate::Phase(_), _) if is_two && controls == 0 => Ok(()),
            _ if is_two && controls > MAX_CONTROLS_OF_VERSION_2 => Err(format!(
                "{controls} controls are past the limit of {MAX_CONTROLS_OF_VERSION_2}"
            )),
            (Gate::Matrix(_, targets), _) if targets.len() > MAX_MATRIX_QUBITS => {
                let size = targets.len();
                Err(format!("a matrix on {size} qubits is past the limit of {MAX_MATRIX_QUBITS}"))
            }
            (gate, Some((modifiers, name))) => {
                self.definitions
                    .extend(names::definition(name, self.version).map(|rest| (name, rest)));
                let angles = match *gate {
                    Gate::OneQubit(OneQubit::U(theta, phi, lambda), _) => {
                        vec![theta.into(), phi.into(), lambda.into()]
                    }
                    _ => Vec::from_iter(gate.angle().cloned()),
                };
                self.statement(prefix, &(modifiers + name), &angles, operation.qubits())
            }
            (_, None) => {
                let parts = decompose(operation, self.circuit.qubit_count());
                let mut parts = parts.operations().map_err(|error| error.to_string())?;
                parts.try_for_each(|part| self.operation(prefix, part))
            }
        }
    }

    fn statement(
        &mut self,
        prefix: &str,
        name: &str,
        angles: &[Angle],
        qubits: impl IntoIterator<Item = usize>,
    ) -> Written {
        self.text.extend([prefix, name]);
        for (position, angle) in angles.iter().enumerate() {
            self.text.push(if position == 0 { '(' } else { ',' });
            self.text += &self.angle(angle);
        }
        self.text += if angles.is_empty() { "" } else { ")" };
        for (position, qubit) in qubits.into_iter().enumerate() {
            let separator = if position == 0 { ' ' } else { ',' };
            write!(self.text, "{separator}q[{qubit}]").expect("writing to a string cannot fail");
        }
        self.text += ";\n";
        if self.text.len() > MAX_BYTES {
            return Err(format!("the text grows past the limit of {MAX_BYTES} bytes"));
        }
        Ok(())
    }

    fn angle(&self, angle: &Angle) -> String {
        let term = |&(input, factor): &(Parameter, f64)| match factor {
            1.0 => self.input(input),
            _ => format!("{}*{}", real(factor), self.input(input)),
        };
        let offset =
            (angle.offset() != 0.0 || angle.terms().is_empty()).then(|| real(angle.offset()));
        Vec::from_iter(angle.terms().iter().map(term).chain(offset)).join(" + ")
    }
}

/// The shortest digits that read back as `value`, with the point that the grammar asks for.
fn real(value: f64) -> String {
    let digits = format!("{value:?}");
    if digits.contains('.') { digits } else { digits.replace('e', ".0e") }
}
