//! 95% confidence intervals, and McNemar's test.

mod interval;
mod mcnemar;
mod tally;

pub use interval::{Interval, Intervals, mean};
pub use mcnemar::McNemar;
pub(crate) use tally::{Tally, bootstrap};
