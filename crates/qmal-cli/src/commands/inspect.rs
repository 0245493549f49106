//! `qmal inspect`

use clap::Args;
use qmal::core::Context;
use qmal::data::Inspection;

use crate::failure::{Result, flag};
use crate::options::TableOptions;
use crate::output::{print, print_json};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  qmal inspect apps.csv\n  qmal inspect apps.csv --label family --json"
)]
pub(crate) struct Inspect {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    table: TableOptions,
}

impl Inspect {
    pub(super) fn run(self, context: &Context) -> Result {
        let found =
            Inspection::of(self.table.files(), &self.table.options(), context)?.spelled(&flag);
        Ok(if self.json { print_json(&found) } else { print(found) }?)
    }
}
