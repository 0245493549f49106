//! How an error passes between two crates of which neither depends on the other.

use std::convert::Infallible;
use std::error::Error;
use std::io;

use crate::{Cancelled, OverBudget};

/// An error, sorted into the kinds that callers tell apart.
#[derive(Debug)]
pub enum Cause {
    /// The work cannot fit in the memory budget.
    OverBudget(OverBudget),
    /// The observer stopped the work.
    Cancelled(Cancelled),
    /// Any other error, whole.
    Other(Box<dyn Error + Send + Sync>),
}

/// An error that `?` converts into `qmal_core::Error`, though its crate does not depend on that one.
pub trait IntoCause {
    /// Sorts the error.
    fn into_cause(self) -> Cause;
}

impl IntoCause for OverBudget {
    fn into_cause(self) -> Cause {
        Cause::OverBudget(self)
    }
}

impl IntoCause for Cancelled {
    fn into_cause(self) -> Cause {
        Cause::Cancelled(self)
    }
}

impl IntoCause for io::Error {
    fn into_cause(self) -> Cause {
        Cause::Other(self.into())
    }
}

impl IntoCause for Infallible {
    fn into_cause(self) -> Cause {
        match self {}
    }
}
