//! Kernels on quantum states, and what can be learned of them.

mod alignment;
mod amplitude;
mod any;
mod compact;
mod cones;
mod counts;
mod diagnosis;
mod fidelity;
mod projected;
mod repair;
mod scaled_rbf;

pub use self::alignment::{
    Alignable, Aligned, AlignedQsvm, Alignment, KernelParameters, target_alignment,
};
pub use self::amplitude::AmplitudeKernel;
pub use self::any::AnyKernel;
pub use self::compact::CompactGram;
pub use self::counts::KernelCache;
pub use self::diagnosis::{Diagnosis, geometric_difference};
pub(crate) use self::fidelity::measured;
pub use self::fidelity::{Accelerator, ChainEncoding, Usage, accelerate};
pub use self::fidelity::{Backend, FidelityKernel, Rows, Shape};
pub use self::projected::ProjectedKernel;
pub use self::repair::{nearest_positive_semidefinite, nearest_positive_semidefinite_with};
pub use self::scaled_rbf::ScaledRbf;

/// A scale taken from a block's own rows would not be that of the training rows.
fn open_scale() -> qmal_core::Error {
    qmal_core::Error::unsuitable(
        "the scale is not set; give it, or resolve the kernel on training rows",
    )
}
