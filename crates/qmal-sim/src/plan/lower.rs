//! Rewrites each gate as phases, NOTs, real rotations and, where nothing else serves, a matrix.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use super::peephole::Peephole;
use super::step::Matrix;
use crate::bits::{is_odd, ones, subsets};
use crate::circuit::{Controls, Gate, OneQubit, Operation};
use crate::kernels::Entries;
use crate::{Angle, PauliString};

/// A phase with more controls would expand into too many parities.
const MAX_EXPANDED_CONTROLS: u32 = 3;

impl Peephole {
    pub(super) fn push(&mut self, Operation { gate, controls }: &Operation) {
        match gate {
            &Gate::OneQubit(gate, target) => self.one_qubit(gate, target, controls),
            Gate::Phase(angle) => self.controlled_phase(angle, controls),
            Gate::Rotation(string, angle) if string.x_mask() == 0 => {
                self.z_rotation(string.z_mask(), angle, controls);
            }
            Gate::Rotation(string, angle) => self.pauli_rotation(string, angle, controls),
            &Gate::Swap(first, second) => {
                self.not(1 << second, first);
                self.one_qubit(OneQubit::X, second, &with_one(controls, first));
                self.not(1 << second, first);
            }
            Gate::Matrix(unitary, targets) => match (unitary.matrix(), &targets[..]) {
                (matrix, &[target]) if controls.mask() == 0 => {
                    let determinant =
                        matrix[[0, 0]] * matrix[[1, 1]] - matrix[[0, 1]] * matrix[[1, 0]];
                    let root = determinant.sqrt();
                    self.constant_phase(0, root.arg());
                    self.special_unitary(target, matrix[[0, 0]] / root, matrix[[1, 0]] / root);
                }
                _ => self.controlled(Entries::Unitary(unitary.clone()), targets, controls),
            },
        }
    }

    fn one_qubit(&mut self, gate: OneQubit, target: usize, controls: &Controls) {
        let mut phase =
            |angle: f64| self.controlled_phase(&angle.into(), &with_one(controls, target));
        let (theta, phi, lambda, global) = match gate {
            OneQubit::I => return,
            OneQubit::Z => return phase(PI),
            OneQubit::S => return phase(FRAC_PI_2),
            OneQubit::Sdg => return phase(-FRAC_PI_2),
            OneQubit::T => return phase(FRAC_PI_4),
            OneQubit::Tdg => return phase(-FRAC_PI_4),
            OneQubit::X if controls.mask().count_ones() <= 1 => {
                if controls.values() != controls.mask() {
                    self.not(0, target);
                }
                return self.not(controls.mask(), target);
            }
            OneQubit::X => (PI, 0.0, PI, 0.0),
            OneQubit::Y => (PI, FRAC_PI_2, FRAC_PI_2, 0.0),
            OneQubit::H => (FRAC_PI_2, 0.0, PI, 0.0),
            OneQubit::Sx => (FRAC_PI_2, -FRAC_PI_2, FRAC_PI_2, FRAC_PI_4),
            OneQubit::Sxdg => (-FRAC_PI_2, -FRAC_PI_2, FRAC_PI_2, -FRAC_PI_4),
            OneQubit::U(theta, phi, lambda) => (theta, phi, lambda, 0.0),
        };
        if controls.mask() != 0 {
            return self.controlled(Entries::OneQubit(gate.matrix()), &[target], controls);
        }
        [global, lambda / 2.0, phi / 2.0]
            .into_iter()
            .for_each(|angle| self.constant_phase(0, angle));
        self.constant_phase(1 << target, -lambda / 2.0);
        self.rotate(target, (theta / 2.0).into());
        self.constant_phase(1 << target, -phi / 2.0);
    }

    /// The projector on the controls is a product of `(1 ± Z) / 2`, so a sum over their subsets.
    fn controlled_phase(&mut self, angle: &Angle, controls: &Controls) {
        let count = controls.mask().count_ones();
        if count > MAX_EXPANDED_CONTROLS {
            return self.controlled(Entries::Phase(angle.clone()), &[], controls);
        }
        let share = f64::from(1 << count).recip();
        for subset in subsets(controls.mask()) {
            self.phase(
                subset,
                angle,
                if is_odd(subset & controls.values()) { -share } else { share },
            );
        }
    }

    fn z_rotation(&mut self, qubits: u64, angle: &Angle, controls: &Controls) {
        if controls.mask() == 0 {
            return self.phase(qubits, angle, -0.5);
        }
        self.controlled_phase(&(angle * -0.5), controls);
        if let Some(pivot) = ones(qubits).next() {
            let gather = ones(qubits ^ 1 << pivot).map(|qubit| (qubit, pivot));
            self.conjugated(gather, |steps| {
                steps.controlled_phase(angle, &with_one(controls, pivot))
            });
        }
    }

    /// NOTs move every X to a pivot qubit, S makes that a Y, and more NOTs absorb the Zs.
    fn pauli_rotation(&mut self, string: &PauliString, angle: &Angle, controls: &Controls) {
        let (x, z) = (string.x_mask(), string.z_mask());
        let (pivot, y_count) = (x.trailing_zeros() as usize, (x & z).count_ones());
        let angle = angle * if y_count % 4 < 2 { 0.5 } else { -0.5 };
        let to_y = if y_count % 2 == 0 { -FRAC_PI_4 } else { 0.0 };
        let others = |mask: u64| ones(mask & !(1 << pivot));
        self.conjugated(others(x).map(|qubit| (pivot, qubit)), |steps| {
            steps.constant_phase(1 << pivot, to_y);
            steps.conjugated(others(z).map(|qubit| (qubit, pivot)), |steps| {
                match controls.mask() {
                    0 => steps.rotate(pivot, angle),
                    _ => steps.controlled(Entries::Rotation(angle), &[pivot], controls),
                }
            });
            steps.constant_phase(1 << pivot, -to_y);
        });
    }

    /// A CX for each `(control, target)`, then `middle`, then the same CXs backwards.
    fn conjugated(
        &mut self,
        pairs: impl Iterator<Item = (usize, usize)>,
        middle: impl FnOnce(&mut Self),
    ) {
        let pairs: Vec<_> = pairs.collect();
        pairs.iter().for_each(|&(control, target)| self.not(1 << control, target));
        middle(self);
        pairs.iter().rev().for_each(|&(control, target)| self.not(1 << control, target));
    }

    fn controlled(&mut self, entries: Entries<Angle>, targets: &[usize], controls: &Controls) {
        self.matrix(Matrix { entries, targets: targets.to_vec(), controls: controls.clone() });
    }
}

/// `controls`, and that `qubit` is 1.
fn with_one(controls: &Controls, qubit: usize) -> Controls {
    Controls::from_masks(controls.mask() | 1 << qubit, controls.values() | 1 << qubit)
}
