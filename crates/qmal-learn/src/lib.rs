//! Classical learners: the baselines, and the solver behind the quantum support vector machine.

#[cfg(feature = "smartcore")]
mod adapter;
pub mod clustering;
mod columns;
pub mod linear;
pub mod neighbours;
mod pairs;
mod schema;
mod scores;
pub mod svm;
pub mod trees;

#[cfg(feature = "smartcore")]
pub use adapter::{Smartcore, SmartcoreModel};
pub use pairs::pair_cells;
/// The version of smartcore that [`Smartcore`] adapts.
#[cfg(feature = "smartcore")]
pub use smartcore;
