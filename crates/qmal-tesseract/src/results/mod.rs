//! What an evaluation finds, whatever its protocol.

mod comparison;
mod evaluation;
mod run;
mod scores;
pub(crate) mod summary;

pub use comparison::Comparison;
pub use evaluation::{Answered, Evaluation};
pub(crate) use run::{Familiar, Subset};
pub use run::{OtherMetrics, Run};
pub use scores::Scores;
pub use summary::Summary;
