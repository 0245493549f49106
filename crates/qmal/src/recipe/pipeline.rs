//! The steps of a pipeline, and the settings that models of several families share.

use std::sync::{Arc, LazyLock};

use qmal_core::{
    Choice, Classifier, Context, Dataset, Diagnostics, Resampled, Resampler, Result, Setting, Value,
};
use qmal_features::{ClassWeight, Imputer, Resampling, Scaler, Selector};
use qmal_learn::linear::{LinearSvm, Logistic};
use qmal_learn::neighbours::Knn;
use qmal_learn::svm::{OneClassSvm, Rbf, Svm};
use qmal_quantum::Aligned;
use qmal_tensor::rfot::Rfot;
use serde::{Deserialize, Serialize};

use super::{KernelKind, QuantumRecipe, TreeRecipe, quantum, rfot, trees};
use crate::pipeline::{Preparation, resampling};
use crate::settings::values::{at_least, choice, positive, share, text};
use crate::settings::{self, Declaration, SettingsError, field, section};
use crate::{AnyClassifier, ModelKind, Pipeline, Settings, Tuning};

type Declared = Declaration<Recipe>;

/// The settings from which a pipeline of any [`ModelKind`] is built.
///
/// A model and its baseline from one recipe have the same features and tuning budget. A setting
/// that is `None` is tuned or has the model's own default, and a kind ignores the settings that it
/// does not have.
///
/// ```
/// use qmal::{ModelKind, Recipe, Settings, core::Classifier};
///
/// let recipe = Recipe { select: "xgboost:20".parse()?, c: Some(8.0), ..Recipe::default() };
/// assert_eq!(recipe.pipeline(ModelKind::RbfSvm).name(), "rbf-svm");
///
/// let by_name = Settings::default().with("select", "xgboost:20").with("c", 8);
/// assert_eq!(Recipe::from_settings(&by_name)?, recipe);
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// Which columns are kept.
    pub select: Selector,
    /// How columns are scaled, in place of the model's own default.
    pub scaler: Option<Scaler>,
    /// How training rows are resampled.
    pub resample: Resampling,
    /// How much each class's rows count, in place of the model's own default.
    pub class_weight: Option<ClassWeight>,
    /// The budget of the inner cross-validation.
    pub tuning: Tuning,
    /// The false positive rate that a [threshold](Pipeline::target_fpr) is set for.
    pub target_fpr: Option<f64>,
    /// The settings that only quantum models have.
    pub quantum: QuantumRecipe,
    /// The cost of a row on the wrong side of an SVM's margin.
    pub c: Option<f64>,
    /// The gamma of the RBF kernel, and of the projected one.
    pub gamma: Option<f64>,
    /// The number of rows through which a kernel SVM approximates its kernel; by default it is exact.
    pub landmarks: Option<usize>,
    /// The share of its training rows that the one-class SVM may call malware.
    pub nu: Option<f64>,
    /// The number of neighbours that vote.
    pub neighbours: Option<usize>,
    /// The settings of the decision tree, the forest and the boosted trees.
    pub trees: TreeRecipe,
    /// The random forest of tensors.
    pub rfot: Rfot,
}

fn steps() -> Vec<Declared> {
    vec![
        Declared::new("select", text("HOW:N"), field!(select)).help(
            "The features to keep: all, or xgboost, tree, chi2, mutual-info, variance, mrmr or \
             pca, with :N",
        ),
        Declared::optional("scaler", choice(), field!(scaler))
            .help("How columns that are not 0/1 are scaled")
            .otherwise("quantile; none for prepare, and for trees without resampling"),
        Declared::new("resample", text("HOW"), field!(resample)).help(
            "Resample the training rows: smote, adasyn, centroids, enn, tomek, smote-enn, \
             smote-tomek, over or under. Steps take settings and can be joined, as in \
             smote:0.5,k=3+under",
        ),
    ]
}

fn fitting() -> Vec<Declared> {
    use ModelKind::{Knn, LinearSvm, Logistic, ProjectedQsvm, Qsvm, RbfSvm};

    vec![
        Declared::optional("c", positive(), field!(c))
            .keyword("C")
            .help("An SVM's or logistic's cost of a row on the wrong side of the margin")
            .otherwise("tuned")
            .used_if(|recipe, kind| {
                matches!(kind, RbfSvm | LinearSvm | Logistic)
                    || (recipe.quantum.kernel_of(kind).is_some() && kind != ModelKind::OneClassSvm)
            }),
        Declared::optional("gamma", positive(), field!(gamma))
            .help("The gamma of the RBF kernel, and of the projected one")
            .otherwise("tuned")
            .used_if(|recipe, kind| {
                let kernel = recipe.quantum.kernel_of(kind);
                kind == RbfSvm || matches!(kernel, Some(KernelKind::Rbf | KernelKind::Projected))
            }),
        Declared::optional("landmarks", at_least(1), field!(landmarks))
            .help(
                "Approximate an SVM's kernel through this many rows, for tables past about 100,000",
            )
            .otherwise("exact")
            .of(&[Qsvm, ProjectedQsvm, RbfSvm, ModelKind::Svm]),
        Declared::optional("nu", share(), field!(nu))
            .help("The share of its training rows that one-class-svm may call malware")
            .otherwise("0.05")
            .of(&[ModelKind::OneClassSvm]),
        Declared::optional("neighbours", at_least(1), field!(neighbours))
            .help("The number of neighbours that vote in knn")
            .otherwise("tuned")
            .of(&[Knn]),
        Declared::optional("class_weight", text("HOW"), field!(class_weight))
            .help("How much each class counts: equal, balanced, or factors such as malware:5")
            .otherwise("equal; balanced for boosted"),
        Declared::optional("target_fpr", share(), field!(target_fpr)).help(
            "Set the malware threshold for this false positive rate, on a quarter of the rows \
             kept aside",
        ),
        Declared::new("tuning_rows", at_least(2), field!(tuning.distinct_rows))
            .help("Tune on at most about this many distinct rows")
            .used_if(Recipe::tunes),
        Declared::new("tuning_folds", at_least(2), field!(tuning.folds))
            .help("The folds of the inner cross-validation")
            .used_if(Recipe::tunes),
    ]
}

static DECLARATIONS: LazyLock<Vec<Declared>> = LazyLock::new(|| {
    section("Pipeline", fitting())
        .chain(section("Features", steps()))
        .chain(quantum::declarations().map(|each| each.within::<Recipe>(field!(quantum))))
        .chain(trees::declarations().map(|each| each.within::<Recipe>(field!(trees))))
        .chain(rfot::declarations().map(|each| each.within::<Recipe>(field!(rfot))))
        .collect()
});

impl Declaration<Recipe> {
    /// Whether a model of this kind has the setting, with its default kernel or with another.
    pub fn can_be_used_by(&self, kind: ModelKind) -> bool {
        KernelKind::choices().into_iter().any(|kernel| {
            let quantum = QuantumRecipe { kernel, ..QuantumRecipe::default() };
            self.is_used(&Recipe { quantum, ..Recipe::default() }, kind)
        })
    }
}

impl Recipe {
    /// Every setting of a recipe.
    pub fn declarations() -> &'static [Declaration<Self>] {
        &DECLARATIONS
    }

    /// The default recipe with these settings, whose names and ranges are checked.
    pub fn from_settings(given: &Settings) -> Result<Self, SettingsError> {
        settings::apply(Self::declarations(), given)
    }

    /// The settings that a model of this kind has, but for those that are left open.
    pub fn settings_of(&self, kind: ModelKind) -> Settings {
        let used = Self::declarations().iter().filter(|each| each.is_used(self, kind));
        used.filter_map(|each| Some((each.about.name, each.value(self)?))).collect()
    }

    /// Whether it leaves any setting of this kind of model to tuning.
    fn tunes(&self, kind: ModelKind) -> bool {
        let is_open = |each: &Declared| {
            each.about.otherwise.is_some_and(|words| words.starts_with("tuned"))
                && each.value(self).is_none()
                && each.is_used(self, kind)
        };
        use ModelKind::{Boosted, Forest, OneClassSvm, Vqc};
        !matches!(kind, Forest | Boosted | Vqc | OneClassSvm)
            && Self::declarations().iter().any(is_open)
    }

    /// Fails with the `given` settings that none of these models has.
    pub fn check_used(&self, given: &Settings, models: &[ModelKind]) -> Result<(), SettingsError> {
        let settings: Vec<_> = (Self::declarations().iter())
            .filter(|each| given.get(each.about.name).is_some())
            .filter(|each| !models.iter().any(|&kind| each.is_used(self, kind)))
            .map(|each| Setting::named(each.about.name))
            .collect();
        if settings.is_empty() {
            return Ok(());
        }
        Err(SettingsError::Unused { models: models.to_vec(), settings })
    }

    /// The pipeline around a classifier of this kind.
    pub fn pipeline(&self, kind: ModelKind) -> Pipeline<AnyClassifier> {
        let (mut pipeline, recipe) = (self.pipeline_around(self.classifier(kind)), self.clone());
        pipeline.describe =
            Some(Arc::new(move |tuned, found| recipe.resolved(tuned, found).settings_of(kind)));
        let is_own_circuit = self.quantum.has_map(kind) && self.quantum.map.template().is_some();
        if is_own_circuit { pipeline.keep_constant_columns() } else { pipeline }
    }

    /// This recipe with the values that it left to tuning, to the fit or to the model's defaults.
    fn resolved(&self, tuned: &AnyClassifier, found: &Diagnostics) -> Self {
        let number = |name| match found.get(name) {
            Some(&Value::Number(number)) => Some(number),
            _ => None,
        };
        let mut recipe = self.clone();
        (recipe.c, recipe.gamma) = (number("c"), number("gamma"));
        recipe.quantum.scale = number("scale");
        recipe.quantum.vqc.optimiser =
            found.get("optimiser").and_then(|name| name.to_string().parse().ok());
        recipe.trees = self.trees.resolved(tuned);
        if let Some(&Value::Count(neighbours)) = found.get("k") {
            recipe.neighbours = Some(neighbours);
        }
        recipe
    }

    /// The same steps around any classifier.
    pub fn pipeline_around<C: Classifier>(&self, classifier: C) -> Pipeline<C> {
        let mut pipeline = Pipeline::new(classifier).select(self.select).tune(self.tuning);
        if let Some(rate) = self.target_fpr {
            pipeline = pipeline.target_fpr(rate);
        }
        let resamples = !self.resample.0.is_empty();
        if resamples || self.class_weight.is_some() {
            let weight = self.class_weight.clone().unwrap_or_default();
            pipeline = pipeline.resample(ResampleThenWeigh(self.resample.clone(), weight));
        }
        // Resamplers measure distances, even for a model that does not.
        match self.scaler.or(resamples.then_some(Scaler::Quantile)) {
            Some(scaler) => pipeline.scale(scaler),
            None => pipeline,
        }
    }

    /// The engineered table, and what was done: all of `data` imputed, selected, scaled if a scaler
    /// is given, and resampled. Every row takes part, so scores on a split of it would be too good.
    pub fn prepare(&self, data: &Dataset, context: &Context) -> Result<(Dataset, Diagnostics)> {
        let (scaler, context) = (self.scaler.unwrap_or(Scaler::None), &context.given(data.bytes()));
        let (preparation, prepared) =
            Preparation::fit(Imputer::default(), &self.select, scaler, data, context)?;
        let context = &context.holding(preparation.bytes() + prepared.bytes_beside(data));
        let (resampled, stages) = resampling::resample(Some(&self.resample), prepared, context)?;
        let counts = resampling::diagnostics(&stages, data.classes());
        Ok((resampled, preparation.diagnostics(data.columns()).and(counts)))
    }

    /// The classifier alone, without the steps around it.
    pub fn classifier(&self, kind: ModelKind) -> AnyClassifier {
        let (quantum, c, gamma, landmarks) = (&self.quantum, self.c, self.gamma, self.landmarks);
        let svm = match kind {
            ModelKind::Qsvm => Svm { c, landmarks, ..Svm::new(quantum.fidelity_kernel()) }.into(),
            ModelKind::ProjectedQsvm => {
                Svm { c, landmarks, ..Svm::new(quantum.projected_kernel(gamma)) }.into()
            }
            ModelKind::Vqc => quantum.vqc().into(),
            ModelKind::HhlSvm => quantum.hhl_svm(c, gamma).into(),
            ModelKind::LsSvm => quantum.ls_svm(c, gamma).into(),
            ModelKind::Svm => {
                Svm { c, landmarks, ..Svm::new(quantum.any_kernel(kind, gamma)) }.into()
            }
            ModelKind::RbfSvm => Svm { c, landmarks, ..Svm::new(Rbf { gamma }) }.into(),
            ModelKind::Rfot => self.rfot.clone().into(),
            ModelKind::Forest => self.trees.forest().into(),
            ModelKind::Boosted => self.trees.boosted(self.class_weight.is_none()).into(),
            ModelKind::Tree => self.trees.tree().into(),
            ModelKind::LinearSvm => LinearSvm { c, ..LinearSvm::default() }.into(),
            ModelKind::Logistic => Logistic { c, ..Logistic::default() }.into(),
            ModelKind::Knn => Knn { k: self.neighbours }.into(),
            ModelKind::OneClassSvm => {
                let usual = OneClassSvm::new(quantum.any_kernel(kind, gamma));
                OneClassSvm { nu: self.nu.unwrap_or(usual.nu), ..usual }.into()
            }
        };
        match quantum.alignment.filter(|_| quantum.can_align(kind)) {
            Some(alignment) => Aligned { alignment, svm }.into(),
            None => svm,
        }
    }
}

/// Classes are weighed last, so that `balanced` counts the rows that resampling left.
struct ResampleThenWeigh(Resampling, ClassWeight);

impl Resampler for ResampleThenWeigh {
    fn resample(&self, data: &Dataset, context: &Context) -> Result<Resampled> {
        let Resampled { data, stages } = self.0.resample(data, context)?;
        Ok(Resampled { data: self.1.apply(&data)?, stages })
    }
}
