//! Tensor products of Pauli matrices.

use std::fmt;
use std::str::FromStr;

use num_complex::Complex64;

use crate::bits::Flags;
use crate::{Error, Result};

/// A Pauli matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pauli {
    /// The identity.
    I,
    /// The bit flip.
    X,
    /// `iXZ`.
    Y,
    /// The phase flip.
    Z,
}

impl Pauli {
    /// Whether it has a factor X, and whether it has a factor Z.
    fn flags(self) -> [bool; 2] {
        [matches!(self, Self::X | Self::Y), matches!(self, Self::Z | Self::Y)]
    }

    fn from_flags([x, z]: [bool; 2]) -> Self {
        [[Self::I, Self::Z], [Self::X, Self::Y]][usize::from(x)][usize::from(z)]
    }
}

/// A Pauli matrix on each qubit. The default is the identity.
///
/// As text, the rightmost letter acts on qubit 0, as in Qiskit.
///
/// ```
/// use qmal_sim::{Pauli, PauliString};
///
/// assert_eq!("XIZ".parse(), PauliString::new([(0, Pauli::Z), (2, Pauli::X)]));
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PauliString(Flags);

impl PauliString {
    /// The product of matrices on distinct qubits.
    pub fn new(factors: impl IntoIterator<Item = (usize, Pauli)>) -> Result<Self> {
        Flags::new(factors.into_iter().map(|(qubit, pauli)| (qubit, pauli.flags()))).map(Self)
    }

    /// One matrix on a qubit of a circuit.
    pub(crate) fn single(qubit: usize, pauli: Pauli) -> Self {
        Self(Flags::from_masks(pauli.flags().map(u64::from)).moved(&|_| qubit))
    }

    /// X on the qubits of `x` alone, Z on those of `z` alone, and Y on those of both.
    pub const fn from_masks(x: u64, z: u64) -> Self {
        Self(Flags::from_masks([x, z]))
    }

    /// The mask of the qubits below 64 with X or Y, which the string flips.
    pub const fn x_mask(&self) -> u64 {
        self.0.masks[0]
    }

    /// The mask of the qubits below 64 with Z or Y.
    pub const fn z_mask(&self) -> u64 {
        self.0.masks[1]
    }

    /// The matrix on `qubit`.
    pub fn get(&self, qubit: usize) -> Pauli {
        Pauli::from_flags(self.0.get(qubit))
    }

    /// The qubits with X, Y or Z, lowest first, each with its matrix.
    pub fn factors(&self) -> impl DoubleEndedIterator<Item = (usize, Pauli)> + Clone {
        self.0.iter().map(|(qubit, flags)| (qubit, Pauli::from_flags(flags)))
    }

    /// The qubits with X, Y or Z, lowest first.
    pub fn qubits(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.0.iter().map(|(qubit, _)| qubit)
    }

    /// Whether it has no X or Y.
    pub fn is_diagonal(&self) -> bool {
        self.factors().all(|(_, pauli)| pauli == Pauli::Z)
    }

    /// The factor `c` in `P |index> = c |index ^ x_mask>`, for a string on qubits below 64.
    pub fn phase_on(&self, index: u64) -> Complex64 {
        let [x, z] = self.0.masks;
        let quarter_turns = (x & z).count_ones() + 2 * (index & z).count_ones();
        [Complex64::ONE, Complex64::I, -Complex64::ONE, -Complex64::I][quarter_turns as usize % 4]
    }

    /// The letters that it takes as text.
    pub(super) fn width(&self) -> usize {
        self.qubits().next_back().map_or(1, |highest| highest + 1)
    }

    /// This string with qubit `k` moved to `place(k)`.
    pub(crate) fn moved(&self, place: &dyn Fn(usize) -> usize) -> Self {
        Self(self.0.moved(place))
    }

    /// Writes it with `I` in front, up to this many `letters`.
    pub(super) fn write(&self, letters: usize, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut qubits = (0..self.width().max(letters)).rev();
        qubits.try_for_each(|qubit| write!(formatter, "{:?}", self.get(qubit)))
    }
}

impl FromStr for PauliString {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let fault = |reason: String| Error::PauliSyntax { text: text.to_owned(), reason };
        if text.is_empty() {
            return Err(fault("expected letters I, X, Y or Z".to_owned()));
        }
        let letters = text.chars().rev().map(|letter| match letter {
            'I' => Ok(Pauli::I),
            'X' => Ok(Pauli::X),
            'Y' => Ok(Pauli::Y),
            'Z' => Ok(Pauli::Z),
            _ => Err(fault(format!("{letter:?} is not I, X, Y or Z"))),
        });
        Self::new(letters.collect::<Result<Vec<_>>>()?.into_iter().enumerate())
    }
}

/// A width, as in `{:4}`, pads with `I` to that many qubits.
impl fmt::Display for PauliString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(formatter.width().unwrap_or(1), formatter)
    }
}

impl fmt::Debug for PauliString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self}")
    }
}
