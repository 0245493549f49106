//! A saved model learns on: it suggests rows to label, and is updated with their labels.

mod pool;
mod record;
mod update;

pub use pool::{ChangedVerdict, Pool, Suggestion};
pub(crate) use record::{LabelBatch, SplitBy, TrainingRecord};
pub use update::{Update, UpdateError, UpdateOptions};
