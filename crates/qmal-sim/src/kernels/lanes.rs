//! One vocabulary of vector operations for every instruction set and both precisions.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable, cast, cast_slice, cast_slice_mut};
use num_complex::Complex;
use pulp::Simd;

use crate::Real;
use crate::bits::is_odd;

/// The most numbers in any vector.
pub(super) const MAX_LANES: usize = 16;

/// A vector of complex numbers: real parts in one register, imaginary parts in another.
pub(super) type Complexes<L> = Complex<<L as Lanes>::Vector>;

/// An instruction set, with the one operation that pulp lacks.
pub(super) trait Permute: Simd {
    /// Word `i` of the result is word `order[i]` of `vector`.
    #[inline(always)]
    fn permute<V: Pod>(self, vector: V, order: V) -> V {
        let (input, order, mut output) = ([vector], [order], [vector]);
        let words: &[u32] = cast_slice(&input);
        for (word, &from) in
            cast_slice_mut(&mut output).iter_mut().zip(cast_slice::<V, u32>(&order))
        {
            *word = words[from as usize % words.len()];
        }
        output[0]
    }
}

impl Permute for pulp::Scalar {
    #[inline(always)]
    fn permute<V: Pod>(self, vector: V, _: V) -> V {
        vector
    }
}

#[cfg(target_arch = "aarch64")]
impl Permute for pulp::aarch64::Neon {}

#[cfg(target_arch = "x86_64")]
impl Permute for pulp::x86::V3 {
    #[inline(always)]
    fn permute<V: Pod>(self, vector: V, order: V) -> V {
        cast(self.avx2._mm256_permutevar8x32_ps(cast(vector), cast(order)))
    }
}

#[cfg(target_arch = "x86_64")]
impl Permute for pulp::x86::V4 {
    #[inline(always)]
    fn permute<V: Pod>(self, vector: V, order: V) -> V {
        cast(self.avx512f._mm512_permutexvar_ps(cast(order), cast(vector)))
    }
}

/// Arithmetic on vectors of one precision.
pub(super) trait Lanes: Copy + Send + Sync + 'static {
    type Real: Real;
    type Vector: Pod;
    const REGISTERS: usize;
    const LANES: usize = size_of::<Self::Vector>() / size_of::<Self::Real>();

    /// Runs `kernel` with this instruction set enabled. Only inlined code benefits.
    fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R;
    fn splat(self, value: Self::Real) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `c + a * b`.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// `c - a * b`.
    fn mul_sub(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn sum(self, vector: Self::Vector) -> Self::Real;
    /// Moves lanes by an [`order`](Self::order).
    fn permute(self, vector: Self::Vector, order: Self::Vector) -> Self::Vector;

    #[inline(always)]
    fn constant(self, value: f64) -> Self::Vector {
        self.splat(Real::from_f64(value))
    }

    /// The vector whose lane `l` is `value(l)`.
    #[inline(always)]
    fn build(self, value: impl Fn(usize) -> Self::Real) -> Self::Vector {
        let mut vector = [Self::Vector::zeroed()];
        for (lane, slot) in cast_slice_mut(&mut vector).iter_mut().enumerate() {
            *slot = value(lane);
        }
        vector[0]
    }

    /// The permutation that brings lane `source(l)` to lane `l`.
    #[inline(always)]
    fn order(self, source: impl Fn(usize) -> usize) -> Self::Vector {
        let words = size_of::<Self::Real>() / size_of::<u32>();
        let mut order = [Self::Vector::zeroed()];
        for (word, slot) in cast_slice_mut::<_, u32>(&mut order).iter_mut().enumerate() {
            *slot = (source(word / words) * words + word % words) as u32;
        }
        order[0]
    }

    /// -1 in the lanes whose number has odd parity under `mask`, and 1 in the others.
    #[inline(always)]
    fn signs(self, mask: usize) -> Self::Vector {
        self.build(|lane| {
            Self::Real::from_f64(if is_odd((lane & mask) as u64) { -1.0 } else { 1.0 })
        })
    }

    #[inline(always)]
    fn complex_mul(self, a: Complexes<Self>, b: Complexes<Self>) -> Complexes<Self> {
        Complex {
            re: self.mul_sub(a.im, b.im, self.mul(a.re, b.re)),
            im: self.mul_add(a.im, b.re, self.mul(a.re, b.im)),
        }
    }

    /// `c + a * b`.
    #[inline(always)]
    fn complex_mul_add(
        self,
        a: Complexes<Self>,
        b: Complexes<Self>,
        c: Complexes<Self>,
    ) -> Complexes<Self> {
        Complex {
            re: self.mul_sub(a.im, b.im, self.mul_add(a.re, b.re, c.re)),
            im: self.mul_add(a.im, b.re, self.mul_add(a.re, b.im, c.im)),
        }
    }

    /// `c + a * b`, for a real `a`.
    #[inline(always)]
    fn scale_add(self, a: Self::Vector, b: Complexes<Self>, c: Complexes<Self>) -> Complexes<Self> {
        Complex::new(self.mul_add(a, b.re, c.re), self.mul_add(a, b.im, c.im))
    }

    #[inline(always)]
    fn complex_permute(self, value: Complexes<Self>, order: Self::Vector) -> Complexes<Self> {
        Complex::new(self.permute(value.re, order), self.permute(value.im, order))
    }

    /// `a` times the conjugate of `b`.
    #[inline(always)]
    fn complex_mul_conjugate(self, a: Complexes<Self>, b: Complexes<Self>) -> Complexes<Self> {
        Complex {
            re: self.mul_add(a.im, b.im, self.mul(a.re, b.re)),
            im: self.mul_sub(a.re, b.im, self.mul(a.im, b.re)),
        }
    }
}

/// The instruction set `S` at the precision `T`.
#[derive(Clone, Copy)]
pub(super) struct On<S, T>(S, PhantomData<T>);

impl<S, T> On<S, T> {
    pub(super) fn new(simd: S) -> Self {
        Self(simd, PhantomData)
    }
}

macro_rules! forward {
    ($($name:ident($($argument:ident),*) = $target:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self::Vector),*) -> Self::Vector {
            self.0.$target($($argument),*)
        }
    )*};
}

macro_rules! lanes {
    ($real:ty, $vector:ident, $splat:ident, $sum:ident, $($forwarded:tt)*) => {
        impl<S: Permute> Lanes for On<S, $real> {
            type Real = $real;
            type Vector = S::$vector;
            const REGISTERS: usize = S::REGISTER_COUNT;

            #[inline(always)]
            fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R {
                self.0.vectorize(kernel)
            }

            #[inline(always)]
            fn splat(self, value: $real) -> Self::Vector {
                self.0.$splat(value)
            }

            #[inline(always)]
            fn sum(self, vector: Self::Vector) -> $real {
                self.0.$sum(vector)
            }

            forward! { permute(vector, order) = permute; $($forwarded)* }
        }
    };
}

lanes! {
    f32, f32s, splat_f32s, reduce_sum_f32s,
    add(a, b) = add_f32s;
    sub(a, b) = sub_f32s;
    mul(a, b) = mul_f32s;
    mul_add(a, b, c) = mul_add_e_f32s;
    mul_sub(a, b, c) = negate_mul_add_e_f32s;
}

lanes! {
    f64, f64s, splat_f64s, reduce_sum_f64s,
    add(a, b) = add_f64s;
    sub(a, b) = sub_f64s;
    mul(a, b) = mul_f64s;
    mul_add(a, b, c) = mul_add_e_f64s;
    mul_sub(a, b, c) = negate_mul_add_e_f64s;
}
