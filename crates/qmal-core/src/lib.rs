//! The vocabulary that qmal's crates share: a [`Dataset`], the [`Classifier`], [`Transformer`] and
//! [`Resampler`] traits, [`Predictions`], [`metrics`], [splitters](split) and the [`Audit`] for leaks.
//!
//! ```
//! use ndarray::array;
//! use qmal_core::Dataset;
//!
//! let data = Dataset::labelled(array![[0.0, 1.0], [1.0, 1.0]], ["malware", "benign"])?;
//! assert_eq!(data.classes().names(), ["benign", "malware"]);
//! assert_eq!(data.labels(), [Some(1), Some(0)]);
//! # Ok::<(), qmal_core::Error>(())
//! ```

pub mod active;
mod audit;
mod choice;
mod column;
mod dataset;
mod diagnostics;
mod drift;
mod error;
mod families;
mod features;
mod labels;
pub mod metrics;
mod names;
mod novelty;
mod one_class;
mod period;
mod predicted_labels;
mod prediction_table;
mod predictions;
mod rejection;
mod resampled;
pub mod schema;
mod setting;
pub mod split;
mod supervised;
mod text;
mod traits;

pub use audit::{Audit, LeakError, OtherColumn, Suspect};
pub use choice::Choice;
pub use column::Column;
pub use dataset::Dataset;
pub use diagnostics::{Diagnostic, Diagnostics, Value};
pub use drift::{ColumnSummary, ColumnSums};
pub use error::{Error, Result, ensure};
pub use families::Families;
pub use features::{DistinctRows, Features, Row, SingleBlock, SingleRow, SparseMatrix, as_single};
pub use labels::{Classes, Labels, Unlabelled, names_malware};
pub use names::Names;
pub use novelty::Prototypes;
pub use period::Period;
pub use prediction_table::{PredictionLine, PredictionTable, TimeSlots};
pub use predictions::Predictions;
pub use qmal_runtime::{Context, MemoryBudget, Seed};
pub use rejection::Rejection;
pub use resampled::{Resampled, Stage};
pub use setting::{Setting, SettingError};
pub use supervised::Supervised;
pub use text::printable;
pub use traits::{Classifier, Model, Resampler, Transform, Transformer, predict_each_fold};
