//! `qmal update`

use std::path::PathBuf;

use clap::Args;
use qmal::core::{Context, Diagnostics, Model};
use qmal::data::{self, RecordWriter, Table, id_heading};
use qmal::{ChangedVerdict, Pool, SavedModel, UpdateOptions};

use crate::failure::Result;
use crate::options::TableOptions;
use crate::output::{check_destination, note, print_whole};

#[derive(Args)]
#[command(after_help = "DATA and MORE hold all the labelled rows: the old ones, and the new.

Example:
  qmal update apps.qmal apps.csv march-labels.csv --pool march.csv --out april.qmal > changed.csv")]
pub(crate) struct Update {
    /// A file from `qmal train` or `qmal update`
    model: PathBuf,
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// The rows that `qmal suggest` chose from: their verdicts are compared, and boosted trees
    /// also learn those that they are sure of [default: the labelled rows are compared]
    #[arg(long, value_name = "FILE")]
    pool: Option<PathBuf>,
    /// How many times a newly labelled row counts
    #[arg(long, value_name = "X", default_value_t = UpdateOptions::default().label_weight)]
    label_weight: f64,
    /// Learn nothing from the pool
    #[arg(long, requires = "pool")]
    no_pseudo_labels: bool,
    /// Go on although a column of the pool is empty, or holds another kind of value than in training
    #[arg(long, requires = "pool")]
    accept_changes: bool,
    /// Go on although old rows are missing, as in a sliding window
    #[arg(long)]
    forget: bool,
    /// Save the model even if it gives one answer, or does no better than that
    #[arg(long)]
    allow_trivial: bool,
    #[command(flatten)]
    table: TableOptions,
}

impl Update {
    pub(super) fn run(self, context: &Context) -> Result {
        self.table.check_destination(&self.out)?;
        check_destination(&self.out, &self.pool)?;
        let model = SavedModel::load_within(&self.model, context.budget())?;
        let (options, beside) =
            (model.table_options(self.table.options()), model.bytes_with_columns());
        let table = Table::read(self.table.tables()?, &options, &context.holding(beside))?;
        let beside_table = context.holding(beside + table.dataset.bytes());
        let pool = self.read_pool(&model, self.accept_changes, &beside_table)?;
        pool.iter().flat_map(|pool| pool.report.notes()).for_each(note);

        let Self { label_weight, no_pseudo_labels, forget, allow_trivial, .. } = self;
        let options = UpdateOptions { label_weight, no_pseudo_labels, forget, allow_trivial };
        let mut update = model.update(&table.dataset, pool.as_ref(), &options, context)?;
        // The pool was read without the columns that only the new model has.
        if let Some(pool) = pool.as_ref().filter(|_| update.model.columns() != model.columns())
            && let Some(whole) = self.read_pool(&update.model, true, context)?
        {
            let after = whole.labels(&update.model, context)?;
            update.changes = ChangedVerdict::between(pool.labels(&model, context)?, after);
        }
        update.model = update.model.with_columns_left_out_by(&self.table.options());
        update.model.rejection_warning().inspect(|warning| note(warning));
        // The new model's text needs the room.
        drop((model, table.dataset));
        update.model.save(&self.out)?;

        let facts = Diagnostics::default()
            .with("old_rows", update.old_rows)
            .with("new_rows", update.new_rows)
            .with("forgotten_rows", update.forgotten_rows)
            .with("pseudo_labels", update.pseudo_labels)
            .with("changed_verdicts", update.changes.len());
        let facts = update.model.diagnostics().and(facts);
        note(format_args!("{facts}Saved the updated model to {}", self.out.display()));
        let of_table = (self.table.spelling.id.clone(), table.ids);
        let (id_name, ids) = pool.map_or(of_table, |pool| (pool.id_name, pool.ids));
        print_whole(|out| {
            let (mut writer, header) = (RecordWriter::new(out), ["row", "before", "after"]);
            let id = id_name.as_ref().map(|id| id_heading(id, &header));
            writer.write(header.iter().chain(&id.as_deref()))?;
            for ChangedVerdict { row, before, after, .. } in update.changes {
                let cells =
                    [row.to_string(), before.unwrap_or_default(), after.unwrap_or_default()];
                writer.write(cells.iter().chain(ids.as_ref().map(|ids| &ids[row])))?;
            }
            Ok(writer.finish()?)
        })
    }

    fn read_pool(
        &self,
        model: &SavedModel,
        accept: bool,
        context: &Context,
    ) -> Result<Option<Pool>> {
        let Some(path) = &self.pool else { return Ok(None) };
        let options = data::TableOptions { labels: None, ..self.table.spelling.options() };
        let batches =
            self.table.spelling.open(model, data::Files::new([path]), &options, accept, context)?;
        Ok(Some(model.read_pool(batches, context)?))
    }
}
