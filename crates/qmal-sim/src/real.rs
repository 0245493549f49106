//! The two precisions of a state.

use std::fmt::{Debug, Display};
use std::iter::Sum;

use bytemuck::Pod;
use num_traits::{Float, NumAssign};

use crate::kernels::Dispatch;

/// The precision of a state: `f32` or `f64`. Angles and matrices are always given in `f64`.
#[expect(private_bounds, reason = "seals the trait and keeps the kernels private")]
pub trait Real:
    Float + NumAssign + Sum + Into<f64> + Pod + Default + Debug + Display + Send + Sync + Dispatch
{
    /// The nearest number of this precision.
    fn from_f64(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }
}
