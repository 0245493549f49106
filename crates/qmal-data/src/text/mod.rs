//! From a file's bytes to cells, with no knowledge of what the columns mean.

mod dialect;
mod first_rows;
mod number;
mod parser;
mod plain_file;
mod source;
mod syntax;
mod time;

pub(crate) use dialect::Dialect;
pub(crate) use number::{Notation, Value};
pub(crate) use parser::Parser;
pub(crate) use source::{Block, Source, as_text};
pub(crate) use syntax::{count_lines, end_of_lines, end_of_rows, numbered_lines};
pub use time::parse_times;
pub(crate) use time::{TimeFault, is_date, is_numeric_date, read_times};
