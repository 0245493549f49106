//! The numbers that one qubit of one state brings to a contraction.

use num_complex::{Complex, Complex64};

use super::Angles;

/// Six numbers: a [`Linked`], or a Bloch vector and three zeros.
pub(super) type Site<T = f64> = [T; 6];

/// A linked qubit with field `h` and coupling `J`.
#[derive(Clone, Copy)]
pub(super) struct Linked<T>(pub(super) Site<T>);

impl<T: Copy> Linked<T> {
    /// `tan h`.
    #[inline(always)]
    pub(super) fn field_tangent(self) -> T {
        self.0[0]
    }

    /// `tan J`.
    #[inline(always)]
    pub(super) fn coupling_tangent(self) -> T {
        self.0[1]
    }

    /// `exp(-2 i h)`: the phase of a spin that is down, against one that is up.
    #[inline(always)]
    pub(super) fn field_phase(self) -> Complex<T> {
        Complex { re: self.0[2], im: self.0[3] }
    }

    /// `exp(i J)`, times a share of the qubit's normalisation.
    #[inline(always)]
    pub(super) fn coupling_phase(self) -> Complex<T> {
        Complex { re: self.0[4], im: self.0[5] }
    }
}

/// The signs that turn a [`Linked`] into that of the conjugate state.
pub(super) const CONJUGATE: Site = [-1.0, -1.0, 1.0, -1.0, 1.0, -1.0];

/// The site of a linked qubit.
///
/// Steps that work with tangents leave out a factor `2 cos h cos J`. That and the Hadamard gates'
/// `2^(-r/2)` are shared among the uses of the coupling's phase, where they cost nothing, so the
/// carried vector is normalised after every qubit. No cosine of a double is 0, and scaling does not
/// change a relative error, so the tangents are safe at every angle.
pub(super) fn linked(angles: Angles, repetitions: usize) -> Site {
    let (field, coupling) = (Complex64::cis(angles.field), Complex64::cis(angles.coupling));
    let left_out = (2.0 * field.re * coupling.re).abs().powi(repetitions as i32 / 2);
    let norm = left_out * 0.5_f64.powi(repetitions as i32).sqrt();
    let share = match repetitions.div_ceil(2) {
        1 => norm,
        uses => norm.powf((uses as f64).recip()),
    };
    let (down, link) = (field.conj().powu(2), coupling * share);
    [field.im / field.re, coupling.im / coupling.re, down.re, down.im, link.re, link.im]
}

/// The site of a lone qubit: the Bloch vector of `(exp(i h Z) H)^r |0>`, over `sqrt 2`.
pub(super) fn bloch_vector(field: f64, repetitions: usize) -> Site {
    let turn = Complex64::cis(-field).powu(2);
    let (mut equator, mut pole) = (Complex64::ZERO, std::f64::consts::FRAC_1_SQRT_2);
    for _ in 0..repetitions {
        (equator, pole) = (Complex64::new(pole, -equator.im) * turn, equator.re);
    }
    [equator.re, equator.im, pole, 0.0, 0.0, 0.0]
}
