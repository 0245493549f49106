//! Gates and their controls: all that an executor has to apply.

use std::sync::Arc;

use num_complex::Complex64;

use super::{Angle, Controls, OneQubit, Unitary};
use crate::error::require_finite;
use crate::{Error, PauliString, Result, bits};

/// What an [`Operation`] does where its controls hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Gate {
    /// A constant gate on one qubit.
    OneQubit(OneQubit, usize),
    /// The factor `e^{i angle}`. With no controls it is a global phase, with one the gate P,
    /// and with two CP.
    Phase(Angle),
    /// `exp(-i angle P / 2)`: RX, RY, RZ, RZZ and every other Pauli rotation.
    Rotation(PauliString, Angle),
    /// Exchanges two qubits.
    Swap(usize, usize),
    /// A matrix, whose index has the `k`th of these qubits as its bit `k`.
    Matrix(Unitary, Arc<[usize]>),
}

impl Gate {
    /// The qubits that it acts on.
    pub fn targets(&self) -> impl Iterator<Item = usize> + '_ {
        let (pair, string, list) = match self {
            Self::OneQubit(_, target) => ([Some(*target), None], None, &[][..]),
            Self::Phase(_) => ([None; 2], None, &[][..]),
            Self::Rotation(string, _) => ([None; 2], Some(string), &[][..]),
            Self::Swap(first, second) => ([Some(*first), Some(*second)], None, &[][..]),
            Self::Matrix(_, targets) => ([None; 2], None, &targets[..]),
        };
        let support = string.into_iter().flat_map(PauliString::qubits);
        pair.into_iter().flatten().chain(support).chain(list.iter().copied())
    }

    /// Whether it only multiplies each basis state by a phase. A matrix is not looked into.
    pub(crate) fn is_diagonal(&self) -> bool {
        use OneQubit::{I, S, Sdg, T, Tdg, Z};
        match self {
            Self::Rotation(string, _) => string.is_diagonal(),
            gate => matches!(gate, Self::Phase(_) | Self::OneQubit(I | Z | S | Sdg | T | Tdg, _)),
        }
    }

    /// Whether it only exchanges basis states.
    pub(crate) fn is_permutation(&self) -> bool {
        matches!(self, Self::OneQubit(OneQubit::X, _) | Self::Swap(..))
    }

    /// The angle of a phase or rotation, which alone can depend on parameters.
    pub fn angle(&self) -> Option<&Angle> {
        match self {
            Self::Phase(angle) | Self::Rotation(_, angle) => Some(angle),
            _ => None,
        }
    }

    /// Whether it is [ECR](super::Circuit::ecr).
    pub fn is_ecr(&self) -> bool {
        matches!(self, Self::Matrix(unitary, _) if *unitary == *super::unitary::ECR)
    }

    pub(crate) fn angle_mut(&mut self) -> Option<&mut Angle> {
        match self {
            Self::Phase(angle) | Self::Rotation(_, angle) => Some(angle),
            _ => None,
        }
    }

    fn check(&self) -> Result<()> {
        match self {
            &Self::OneQubit(OneQubit::U(theta, phi, lambda), _) => {
                [theta, phi, lambda].iter().try_for_each(|&angle| require_finite("an angle", angle))
            }
            Self::Matrix(unitary, targets) if unitary.qubit_count() != targets.len() => {
                Err(Error::QubitCount { expected: unitary.qubit_count(), found: targets.len() })
            }
            _ => self.angle().map_or(Ok(()), Angle::check),
        }
    }
}

/// A gate with its controls. CX is X with one control.
///
/// In a [`Circuit`](super::Circuit), its targets and controls are distinct qubits of that circuit, and its
/// numbers are finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    /// What is applied.
    pub gate: Gate,
    /// Where it is applied.
    pub controls: Controls,
}

impl Operation {
    /// The controls, then the targets.
    pub fn qubits(&self) -> impl Iterator<Item = usize> + '_ {
        self.controls.qubits().chain(self.gate.targets())
    }

    /// The operation that undoes this one.
    #[must_use]
    pub fn inverse(&self) -> Self {
        let gate = match &self.gate {
            Gate::OneQubit(gate, target) => Gate::OneQubit(gate.inverse(), *target),
            Gate::Phase(angle) => Gate::Phase(-angle),
            Gate::Rotation(string, angle) => Gate::Rotation(string.clone(), -angle),
            Gate::Swap(..) => self.gate.clone(),
            Gate::Matrix(unitary, targets) => Gate::Matrix(unitary.inverse(), targets.clone()),
        };
        Self { gate, controls: self.controls.clone() }
    }

    /// The matrix, as a function of the indices of a row and a column. The angle is constant,
    /// and all its qubits are below 64.
    pub(crate) fn entries(&self) -> impl Fn(u64, u64) -> Complex64 {
        let (targets, angle) =
            (bits::of(self.gate.targets()), self.gate.angle().map_or(0.0, Angle::offset));
        let half_turn = Complex64::cis(angle / 2.0);
        let small = if let Gate::OneQubit(gate, _) = self.gate {
            gate.matrix()
        } else {
            Default::default()
        };
        move |row, column| {
            let is = |other: u64| Complex64::from(f64::from(row == other));
            if column & self.controls.mask() != self.controls.values()
                || (row ^ column) & !targets != 0
            {
                return is(column);
            }
            let at = |index, qubits: &[usize]| bits::gather(index, qubits) as usize;
            match &self.gate {
                &Gate::OneQubit(_, target) => small[at(row, &[target])][at(column, &[target])],
                Gate::Phase(_) => half_turn * half_turn,
                Gate::Rotation(string, _) => {
                    let flipped = is(column ^ string.x_mask()) * string.phase_on(column);
                    is(column) * half_turn.re - Complex64::I * half_turn.im * flipped
                }
                Gate::Swap(..) => {
                    is(if bits::is_odd(column & targets) { column ^ targets } else { column })
                }
                Gate::Matrix(unitary, qubits) => {
                    unitary.matrix()[[at(row, qubits), at(column, qubits)]]
                }
            }
        }
    }

    pub(super) fn check(&self, qubit_count: usize) -> Result<()> {
        bits::require_distinct(self.qubits(), qubit_count)?;
        self.gate.check()
    }

    /// This operation with qubit `k` moved to `qubits[k]`.
    pub(crate) fn moved(&self, qubits: &[usize]) -> Self {
        self.moved_by(&|qubit| qubits[qubit])
    }

    /// This operation with qubit `k` moved to `place(k)`.
    pub(crate) fn moved_by(&self, place: &dyn Fn(usize) -> usize) -> Self {
        let gate = match &self.gate {
            Gate::OneQubit(gate, target) => Gate::OneQubit(*gate, place(*target)),
            Gate::Phase(_) => self.gate.clone(),
            Gate::Rotation(string, angle) => Gate::Rotation(string.moved(place), angle.clone()),
            Gate::Swap(first, second) => Gate::Swap(place(*first), place(*second)),
            Gate::Matrix(unitary, targets) => {
                Gate::Matrix(unitary.clone(), targets.iter().copied().map(place).collect())
            }
        };
        Self { gate, controls: self.controls.moved(place) }
    }
}

impl From<Gate> for Operation {
    fn from(gate: Gate) -> Self {
        Self { gate, controls: Controls::default() }
    }
}
