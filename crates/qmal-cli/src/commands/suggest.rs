//! `qmal suggest`

use std::path::PathBuf;

use clap::Args;
use qmal::SavedModel;
use qmal::core::Context;
use qmal::data::{RecordWriter, id_heading};

use super::predict::InputOptions;
use crate::failure::Result;
use crate::options::count;
use crate::output::{note, print_whole};

#[derive(Args)]
#[command(
    after_help = "Example:\n  qmal suggest apps.qmal march.csv --count 50 --id sha256 > to-label.csv"
)]
pub(crate) struct Suggest {
    /// A file from `qmal train` or `qmal update`
    model: PathBuf,
    /// The rows to choose from; columns are matched by name, and others are ignored
    data: PathBuf,
    /// The most rows to suggest
    #[arg(long, value_name = "N", value_parser = count, default_value_t = 50)]
    count: usize,
    #[command(flatten)]
    input: InputOptions,
}

impl Suggest {
    pub(super) fn run(self, context: &Context) -> Result {
        let model = SavedModel::load(&self.model)?;
        let pool = model.read_pool(self.input.open(&model, &self.data, context)?, context)?;
        pool.report.notes().iter().for_each(note);
        let suggestions = model.suggest(&pool, self.count, context)?;
        if suggestions.len() < self.count {
            note(format_args!("There are only {} different usable rows.", suggestions.len()));
        }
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
}
