//! Gates and their controls: all that an executor has to apply.

use std::sync::Arc;

use num_complex::Complex64;

use super::{Angle, OneQubit, Unitary};
use crate::error::require_finite;
use crate::{Circuit, Error, PauliString, Result, bits};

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
        let (pair, support, list) = match self {
            Self::OneQubit(_, target) => ([Some(*target), None], 0, &[][..]),
            Self::Phase(_) => ([None; 2], 0, &[][..]),
            Self::Rotation(string, _) => ([None; 2], string.support(), &[][..]),
            Self::Swap(first, second) => ([Some(*first), Some(*second)], 0, &[][..]),
            Self::Matrix(_, targets) => ([None; 2], 0, &targets[..]),
        };
        pair.into_iter().flatten().chain(bits::ones(support)).chain(list.iter().copied())
    }

    /// The angle of a phase or rotation, which alone can depend on parameters.
    pub fn angle(&self) -> Option<&Angle> {
        match self {
            Self::Phase(angle) | Self::Rotation(_, angle) => Some(angle),
            _ => None,
        }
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

/// The values that some qubits must have for a gate to act. The default is no controls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Controls {
    mask: u64,
    values: u64,
}

impl Controls {
    /// Each of `ones` must be 1, and each of `zeros`, the open controls, must be 0.
    pub fn new(ones: &[usize], zeros: &[usize]) -> Result<Self> {
        let mask = bits::mask_of(ones.iter().chain(zeros).copied(), Circuit::MAX_QUBITS)?;
        Ok(Self { mask, values: bits::of(ones.iter().copied()) })
    }

    /// The qubits of `mask` must have the bits that `values` has there.
    pub const fn from_masks(mask: u64, values: u64) -> Self {
        Self { mask, values: values & mask }
    }

    /// The mask of the controlling qubits.
    pub const fn mask(self) -> u64 {
        self.mask
    }

    /// The mask of those that must be 1.
    pub const fn values(self) -> u64 {
        self.values
    }

    /// Whether the gate acts on the basis state `index`.
    pub const fn hold(self, index: u64) -> bool {
        index & self.mask == self.values
    }

    /// Both sets of controls, which must share no qubit.
    pub(crate) fn and(self, other: Self) -> Result<Self> {
        match bits::ones(self.mask & other.mask).next() {
            Some(qubit) => Err(Error::RepeatedQubit { qubit }),
            None => Ok(Self::from_masks(self.mask | other.mask, self.values | other.values)),
        }
    }
}

/// A gate with its controls. CX is X with one control.
///
/// In a [`Circuit`], its targets and controls are distinct qubits of that circuit, and its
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
        bits::ones(self.controls.mask).chain(self.gate.targets())
    }

    /// The operation that undoes this one.
    #[must_use]
    pub fn inverse(&self) -> Self {
        let gate = match &self.gate {
            Gate::OneQubit(gate, target) => Gate::OneQubit(gate.inverse(), *target),
            Gate::Phase(angle) => Gate::Phase(-angle),
            Gate::Rotation(string, angle) => Gate::Rotation(*string, -angle),
            Gate::Swap(..) => self.gate.clone(),
            Gate::Matrix(unitary, targets) => Gate::Matrix(unitary.inverse(), targets.clone()),
        };
        Self { gate, controls: self.controls }
    }

    /// The matrix, as a function of the indices of a row and a column. The angle is constant.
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
            if !self.controls.hold(column) || (row ^ column) & !targets != 0 {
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
        bits::mask_of(self.qubits(), qubit_count)?;
        self.gate.check()
    }

    /// This operation with qubit `k` moved to `qubits[k]`.
    pub(crate) fn moved(&self, qubits: &[usize]) -> Self {
        let moved = |mask| bits::scatter(mask, qubits);
        let gate = match &self.gate {
            Gate::OneQubit(gate, target) => Gate::OneQubit(*gate, qubits[*target]),
            Gate::Phase(_) => self.gate.clone(),
            Gate::Rotation(string, angle) => Gate::Rotation(
                PauliString::from_masks(moved(string.x_mask()), moved(string.z_mask())),
                angle.clone(),
            ),
            Gate::Swap(first, second) => Gate::Swap(qubits[*first], qubits[*second]),
            Gate::Matrix(unitary, targets) => {
                Gate::Matrix(unitary.clone(), targets.iter().map(|&qubit| qubits[qubit]).collect())
            }
        };
        let controls = Controls::from_masks(moved(self.controls.mask), moved(self.controls.values));
        Self { gate, controls }
    }
}

impl From<Gate> for Operation {
    fn from(gate: Gate) -> Self {
        Self { gate, controls: Controls::default() }
    }
}
