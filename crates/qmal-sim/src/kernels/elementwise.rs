//! Kernels that walk two runs of amplitudes side by side.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use num_complex::{Complex, Complex64};

use super::lanes::{Complexes, Lanes};
use super::{Planes, PlanesMut};
use crate::bits::is_odd;

#[inline(always)]
fn vectors<L: Lanes>(planes: Planes<'_, L::Real>) -> impl Iterator<Item = Complexes<L>> {
    let (re, im) = (cast_slice(planes.re), cast_slice(planes.im));
    re.iter().zip(im).map(|(&re, &im)| Complex { re, im })
}

#[inline(always)]
fn vectors_mut<L: Lanes>(
    planes: PlanesMut<'_, L::Real>,
) -> impl Iterator<Item = (&mut L::Vector, &mut L::Vector)> {
    cast_slice_mut(planes.re).iter_mut().zip(cast_slice_mut(planes.im))
}

#[inline(always)]
pub(super) fn multiply<L: Lanes>(lanes: L, values: PlanesMut<L::Real>, factors: Planes<L::Real>) {
    for ((re, im), factor) in vectors_mut::<L>(values).zip(vectors::<L>(factors)) {
        Complex { re: *re, im: *im } = lanes.complex_mul(Complex::new(*re, *im), factor);
    }
}

#[inline(always)]
pub(super) fn split_phases<L: Lanes>(
    lanes: L,
    a: PlanesMut<L::Real>,
    b: PlanesMut<L::Real>,
    constant: Option<Complex<L::Real>>,
) {
    for ((a_re, a_im), (b_re, b_im)) in vectors_mut::<L>(a).zip(vectors_mut::<L>(b)) {
        let a = Complex::new(*a_re, *a_im);
        let b = match constant {
            Some(constant) => Complex::new(lanes.splat(constant.re), lanes.splat(constant.im)),
            None => Complex::new(*b_re, *b_im),
        };
        Complex { re: *a_re, im: *a_im } = lanes.complex_mul(a, b);
        Complex { re: *b_re, im: *b_im } = lanes.complex_mul_conjugate(a, b);
    }
}

/// The amplitudes of a run, read with the index XORed by some flips.
struct Flipped<'a, L: Lanes> {
    lanes: L,
    planes: Complex<&'a [L::Vector]>,
    flips: usize,
    exchange: L::Vector,
}

impl<'a, L: Lanes> Flipped<'a, L> {
    #[inline(always)]
    fn new(lanes: L, planes: Planes<'a, L::Real>, flips: usize) -> Self {
        let planes = Complex::new(cast_slice(planes.re), cast_slice(planes.im));
        let exchange = lanes.order(|lane| (lane ^ flips) % L::LANES);
        Self { lanes, planes, flips: flips / L::LANES, exchange }
    }

    /// `ket` times the conjugate of the vector at `index`.
    #[inline(always)]
    fn times(&self, index: usize, ket: Complexes<L>) -> Complexes<L> {
        let bra =
            Complex::new(self.planes.re[index ^ self.flips], self.planes.im[index ^ self.flips]);
        self.lanes.complex_mul_conjugate(ket, self.lanes.complex_permute(bra, self.exchange))
    }
}

#[inline(always)]
pub(super) fn products<L: Lanes>(
    lanes: L,
    bra: Planes<L::Real>,
    ket: Planes<L::Real>,
    flips: usize,
    products: PlanesMut<L::Real>,
) {
    let bra = Flipped::new(lanes, bra, flips);
    for (index, (ket, (re, im))) in vectors::<L>(ket).zip(vectors_mut::<L>(products)).enumerate() {
        Complex { re: *re, im: *im } = bra.times(index, ket);
    }
}

#[inline(always)]
pub(super) fn overlap<L: Lanes>(
    lanes: L,
    bra: Planes<L::Real>,
    ket: Planes<L::Real>,
    flips: usize,
    signs: usize,
) -> Complex64 {
    let bra = Flipped::new(lanes, bra, flips);
    let even = lanes.signs(signs % L::LANES);
    let by_parity = [even, lanes.sub(Zeroable::zeroed(), even)];
    let mut sum = Complexes::<L>::zeroed();
    for (index, ket) in vectors::<L>(ket).enumerate() {
        let sign = by_parity[usize::from(is_odd((index & (signs / L::LANES)) as u64))];
        sum = lanes.scale_add(sign, bra.times(index, ket), sum);
    }
    Complex::new(lanes.sum(sum.re).into(), lanes.sum(sum.im).into())
}
