//! What every long computation in qmal is handed: a seed, a memory budget and an observer.
//!
//! ```
//! use qmal_runtime::{Context, MemoryBudget};
//!
//! let context = Context::default().with_seed(7).with_budget(MemoryBudget::bytes(1 << 30));
//! context.budget().require("a table", 1 << 20)?;
//!
//! let task = context.task("rows", 10);
//! for _ in 0..10 {
//!     task.advance(1)?;
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod buffer;
mod cause;
mod checkpoint;
mod context;
mod huge_pages;
mod memory;
mod progress;
mod seed;
mod task;

pub use buffer::Buffer;
pub use cause::{Cause, IntoCause};
pub use checkpoint::Checkpoint;
pub use context::Context;
pub use huge_pages::zeros_to_fill;
pub use memory::{MemoryBudget, OverBudget};
pub use progress::{Outlook, Progress};
pub use seed::Seed;
pub use task::{Cancelled, Observer, Part, Task, TaskId};
