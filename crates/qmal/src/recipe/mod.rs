//! Pipelines and experiments from a handful of settings.
//!
//! Each file holds the fields of one family of settings, their declarations, and the code that
//! builds from them.

#[cfg(feature = "evaluation")]
mod experiment;
#[cfg(feature = "evaluation")]
mod grid;
mod pipeline;
#[cfg(feature = "evaluation")]
mod protocol;
mod quantum;
mod rfot;
#[cfg(feature = "evaluation")]
mod score;
mod trees;

#[cfg(feature = "evaluation")]
pub use self::experiment::{BaselineChoice, ExperimentRecipe};
#[cfg(feature = "evaluation")]
pub use self::grid::GridRecipe;
pub use self::pipeline::Recipe;
#[cfg(feature = "evaluation")]
pub use self::protocol::{ProtocolName, ProtocolRecipe, TimelineRecipe, Window};
pub use self::quantum::{KernelKind, QuantumRecipe};
#[cfg(feature = "evaluation")]
pub use self::score::ScoreRecipe;
pub use self::trees::TreeRecipe;
