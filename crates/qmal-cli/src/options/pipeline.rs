//! The model, and the steps before it.

use clap::Args;
use qmal::{ModelKind, Recipe, Tuning};

use super::rfot::RfotOptions;
use super::{FeatureOptions, QuantumOptions, count, one_of, positive, share};
use crate::output::note;

#[derive(Args)]
#[command(next_help_heading = "Pipeline")]
pub(crate) struct PipelineOptions {
    /// The classifier
    #[arg(long, value_name = "MODEL", default_value = "qsvm")]
    #[arg(value_parser = one_of(ModelKind::ALL.iter().map(|&kind| (kind.name(), kind))))]
    pub(crate) model: ModelKind,
    /// An SVM's or logistic's cost of a row on the wrong side of the margin [default: tuned]
    #[arg(long, value_name = "X", value_parser = positive)]
    c: Option<f64>,
    /// The RBF kernel's gamma [default: tuned]
    #[arg(long, value_name = "X", value_parser = positive)]
    gamma: Option<f64>,
    /// Approximate the kernel of qsvm, projected-qsvm or rbf-svm through this many rows, for tables
    /// past about 100,000 rows [default: exact]
    #[arg(long, value_name = "N", value_parser = count)]
    landmarks: Option<usize>,
    /// The number of neighbours that vote in knn [default: tuned]
    #[arg(long, value_name = "N", value_parser = count)]
    neighbours: Option<usize>,
    /// Set the malware threshold for this false positive rate, on a quarter of the rows kept aside
    #[arg(long, value_name = "X", value_parser = share)]
    target_fpr: Option<f64>,
    /// Tune on at most about this many distinct rows
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Tuning::default().distinct_rows)]
    tuning_rows: usize,
    #[command(flatten)]
    quantum: QuantumOptions,
    #[command(flatten)]
    features: FeatureOptions,
    #[command(flatten)]
    rfot: RfotOptions,
}

impl PipelineOptions {
    /// The recipe of the model and of any `baseline`. Options that neither has are named.
    pub(crate) fn recipe(&self, baseline: Option<ModelKind>) -> Recipe {
        let recipe = self.settings();
        let unused = recipe.unused_by(&Vec::from_iter([self.model].into_iter().chain(baseline)));
        if !unused.is_empty() {
            note(format_args!("warning: {} has no use for {}", self.model, unused.join(", ")));
        }
        recipe
    }

    fn settings(&self) -> Recipe {
        Recipe {
            tuning: Tuning { distinct_rows: self.tuning_rows, ..Tuning::default() },
            quantum: self.quantum.recipe(),
            target_fpr: self.target_fpr,
            c: self.c,
            gamma: self.gamma,
            landmarks: self.landmarks,
            neighbours: self.neighbours,
            rfot: self.rfot.rfot(),
            ..self.features.recipe()
        }
    }
}
