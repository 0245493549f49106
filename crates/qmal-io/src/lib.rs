//! From a file's bytes to its text, for every reader in qmal. All the codecs are pure Rust.
//!
//! ```
//! use qmal_io::{decoded, decompressed};
//!
//! let text = decoded(decompressed(&b"caf\xe9"[..])?, Some("latin1".parse()?));
//! assert_eq!(std::io::read_to_string(text)?, "café");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compression;
mod decimal;
mod encoding;
mod zstandard;

pub use compression::{decompressed, peek};
pub use decimal::{leading_digits, leading_number};
pub use encoding::{Encoding, UnknownEncoding, decoded, start_of_plain_text};
