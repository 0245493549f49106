//! `qmal inspect`

use clap::Args;
use qmal::ExperimentRecipe;
use qmal::core::Context;

use crate::failure::{Result, flag};
use crate::options::{Flags, OfProtocol, TableOptions};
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
    #[command(flatten)]
    design: Flags<OfProtocol>,
}

impl Inspect {
    pub(super) fn run(self, context: &Context) -> Result {
        let design = ExperimentRecipe::from_settings(&self.design.given)?;
        let found = qmal::inspect(self.table.tables()?, &self.table.options(), &design, context)?;
        let found = found.spelled(&flag);
        Ok(if self.json { print_json(&found) } else { print(found) }?)
    }
}
