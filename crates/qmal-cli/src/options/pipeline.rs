//! The model, and the steps before it.

use clap::Args;
use qmal::features::{Scaler, Selector};
use qmal::{ModelKind, Recipe, Tuning};

use super::{MapOptions, count, one_of, positive};

#[derive(Args)]
#[command(next_help_heading = "Pipeline")]
pub(crate) struct PipelineOptions {
    /// The classifier
    #[arg(long, value_name = "MODEL", default_value = "qsvm")]
    #[arg(value_parser = one_of(ModelKind::ALL.iter().map(|&kind| (kind.name(), kind))))]
    pub(crate) model: ModelKind,
    /// The features to keep: xgboost:N, tree:N or all
    #[arg(long, value_name = "HOW:N", default_value = "all")]
    select: Selector,
    /// How columns that are not 0/1 are scaled [default: quantile; none for trees]
    #[arg(long, value_name = "HOW")]
    #[arg(value_parser = one_of([("quantile", Scaler::Quantile), ("min-max", Scaler::MinMax), ("none", Scaler::None)]))]
    scaler: Option<Scaler>,
    /// An SVM's cost of a row on the wrong side of the margin [default: tuned]
    #[arg(long, value_name = "X", value_parser = positive)]
    c: Option<f64>,
    /// The RBF kernel's gamma [default: tuned]
    #[arg(long, value_name = "X", value_parser = positive)]
    gamma: Option<f64>,
    /// Tune on at most about this many distinct rows
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Tuning::default().distinct_rows)]
    tuning_rows: usize,
    /// The factor on every feature before the map [default: tuned]
    #[arg(long, value_name = "X", value_parser = positive)]
    scale: Option<f64>,
    #[command(flatten)]
    map: MapOptions,
}

impl PipelineOptions {
    pub(crate) fn recipe(&self) -> Recipe {
        Recipe {
            select: self.select,
            scaler: self.scaler,
            tuning: Tuning { distinct_rows: self.tuning_rows, ..Tuning::default() },
            map: self.map.feature_map(),
            scale: self.scale,
            c: self.c,
            gamma: self.gamma,
        }
    }
}
