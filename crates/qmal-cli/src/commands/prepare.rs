//! `qmal prepare`

use std::path::PathBuf;

use clap::Args;
use qmal::Recipe;
use qmal::core::{Context, Dataset};
use qmal::data::{RecordWriter, Table, write_atomically};

use crate::failure::Result;
use crate::options::{Flags, OfFeatures, TableOptions};
use crate::output::note;

#[derive(Args)]
#[command(after_help = "Example:
  qmal prepare apps.csv --select xgboost:20 --resample smote --out engineered.csv

Every row takes part, so scores on a split of the result are too good.
To measure a method, give the same options to `qmal evaluate`.")]
pub(crate) struct Prepare {
    /// The CSV file to write
    #[arg(long, value_name = "FILE.csv")]
    out: PathBuf,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    features: Flags<OfFeatures>,
}

impl Prepare {
    pub(super) fn run(self, context: &Context) -> Result {
        self.table.check_destination(&self.out)?;
        let recipe = Recipe::from_settings(&self.features.given)?;
        let table = self.table.read(None, context)?;
        // A new row joins the group of the row that it comes from, so these groups trace each one.
        let traced = table.dataset.clone().with_groups(0..table.dataset.nrows())?;
        let (data, diagnostics) = recipe.prepare(&traced, context)?;
        write_atomically(&self.out, |file| {
            let mut writer = RecordWriter::new(file);
            writer.write_dataset(&data, &text_columns(&table, &self.table, &data))?;
            writer.finish()
        })?;
        let (rows, columns, out) = (data.nrows(), data.ncols(), self.out.display());
        note(format_args!("{diagnostics}Wrote {rows} rows of {columns} features to {out}"));
        Ok(())
    }
}

/// The label of each prepared row, and any time, id and group of the table's row behind it.
fn text_columns(
    table: &Table,
    options: &TableOptions,
    prepared: &Dataset,
) -> Vec<(String, Vec<String>)> {
    let (data, sources) = (&table.dataset, prepared.groups().unwrap_or_default());
    let column = |name: &str, cell: &dyn Fn(usize) -> String| {
        (name.to_owned(), sources.iter().map(|&row| cell(row)).collect())
    };
    let label = |row: usize| data.labels()[row].map_or("", |class| &data.classes().names()[class]);
    let (summary, times) = (&table.summary, data.times());
    let copied = |name: &Option<String>, cells: &Option<Vec<String>>| {
        name.as_ref().zip(cells.as_ref()).map(|(name, all)| column(name, &|row| all[row].clone()))
    };
    let mut columns =
        Vec::from_iter(summary.label.as_ref().map(|name| column(name, &|row| label(row).into())));
    let others = [
        summary
            .time
            .as_ref()
            .zip(times)
            .map(|(name, all)| column(name, &|row| all[row].to_string())),
        copied(&options.spelling.id, &table.ids),
        copied(&options.group, &table.group_names),
    ];
    // One column may have several roles.
    for (name, cells) in others.into_iter().flatten() {
        if !columns.iter().any(|(taken, _)| taken.eq_ignore_ascii_case(&name)) {
            columns.push((name, cells));
        }
    }
    columns
}
