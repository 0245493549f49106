//! Kernels that walk two runs of amplitudes side by side.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use num_complex::{Complex, Complex64};

use super::lanes::{Complexes, Lanes};
use super::{Planes, PlanesMut};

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

#[inline(always)]
pub(super) fn inner_product<L: Lanes>(
    lanes: L,
    a: Planes<L::Real>,
    b: Planes<L::Real>,
) -> Complex64 {
    let mut sum = Complexes::<L>::zeroed();
    for (a, b) in vectors::<L>(a).zip(vectors::<L>(b)) {
        let product = lanes.complex_mul_conjugate(b, a);
        sum = Complex::new(lanes.add(sum.re, product.re), lanes.add(sum.im, product.im));
    }
    Complex::new(lanes.sum(sum.re).into(), lanes.sum(sum.im).into())
}
