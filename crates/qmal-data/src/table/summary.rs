//! What reading a table decided.

use std::borrow::Cow;

use bytemuck::cast_slice;
use qmal_core::{Dataset, Features, Period, Suspect};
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

/// [`Summary::hash`] of all but the times, which are read last.
pub(super) struct Hash(Xxh3);

impl Hash {
    pub(super) fn of(dataset: &Dataset) -> Self {
        let mut hasher = Xxh3::new();
        let names = dataset.columns().iter().map(|column| match column.level() {
            Some(_) => Cow::from(column.to_string()),
            None => Cow::from(column.name()),
        });
        // The hasher is far quicker on one long text than on a million short ones.
        let mut text = String::new();
        for name in names.chain(dataset.classes().names().iter().map(Cow::from)) {
            text.push_str(&folded(&name));
            text.push('\0');
            if text.len() >= 1 << 16 {
                hasher.update(text.as_bytes());
                text.clear();
            }
        }
        hasher.update(text.as_bytes());
        hash_values(dataset.features(), &mut hasher);
        let labels = dataset.labels().iter().map(|label| label.map_or(-1, |class| class as i64));
        hasher.update(cast_slice(&labels.collect::<Vec<_>>()));
        Self(hasher)
    }

    pub(super) fn finish(mut self, times: &[Period]) -> String {
        let bounds = times.iter().flat_map(|time| [time.start(), time.end()]);
        let seconds = bounds.map(|time| time.duration_since(Default::default()).as_secs());
        self.0.update(cast_slice(&seconds.collect::<Vec<_>>()));
        format!("{:032x}", self.0.digest128())
    }
}

/// The values as they are stored in `f64`, which for values of `f32` is worked out a few rows at a time.
fn hash_values(features: &Features, hasher: &mut Xxh3) {
    if let Some(sparse) = features.as_sparse() {
        hasher.update(cast_slice(sparse.values()));
        hasher.update(cast_slice(sparse.columns()));
        hasher.update(cast_slice(sparse.offsets()));
    } else if features.widens_to_sparse() {
        for row in features.rows() {
            hasher.update(cast_slice(&Vec::from_iter(row.non_zeros().map(|cell| cell.1))));
        }
        let mut offsets = vec![0];
        for row in features.rows() {
            let columns = Vec::from_iter(row.non_zeros().map(|cell| cell.0 as u32));
            hasher.update(cast_slice(&columns));
            offsets.push(offsets[offsets.len() - 1] + columns.len());
        }
        hasher.update(cast_slice(&offsets));
    } else {
        let mut buffer = Vec::new();
        let (rows, step) = (features.nrows(), 1 + 4096 / features.ncols().max(1));
        for first in (0..rows).step_by(step) {
            hasher.update(cast_slice(
                features.dense_rows(first..rows.min(first + step), &mut buffer),
            ));
        }
    }
}
