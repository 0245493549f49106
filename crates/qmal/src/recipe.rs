//! Pipelines from a handful of settings.

use qmal_core::{Context, Dataset, Diagnostics, Result};
use qmal_features::{Resampling, Scaler, Selector};
use qmal_learn::linear::{LinearSvm, Logistic};
use qmal_learn::neighbours::Knn;
use qmal_learn::svm::{Rbf, Svm};
use qmal_learn::trees::{BoostedTrees, DecisionTree, RandomForest};
use qmal_quantum::{FeatureMap, FidelityKernel};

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
    /// A quantum model's feature map.
    pub map: FeatureMap,
    /// The factor on every feature before the map.
    pub scale: Option<f64>,
    /// The cost of a row on the wrong side of an SVM's margin.
    pub c: Option<f64>,
    /// The RBF kernel's gamma.
    pub gamma: Option<f64>,
    /// The number of neighbours that vote.
    pub neighbours: Option<usize>,
}

impl Recipe {
    /// The pipeline around a classifier of this kind.
    pub fn pipeline(&self, kind: ModelKind) -> Pipeline<AnyClassifier> {
        let pipeline = Pipeline::new(self.classifier(kind)).select(self.select).tune(self.tuning);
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

    fn fidelity_kernel(&self) -> FidelityKernel {
        FidelityKernel { map: self.map.clone(), scale: self.scale, ..FidelityKernel::default() }
    }

    fn classifier(&self, kind: ModelKind) -> AnyClassifier {
        match kind {
            ModelKind::Qsvm => Svm { c: self.c, ..Svm::new(self.fidelity_kernel()) }.into(),
            ModelKind::RbfSvm => Svm { c: self.c, ..Svm::new(Rbf { gamma: self.gamma }) }.into(),
            ModelKind::Forest => RandomForest::default().into(),
            ModelKind::Boosted => BoostedTrees::detector().into(),
            ModelKind::Tree => DecisionTree::default().into(),
            ModelKind::LinearSvm => LinearSvm { c: self.c, ..LinearSvm::default() }.into(),
            ModelKind::Logistic => Logistic { c: self.c, ..Logistic::default() }.into(),
            ModelKind::Knn => Knn { k: self.neighbours }.into(),
        }
    }
}
