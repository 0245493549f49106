//! What an evaluation finds, whatever its protocol.

mod by_class;
mod by_family;
mod comparison;
mod evaluation;
mod lines;
mod one_answer;
mod record;
mod run;
mod run_set;
mod scores;
mod seen;
mod worst_slots;

pub use by_class::ClassResult;
pub use by_family::{Breakdown, FamilyResult, Group, GroupFigures, GroupSlot};
pub use comparison::{Comparison, Winner};
pub use evaluation::{Answered, Evaluation, Headline};
pub use lines::Scoring;
pub use one_answer::{OneAnswer, OneAnswerFinding};
pub use record::Record;
pub(crate) use record::Setup;
pub(crate) use run::Subset;
pub use run::{OtherMetrics, Run};
pub(crate) use run_set::{RunSet, paired_differences};
pub use scores::Scores;
pub(crate) use seen::SeenRows;
pub use worst_slots::{FamilyMisses, WorstSlot};
