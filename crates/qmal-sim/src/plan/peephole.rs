//! Collects steps, fusing constant gates on one qubit and cancelling NOTs around phases.

use std::collections::VecDeque;
use std::mem::take;

use num_complex::Complex64;

use super::step::{Action, Footprint, Matrix, Step};
use crate::Angle;
use crate::bits::ones;

/// The steps so far.
pub(super) struct Peephole {
    /// A cancelled step leaves a gap, so that indices hold.
    steps: Vec<Option<Step>>,
    wires: Vec<Wire>,
    /// For each step, what the `last` of its flipped and of its read qubit was before it.
    earlier: Vec<[Option<u32>; 2]>,
    constant_global_phase: f64,
    symbolic_global_phase: Vec<Angle>,
}

/// The end of one qubit's history: a constant rotation and then a constant phase are held back.
#[derive(Clone, Default)]
struct Wire {
    /// The latest step on this qubit that is not a phase.
    last: Option<u32>,
    rotation: f64,
    phase: f64,
}

impl Peephole {
    pub(super) fn new(qubit_count: usize, expected_steps: usize) -> Self {
        Self {
            steps: Vec::with_capacity(expected_steps),
            wires: vec![Wire::default(); qubit_count],
            earlier: Vec::with_capacity(expected_steps),
            constant_global_phase: 0.0,
            symbolic_global_phase: Vec::new(),
        }
    }

    /// The steps, and the angles that add up to the global phase.
    pub(super) fn finish(mut self) -> (VecDeque<Step>, Vec<Angle>) {
        (0..self.wires.len()).for_each(|qubit| self.release(qubit));
        if self.constant_global_phase != 0.0 {
            self.symbolic_global_phase.push(self.constant_global_phase.into());
        }
        #[expect(
            clippy::filter_map_identity,
            reason = "unlike `flatten`, it reuses the allocation"
        )]
        let steps: Vec<_> = self.steps.into_iter().filter_map(|step| step).collect();
        (steps.into(), self.symbolic_global_phase)
    }

    /// `exp(i factor angle Z...Z)` on `qubits`.
    pub(super) fn phase(&mut self, qubits: u64, angle: &Angle, factor: f64) {
        match angle.constant() {
            Some(angle) => self.constant_phase(qubits, angle * factor),
            None if qubits == 0 => self.symbolic_global_phase.push(angle * factor),
            None => self.parity_phase(qubits, angle * factor),
        }
    }

    pub(super) fn constant_phase(&mut self, qubits: u64, angle: f64) {
        if qubits == 0 {
            accumulate(&mut self.constant_global_phase, angle);
        } else if qubits.is_power_of_two() {
            accumulate(&mut self.wires[qubits.ilog2() as usize].phase, angle);
        } else if angle != 0.0 {
            self.parity_phase(qubits, reduced(angle).into());
        }
    }

    fn parity_phase(&mut self, qubits: u64, angle: Angle) {
        ones(qubits).for_each(|qubit| self.release_rotation(qubit));
        self.append(0, qubits, Action::Phase(angle));
    }

    pub(super) fn rotate(&mut self, qubit: usize, angle: Angle) {
        let Some(angle) = angle.constant() else {
            self.release(qubit);
            return self.append(1 << qubit, 0, Action::Rotate(angle));
        };
        let wire = &mut self.wires[qubit];
        if angle == 0.0 || wire.phase == 0.0 {
            accumulate(&mut wire.rotation, angle);
        } else if wire.rotation == 0.0 {
            self.release(qubit);
            self.wires[qubit].rotation = reduced(angle);
        } else {
            let (first, second) = (Complex64::cis(take(&mut wire.rotation)), Complex64::cis(angle));
            let between = Complex64::cis(take(&mut wire.phase));
            let (upper, lower) = (between * first.re, between.conj() * first.im);
            let column =
                (upper * second.re - lower * second.im, upper * second.im + lower * second.re);
            self.special_unitary(qubit, column.0, column.1);
        }
    }

    /// The matrix of determinant 1 with this first column, as a phase, a rotation and a phase.
    pub(super) fn special_unitary(&mut self, qubit: usize, upper: Complex64, lower: Complex64) {
        if lower.norm() < f64::EPSILON {
            return self.constant_phase(1 << qubit, upper.arg());
        }
        self.constant_phase(1 << qubit, (upper.arg() + lower.arg()) / 2.0);
        self.rotate(qubit, lower.norm().atan2(upper.norm()).into());
        self.constant_phase(1 << qubit, (upper.arg() - lower.arg()) / 2.0);
    }

    /// X on `target`, controlled by the one qubit in the mask `control`, if there is one.
    pub(super) fn not(&mut self, control: u64, target: usize) {
        self.release(target);
        ones(control).for_each(|qubit| self.release_rotation(qubit));
        let footprint = Footprint { flips: 1 << target, reads: control };
        let twin = self.wires[target].last.filter(|&index| {
            let step = self.steps[index as usize].as_ref();
            step.is_some_and(|step| {
                matches!(step.action, Action::Not) && step.footprint == footprint
            }) && ones(control).all(|qubit| self.wires[qubit].last == Some(index))
        });
        match twin {
            Some(index) => self.cancel(index as usize, footprint),
            None => self.append(footprint.flips, control, Action::Not),
        }
    }

    /// Cancels a NOT against an equal one that comes next. The phases between them now read another
    /// parity.
    fn cancel(&mut self, index: usize, not: Footprint) {
        self.steps[index] = None;
        for (qubit, earlier) in ones(not.flips).chain(ones(not.reads)).zip(self.earlier[index]) {
            self.wires[qubit].last = earlier;
        }
        for step in self.steps[index..].iter_mut().flatten() {
            if let Action::Phase(angle) = &mut step.action
                && step.footprint.reads & not.flips != 0
            {
                step.footprint.reads ^= not.reads;
                if not.reads == 0 {
                    *angle = -take(angle);
                }
            }
        }
    }

    pub(super) fn matrix(&mut self, matrix: Matrix) {
        let controls = matrix.controls.mask();
        matrix.targets.iter().for_each(|&target| self.release(target));
        ones(controls).for_each(|qubit| self.release_rotation(qubit));
        let targets = matrix.targets.iter().fold(0, |mask, target| mask | 1 << target);
        self.append(targets, controls, Action::Matrix(Box::new(matrix)));
    }

    fn release_rotation(&mut self, qubit: usize) {
        let angle = take(&mut self.wires[qubit].rotation);
        if angle != 0.0 {
            self.append(1 << qubit, 0, Action::Rotate(angle.into()));
        }
    }

    /// Appends all that is held back on `qubit`.
    fn release(&mut self, qubit: usize) {
        self.release_rotation(qubit);
        let angle = take(&mut self.wires[qubit].phase);
        if angle != 0.0 {
            self.append(0, 1 << qubit, Action::Phase(angle.into()));
        }
    }

    fn append(&mut self, flips: u64, reads: u64, action: Action) {
        let last = |mask: u64| ones(mask).next().and_then(|qubit| self.wires[qubit].last);
        self.earlier.push([last(flips), last(reads)]);
        if !matches!(action, Action::Phase(_)) {
            let index = u32::try_from(self.steps.len()).ok();
            ones(flips | reads).for_each(|qubit| self.wires[qubit].last = index);
        }
        self.steps.push(Some(Step { footprint: Footprint { flips, reads }, action }));
    }
}

fn accumulate(sum: &mut f64, angle: f64) {
    *sum = reduced(*sum + reduced(angle));
}

/// A small angle with the same sine and cosine, so that sums of angles keep their digits.
fn reduced(angle: f64) -> f64 {
    if angle.abs() < 64.0 { angle } else { Complex64::cis(angle).arg() }
}
