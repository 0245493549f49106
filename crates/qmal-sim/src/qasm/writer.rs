//! A circuit as text.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use super::MAX_MATRIX_QUBITS;
use super::decompose::decompose;
use crate::circuit::{Gate, Instruction, OneQubit, Operation, check_values};
use crate::{Circuit, Error, Pauli, Result};

pub(super) fn write(circuit: &Circuit) -> Result<String> {
    let instructions = circuit.instructions()?;
    check_values(circuit.parameter_count(), &[])?;
    let mut writer = Writer {
        text: "OPENQASM 2.0;\ninclude \"qelib1.inc\";\n".to_owned(),
        qubit_count: circuit.qubit_count(),
        registers: registers(instructions, circuit.bit_count()),
    };
    if writer.qubit_count > 0 {
        writer.text += &format!("qreg q[{}];\n", writer.qubit_count);
    }
    for (name, bits) in &writer.registers {
        writer.text += &format!("creg {name}[{}];\n", bits.len());
    }
    for (position, instruction) in instructions.iter().enumerate() {
        writer
            .instruction("", instruction)
            .map_err(|reason| Error::QasmExport { position, reason })?;
    }
    Ok(writer.text)
}

/// Cuts the classical bits into registers at the ends of each condition, as only a whole
/// register can be tested.
fn registers(instructions: &[Instruction], bit_count: usize) -> Vec<(String, Range<usize>)> {
    let mut cuts = BTreeSet::from([0, bit_count]);
    for instruction in instructions {
        if let Instruction::If(branch) = instruction
            && let Some((bits, _)) = branch.condition.as_range()
        {
            cuts.extend([bits.start, bits.end]);
        }
    }
    let name = |index| if cuts.len() == 2 { "c".to_owned() } else { format!("c{index}") };
    let ranges = cuts.iter().zip(cuts.iter().skip(1)).map(|(&start, &end)| start..end);
    ranges.enumerate().map(|(index, bits)| (name(index), bits)).collect()
}

struct Writer {
    text: String,
    qubit_count: usize,
    registers: Vec<(String, Range<usize>)>,
}

impl Writer {
    /// Writes `instruction` with `condition` before each statement, or says why it cannot.
    fn instruction(&mut self, condition: &str, instruction: &Instruction) -> Result<(), String> {
        match instruction {
            Instruction::Gate(operation) => return self.operation(condition, operation),
            Instruction::Measure { qubit, bit } => {
                let (name, bits) = self.register_of(*bit);
                self.text +=
                    &format!("{condition}measure q[{qubit}] -> {name}[{}];\n", bit - bits.start);
            }
            Instruction::Reset(qubit) => self.statement(condition, "reset", &[], [*qubit]),
            Instruction::Barrier(qubits) if qubits.is_empty() => {}
            Instruction::Barrier(qubits) => {
                self.statement("", "barrier", &[], qubits.iter().copied())
            }
            Instruction::If(branch) => {
                let (Some((ref bits, value)), [body], []) =
                    (branch.condition.as_range(), &branch.then[..], &branch.otherwise[..])
                else {
                    return Err(
                        "a branch must test one register and hold one instruction".to_owned()
                    );
                };
                if !condition.is_empty() {
                    return Err("a condition is inside another".to_owned());
                }
                let (name, register) = self.register_of(bits.start);
                if register != bits {
                    return Err(format!(
                        "the tested bits {bits:?} overlap those of another condition"
                    ));
                }
                return self.instruction(&format!("if ({name} == {value}) "), body);
            }
        }
        Ok(())
    }

    fn register_of(&self, bit: usize) -> &(String, Range<usize>) {
        &self.registers[self.registers.partition_point(|(_, bits)| bits.end <= bit)]
    }

    fn operation(&mut self, condition: &str, operation: &Operation) -> Result<(), String> {
        match (&operation.gate, library_name(operation)) {
            (Gate::Phase(_), _) if operation.controls.is_empty() => {}
            (Gate::Matrix(_, targets), _) if targets.len() > MAX_MATRIX_QUBITS => {
                let size = targets.len();
                return Err(format!(
                    "a matrix on {size} qubits is past the limit of {MAX_MATRIX_QUBITS}"
                ));
            }
            (&Gate::OneQubit(OneQubit::U(theta, phi, lambda), _), Some(name)) => {
                self.statement(condition, name, &[theta, phi, lambda], operation.qubits());
            }
            (gate, Some(name)) => {
                let angle = gate.angle().map(|angle| angle.offset());
                self.statement(condition, name, angle.as_slice(), operation.qubits());
            }
            (_, None) => {
                let parts = decompose(operation, self.qubit_count);
                for part in parts.operations().map_err(|error| error.to_string())? {
                    self.operation(condition, part)?;
                }
            }
        }
        Ok(())
    }

    fn statement(
        &mut self,
        condition: &str,
        name: &str,
        angles: &[f64],
        qubits: impl IntoIterator<Item = usize>,
    ) {
        self.text.extend([condition, name]);
        for (position, &angle) in angles.iter().enumerate() {
            self.text.push(if position == 0 { '(' } else { ',' });
            self.text += &real(angle);
        }
        self.text += if angles.is_empty() { "" } else { ")" };
        for (position, qubit) in qubits.into_iter().enumerate() {
            let separator = if position == 0 { ' ' } else { ',' };
            write!(self.text, "{separator}q[{qubit}]").expect("writing to a string cannot fail");
        }
        self.text += ";\n";
    }
}

/// The shortest digits that read back as `value`, with the point that the grammar asks for.
fn real(value: f64) -> String {
    let digits = format!("{value:?}");
    if digits.contains('.') { digits } else { digits.replace('e', ".0e") }
}

/// The gate of `qelib1.inc` that takes this operation's controls and then its targets.
fn library_name(operation: &Operation) -> Option<&'static str> {
    let by_controls: &[&str] = match &operation.gate {
        Gate::OneQubit(gate, _) => match gate {
            OneQubit::I => &["id"],
            OneQubit::H => &["h", "ch"],
            OneQubit::X => &["x", "cx", "ccx"],
            OneQubit::Y => &["y", "cy"],
            OneQubit::Z => &["z", "cz"],
            OneQubit::S => &["s"],
            OneQubit::Sdg => &["sdg"],
            OneQubit::T => &["t"],
            OneQubit::Tdg => &["tdg"],
            OneQubit::Sx => &["sx", "csx"],
            OneQubit::Sxdg => &["sxdg"],
            OneQubit::U(..) => &["u3", "cu3"],
        },
        Gate::Phase(_) => &["", "u1", "cu1"],
        Gate::Rotation(string, _) => {
            let mut letters = string.factors().map(|(_, letter)| letter);
            match [letters.next(), letters.next(), letters.next()] {
                [Some(Pauli::X), None, _] => &["rx", "crx"],
                [Some(Pauli::Y), None, _] => &["ry", "cry"],
                [Some(Pauli::Z), None, _] => &["rz", "crz"],
                [Some(Pauli::X), Some(Pauli::X), None] => &["rxx"],
                [Some(Pauli::Z), Some(Pauli::Z), None] => &["rzz"],
                _ => &[],
            }
        }
        Gate::Swap(..) => &["swap", "cswap"],
        Gate::Matrix(..) => &[],
    };
    let controls = &operation.controls;
    let name = by_controls.get(controls.len());
    name.copied().filter(|_| controls.are_closed())
}
