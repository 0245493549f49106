//! Support vector machines over any kernel.

mod kernel;

pub use kernel::{GramParts, KERNEL_CANDIDATES, Kernel};
