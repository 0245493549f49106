//! What an evaluation finds, whatever its protocol.

mod comparison;
mod evaluation;
mod one_answer;
mod run;
mod run_set;
mod scores;
mod seen;
pub(crate) mod summary;

pub use comparison::{Comparison, Winner};
pub use evaluation::{Answered, Evaluation, Headline};
pub use one_answer::{OneAnswer, OneAnswerFinding};
pub(crate) use run::Subset;
pub use run::{OtherMetrics, Run};
pub(crate) use run_set::{RunSet, paired_differences};
pub use scores::Scores;
pub(crate) use seen::SeenRows;
pub use summary::Summary;
