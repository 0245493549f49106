//! The kernels, each with the function that launches it.
//!
//! They run without checks of bounds, which cost up to 15%. Each launch asserts the sizes that its
//! kernel relies on. A complex number is a vector of two doubles.
//!
//! Vulkan has no sine of a double, and CubeCL's silently gives 0. `f64::new` rounds through `f32`, so
//! constants are written as `0.1f64`.
#![allow(unsafe_code, reason = "launching a kernel is unsafe")]
#![allow(clippy::too_many_arguments, reason = "a kernel takes its scalars one by one")]

mod chain;
mod product;
mod stage;
#[cfg(test)]
pub(crate) mod tests;

use cubecl::prelude::{ArrayArg, CubeCount, CubeDim, Runtime};
use cubecl::server::Handle;
use qmal_quantum::Shape;

pub(crate) use self::chain::{contract, takes};
pub(crate) use self::product::{Operands, Product, square};
pub(crate) use self::stage::simulate;

/// The units, or threads, of every cube.
pub(crate) const UNITS: usize = 256;
/// The most shared memory of a cube.
pub(crate) const SHARED_BYTES: usize = 32 << 10;
pub(crate) const AMPLITUDE_BYTES: usize = 16;

/// A tile as the kernels see it. Its values are stored by rows.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub(crate) height: usize,
    pub(crate) width: usize,
    /// Whether the columns are the rows, and nothing above the diagonal is wanted.
    pub(crate) is_triangle: bool,
}

impl Size {
    pub(crate) fn of(Shape { rows, columns }: Shape) -> Self {
        Self { height: rows, width: columns.unwrap_or(rows), is_triangle: columns.is_none() }
    }

    pub(crate) fn value_bytes(self) -> usize {
        self.height * self.width * size_of::<f64>()
    }

    /// The number of rows of each distinct side.
    pub(crate) fn sides(self) -> impl Iterator<Item = usize> {
        [self.height].into_iter().chain((!self.is_triangle).then_some(self.width))
    }

    /// A cube for each block of `side` x `side` values, and that `layers` times.
    fn cubes(self, side: usize, layers: usize) -> CubeCount {
        let [across, down] = [self.width, self.height].map(|count| count.div_ceil(side) as u32);
        CubeCount::Static(across, down, layers as u32)
    }
}

fn cube_dim() -> CubeDim {
    CubeDim::new_1d(UNITS as u32)
}

/// The first `count` numbers of a buffer, as an argument. It panics if there are not so many.
fn array<R: Runtime, T>(buffer: &Handle, count: usize) -> ArrayArg<R> {
    assert!((count * size_of::<T>()) as u64 <= buffer.size());
    // SAFETY: The buffer has that many.
    unsafe { ArrayArg::from_raw_parts(buffer.clone(), count.max(1)) }
}
