//! What is in a table, and what would stop its evaluation.

use qmal_core::{Context, Error};
use qmal_data::{Inspection, Result, TableOptions, TableSource};

use crate::{ExperimentRecipe, ModelKind, Recipe};

/// An [`Inspection`] whose problems also say why the experiment of `design` would not start: the
/// rows have one class, say, or the protocol cannot divide them. A model's own limits are not checked.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("apps.csv");
/// std::fs::write(&path, "size,label\n7,benign\n8,benign\n")?;
/// let found = qmal::inspect(&path, &Default::default(), &Default::default(), &Default::default())?;
/// assert!(found.problems[0].contains("two classes"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn inspect(
    source: impl TableSource,
    options: &TableOptions,
    design: &ExperimentRecipe,
    context: &Context,
) -> Result<Inspection> {
    let (mut found, table) = Inspection::with_table(source, options, context)?;
    if found.features > 0 && found.rows > 1 && found.duplicate_rows + 1 == found.rows {
        found.add_problem(&Error::NoFeatures);
    }
    // A label that could not be read is listed already.
    if found.classes.is_empty() && !found.problems.is_empty() {
        return Ok(found);
    }
    // The rows are divided alike for every model.
    let (data, split) = (&table.dataset, table.split.as_ref());
    match design.experiment(ModelKind::Tree, &Recipe::default(), data, split) {
        Ok(experiment) => {
            experiment
                .check_protocol(data, context)
                .unwrap_or_else(|error| found.add_problem(&error));
        }
        Err(error) => found.add_problem(&error),
    }
    Ok(found)
}
