//! A list of simple gates that merges and cancels as it grows.

use nalgebra::Matrix2;
use num_complex::Complex64;

use crate::Angle;
use crate::circuit::OneQubit;

pub(super) type Matrix = Matrix2<Complex64>;

/// Angles and entries below this are rounding.
pub(super) const TINY: f64 = 1e-12;
/// How far back a qubit's history is searched, which keeps the time linear.
const LOOK_BACK: usize = 128;

#[derive(Clone, Debug)]
pub(super) enum Simple {
    /// A constant gate that is not diagonal.
    One(usize, Matrix),
    Rz(usize, Angle),
    Cx(usize, usize),
    Zz(usize, usize, Angle),
}

impl Simple {
    pub(super) fn qubits(&self) -> Vec<usize> {
        match *self {
            Self::One(qubit, _) | Self::Rz(qubit, _) => vec![qubit],
            Self::Cx(first, second) | Self::Zz(first, second, _) => vec![first, second],
        }
    }

    /// Whether it commutes with Z on one of its qubits.
    pub(super) fn is_diagonal_on(&self, qubit: usize) -> bool {
        match *self {
            Self::One(..) => false,
            Self::Cx(control, _) => control == qubit,
            Self::Rz(..) | Self::Zz(..) => true,
        }
    }

    pub(super) fn moved(&self, to: &[usize]) -> Self {
        match self {
            Self::One(qubit, matrix) => Self::One(to[*qubit], *matrix),
            Self::Rz(qubit, angle) => Self::Rz(to[*qubit], angle.clone()),
            Self::Cx(control, target) => Self::Cx(to[*control], to[*target]),
            Self::Zz(first, second, angle) => Self::Zz(to[*first], to[*second], angle.clone()),
        }
    }
}

pub(super) fn matrix_of(gate: OneQubit) -> Matrix {
    Matrix::from(gate.matrix()).transpose()
}

pub(super) fn phase_matrix(angle: f64) -> Matrix {
    matrix_of(OneQubit::U(0.0, 0.0, angle))
}

/// Whether a rotation by `angle` is at most a global phase.
pub(super) fn is_nothing(angle: &Angle) -> bool {
    angle.terms().iter().all(|&(_, slope)| slope == 0.0)
        && (angle.offset() / 2.0).sin().abs() < TINY
}

pub(super) struct Gates {
    /// A removed gate leaves a gap, so that positions hold.
    gates: Vec<Option<Simple>>,
    /// The positions of each qubit's gates.
    history: Vec<Vec<usize>>,
    /// Whether CX, RZ, CX becomes one ZZ.
    forms_pairs: bool,
}

impl Gates {
    pub(super) fn new(qubit_count: usize, forms_pairs: bool) -> Self {
        Self { gates: Vec::new(), history: vec![Vec::new(); qubit_count], forms_pairs }
    }

    pub(super) fn finish(self) -> Vec<Simple> {
        self.gates.into_iter().flatten().collect()
    }

    pub(super) fn push(&mut self, gate: Simple) {
        match gate {
            Simple::One(qubit, matrix) => self.push_matrix(qubit, matrix),
            Simple::Cx(control, target) => self.push_cx(control, target),
            Simple::Rz(..) | Simple::Zz(..) => self.push_diagonal(gate),
        }
    }

    /// A qubit's latest gates, the last first.
    fn latest(&self, qubit: usize) -> impl Iterator<Item = (usize, &Simple)> {
        let positions = self.history[qubit].iter().rev().take(LOOK_BACK);
        positions.filter_map(|&at| Some((at, self.gates[at].as_ref()?)))
    }

    /// Whether a gate that is diagonal on `qubit` can move back to `position`.
    fn reaches(&self, qubit: usize, position: usize) -> bool {
        let stop = |&(at, gate): &(usize, &Simple)| at == position || !gate.is_diagonal_on(qubit);
        self.latest(qubit).find(stop).is_some_and(|(at, _)| at == position)
    }

    fn append(&mut self, gate: Simple) {
        gate.qubits().into_iter().for_each(|qubit| self.history[qubit].push(self.gates.len()));
        self.gates.push(Some(gate));
    }

    fn push_matrix(&mut self, qubit: usize, mut matrix: Matrix) {
        loop {
            let (at, earlier) = match self.latest(qubit).next() {
                Some((at, Simple::One(_, earlier))) => (at, *earlier),
                Some((at, Simple::Rz(_, angle))) if angle.terms().is_empty() => {
                    (at, phase_matrix(angle.offset()))
                }
                _ => break,
            };
            (matrix, self.gates[at]) = (matrix * earlier, None);
        }
        if matrix[(1, 0)].norm() < TINY {
            self.push_diagonal(Simple::Rz(qubit, (matrix[(1, 1)] / matrix[(0, 0)]).arg().into()));
        } else {
            self.append(Simple::One(qubit, matrix));
        }
    }

    fn push_diagonal(&mut self, mut gate: Simple) {
        let qubits = gate.qubits();
        let is_alike = |other: &Simple| {
            matches!(other, Simple::Rz(..) | Simple::Zz(..))
                && other.qubits().len() == qubits.len()
                && other.qubits().iter().all(|qubit| qubits.contains(qubit))
        };
        let twin = self.latest(qubits[0]).find(|(_, other)| is_alike(other)).map(|(at, _)| at);
        let twin = twin.filter(|&at| qubits.iter().all(|&qubit| self.reaches(qubit, at)));
        let (Simple::Rz(_, angle) | Simple::Zz(_, _, angle)) = &mut gate else { return };
        if let Some(Simple::Rz(_, earlier) | Simple::Zz(_, _, earlier)) =
            twin.and_then(|at| self.gates[at].take())
        {
            *angle = earlier + &*angle;
        }
        if !is_nothing(angle) {
            self.append(gate);
        }
    }

    fn push_cx(&mut self, control: usize, target: usize) {
        let is_twin =
            |gate: &Simple| matches!(*gate, Simple::Cx(c, t) if (c, t) == (control, target));
        let twin = self.latest(target).find(|(_, gate)| is_twin(gate)).map(|(at, _)| at);
        let Some(twin) = twin.filter(|&at| self.reaches(control, at)) else {
            return self.append(Simple::Cx(control, target));
        };
        let between: Vec<_> = self.latest(target).take_while(|&(at, _)| at != twin).collect();
        match between[..] {
            [(at, Simple::Rz(_, angle))] if self.forms_pairs => {
                let pair = Simple::Zz(control, target, angle.clone());
                (self.gates[twin], self.gates[at]) = (None, None);
                self.push_diagonal(pair);
            }
            _ if between
                .iter()
                .all(|(_, gate)| matches!(**gate, Simple::Cx(_, t) if t == target)) =>
            {
                self.gates[twin] = None;
            }
            _ => self.append(Simple::Cx(control, target)),
        }
    }
}
