//! The largest input that is read. Past a limit, or the memory budget, reading stops at once.

/// The most bytes in one line, or in one row whose quoted cells span lines.
pub const LINE_BYTES: usize = 64 << 20;

/// The most columns in a file, and the most features made from them.
pub const COLUMNS: usize = 2_000_000;

/// The most bytes of text, after decompression, in a [`Table`](crate::Table).
/// [`Batches`](crate::Batches) stream any amount.
pub const TEXT_BYTES: u64 = 32 << 30;
