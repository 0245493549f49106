//! Dense and sparse tensors, and their CP (canonical polyadic) decompositions.
//!
//! ```
//! use qmal_runtime::Context;
//! use qmal_tensor::{CpAls, SparseTensor};
//!
//! // Cells (0, 0, 0) and (1, 2, 1) of a 2 x 3 x 2 tensor.
//! let indices = vec![vec![0, 1], vec![0, 2], vec![0, 1]];
//! let tensor = SparseTensor::new(vec![2, 3, 2], indices, vec![3.0, 4.0])?;
//!
//! let found = CpAls { rank: 2, ..CpAls::default() }.fit(&tensor, &Context::default())?;
//! assert!(found.fit > 0.999);
//! assert!((found.model.weights()[0] - 4.0).abs() < 1e-3);
//! # Ok::<(), qmal_core::Error>(())
//! ```

mod cp;
mod kruskal;
mod mttkrp;
pub mod rfot;
mod schema;
mod tensor;
pub mod tns;

pub use cp::{CpAls, CpApr, Decomposition, Stop, Summary};
pub use kruskal::{Kruskal, MAX_RANK, Norm};
pub use mttkrp::Mttkrp;
pub use tensor::{DenseTensor, MAX_MODE_SIZE, MAX_ORDER, SparseTensor, TensorRef};

/// The numbers that one thread takes at a time. Work is divided by this and never by the number of
/// threads, so that results do not depend on it, and small work stays on the calling thread.
const GRAIN: usize = 1 << 17;

/// From this many bytes on, a buffer that is used out of order has huge pages. With small ones, most
/// accesses would miss the processor's cache of addresses.
const HUGE_PAGES_FROM: usize = 4 << 20;

/// The fewest items, of `size` numbers each, that are worth a thread.
fn items_per_thread(size: usize) -> usize {
    GRAIN.div_ceil(size.max(1))
}
