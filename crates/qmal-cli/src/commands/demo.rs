//! `qmal demo`

use clap::Args;
use qmal::core::Context;
use qmal::data::Synthetic;
use qmal::{Experiment, ModelKind, Recipe};

use crate::failure::Result;
use crate::output::print;

#[derive(Args)]
pub(crate) struct Demo {}

impl Demo {
    pub(super) fn run(self, context: &Context) -> Result {
        let data = Synthetic { rows: 1000, malware_share: 0.1, ..Synthetic::default() }
            .generate(context)?;
        let recipe = Recipe { select: "xgboost:12".parse()?, ..Recipe::default() };
        let experiment = Experiment::new(recipe.pipeline(ModelKind::Qsvm));
        let outcome =
            experiment.baseline(recipe.pipeline(ModelKind::RbfSvm)).run(&data, context)?;
        Ok(print(format_args!("This table is synthetic: no row describes a real app.\n{outcome}"))?)
    }
}
