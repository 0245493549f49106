//! The named gates, as methods that add them to a circuit.

use super::{Angle, Circuit, Controls, Gate, OneQubit, Operation, Unitary};
use crate::{Pauli, PauliString};

/// Defines a method for each constant gate, with the controls that are listed.
macro_rules! constant_gates {
    ($($(#[$doc:meta])* $name:ident($($control:ident),*) = $gate:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $($control: usize,)* target: usize) -> &mut Self {
            self.gate(Gate::OneQubit(OneQubit::$gate, target), &[$($control),*])
        }
    )*};
}

/// Defines a method for each rotation about one Pauli letter on all of its targets.
macro_rules! rotations {
    ($($(#[$doc:meta])* $name:ident($($control:ident)?; $($target:ident),+) = $axis:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(
            &mut self,
            angle: impl Into<Angle>,
            $($control: usize,)?
            $($target: usize),+
        ) -> &mut Self {
            self.rotation(Pauli::$axis, angle.into(), &[$($control)?], &[$($target),+])
        }
    )*};
}

impl Circuit {
    constant_gates! {
        /// The identity.
        id() = I;
        /// Hadamard's gate.
        h() = H;
        /// Pauli X.
        x() = X;
        /// Pauli Y.
        y() = Y;
        /// Pauli Z.
        z() = Z;
        /// `P(π/2)`.
        s() = S;
        /// `P(-π/2)`.
        sdg() = Sdg;
        /// `P(π/4)`.
        t() = T;
        /// `P(-π/4)`.
        tdg() = Tdg;
        /// The square root of X, `[[1+i, 1-i], [1-i, 1+i]] / 2`.
        sx() = Sx;
        /// The inverse of SX.
        sxdg() = Sxdg;
        /// Controlled X.
        cx(control) = X;
        /// Controlled Y.
        cy(control) = Y;
        /// Controlled Z.
        cz(control) = Z;
        /// Controlled H.
        ch(control) = H;
        /// Controlled SX.
        csx(control) = Sx;
        /// Toffoli's gate: X with two controls.
        ccx(first_control, second_control) = X;
    }

    rotations! {
        /// `exp(-i angle X / 2)`.
        rx(; target) = X;
        /// `exp(-i angle Y / 2)`.
        ry(; target) = Y;
        /// `exp(-i angle Z / 2)`.
        rz(; target) = Z;
        /// `exp(-i angle XX / 2)`.
        rxx(; first, second) = X;
        /// `exp(-i angle YY / 2)`.
        ryy(; first, second) = Y;
        /// `exp(-i angle ZZ / 2)`.
        rzz(; first, second) = Z;
        /// Controlled RX.
        crx(control; target) = X;
        /// Controlled RY.
        cry(control; target) = Y;
        /// Controlled RZ.
        crz(control; target) = Z;
    }

    /// X where all of `controls` are 1.
    pub fn mcx(&mut self, controls: &[usize], target: usize) -> &mut Self {
        self.gate(Gate::OneQubit(OneQubit::X, target), controls)
    }

    /// Multiplies the state by `e^{i angle}`, which matters once the circuit is controlled.
    pub fn global_phase(&mut self, angle: impl Into<Angle>) -> &mut Self {
        self.gate(Gate::Phase(angle.into()), &[])
    }

    /// `diag(1, e^{i angle})`.
    pub fn p(&mut self, angle: impl Into<Angle>, target: usize) -> &mut Self {
        self.gate(Gate::Phase(angle.into()), &[target])
    }

    /// Controlled P.
    pub fn cp(&mut self, angle: impl Into<Angle>, control: usize, target: usize) -> &mut Self {
        self.gate(Gate::Phase(angle.into()), &[control, target])
    }

    /// The matrix product `P(phi) RY(theta) P(lambda)`; three gates if an angle is symbolic.
    pub fn u(
        &mut self,
        theta: impl Into<Angle>,
        phi: impl Into<Angle>,
        lambda: impl Into<Angle>,
        target: usize,
    ) -> &mut Self {
        let (theta, phi, lambda) = (theta.into(), phi.into(), lambda.into());
        match [&theta, &phi, &lambda].map(Angle::constant) {
            [Some(theta), Some(phi), Some(lambda)] => {
                self.gate(Gate::OneQubit(OneQubit::U(theta, phi, lambda), target), &[])
            }
            _ => self.p(lambda, target).ry(theta, target).p(phi, target),
        }
    }

    /// Exchanges two qubits.
    pub fn swap(&mut self, first: usize, second: usize) -> &mut Self {
        self.gate(Gate::Swap(first, second), &[])
    }

    /// The echoed cross-resonance gate of IBM's Eagle machines: `X` on `first`, after
    /// `exp(-i π/4 Z_first X_second)`.
    pub fn ecr(&mut self, first: usize, second: usize) -> &mut Self {
        self.unitary(&super::unitary::ECR, &[first, second])
    }

    /// Fredkin's gate: a controlled swap.
    pub fn cswap(&mut self, control: usize, first: usize, second: usize) -> &mut Self {
        self.gate(Gate::Swap(first, second), &[control])
    }

    /// `exp(-i angle P / 2)` for any Pauli string `P`.
    pub fn rotate(&mut self, angle: impl Into<Angle>, string: PauliString) -> &mut Self {
        self.gate(Gate::Rotation(string, angle.into()), &[])
    }

    /// `exp(-i time P)`: evolution under a Pauli string.
    pub fn evolve(&mut self, time: impl Into<Angle>, string: PauliString) -> &mut Self {
        self.rotate(time.into() * 2.0, string)
    }

    /// Any matrix, whose index has `targets[k]` as its bit `k`.
    pub fn unitary(&mut self, matrix: &Unitary, targets: &[usize]) -> &mut Self {
        self.gate(Gate::Matrix(matrix.clone(), targets.into()), &[])
    }

    fn rotation(
        &mut self,
        axis: Pauli,
        angle: Angle,
        controls: &[usize],
        targets: &[usize],
    ) -> &mut Self {
        self.record(|circuit| {
            let string = PauliString::new(targets.iter().map(|&target| (target, axis)))?;
            circuit.gate(Gate::Rotation(string, angle), controls);
            Ok(())
        })
    }

    fn gate(&mut self, gate: Gate, controls: &[usize]) -> &mut Self {
        self.record(|circuit| {
            circuit.try_push(Operation { gate, controls: Controls::new(controls, &[])? }.into())
        })
    }
}
