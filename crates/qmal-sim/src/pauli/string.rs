//! Tensor products of Pauli matrices.

use std::fmt;
use std::str::FromStr;

use num_complex::Complex64;

use crate::{Circuit, Error, Result, bits};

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

/// A Pauli matrix on each qubit. The default is the identity.
///
/// As text, the rightmost letter acts on qubit 0, as in Qiskit.
///
/// ```
/// use qmal_sim::{Pauli, PauliString};
///
/// assert_eq!("XIZ".parse(), PauliString::new([(0, Pauli::Z), (2, Pauli::X)]));
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PauliString {
    x: u64,
    z: u64,
}

impl PauliString {
    /// The product of matrices on distinct qubits.
    pub fn new(factors: impl IntoIterator<Item = (usize, Pauli)>) -> Result<Self> {
        let mut string = Self::default();
        let qubits = factors.into_iter().map(|(qubit, pauli)| {
            let bit = if qubit < Circuit::MAX_QUBITS { 1 << qubit } else { 0 };
            string.x |= if matches!(pauli, Pauli::X | Pauli::Y) { bit } else { 0 };
            string.z |= if matches!(pauli, Pauli::Z | Pauli::Y) { bit } else { 0 };
            qubit
        });
        bits::mask_of(qubits, Circuit::MAX_QUBITS)?;
        Ok(string)
    }

    /// X on the qubits of `x` alone, Z on those of `z` alone, and Y on those of both.
    pub const fn from_masks(x: u64, z: u64) -> Self {
        Self { x, z }
    }

    /// The qubits with X or Y, which the string flips.
    pub const fn x_mask(self) -> u64 {
        self.x
    }

    /// The qubits with Z or Y.
    pub const fn z_mask(self) -> u64 {
        self.z
    }

    /// The mask of the qubits with X, Y or Z.
    pub const fn support(self) -> u64 {
        self.x | self.z
    }

    /// The matrix on `qubit`.
    pub fn get(self, qubit: usize) -> Pauli {
        let has = |mask: u64| qubit < Circuit::MAX_QUBITS && mask >> qubit & 1 == 1;
        match (has(self.x), has(self.z)) {
            (false, false) => Pauli::I,
            (true, false) => Pauli::X,
            (true, true) => Pauli::Y,
            (false, true) => Pauli::Z,
        }
    }

    /// The qubits with X, Y or Z, lowest first, each with its matrix.
    pub fn factors(self) -> impl Iterator<Item = (usize, Pauli)> + Clone {
        bits::ones(self.support()).map(move |qubit| (qubit, self.get(qubit)))
    }

    /// The factor `c` in `P |index> = c |index ^ x_mask>`.
    pub fn phase_on(self, index: u64) -> Complex64 {
        let quarter_turns = (self.x & self.z).count_ones() + 2 * (index & self.z).count_ones();
        [Complex64::ONE, Complex64::I, -Complex64::ONE, -Complex64::I][quarter_turns as usize % 4]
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
        let letters = bits::width(self.support()).max(formatter.width().unwrap_or(1));
        (0..letters).rev().try_for_each(|qubit| write!(formatter, "{:?}", self.get(qubit)))
    }
}

impl fmt::Debug for PauliString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self}")
    }
}
