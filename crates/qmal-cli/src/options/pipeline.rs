//! The model, and the steps before it.

use clap::Args;
use clap::builder::TypedValueParser;
use qmal::core::SettingError;
use qmal::{ModelKind, Recipe, Settings};

use super::{Flags, OfPipeline, one_of};
use crate::failure::{Result, flag};
use crate::output::note;

#[derive(Args)]
#[command(next_help_heading = "Pipeline")]
pub(crate) struct PipelineOptions {
    /// The classifier
    #[arg(long, value_name = "MODEL", default_value = "qsvm")]
    #[arg(value_parser = model_kind())]
    pub(crate) model: ModelKind,
    #[command(flatten)]
    settings: Flags<OfPipeline>,
}

impl PipelineOptions {
    /// The recipe of the model and of any `baseline`.
    pub(crate) fn recipe(&self, baseline: Option<ModelKind>) -> Result<Recipe> {
        recipe_of(&self.settings.given, &Vec::from_iter([self.model].into_iter().chain(baseline)))
    }
}

pub(crate) fn model_kind() -> impl TypedValueParser<Value = ModelKind> {
    one_of(ModelKind::ALL.iter().map(|&kind| (kind.name(), kind)))
}

/// It warns of the settings that none of the `models` has.
pub(crate) fn recipe_of(given: &Settings, models: &[ModelKind]) -> Result<Recipe> {
    let recipe = Recipe::from_settings(given)?;
    if let Err(unused) = recipe.check_used(given, models) {
        note(format_args!("warning: {}", unused.spelled(&flag)));
    }
    Ok(recipe)
}
