//! Evaluation of anything that implements [`Classifier`](qmal_core::Classifier), built to be hard
//! to fool yourself with. It depends on no learner.
//!
//! An [`Evaluator`] trains and tests by a [`Protocol`]: random splits, or TESSERACT's [`Timeline`]
//! (Pendlebury et al., USENIX Security 2019). Its [`Evaluation`] gives the figures with 95%
//! intervals, on all test rows and on those that training did not contain, beside the
//! [`Violation`]s of TESSERACT's constraints. A [`Comparison`] is the paired difference of two.
//! A random fit is repeated over seeds, and the intervals cover that.
//! All figures follow from a [`Record`] of every prediction, and [`Scoring`] makes the same of
//! predictions from any other program. [`Probes`] ask why a model decayed, and how malware evades it.
//! The Cargo feature `report`, on by default, adds SVG plots and a page of HTML.
//!
//! ```
//! use qmal_core::{Classifier, Context, Dataset, Result};
//! use qmal_tesseract::{Evaluator, Timeline};
//!
//! fn f1_over_time(classifier: &impl Classifier, data: &Dataset) -> Result<Option<f64>> {
//!     let evaluator = Evaluator::new(Timeline::default());
//!     let evaluation = evaluator.evaluate(classifier, data, &Context::default())?;
//!     Ok(evaluation.timeline.and_then(|timeline| timeline.aut.f1))
//! }
//! ```

mod comparison_table;
mod constraints;
mod error;
#[cfg(feature = "report")]
pub mod plots;
mod probes;
mod protocols;
#[cfg(feature = "report")]
mod report;
mod results;
pub mod statistics;
mod summary;
mod thinning;
mod timeline;

pub use comparison_table::{
    ComparisonTable, Difference, Sheet, TableEntry, TableFormat, TableRow, budget_as_typed,
};
pub use constraints::{Constraint, Place, TestRatio, Verdicts, Violation};
pub use error::ProtocolError;
pub use probes::{Evasion, EvasionStep, MovedFeature, Probes};
pub use protocols::{
    DEFAULT_REPEATS, Evaluator, FamilyFolds, FewLabels, Holdout, KFold, Protocol, SemiSupervised,
};
#[cfg(feature = "report")]
pub use report::Report;
pub use results::{
    Answered, Breakdown, ClassResult, Comparison, Evaluation, FamilyMisses, FamilyResult, Group,
    GroupFigures, GroupSlot, Headline, OneAnswer, OneAnswerFinding, OtherMetrics, Record, Run,
    Scores, Scoring, Winner, WorstSlot,
};
pub use summary::Summary;
pub use timeline::{
    Budget, Labelling, Length, Partition, RatioSearch, RatioTrial, Rejection, SearchTarget, Slot,
    SlotResult, Timeline, TimelineResult, TrainingRatio, Unit, Updates, aut,
};

/// A setting's share in percent, without the noise of its last digits.
fn percent(share: f64) -> f64 {
    (1e4 * share).round() / 100.0
}
