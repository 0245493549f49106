//! 95% confidence intervals.

mod bootstrap;
mod interval;

pub use bootstrap::bootstrap;
pub use interval::{Interval, mean};
