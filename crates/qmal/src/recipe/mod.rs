//! Pipelines from a handful of settings.

#[cfg(feature = "evaluation")]
mod protocol;
mod quantum;
mod unused;

use qmal_core::{Classifier, Context, Dataset, Diagnostics, Result};
use qmal_features::{Resampling, Scaler, Selector};
use qmal_learn::linear::{LinearSvm, Logistic};
use qmal_learn::neighbours::Knn;
use qmal_learn::svm::{Rbf, Svm};
use qmal_learn::trees::{BoostedTrees, DecisionTree, RandomForest};
use qmal_tensor::rfot::Rfot;

#[cfg(feature = "evaluation")]
pub use self::protocol::{ProtocolConflict, ProtocolName, ProtocolRecipe, TimelineRecipe, Window};
pub use self::quantum::{KernelKind, QuantumRecipe};
use crate::pipeline::{Preparation, resampling};
use crate::{AnyClassifier, ModelKind, Pipeline, Tuning};

/// The settings that the command line takes, from which a pipeline of any [`ModelKind`] is built.
///
/// A model and its baseline from one recipe have the same features and tuning budget. A setting
/// that is `None` is tuned, and a kind ignores the settings that it does not have.
///
/// ```
/// use qmal::{ModelKind, Recipe, core::Classifier};
///
/// let recipe = Recipe { select: "xgboost:20".parse()?, c: Some(8.0), ..Recipe::default() };
/// assert_eq!(recipe.pipeline(ModelKind::RbfSvm).name(), "rbf-svm");
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    /// Which columns are kept.
    pub select: Selector,
    /// How columns are scaled, in place of the model's own default.
    pub scaler: Option<Scaler>,
    /// How training rows are resampled.
    pub resample: Resampling,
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
    /// The number of neighbours that vote.
    pub neighbours: Option<usize>,
    /// The random forest of tensors.
    pub rfot: Rfot,
}

impl Recipe {
    /// The pipeline around a classifier of this kind.
    pub fn pipeline(&self, kind: ModelKind) -> Pipeline<AnyClassifier> {
        self.pipeline_around(self.classifier(kind))
    }

    /// The same steps around any classifier.
    pub fn pipeline_around<C: Classifier>(&self, classifier: C) -> Pipeline<C> {
        let pipeline = Pipeline::new(classifier).select(self.select).tune(self.tuning);
        let pipeline = self.target_fpr.into_iter().fold(pipeline, Pipeline::target_fpr);
        let pipeline = match self.resample.0[..] {
            [] => pipeline,
            // Resamplers measure distances, even for a model that does not.
            _ => pipeline.scale(Scaler::Quantile).resample(self.resample.clone()),
        };
        match self.scaler {
            Some(scaler) => pipeline.scale(scaler),
            None => pipeline,
        }
    }

    /// The engineered table, and what was done: all of `data` imputed, selected, scaled if a scaler
    /// is given, and resampled. Every row takes part, so scores on a split of it would be too good.
    pub fn prepare(&self, data: &Dataset, context: &Context) -> Result<(Dataset, Diagnostics)> {
        let scaler = self.scaler.unwrap_or(Scaler::None);
        let (preparation, prepared) = Preparation::fit(&self.select, scaler, data, context)?;
        let (resampled, stages) = resampling::resample(Some(&self.resample), prepared, context)?;
        let counts = resampling::diagnostics(&stages, data.classes());
        Ok((resampled, preparation.diagnostics(data.columns()).and(counts)))
    }

    /// The same pipeline with all entanglement removed, if a model of this kind has any.
    pub fn control(&self, kind: ModelKind) -> Option<Pipeline<AnyClassifier>> {
        let quantum = self.quantum.without_entanglement(kind)?;
        Some(Self { quantum, ..self.clone() }.pipeline(kind))
    }

    /// The classifier alone, without the steps around it.
    pub fn classifier(&self, kind: ModelKind) -> AnyClassifier {
        let (quantum, c, gamma, landmarks) = (&self.quantum, self.c, self.gamma, self.landmarks);
        match kind {
            ModelKind::Qsvm => Svm { c, landmarks, ..Svm::new(quantum.fidelity_kernel()) }.into(),
            ModelKind::ProjectedQsvm => {
                Svm { c, landmarks, ..Svm::new(quantum.projected_kernel(gamma)) }.into()
            }
            ModelKind::Vqc => quantum.vqc().into(),
            ModelKind::HhlSvm => quantum.hhl_svm(c, gamma).into(),
            ModelKind::LsSvm => quantum.ls_svm(c, gamma).into(),
            ModelKind::Svm => {
                Svm { c, landmarks, ..Svm::new(quantum.ls_svm(c, gamma).kernel) }.into()
            }
            ModelKind::RbfSvm => Svm { c, landmarks, ..Svm::new(Rbf { gamma }) }.into(),
            ModelKind::Rfot => self.rfot.clone().into(),
            ModelKind::Forest => RandomForest::default().into(),
            ModelKind::Boosted => BoostedTrees::detector().into(),
            ModelKind::Tree => DecisionTree::default().into(),
            ModelKind::LinearSvm => LinearSvm { c, ..LinearSvm::default() }.into(),
            ModelKind::Logistic => Logistic { c, ..Logistic::default() }.into(),
            ModelKind::Knn => Knn { k: self.neighbours }.into(),
        }
    }
}
