//! Why a `.tns` file could not be read.

use qmal_runtime::OverBudget;

use super::MAX_LINE_BYTES;
use crate::{MAX_MODE_SIZE, MAX_ORDER};

/// Why a `.tns` file could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be opened, read or decompressed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A line is at fault.
    #[error("line {line}: {fault}")]
    Line {
        /// The line, from 1.
        line: usize,
        /// What is wrong with it.
        fault: Fault,
    },
    /// There are only comments and blank lines.
    #[error("the file holds no cell")]
    Empty,
    /// The cells do not make a tensor, or the work was cancelled.
    #[error(transparent)]
    Tensor(#[from] qmal_core::Error),
}

impl From<Error> for qmal_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Tensor(error) => error,
            error => Self::other(error),
        }
    }
}

/// What is wrong with a line of a `.tns` file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The first cell has no index, or too many.
    #[error(
        "a cell is 1 to {MAX_ORDER} indices and a value, separated by spaces or tabs, but `{0}` is \
         not; there is no header, and a comment starts with #"
    )]
    NotACell(String),
    /// A cell's order is not that of the first.
    #[error("expected {expected} fields, as in the first cell, but found {found}")]
    FieldCount {
        /// The first cell's indices and value.
        expected: usize,
        /// The fields of this line.
        found: usize,
    },
    /// An index is not a whole number, or is out of range.
    #[error("the index `{0}` is not a whole number from 1 to {MAX_MODE_SIZE}")]
    Index(String),
    /// A value is not a finite number.
    #[error("the value `{0}` is not a finite number such as 1.5 or 2e-3")]
    Value(String),
    /// The line is longer than [`MAX_LINE_BYTES`].
    #[error("the line is longer than {MAX_LINE_BYTES} bytes")]
    LongLine,
    /// An index, or the cells up to this line, cannot fit in the memory budget.
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
}
