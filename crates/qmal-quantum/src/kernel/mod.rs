//! Kernels on quantum states, and what can be learned of them.

mod alignment;
mod amplitude;
mod any;
mod diagnosis;
mod fidelity;
mod projected;

pub use self::alignment::{AlignedQsvm, Alignment, target_alignment};
pub use self::amplitude::AmplitudeKernel;
pub use self::any::AnyKernel;
pub use self::diagnosis::{Diagnosis, geometric_difference};
pub(crate) use self::fidelity::measured;
pub use self::fidelity::{FidelityKernel, measured::nearest_positive_semidefinite};
pub use self::projected::ProjectedKernel;
