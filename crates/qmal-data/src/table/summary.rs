//! What reading a table decided.

use std::borrow::Cow;

use qmal_core::{Dataset, Suspect};
use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use crate::names::folded;

/// What was decided while a table was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The label column.
    pub label: Option<String>,
    /// The time column.
    pub time: Option<String>,
    /// The number of missing cells in the columns that became features.
    pub missing_cells: usize,
    /// Columns of text or dates, which are left out.
    pub text_columns: Vec<String>,
    /// Columns of row numbers or numeric hashes, which are left out.
    pub identifier_columns: Vec<String>,
    /// Columns of numbers that say how rows were divided or labelled, which are left out.
    pub bookkeeping_columns: Vec<String>,
    /// Columns in which a hash or an id repeats. The rows that share one are one sample.
    pub repeated_ids: Vec<String>,
    /// The other files that gave labels, times or ids, each with how its rows were matched.
    pub files_beside: Vec<String>,
    /// Features that alone reach ROC-AUC 0.9, the strongest first.
    pub suspects: Vec<Suspect>,
    /// XXH3-128 of the features, their names, the labels and the times, in hexadecimal.
    ///
    /// It tells data apart, however the file was spelled or compressed. It is no signature.
    pub hash: String,
}

pub(super) fn hash(dataset: &Dataset) -> String {
    let mut hasher = Xxh3::new();
    let names = dataset.columns().iter().map(|column| match column.level() {
        Some(_) => Cow::from(column.to_string()),
        None => Cow::from(column.name()),
    });
    // The hasher is far quicker on one long text than on a million short ones.
    let mut text = String::new();
    for name in names.chain(dataset.classes().names().iter().map(Cow::from)) {
        text.extend([&*folded(&name), "\0"]);
        if text.len() >= 1 << 16 {
            hasher.update(text.as_bytes());
            text.clear();
        }
    }
    hasher.update(text.as_bytes());
    hasher.update(bytemuck::cast_slice(dataset.features().stored_values()));
    if let Some(sparse) = dataset.features().as_sparse() {
        hasher.update(bytemuck::cast_slice(sparse.columns()));
        hasher.update(bytemuck::cast_slice(sparse.offsets()));
    }
    let labels = dataset.labels().iter().map(|label| label.map_or(-1, |class| class as i64));
    let bounds =
        dataset.times().unwrap_or_default().iter().flat_map(|time| [time.start(), time.end()]);
    let seconds = bounds.map(|time| time.duration_since(Default::default()).as_secs());
    hasher.update(bytemuck::cast_slice(&labels.chain(seconds).collect::<Vec<_>>()));
    format!("{:032x}", hasher.digest128())
}
