//! Evaluation by training afresh on each of several splits.

mod comparison;
mod evaluation;
mod protocols;
mod run;
mod scores;
mod table;

pub use comparison::Comparison;
pub use evaluation::{Answered, Evaluation, evaluate};
pub use protocols::{Holdout, KFold};
pub use run::Run;
pub use scores::Scores;
pub use table::ScoreTable;
