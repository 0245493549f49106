//! Placed gates in a device's basis: each run on one qubit takes at most two pulses.

use std::f64::consts::{FRAC_PI_2, PI};
use std::mem::{replace, take};

use super::gates::{Matrix, Simple, TINY, is_nothing, matrix_of, phase_matrix};
use crate::circuit::OneQubit;
use crate::device::calibration::{Calibration, Kind};
use crate::{Angle, Circuit};

/// `gates` has no ZZ, and each CX is on coupled qubits.
pub(super) fn write(gates: Vec<Simple>, device: &Calibration) -> Circuit {
    let width = device.qubits.len();
    let held = vec![(Angle::default(), Matrix::identity()); width];
    let mut writer = Writer { circuit: Circuit::new(width), held };
    for gate in gates {
        match gate {
            Simple::One(qubit, matrix) => writer.hold(qubit, matrix),
            Simple::Rz(qubit, angle) => match angle.constant() {
                Some(angle) => writer.hold(qubit, phase_matrix(angle)),
                None => {
                    writer.pulse(qubit);
                    writer.turn(qubit, angle);
                }
            },
            Simple::Cx(control, target) => writer.link(control, target, device),
            Simple::Zz(..) => unreachable!("placing expands every ZZ"),
        }
    }
    (0..width).for_each(|qubit| writer.release(qubit));
    writer.circuit
}

struct Writer {
    circuit: Circuit,
    /// For each qubit, an RZ and then a matrix that are not written yet.
    held: Vec<(Angle, Matrix)>,
}

impl Writer {
    fn hold(&mut self, qubit: usize, matrix: Matrix) {
        self.held[qubit].1 = matrix * self.held[qubit].1;
    }

    /// Adds an angle to the pending RZ. No matrix may be pending.
    fn turn(&mut self, qubit: usize, angle: impl Into<Angle>) {
        self.held[qubit].0 = take(&mut self.held[qubit].0) + angle;
    }

    /// Writes the held matrix `P(phi) RY(theta) P(lambda)`, but for its last RZ.
    fn pulse(&mut self, qubit: usize) {
        let matrix = replace(&mut self.held[qubit].1, Matrix::identity());
        let root = matrix.determinant().sqrt();
        let (upper, lower) = (matrix[(0, 0)] / root, matrix[(1, 0)] / root);
        let theta = 2.0 * lower.norm().atan2(upper.norm());
        let (phi, lambda) = (lower.arg() - upper.arg(), -lower.arg() - upper.arg());
        let (turns, gate) = match theta {
            _ if theta < TINY => (vec![phi + lambda], OneQubit::I),
            _ if PI - theta < TINY => (vec![lambda + PI, phi], OneQubit::X),
            _ if (theta - FRAC_PI_2).abs() < TINY => {
                (vec![lambda - FRAC_PI_2, phi + FRAC_PI_2], OneQubit::Sx)
            }
            _ => (vec![lambda, theta + PI, phi + PI], OneQubit::Sx),
        };
        for (position, angle) in turns.into_iter().enumerate() {
            if position > 0 {
                self.write_turn(qubit);
                self.circuit.push(crate::circuit::Gate::OneQubit(gate, qubit));
            }
            self.turn(qubit, angle);
        }
    }

    fn write_turn(&mut self, qubit: usize) {
        let angle = take(&mut self.held[qubit].0);
        if !is_nothing(&angle) {
            self.circuit.rz(angle, qubit);
        }
    }

    fn release(&mut self, qubit: usize) {
        self.pulse(qubit);
        self.write_turn(qubit);
    }

    /// A CX by whichever gate and direction the pair has, between Hadamard gates where needed.
    fn link(&mut self, control: usize, target: usize, device: &Calibration) {
        let (forward, backward) = ([control, target], [target, control]);
        let choices =
            [Kind::Cx, Kind::Ecr, Kind::Cz].map(|kind| [(kind, forward), (kind, backward)]);
        let chosen =
            choices.into_iter().flatten().find(|(kind, on)| device.gate(*kind, on).is_some());
        let (kind, [first, second]) = chosen.expect("the qubits of a placed CX are coupled");
        let conjugated = match kind {
            Kind::Cz => &forward[1..],
            _ if first == control => &[],
            _ => &forward[..],
        };
        conjugated.iter().for_each(|&qubit| self.hold(qubit, matrix_of(OneQubit::H)));
        // ECR is S and SX, then CX, and then X on the control.
        if kind == Kind::Ecr {
            self.hold(first, matrix_of(OneQubit::Sdg));
            self.hold(second, matrix_of(OneQubit::Sxdg));
        }
        forward.into_iter().for_each(|qubit| self.release(qubit));
        match kind {
            Kind::Cx => self.circuit.cx(first, second),
            Kind::Ecr => self.circuit.ecr(first, second),
            _ => self.circuit.cz(first, second),
        };
        if kind == Kind::Ecr {
            self.hold(first, matrix_of(OneQubit::X));
        }
        conjugated.iter().for_each(|&qubit| self.hold(qubit, matrix_of(OneQubit::H)));
    }
}
