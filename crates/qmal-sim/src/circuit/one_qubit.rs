//! One-qubit gates that have no symbolic angle.

use std::f64::consts::FRAC_1_SQRT_2;

use num_complex::Complex64;
use serde::{Deserialize, Serialize};

/// A constant one-qubit gate, with Qiskit's matrix.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OneQubit {
    /// The identity.
    I,
    /// Hadamard's gate.
    H,
    /// Pauli X.
    X,
    /// Pauli Y.
    Y,
    /// Pauli Z.
    Z,
    /// `diag(1, i)`.
    S,
    /// The inverse of S.
    Sdg,
    /// `diag(1, e^{iπ/4})`.
    T,
    /// The inverse of T.
    Tdg,
    /// The square root of X, `[[1+i, 1-i], [1-i, 1+i]] / 2`.
    Sx,
    /// The inverse of SX.
    Sxdg,
    /// `U(θ, φ, λ)`, the matrix product `P(φ) RY(θ) P(λ)`.
    U(f64, f64, f64),
}

impl OneQubit {
    /// The matrix, by rows.
    pub fn matrix(self) -> [[Complex64; 2]; 2] {
        let (zero, one, i) = (Complex64::ZERO, Complex64::ONE, Complex64::I);
        let diagonal = |phase| [[one, zero], [zero, phase]];
        let root_of_x = |entry: Complex64| [[entry, entry.conj()], [entry.conj(), entry]];
        let root_half = one * FRAC_1_SQRT_2;
        match self {
            Self::I => diagonal(one),
            Self::H => [[root_half, root_half], [root_half, -root_half]],
            Self::X => [[zero, one], [one, zero]],
            Self::Y => [[zero, -i], [i, zero]],
            Self::Z => diagonal(-one),
            Self::S => diagonal(i),
            Self::Sdg => diagonal(-i),
            Self::T => diagonal((one + i) * FRAC_1_SQRT_2),
            Self::Tdg => diagonal((one - i) * FRAC_1_SQRT_2),
            Self::Sx => root_of_x((one + i) * 0.5),
            Self::Sxdg => root_of_x((one - i) * 0.5),
            Self::U(theta, phi, lambda) => {
                let (sin, cos) = (theta / 2.0).sin_cos();
                let (after, before) = (Complex64::cis(phi), Complex64::cis(lambda));
                [[one * cos, -before * sin], [after * sin, after * before * cos]]
            }
        }
    }

    /// The inverse gate.
    #[must_use]
    pub fn inverse(self) -> Self {
        match self {
            Self::I | Self::H | Self::X | Self::Y | Self::Z => self,
            Self::S => Self::Sdg,
            Self::Sdg => Self::S,
            Self::T => Self::Tdg,
            Self::Tdg => Self::T,
            Self::Sx => Self::Sxdg,
            Self::Sxdg => Self::Sx,
            Self::U(theta, phi, lambda) => Self::U(-theta, -lambda, -phi),
        }
    }
}
