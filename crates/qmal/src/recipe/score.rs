//! Scoring predictions that were made elsewhere, from a handful of settings.

use std::sync::LazyLock;

use qmal_core::{Context, PredictionTable, Result};
use qmal_tesseract::{Comparison, Evaluator, Protocol, Scoring};
use serde::{Deserialize, Serialize};

use super::protocol::first_day;
use crate::settings::values::{share, text};
use crate::settings::{self, Declaration, SettingsError, field, section};
use crate::{Baseline, FurtherModel, Outcome, Settings};

type Declared = Declaration<ScoreRecipe>;

/// The settings of `qmal score`.
///
/// ```
/// use qmal::{Experiment, ModelKind, Recipe, ScoreRecipe};
///
/// let context = qmal::core::Context::default();
/// let data = qmal::data::Synthetic { rows: 300, ..Default::default() }.generate(&context)?;
/// let outcome = Experiment::new(Recipe::default().pipeline(ModelKind::Tree)).run(&data, &context)?;
/// let scored = ScoreRecipe::default().score(&outcome.predictions(&data)?, &context)?;
/// assert_eq!(scored.model.all, outcome.model.all);
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ScoreRecipe {
    /// The slots, and the expected share of malware.
    pub scoring: Scoring,
}

static DECLARATIONS: LazyLock<Vec<Declared>> = LazyLock::new(|| {
    let all = [
        Declared::optional("slot", text("LENGTH"), field!(scoring.slot))
            .help("The length of a slot: day, week, month, quarter, year, or \"2 weeks\"")
            .otherwise("the file's own, or month"),
        Declared::optional("start", first_day(), field!(scoring.start))
            .help("The first day of the first slot, or its month or year")
            .otherwise("the file's own, or the month of the earliest row"),
        Declared::new("test_ratio", share(), field!(scoring.test_ratio.malware_share))
            .help("The share of malware that C3 expects in a test set"),
    ];
    section("Protocol", all).collect()
});

impl ScoreRecipe {
    /// Every setting.
    pub fn declarations() -> &'static [Declaration<Self>] {
        &DECLARATIONS
    }

    /// The default with these settings, whose names and ranges are checked.
    pub fn from_settings(given: &Settings) -> Result<Self, SettingsError> {
        settings::apply(Self::declarations(), given)
    }

    /// The outcome of the table's first model. The second is its baseline, if it has the same rows.
    pub fn score(&self, table: &PredictionTable, context: &Context) -> Result<Outcome> {
        let mut evaluations = self.scoring.evaluate(table, context)?;
        let model = evaluations.remove(0);
        let compared = evaluations.into_iter().map(|evaluation| FurtherModel {
            difference: Comparison::new(&model, &evaluation).ok(),
            evaluation,
        });
        let mut others = compared.peekable();
        let baseline = others.next_if(|second| second.difference.is_some()).and_then(|second| {
            Some(Baseline { evaluation: second.evaluation, difference: second.difference? })
        });
        let mut class_counts = vec![0; model.classes().count()];
        model.runs[0].truth.iter().for_each(|&class| class_counts[class] += 1);
        let protocol = Protocol::Scored { slot: model.slot_length() };
        Ok(Outcome {
            baseline,
            others: others.collect(),
            control: None,
            further_controls: Vec::new(),
            kfold: None,
            classes: model.classes().clone(),
            class_counts,
            columns: 0,
            evaluator: Evaluator { protocol, test_ratio: self.scoring.test_ratio },
            seed: context.seed().value(),
            backend: None,
            sample: None,
            model,
        })
    }
}
