//! From a file's bytes to cells, with no knowledge of what the columns mean.

mod chunk;
mod dialect;
mod header;
mod number;
mod reader;
mod source;
mod syntax;
mod time;

pub(crate) use chunk::{Chunk, Reading};
pub(crate) use header::Header;
pub(crate) use number::{Notation, Value};
pub(crate) use reader::Reader;
pub(crate) use time::{TimeFault, is_date, is_numeric_date, read_times};
