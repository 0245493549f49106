//! A circuit as text for people.

use std::fmt;

use super::{Angle, Circuit, Gate, Instruction, OneQubit, Operation};

/// What an instruction shows on each of its qubits.
type Labels = Vec<(usize, String)>;

/// Draws the circuit, with qubit 0 on top. A width, as in `{:80}`, folds it at that many columns.
///
/// ```
/// let mut circuit = qmal_sim::Circuit::new(2);
/// let theta = circuit.parameter();
/// circuit.h(0).cx(0, 1).rz(2.0 * theta, 1).measure(1, 0);
/// assert_eq!(circuit.to_string(), "\
/// q0: ─H──●────────────────
///         │
/// q1: ────X──RZ(2θ0)──M→c0─
/// ");
/// ```
impl fmt::Display for Circuit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let instructions = match self.instructions() {
            Ok(instructions) => instructions,
            Err(fault) => return writeln!(formatter, "{fault}"),
        };
        let names: Vec<String> = (0..self.qubit_count).map(|qubit| format!("q{qubit}: ")).collect();
        let margin = names.last().map_or(0, String::len);
        let names = names.iter().flat_map(|name| [name.as_str(), ""]);
        let start: Vec<String> = names.map(|name| format!("{name:>margin$}")).collect();
        let (mut rows, mut used) = (start.clone(), margin);
        for column in columns(instructions, self.qubit_count) {
            let width = column.iter().map(|cell| cell.chars().count()).max().unwrap_or(0) + 2;
            if used > margin && used + width > formatter.width().unwrap_or(usize::MAX) {
                write_rows(formatter, &rows)?;
                (rows, used) = (start.clone(), margin);
            }
            for (index, (row, cell)) in rows.iter_mut().zip(column).enumerate() {
                *row += &match index % 2 {
                    0 => format!("{cell:─^width$}"),
                    _ => format!("{cell:^width$}"),
                };
            }
            used += width;
        }
        write_rows(formatter, &rows[..rows.len().saturating_sub(1)])?;
        let phases = instructions.iter().filter_map(global_phase);
        match phases.cloned().reduce(|sum, angle| sum + angle) {
            Some(angle) => writeln!(formatter, "global phase: {angle}"),
            None => Ok(()),
        }
    }
}

fn write_rows(formatter: &mut fmt::Formatter<'_>, rows: &[String]) -> fmt::Result {
    rows.iter().try_for_each(|row| writeln!(formatter, "{}", row.trim_end()))
}

/// Puts each instruction in the first column that is free. A column has a cell for each wire
/// and for the gap below it.
fn columns(instructions: &[Instruction], qubit_count: usize) -> Vec<Vec<String>> {
    let mut columns: Vec<Vec<String>> = Vec::new();
    let mut first_free = vec![0; qubit_count];
    // A condition must not be drawn left of the measurement that it reads.
    let (mut last_measurement, mut last_condition) = (0, 0);
    for (instruction, conditions) in in_line(instructions, "") {
        let mut labels = labels(instruction);
        if let Some((_, label)) = labels.last_mut() {
            *label += &conditions;
        }
        let qubits = labels.iter().map(|label| label.0);
        let (Some(top), Some(bottom)) = (qubits.clone().min(), qubits.max()) else { continue };
        let mut column = first_free[top..=bottom].iter().copied().max().unwrap_or(0);
        if !conditions.is_empty() {
            column = column.max(last_measurement).max(last_condition);
            last_condition = column + 1;
        } else if let Instruction::Measure { .. } = instruction {
            column = column.max(last_condition);
            last_measurement = last_measurement.max(column + 1);
        }
        first_free[top..=bottom].fill(column + 1);
        if column == columns.len() {
            columns.push(vec![String::new(); 2 * qubit_count]);
        }
        let lines = if matches!(instruction, Instruction::Barrier(_)) {
            ["", "░"]
        } else {
            ["┼", "│"]
        };
        for row in 2 * top..2 * bottom {
            columns[column][row] = lines[row % 2].to_owned();
        }
        for (qubit, label) in labels {
            columns[column][2 * qubit] = label;
        }
    }
    columns
}

/// The instructions with those of each arm in place of their branch, and the conditions as text.
fn in_line<'a>(instructions: &'a [Instruction], outer: &str) -> Vec<(&'a Instruction, String)> {
    let expand = |instruction: &'a Instruction| match instruction {
        Instruction::If(branch) => [("if", &branch.then), ("unless", &branch.otherwise)]
            .map(|(word, arm)| in_line(arm, &format!(" {word} {}{outer}", branch.condition)))
            .concat(),
        _ => vec![(instruction, outer.to_owned())],
    };
    instructions.iter().flat_map(expand).collect()
}

fn global_phase(instruction: &Instruction) -> Option<&Angle> {
    match instruction {
        Instruction::Gate(Operation { gate: Gate::Phase(angle), controls })
            if controls.is_empty() =>
        {
            Some(angle)
        }
        _ => None,
    }
}

fn labels(instruction: &Instruction) -> Labels {
    match instruction {
        Instruction::Gate(operation) => operation_labels(operation),
        Instruction::Measure { qubit, bit } => vec![(*qubit, format!("M→c{bit}"))],
        Instruction::Reset(qubit) => vec![(*qubit, "|0⟩".to_owned())],
        Instruction::Barrier(qubits) => {
            qubits.iter().map(|&qubit| (qubit, "░".to_owned())).collect()
        }
        Instruction::If(_) => Labels::new(),
    }
}

fn operation_labels(Operation { gate, controls }: &Operation) -> Labels {
    let dot = |(qubit, value)| (qubit, if value { "●" } else { "○" }.to_owned());
    let mut labels: Labels = controls.iter().map(dot).collect();
    let on_targets = |label: &dyn Fn(usize) -> String| -> Labels {
        gate.targets().enumerate().map(|(position, qubit)| (qubit, label(position))).collect()
    };
    labels.extend(match gate {
        &Gate::OneQubit(OneQubit::U(theta, phi, lambda), target) => {
            let [theta, phi, lambda] = [theta, phi, lambda].map(Angle::from);
            vec![(target, format!("U({theta},{phi},{lambda})"))]
        }
        Gate::OneQubit(gate, target) => {
            vec![(*target, format!("{gate:?}").replace("dg", "†").to_uppercase())]
        }
        // A phase is symmetric in its controls, and is written over the last.
        Gate::Phase(angle) => Vec::from_iter(
            labels
                .last()
                .map(|(qubit, dot)| (*qubit, format!("{}P({angle})", dot.trim_start_matches('●')))),
        ),
        Gate::Rotation(string, angle) => string
            .factors()
            .map(|(qubit, letter)| (qubit, format!("R{letter:?}({angle})")))
            .collect(),
        Gate::Swap(..) => on_targets(&|_| "×".to_owned()),
        Gate::Matrix(..) => on_targets(&|position| format!("Matrix:{position}")),
    });
    labels
}
