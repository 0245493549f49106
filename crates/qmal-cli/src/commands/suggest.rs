//! `qmal suggest`

use std::path::PathBuf;

use clap::Args;
use qmal::SavedModel;
use qmal::core::Context;
use qmal::data::{RecordWriter, Table, id_heading};
use qmal::tensor::rfot::Rfot;

use super::predict::InputOptions;
use crate::failure::Result;
use crate::options::{count, describe};
use crate::output::{note, print_whole};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  qmal suggest apps.csv --count 50 > first-to-label.csv\n  qmal suggest apps.qmal march.csv --count 50 --id sha256 > to-label.csv"
)]
pub(crate) struct Suggest {
    /// A file from `qmal train` or `qmal update`; or a table alone, from which RFoT picks the first rows to label
    model: PathBuf,
    /// The rows to choose from; columns are matched by name, and others are ignored. Or an APK, a PE file or a folder of them
    data: Option<PathBuf>,
    /// The most rows to suggest
    #[arg(long, value_name = "N", value_parser = count, default_value_t = 50)]
    count: usize,
    #[command(flatten)]
    input: InputOptions,
}

impl Suggest {
    pub(super) fn run(self, context: &Context) -> Result {
        let Some(data) = &self.data else { return self.without_model(context) };
        let model = SavedModel::load_within(&self.model, context.budget())?;
        let pool = model.read_pool(self.input.open(&model, data, context)?, context)?;
        pool.report.notes().iter().for_each(note);
        let suggestions = model.suggest(&pool, self.count, context)?;
        self.note_any_shortage(suggestions.len());
        print_whole(|out| {
            let (mut writer, header) =
                (RecordWriter::new(out), ["row", "label", "score", "copies"]);
            let id = pool.id_name.as_ref().map(|id| id_heading(id, &header));
            writer.write(header.iter().chain(&id.as_deref()))?;
            for each in suggestions {
                let label = each.class.map(|class| model.classes().names()[class].clone());
                let (row, score, copies) =
                    (each.row, each.score.to_string(), each.copies.to_string());
                let cells = [row.to_string(), label.unwrap_or_default(), score, copies];
                writer.write(cells.iter().chain(pool.ids.as_ref().map(|ids| &ids[row])))?;
            }
            Ok(writer.finish()?)
        })
    }

    fn without_model(&self, context: &Context) -> Result {
        let spelling = &self.input.spelling;
        let table =
            Table::read_unlabelled(spelling.files(&self.model), &spelling.options(), context)?;
        describe(&table);
        let rows = Rfot::representatives(table.dataset.features(), self.count, context)?;
        self.note_any_shortage(rows.len());
        print_whole(|out| {
            let (mut writer, header) = (RecordWriter::new(out), ["row"]);
            let id = spelling.id.as_ref().map(|id| id_heading(id, &header));
            writer.write(header.iter().chain(&id.as_deref()))?;
            for row in rows {
                let id = table.ids.as_ref().map(|ids| &ids[row]);
                writer.write([&row.to_string()].into_iter().chain(id))?;
            }
            Ok(writer.finish()?)
        })
    }

    fn note_any_shortage(&self, found: usize) {
        if found < self.count {
            note(format_args!("There are only {found} different usable rows."));
        }
    }
}
