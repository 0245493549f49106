//! The optimisers of variational training, and of any other function.

mod adam;
mod minimiser;
mod run;
mod spsa;

use std::fmt;

use qmal_core::Result;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

pub use self::minimiser::{Minimiser, Minimum};
pub(crate) use self::run::Run;

/// A method of minimising a loss. It parses from, and prints as, `lbfgs`, `adam`, `spsa`,
/// `nelder-mead` or `cobyla`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Optimiser {
    /// Limited-memory BFGS with a More-Thuente line search. It needs exact gradients on all rows.
    Lbfgs,
    /// Adam on mini-batches, at a rate that falls to 0 along a cosine.
    Adam,
    /// Spall's simultaneous perturbation: two losses a step and no gradient, which suits shots.
    Spsa,
    /// The simplex method, without gradients.
    NelderMead,
    /// Powell's linear approximations, without gradients. A step is one loss.
    Cobyla,
}

qmal_core::choices!(Optimiser, "the optimiser");

impl Optimiser {
    /// Whether each step may see other rows.
    pub(crate) fn is_stochastic(self) -> bool {
        matches!(self, Self::Adam | Self::Spsa)
    }
}

/// Why a minimisation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The loss no longer fell by more than the tolerance.
    Converged,
    /// The steps were used up.
    IterationLimit,
    /// The loss on held-out rows no longer fell.
    EarlyStopping,
    /// The optimiser found no step that it could take.
    Stalled,
}

impl fmt::Display for StopReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "iteration limit",
            Self::EarlyStopping => "early stopping",
            Self::Stalled => "stalled",
        })
    }
}

/// A loss. The number of the `step` picks the mini-batch and the shots, where there are any.
pub(crate) trait Objective {
    fn loss(&self, point: &[f64], step: usize) -> Result<f64>;
    fn loss_and_gradient(&self, point: &[f64], step: usize) -> Result<(f64, Vec<f64>)>;
}

/// The end of a minimisation.
pub(crate) struct End {
    pub(crate) point: Vec<f64>,
    /// The loss at each step.
    pub(crate) history: Vec<f64>,
    pub(crate) stop: StopReason,
}

/// argmin's state for a solver that keeps a gradient of type `G`.
type State<G> = argmin::core::IterState<Vec<f64>, G, (), (), (), f64>;
