//! CP decompositions: a tensor as a sum of a few outer products.

mod als;
mod apr;
pub(crate) mod gram;
mod report;

use std::fmt;

use ndarray::Array1;
use qmal_core::Result;
use qmal_runtime::{Context, Seed};
use rand::RngExt;
use rayon::prelude::*;
use serde::Serialize;

pub use als::CpAls;
pub use apr::CpApr;
pub use report::Summary;

use crate::mttkrp::{Factors, Occupied};
use crate::{Kruskal, Norm, items_per_thread};

/// A fitted CP model, and how the fit went.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decomposition {
    /// The model, [normalised](Kruskal::normalised): by [`Norm::Two`] from [`CpAls`], and by
    /// [`Norm::One`] from [`CpApr`].
    pub model: Kruskal,
    /// `1 - |X - model| / |X|` in Frobenius norms, good to about 1e-8; 1 for a tensor of zeros.
    pub fit: f64,
    /// From [`CpApr`], the sum of `x ln(model) - model` over all cells.
    pub log_likelihood: Option<f64>,
    /// The sweeps over all modes that were run.
    pub sweeps: usize,
    /// Why there were no more.
    pub stop: Stop,
}

/// Why a decomposition stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The tolerance was met.
    Converged,
    /// The most sweeps allowed were run.
    SweepLimit,
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Converged => "converged",
            Self::SweepLimit => "reached the limit of sweeps",
        })
    }
}

/// Calls `sweep` with 1, 2, ... until it reports convergence; returns the count and the reason.
fn iterate(
    name: &str,
    max_sweeps: usize,
    context: &Context,
    mut sweep: impl FnMut(usize) -> Result<bool>,
) -> Result<(usize, Stop)> {
    let task = context.task(name, max_sweeps);
    for number in 1..=max_sweeps {
        let converged = sweep(number)?;
        task.advance(1)?;
        if converged {
            return Ok((number, Stop::Converged));
        }
    }
    Ok((max_sweeps, Stop::SweepLimit))
}

/// Draws the entries of one factor evenly from 0 to 1.
fn randomise(factors: &mut Factors, mode: usize, seed: Seed) {
    let (rank, width) = (factors.rank(), factors.width());
    let chunks = factors.flat_mut(mode).par_chunks_mut(items_per_thread(rank) * width);
    chunks.enumerate().for_each(|(chunk, rows)| {
        let mut rng = seed.child("factors").nth(mode).nth(chunk).rng();
        rows.chunks_exact_mut(width).for_each(|row| row[..rank].fill_with(|| rng.random()));
    });
}

/// The normalised model, with rows of zeros for the indices that hold no cell.
fn whole_model(
    weights: Array1<f64>,
    factors: &Factors,
    occupied: &Occupied,
    norm: Norm,
) -> Kruskal {
    let views: Vec<_> = (0..factors.order()).map(|mode| factors.view(mode)).collect();
    Kruskal::arranged(weights, &views, occupied, norm)
}

/// The fit, from `|X|`, and from `|model|^2` and `<X, model>` in units of `|X|^2`.
fn fit(tensor_norm: f64, model_norm_squared: f64, inner_product: f64) -> f64 {
    if tensor_norm == 0.0 {
        return 1.0;
    }
    1.0 - (1.0 + model_norm_squared - 2.0 * inner_product).abs().sqrt()
}
