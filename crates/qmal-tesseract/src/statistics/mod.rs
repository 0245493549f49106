//! 95% confidence intervals, and McNemar's test.

mod interval;
mod mcnemar;
mod repetition;
mod tally;

pub(crate) use interval::UPPER_QUANTILE;
pub use interval::{Interval, Intervals, mean};
pub use mcnemar::McNemar;
pub(crate) use repetition::{Repetition, mean_metrics};
pub(crate) use tally::{Tally, bootstrap, paired_bootstrap};
