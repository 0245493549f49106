//! The random forest of tensors.

use clap::{Args, ValueEnum};
use qmal::learn::clustering::{GaussianMixture, MeanShift};
use qmal::tensor::rfot::{Abstention, Clustering, Rfot, Solver};

use super::{count, one_of, positive, share};

#[derive(Args)]
#[command(next_help_heading = "RFoT")]
pub(super) struct RfotOptions {
    /// Start from the published method's settings, in place of qmal's
    #[arg(long)]
    original: bool,
    /// The number of tensors [default: 200]
    #[arg(long, value_name = "N", value_parser = count)]
    tensors: Option<usize>,
    /// The CP decomposition [default: apr]
    #[arg(long, value_name = "HOW", value_parser = one_of([("als", Solver::Als), ("apr", Solver::Apr)]))]
    decomposition: Option<Solver>,
    /// How a component's loadings are clustered [default: mixture]
    #[arg(long, value_name = "HOW")]
    clustering: Option<ClusteringName>,
    /// Answer this share of the rows, the most confident; 1 answers every row that has a vote
    #[arg(long, value_name = "X", value_parser = positive)]
    target_coverage: Option<f64>,
    /// Answer only as many rows as leave this share of each class's answers right
    #[arg(long, value_name = "X", value_parser = share, conflicts_with = "target_coverage")]
    target_precision: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ClusteringName {
    Mixture,
    MeanShift,
    Component,
}

impl RfotOptions {
    pub(super) fn rfot(&self) -> Rfot {
        let usual = if self.original { Rfot::original() } else { Rfot::default() };
        let coverage = self.target_coverage.map(Abstention::Coverage);
        let target = coverage.or(self.target_precision.map(Abstention::Precision));
        Rfot {
            tensors: self.tensors.unwrap_or(usual.tensors),
            solver: self.decomposition.unwrap_or(usual.solver),
            clustering: match (self.clustering, usual.clustering) {
                (None, usual) | (Some(ClusteringName::Mixture), usual @ Clustering::Mixture(_)) => {
                    usual
                }
                (Some(ClusteringName::Mixture), _) => {
                    Clustering::Mixture(GaussianMixture::default())
                }
                (Some(ClusteringName::MeanShift), _) => Clustering::MeanShift(MeanShift::default()),
                (Some(ClusteringName::Component), _) => Clustering::Component,
            },
            abstention: target.unwrap_or(usual.abstention),
            ..usual
        }
    }
}
