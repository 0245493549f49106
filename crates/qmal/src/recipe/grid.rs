//! A comparison from a handful of settings.

use std::sync::LazyLock;

use jiff::civil::Date;
use qmal_core::split::Split;
use qmal_core::{Classifier, Dataset, Setting};
use qmal_tesseract::Budget;

use super::{ExperimentRecipe, Recipe, protocol};
use crate::settings::values::{custom, flag, text};
use crate::settings::{self, Declaration, SettingsError, field, section};
use crate::{AnyClassifier, Grid, GridModel, ModelKind, Pipeline, Settings};

type Declared = Declaration<GridRecipe>;

/// The settings of `qmal compare` that are not the models' own.
///
/// ```
/// use qmal::{GridRecipe, ModelKind, Recipe, Settings, data::Synthetic};
///
/// let data = Synthetic { months: Some(18), ..Default::default() }.generate(&Default::default())?;
/// let given = Settings::default().with("label_budgets", "0,50").with("slot", "quarter");
/// let models = [ModelKind::Tree, ModelKind::Knn].map(|kind| Recipe::default().grid_model(kind));
/// let grid = GridRecipe::from_settings(&given)?.grid(models, &data, None)?;
/// assert_eq!(grid.check(&data, &Default::default())?, 4);
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GridRecipe {
    /// As [`Grid::label_budgets`].
    pub label_budgets: Option<Vec<Budget>>,
    /// As [`Grid::baseline`].
    pub baseline: Option<String>,
    /// As [`Grid::aut_from`].
    pub aut_from: Option<Date>,
    /// The rows, the protocol and the probes. Its own baseline and controls play no part.
    pub experiment: ExperimentRecipe,
}

static DECLARATIONS: LazyLock<Vec<Declared>> = LazyLock::new(|| {
    let budgets = custom(
        "A,B",
        |text| text.split(',').map(str::parse).collect::<Result<Vec<Budget>, _>>(),
        |budgets| Vec::from_iter(budgets.iter().map(Budget::to_string)).join(","),
    );
    let all = [
        Declared::optional("label_budgets", budgets, field!(label_budgets))
            .help("The labels for each slot of a timeline to compare, such as 0,50,5%"),
        Declared::optional("baseline", text("MODEL"), field!(baseline))
            .help("Set the other models against this one alone")
            .otherwise("all pairs are compared"),
        Declared::optional("aut_from", protocol::first_day(), field!(aut_from)).help(
            "Also give AUT(F1) from this date on, for settings chosen on the slots before it",
        ),
        Declared::new("kfold_reference", flag(), field!(experiment.kfold_reference))
            .help("Beside a timeline, show what 5-fold cross-validation would report"),
    ];
    section("Comparison", all).collect()
});

impl GridRecipe {
    /// The settings that take the place of an [experiment's](ExperimentRecipe::declarations) section
    /// "Comparison". Those of its other sections apply as well.
    pub fn declarations() -> &'static [Declaration<Self>] {
        &DECLARATIONS
    }

    /// Whether a comparison has this setting, apart from those of its models.
    pub fn has_setting(name: &str) -> bool {
        let of_experiments = ExperimentRecipe::declarations().iter().map(|each| &each.about);
        let shared = of_experiments.filter(|about| about.section != "Comparison");
        DECLARATIONS.iter().map(|each| &each.about).chain(shared).any(|about| about.name == name)
    }

    /// The default comparison with these settings, whose names and ranges are checked.
    pub fn from_settings(given: &Settings) -> Result<Self, SettingsError> {
        let is_own = |name: &str| DECLARATIONS.iter().any(|each| each.about.name == name);
        let is_shared = |&(name, _): &(&str, &str)| Self::has_setting(name) && !is_own(name);
        let own: Self = settings::apply(
            &DECLARATIONS,
            &given.iter().filter(|each| !is_shared(each)).collect(),
        )?;
        let mut shared = Settings::from_iter(given.iter().filter(is_shared));
        if own.label_budgets.is_some() {
            let [setting, other] = ["label_budgets", "label_budget"].map(Setting::named);
            if shared.get(other.name).is_some() {
                return Err(SettingsError::Conflict { setting, other });
            }
            // Each cell replaces it, and the other settings of updates need one.
            shared = shared.with(other.name, 1);
        }
        let kfold_reference = own.experiment.kfold_reference;
        let experiment =
            ExperimentRecipe { kfold_reference, ..ExperimentRecipe::from_settings(&shared)? };
        Ok(Self { experiment, ..own })
    }

    /// The kind that the baseline names, if none of the models has that name. It then joins them.
    pub fn added_baseline(&self, names: &[&str]) -> Option<ModelKind> {
        self.baseline_among(names).filter(|name| !names.contains(name))?.parse().ok()
    }

    /// The baseline's name in the table. Unless a model has the name as given, `none` means that there
    /// is no baseline, and a kind may be spelled in any case.
    fn baseline_among(&self, names: &[&str]) -> Option<&str> {
        match self.baseline.as_deref()? {
            name if names.contains(&name) => Some(name),
            name if name.eq_ignore_ascii_case("none") => None,
            name => Some(name.parse::<ModelKind>().map_or(name, |kind| kind.name())),
        }
    }

    /// The grid of these models, for `data` and any `split` of it.
    pub fn grid<C: Classifier>(
        &self,
        models: impl IntoIterator<Item = GridModel<C>>,
        data: &Dataset,
        split: Option<&Split>,
    ) -> Result<Grid<C>, SettingsError> {
        let ExperimentRecipe { test_ratio, samples, kfold_reference, .. } = self.experiment;
        let models = Vec::from_iter(models);
        let names = Vec::from_iter(models.iter().map(|model| &*model.name));
        let baseline = self.baseline_among(&names).map(String::from);
        Ok(Grid {
            label_budgets: self.label_budgets.clone().unwrap_or_default(),
            aut_from: self.aut_from,
            protocol: Some(self.experiment.protocol_for(data, split)?),
            probes: (!self.experiment.no_probes).then_some(self.experiment.probes),
            baseline,
            test_ratio,
            samples,
            kfold_reference,
            ..Grid::new(models)
        })
    }
}

impl Recipe {
    /// The pipeline of this kind for a [`Grid`], with what a checkpoint needs to keep its cells.
    pub fn grid_model(&self, kind: ModelKind) -> GridModel<Pipeline<AnyClassifier>> {
        let settings = serde_json::to_string(&(kind, self)).ok();
        GridModel { settings, ..self.pipeline(kind).into() }
    }
}
