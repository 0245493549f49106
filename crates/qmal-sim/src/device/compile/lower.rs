//! Any gate as CX, ZZ and one-qubit gates, up to a global phase.

use std::f64::consts::{FRAC_PI_2, PI};

use num_complex::Complex64;

use super::gates::{Gates, Matrix, Simple, TINY, is_nothing, matrix_of};
use crate::circuit::{Gate, OneQubit, Operation};
use crate::qasm::{MAX_MATRIX_QUBITS, decompose};
use crate::{Angle, Circuit, Error, Pauli, PauliString, Result};

/// `k` controls take `2^(k+1)` CX gates.
const MAX_CONTROLS: usize = 10;

/// The gates, and the wire on which each qubit ends: a swap only renames wires.
pub(super) fn lower(circuit: &Circuit) -> Result<(Vec<Simple>, Vec<usize>)> {
    let width = circuit.qubit_count();
    let mut lowered = Lowered { gates: Gates::new(width, true), wire_of: (0..width).collect() };
    circuit.operations()?.try_for_each(|operation| lowered.operation(operation))?;
    Ok((lowered.gates.finish(), lowered.wire_of))
}

struct Lowered {
    gates: Gates,
    wire_of: Vec<usize>,
}

impl Lowered {
    fn push(&mut self, gate: Simple) {
        self.gates.push(gate.moved(&self.wire_of));
    }

    fn operation(&mut self, operation: &Operation) -> Result<()> {
        let controls: Vec<_> = operation.controls.qubits().collect();
        let is_closed = operation.controls.are_closed();
        let is_wide =
            matches!(&operation.gate, Gate::Matrix(_, on) if on.len() > MAX_MATRIX_QUBITS);
        if controls.len() > MAX_CONTROLS || is_wide {
            let limits =
                format!("{MAX_CONTROLS} controls, or a matrix on {MAX_MATRIX_QUBITS} qubits");
            return Err(Error::Device { reason: format!("a gate may have at most {limits}") });
        }
        match (&operation.gate, &controls[..], is_closed) {
            (&Gate::OneQubit(OneQubit::X, target), &[control], true) => {
                self.push(Simple::Cx(control, target));
            }
            (&Gate::OneQubit(gate, target), _, true) => {
                self.one_qubit(matrix_of(gate), &controls, target);
            }
            (Gate::Phase(angle), _, true) => self.phase(angle, &controls),
            (Gate::Rotation(string, angle), _, true) => self.rotation(string, angle, &controls),
            (&Gate::Swap(first, second), [], _) => self.wire_of.swap(first, second),
            _ => {
                let simpler = decompose(operation, self.wire_of.len());
                simpler.operations()?.try_for_each(|operation| self.operation(operation))?;
            }
        }
        Ok(())
    }

    /// With controls, a gate is made diagonal by a change of basis that needs none.
    fn one_qubit(&mut self, matrix: Matrix, controls: &[usize], target: usize) {
        if controls.is_empty() {
            return self.push(Simple::One(target, matrix));
        }
        let root = matrix.determinant().sqrt();
        let (upper, lower) = (matrix[(0, 0)] / root, matrix[(1, 0)] / root);
        let [x, y, z] = [-lower.im, lower.re, -upper.im];
        let half = x.hypot(y).hypot(z).atan2(upper.re);
        let basis = matrix_of(OneQubit::U(x.hypot(y).atan2(z), y.atan2(x), 0.0));
        self.push(Simple::One(target, basis.adjoint()));
        self.phase(&(root * Complex64::cis(-half)).arg().into(), controls);
        self.phase(&(2.0 * half).into(), &[controls, &[target]].concat());
        self.push(Simple::One(target, basis));
    }

    /// `e^{i angle}` where all of `qubits` are 1.
    fn phase(&mut self, angle: &Angle, qubits: &[usize]) {
        let is_sign = angle.constant().is_some_and(|angle| (angle / 2.0).cos().abs() < TINY);
        match *qubits {
            _ if is_nothing(angle) => {}
            [control, target] if is_sign => {
                let hadamard = Simple::One(target, matrix_of(OneQubit::H));
                [hadamard.clone(), Simple::Cx(control, target), hadamard]
                    .into_iter()
                    .for_each(|gate| self.push(gate));
            }
            [ref controls @ .., target] => {
                self.controlled_rz(angle, controls, target);
                self.phase(&(angle / 2.0), controls);
            }
            [] => {}
        }
    }

    /// A Gray code brings the parity of each subset of the controls to the target in turn.
    fn controlled_rz(&mut self, angle: &Angle, controls: &[usize], target: usize) {
        let count = 1_usize << controls.len();
        for step in 0..count {
            let sign = if step % 2 == 0 { 1.0 } else { -1.0 };
            self.push(Simple::Rz(target, angle * (sign / count as f64)));
            let changed = controls.get((step + 1).trailing_zeros() as usize).or(controls.last());
            changed.into_iter().for_each(|&control| self.push(Simple::Cx(control, target)));
        }
    }

    fn rotation(&mut self, string: &PauliString, angle: &Angle, controls: &[usize]) {
        let qubits: Vec<_> = string.factors().map(|(qubit, _)| qubit).collect();
        let Some(&last) = qubits.last() else { return self.phase(&(angle * -0.5), controls) };
        let bases = string.factors().filter(|&(_, letter)| letter != Pauli::Z);
        let bases = bases.map(|(qubit, letter)| {
            let azimuth = if letter == Pauli::X { 0.0 } else { FRAC_PI_2 };
            (qubit, matrix_of(OneQubit::U(FRAC_PI_2, azimuth, PI)))
        });
        let ladder = qubits.windows(2).map(|pair| Simple::Cx(pair[0], pair[1]));
        bases.clone().for_each(|(qubit, basis)| self.push(Simple::One(qubit, basis.adjoint())));
        ladder.clone().for_each(|gate| self.push(gate));
        self.controlled_rz(angle, controls, last);
        ladder.rev().for_each(|gate| self.push(gate));
        bases.for_each(|(qubit, basis)| self.push(Simple::One(qubit, basis)));
    }
}
