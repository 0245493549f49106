//! An experiment from a handful of settings: what a model is compared with, and on which rows.

use std::sync::LazyLock;

use qmal_core::split::Split;
use qmal_core::{Classifier, Dataset, Setting};
use qmal_tesseract::{Probes, Protocol, TestRatio};
use serde::{Deserialize, Serialize};

use super::{ProtocolRecipe, Recipe, protocol};
use crate::settings::values::{at_least, flag, one_of, share};
use crate::settings::{self, Declaration, SettingsError, field, section};
use crate::{AnyClassifier, Experiment, ModelKind, Omitted, Pipeline, Settings};

type Declared = Declaration<ExperimentRecipe>;

/// The settings of `qmal evaluate` that are not the model's own.
///
/// ```
/// use qmal::{ExperimentRecipe, ModelKind, Recipe, Settings, core::Classifier};
///
/// let data = qmal::data::Synthetic::default().generate(&Default::default())?;
/// let design = ExperimentRecipe::from_settings(&Settings::default().with("baseline", "forest"))?;
/// let experiment = design.experiment(ModelKind::Qsvm, &Recipe::default(), &data, None)?;
/// assert_eq!(experiment.baseline.unwrap().name(), "forest");
/// assert_eq!(experiment.controls.len(), 1);
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExperimentRecipe {
    /// What the model is compared with.
    pub baseline: BaselineChoice,
    /// Whether the [controls](Recipe::controls) are left out.
    pub no_control: bool,
    /// Whether a timeline is set beside 5-fold cross-validation.
    pub kfold_reference: bool,
    /// The size of a seeded, stratified sample to use in place of all the rows.
    pub samples: Option<usize>,
    /// The share of malware that test sets should have.
    pub test_ratio: TestRatio,
    /// Whether the model is asked about nothing but the test rows.
    pub no_probes: bool,
    /// Otherwise, how far it is questioned.
    pub probes: Probes,
    /// How rows are divided.
    pub protocol: ProtocolRecipe,
}

/// Which of qmal's models another is compared with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BaselineChoice {
    /// The model's [usual baseline](ModelKind::usual_baseline), if it has one.
    #[default]
    Usual,
    /// Nothing: the model runs alone, without its controls too.
    None,
    /// This one.
    Model(ModelKind),
}

static DECLARATIONS: LazyLock<Vec<Declared>> = LazyLock::new(|| {
    let models = ModelKind::ALL.iter().map(|&kind| (kind.name(), BaselineChoice::Model(kind)));
    let others = [("usual", BaselineChoice::Usual), ("none", BaselineChoice::None)];
    let comparison = vec![
        Declared::new("baseline", one_of(models.chain(others)), field!(baseline))
            .help("The model to compare with")
            .otherwise("rbf-svm for a quantum model, forest for rfot, else none"),
        Declared::new("no_control", flag(), field!(no_control))
            .help("Leave out the runs without entanglement, RFoT's decomposition or unlabelled rows, as a baseline of none also does"),
        Declared::new("kfold_reference", flag(), field!(kfold_reference))
            .help("Beside a timeline, show what 5-fold cross-validation would report"),
    ];
    let rows = vec![
        Declared::optional("samples", at_least(2), field!(samples))
            .help("Use a seeded, stratified sample of this many rows"),
        Declared::new("test_ratio", share(), field!(test_ratio.malware_share))
            .help("The share of malware that C3 expects in a test set"),
        Declared::new("thin", flag(), field!(test_ratio.thin))
            .help("Leave test rows out until they have that share"),
    ];
    let probes = vec![
        Declared::new("evasion_features", at_least(0), field!(probes.evasion_features))
            .help("The most features that an attacker may add to malware, or 0 for no attack")
            .excludes("no_probes"),
        Declared::optional("evasion_rows", at_least(1), field!(probes.evasion_rows))
            .help("How many caught malware rows are attacked")
            .otherwise("1% of the table's rows, from 30 to 400")
            .excludes("no_probes"),
        Declared::new("no_probes", flag(), field!(no_probes))
            .help("Run no attack, and do not look for the features behind a decay"),
    ];
    section("Comparison", comparison)
        .chain(section("Protocol", rows))
        .chain(
            protocol::declarations().map(|each| each.within::<ExperimentRecipe>(field!(protocol))),
        )
        .chain(section("Probes", probes))
        .collect()
});

impl ExperimentRecipe {
    /// Every setting of an experiment, apart from [those of its models](Recipe::declarations).
    pub fn declarations() -> &'static [Declaration<Self>] {
        &DECLARATIONS
    }

    /// The default experiment with these settings, whose names and ranges are checked.
    pub fn from_settings(given: &Settings) -> Result<Self, SettingsError> {
        settings::apply(Self::declarations(), given)
    }

    /// The baseline of a model of this kind, or of one that is not qmal's own.
    pub fn baseline_of(&self, kind: Option<ModelKind>) -> Option<ModelKind> {
        match self.baseline {
            BaselineChoice::Usual => kind?.usual_baseline(),
            BaselineChoice::None => None,
            BaselineChoice::Model(kind) => Some(kind),
        }
    }

    /// One of qmal's models, with its baseline and its controls, for `data` and any `split` of it.
    pub fn experiment(
        &self,
        kind: ModelKind,
        recipe: &Recipe,
        data: &Dataset,
        split: Option<&Split>,
    ) -> Result<Experiment<Pipeline<AnyClassifier>>, SettingsError> {
        self.experiment_around(recipe.pipeline(kind), Some(kind), recipe, data, split)
    }

    /// The same around any `model`. If it is one of qmal's own, `kind` says which. The baseline and
    /// the controls are built from `recipe`.
    pub fn experiment_around<C: Classifier + From<Pipeline<AnyClassifier>>>(
        &self,
        model: C,
        kind: Option<ModelKind>,
        recipe: &Recipe,
        data: &Dataset,
        split: Option<&Split>,
    ) -> Result<Experiment<C>, SettingsError> {
        let protocol = self.protocol_for(data, split)?;
        let has_controls = !self.no_control && self.baseline != BaselineChoice::None;
        // Where training sees no unlabelled row, the fit without them would be the same fit.
        let sees_unlabelled = data.labels().contains(&None)
            || matches!(
                protocol,
                Protocol::SemiSupervised(_)
                    | Protocol::FewLabels(_)
                    | Protocol::Given { transductive: true, .. }
            );
        let controls =
            kind.filter(|_| has_controls).into_iter().flat_map(|kind| recipe.controls(kind));
        let controls =
            controls.filter(|&(part, _)| sees_unlabelled || part != Omitted::UnlabelledRows);
        Ok(Experiment {
            baseline: self.baseline_of(kind).map(|kind| recipe.pipeline(kind).into()),
            controls: controls.map(|(part, pipeline)| (part, pipeline.into())).collect(),
            protocol: Some(protocol),
            test_ratio: self.test_ratio,
            samples: self.samples,
            kfold_reference: self.kfold_reference,
            probes: (!self.no_probes).then_some(self.probes),
            ..Experiment::new(model)
        })
    }

    pub(super) fn protocol_for(
        &self,
        data: &Dataset,
        split: Option<&Split>,
    ) -> Result<Protocol, SettingsError> {
        let protocol = self.protocol.protocol(data.times().is_some(), split)?;
        if self.kfold_reference && !matches!(protocol, Protocol::Timeline(_)) {
            return Err(SettingsError::OtherProtocol {
                setting: Setting::named("kfold_reference"),
                needed: Setting::named("protocol").set_to("timeline"),
                protocol: protocol.to_string(),
            });
        }
        Ok(protocol)
    }
}
