//! Seeded ways to divide rows. Unlabelled rows are stratified as one more class.

mod folds;
mod forward;
mod sample;
mod together;

pub use folds::stratified_folds;
pub use forward::forward_folds;
pub use sample::{stratified_holdout, stratified_sample};
pub use together::Together;
pub(crate) use together::join;

/// The rows on each side of one division, ascending.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Split {
    /// The rows to learn from.
    pub train: Vec<usize>,
    /// The rows to score.
    pub test: Vec<usize>,
}

impl Split {
    /// Divides the rows `0..rows` by whether each is for testing.
    pub fn by(rows: usize, is_test: impl Fn(usize) -> bool) -> Self {
        let (test, train) = (0..rows).partition(|&row| is_test(row));
        Self { train, test }
    }
}

/// A row's stratum: 0 if it is unlabelled, and otherwise its class number plus one.
fn stratum(label: Option<usize>) -> usize {
    label.map_or(0, |class| class + 1)
}

fn stratum_count(labels: &[Option<usize>]) -> usize {
    labels.iter().map(|&label| stratum(label) + 1).max().unwrap_or(0)
}
