//! How well predictions match the truth. A figure that is 0/0 is `None`, never 0.

mod confusion;
mod one_answer;
mod ranking;

pub use confusion::{ClassOutcome, Confusion, Metrics};
pub use ranking::{average_precision, recall_at_fpr, roc_auc, roc_curve};
