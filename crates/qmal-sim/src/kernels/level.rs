//! The instruction sets, chosen at run time.

use super::Kernels;
use super::lanes::On;
use crate::Real;

/// An instruction set that this machine can run. The default is the widest.
///
/// Results differ between levels by rounding only.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel(Level);

#[derive(Clone, Copy, Debug)]
enum Level {
    Scalar,
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
}

impl SimdLevel {
    /// One number at a time; runs anywhere.
    pub const SCALAR: Self = Self(Level::Scalar);

    /// Every level that this machine has, narrowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let levels = [
            Some(Level::Scalar),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Level::Avx2),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Level::Avx512),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Level::Neon),
        ];
        levels.into_iter().flatten().map(Self)
    }

    /// The numbers of the precision `T` in one vector.
    pub fn lanes<T: Real>(self) -> usize {
        T::kernels(self).lanes()
    }

    /// This level, unless its vectors are longer than `length`.
    pub(crate) fn at_most<T: Real>(self, length: usize) -> Self {
        if self.lanes::<T>() <= length { self } else { Self::SCALAR }
    }

    /// `"scalar"`, `"avx2"`, `"avx512"` or `"neon"`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Scalar => "scalar",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
        }
    }
}

impl Default for SimdLevel {
    fn default() -> Self {
        Self::available().last().unwrap_or(Self::SCALAR)
    }
}

/// Finds the kernels of a precision. As the implementations are not generic, the kernels are
/// compiled once, in this crate.
pub(crate) trait Dispatch: Sized {
    /// The box holds no data, so it does not allocate.
    fn kernels(level: SimdLevel) -> Box<dyn Kernels<Self>>;
}

macro_rules! dispatch {
    ($real:ty) => {
        impl Dispatch for $real {
            fn kernels(level: SimdLevel) -> Box<dyn Kernels<Self>> {
                match level.0 {
                    Level::Scalar => Box::new(On::<_, Self>::new(pulp::Scalar)),
                    #[cfg(target_arch = "x86_64")]
                    Level::Avx2(simd) => Box::new(On::<_, Self>::new(simd)),
                    #[cfg(target_arch = "x86_64")]
                    Level::Avx512(simd) => Box::new(On::<_, Self>::new(simd)),
                    #[cfg(target_arch = "aarch64")]
                    Level::Neon(simd) => Box::new(On::<_, Self>::new(simd)),
                }
            }
        }
    };
}

dispatch!(f32);
dispatch!(f64);
