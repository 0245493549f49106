//! The steps before a model.

use clap::Args;
use qmal::Recipe;
use qmal::features::{Resampling, Scaler, Selector};

use super::one_of;

#[derive(Args)]
#[command(next_help_heading = "Features")]
pub(crate) struct FeatureOptions {
    /// The features to keep: all, or xgboost, tree, chi2, mutual-info, variance, mrmr or pca, with :N
    #[arg(long, value_name = "HOW:N", default_value = "all")]
    select: Selector,
    /// How columns that are not 0/1 are scaled [default: quantile; none for prepare, and for trees
    /// without resampling]
    #[arg(long, value_name = "HOW")]
    #[arg(value_parser = one_of(Scaler::ALL))]
    scaler: Option<Scaler>,
    /// Resample the training rows: smote, adasyn, centroids, enn, tomek, smote-enn, smote-tomek, over
    /// or under. Steps take settings and can be joined, as in smote:0.5,k=3+under
    #[arg(long, value_name = "HOW", default_value = "none")]
    resample: Resampling,
}

impl FeatureOptions {
    pub(crate) fn recipe(&self) -> Recipe {
        let (select, scaler, resample) = (self.select, self.scaler, self.resample.clone());
        Recipe { select, scaler, resample, ..Recipe::default() }
    }
}
