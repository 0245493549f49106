//! Turns APKs, PE files and EMBER's records into features. No file is ever run.
//!
//! An [`Extractor`] makes one [`FeatureSet`] of a file's bytes, or of every file that a [`Walk`] finds.
//! A [`ColumnMatch`] is the extractor for the columns of a table or a model. [`Apk`] has the facts
//! behind an app's features, and [`MarkovChain`] also takes call graphs from other tools.
//!
//! ```
//! use qmal_extract::{Extractor, FeatureSet};
//!
//! let refusal = Extractor::new(FeatureSet::Drebin).extract(b"a letter").unwrap_err();
//! assert_eq!(refusal.to_string(), "not an APK: it is no zip archive");
//! ```

mod apk;
mod columns;
mod error;
mod extractor;
pub mod limits;
mod markov;
pub mod pe;
mod samples;
mod walk;

pub use apk::{Apk, Manifest, PermissionMap, Tag};
pub use columns::ColumnMatch;
pub use error::{Error, Result};
pub use extractor::{Extractor, FeatureSet, NamedValues};
pub use markov::MarkovChain;
pub use samples::{Sample, sha256_of};
pub use walk::{Found, Walk};
