//! Models of PE files that may have been trained on the first release's extraction.
//!
//! That release computed a few of the 99 columns from files in another way than EMBER did, under the
//! same names. Its models of EMBER's records are right, but its model files do not say which they are.

use std::path::Path;

use qmal_core::{Column, Context, Model, Transform};
use qmal_data::{Batches, TableOptions, TableSource};
use qmal_extract::pe::{Layout, REDEFINED};
use qmal_extract::{Extractor, FeatureSet, Walk};

use crate::FittedPipeline;

/// How many of a table's files are extracted again.
const COMPARED_FILES: usize = 32;

impl<M: Model, S: Transform> FittedPipeline<M, S> {
    /// A warning, if the model uses columns of PE files whose definitions have changed, and may have been
    /// trained on the earlier ones.
    pub fn earlier_extraction_warning(&self) -> Option<String> {
        let is_current = self.input_profile().is_some_and(|it| it.has_current_definitions);
        let names = if is_current { Vec::new() } else { self.redefined_columns() };
        (!names.is_empty()).then(|| {
            format!(
                "Warning: if this model was trained on a table that an earlier qmal extracted from PE \
                 files, extract and train again, since {} now follow EMBER's definitions. A model of \
                 EMBER's records is not affected.",
                names.join(", ")
            )
        })
    }

    /// Makes the model [warn](Self::earlier_extraction_warning) if `table`, its training table, was
    /// extracted from PE files, unless its first files still give the same values.
    #[must_use]
    pub fn with_extraction_verified(mut self, table: impl TableSource, context: &Context) -> Self {
        let names = self.redefined_columns();
        let is_stale =
            |path: &&Path| path.is_file() && agrees(path, &names, context) == Some(false);
        if !names.is_empty() && table.paths().iter().any(is_stale) {
            self.input.iter_mut().for_each(|profile| profile.has_current_definitions = false);
        }
        self
    }

    /// Those that it uses. Another table may have a `num_imports` too, but not most of the other names.
    fn redefined_columns(&self) -> Vec<&'static str> {
        let (all, ours) = (self.columns(), Layout::Summary.names());
        if all.len() > 2 * ours.len()
            || 2 * all.iter().filter(|it| ours.iter().any(|name| name == it.name())).count()
                < ours.len()
        {
            return Vec::new();
        }
        let used = self.used_columns();
        REDEFINED
            .into_iter()
            .filter(|name| used.iter().any(|&at| all[at].name() == *name))
            .collect()
    }
}

/// Whether the files in a table's `path` column give its values. Other tables have no such column.
fn agrees(table: &Path, names: &[&str], context: &Context) -> Option<bool> {
    let columns: Vec<_> = names.iter().map(Column::from).collect();
    let options = TableOptions { id: Some("path".into()), ..TableOptions::default() };
    let batch = Batches::open(table, &columns, &options, context).ok()?.next()?.ok()?;
    let paths = batch.ids?;
    let files = Walk::new(paths.iter().take(COMPARED_FILES));
    let mut compared = 0;
    for sample in Extractor::new(FeatureSet::Pe).samples(files, false, context).flatten().flatten()
    {
        let row = paths.iter().position(|path| sample.path.as_os_str() == path.as_str());
        let Some((features, row)) = sample.features.ok().zip(row) else { continue };
        for (name, value) in features {
            let Some(column) = names.iter().position(|known| *known == name) else { continue };
            // A spreadsheet may have rounded the table.
            if (batch.features.row(row).get(column) - value).abs() > 1e-6 * value.abs() {
                return Some(false);
            }
        }
        compared += 1;
    }
    Some(compared > 0)
}
