//! CP by alternating Poisson regression.

use ndarray::{Array1, Array2, Zip};
use qmal_core::{Error, Result, ensure};
use qmal_runtime::Context;
use rayon::prelude::*;

use super::{Decomposition, fit, gram, iterate, randomise, whole_model};
use crate::kruskal::{check_factors, column_norms, reciprocal_or_zero};
use crate::mttkrp::{Factors, Occupied, Slices, require_memory};
use crate::{GRAIN, Norm, SparseTensor};

/// An entry of a unit-sum column below this counts as zero, where multiplicative updates would
/// leave it stuck.
const STUCK: f64 = 1e-10;
/// What such an entry is raised by when the likelihood would gain.
const NUDGE: f64 = 0.01;
/// The largest value; quotients of larger ones could overflow.
const MAX_VALUE: f64 = 1e100;

/// The non-negative CP decomposition that maximises the Poisson likelihood of counts, by Chi and
/// Kolda's multiplicative updates.
///
/// A sweep takes each mode in turn, with the weights in its factor `B`, and repeats `B *= Phi`,
/// where `Phi` is the MTTKRP of the tensor divided by the model. Each such step costs cells x order
/// x rank. For a dense tensor, see [`DenseTensor::to_sparse`](crate::DenseTensor::to_sparse).
///
/// ```
/// use qmal_tensor::{CpApr, SparseTensor};
///
/// let counts = SparseTensor::new(vec![2, 2, 2], vec![vec![0, 1]; 3], vec![3.0, 7.0])?;
/// let found = CpApr { rank: 2, ..CpApr::default() }.fit(&counts, &Default::default())?;
/// assert!((found.model.weights()[0] - 7.0).abs() < 1e-3);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CpApr {
    /// The number of components; 2 by default.
    pub rank: usize,
    /// The most sweeps; 200 by default.
    pub max_sweeps: usize,
    /// The most updates of one factor in a sweep; 10 by default.
    pub max_steps: usize,
    /// A factor has converged when every `|min(B, 1 - Phi)|` is below this, and the fit stops when
    /// all have; 1e-4 by default.
    pub tolerance: f64,
}

impl Default for CpApr {
    fn default() -> Self {
        Self { rank: 2, max_sweeps: 200, max_steps: 10, tolerance: 1e-4 }
    }
}

impl CpApr {
    /// Decomposes a tensor with no negative value, from random factors drawn with the context's seed.
    pub fn fit(&self, tensor: &SparseTensor, context: &Context) -> Result<Decomposition> {
        let mut state = State::new(tensor, tensor.shape().len(), self.rank, context)?;
        for mode in 0..tensor.shape().len() {
            randomise(&mut state.factors, mode, context.seed());
            state.normalise(mode);
        }
        state.weights.fill(tensor.values().iter().sum::<f64>() / self.rank as f64);
        self.run(state, tensor.norm(), context)
    }

    /// Decomposes from the given non-negative factors, one for each mode.
    pub fn fit_from(
        &self,
        tensor: &SparseTensor,
        start: &[Array2<f64>],
        context: &Context,
    ) -> Result<Decomposition> {
        check_factors(start, tensor.shape(), self.rank)?;
        let mut state = State::new(tensor, start.len(), self.rank, context)?;
        state.load(0, start)?;
        self.run(state, tensor.norm(), context)
    }

    /// The factor of mode 0, weights included, after `steps` updates from equal loadings, given the
    /// non-negative factors of the other modes.
    ///
    /// This places new samples in a fitted model. Each row depends on its own slice alone. One step
    /// shares each cell among the components by their densities there; many steps converge to the
    /// maximum-likelihood loadings.
    pub fn loadings(
        samples: &SparseTensor,
        other_factors: &[Array2<f64>],
        steps: usize,
        context: &Context,
    ) -> Result<Array2<f64>> {
        ensure::at_least("the number of steps", steps, 1)?;
        let rank = other_factors.first().map_or(0, Array2::ncols);
        check_factors(other_factors, &samples.shape()[1..], rank)?;
        let mut state = State::new(samples, 1, rank, context)?;
        state.load(1, other_factors)?;
        state.factors.view_mut(0).fill(1.0);
        for _ in 0..steps {
            context.check_cancelled()?;
            state.step(0, 0.0);
        }
        let loadings = &state.factors.view(0) * &state.weights.mapv(reciprocal_or_zero);
        Ok(state.occupied.expand(0, loadings))
    }

    fn run(&self, mut state: State, norm: f64, context: &Context) -> Result<Decomposition> {
        ensure::at_least("the number of sweeps", self.max_sweeps, 1)?;
        ensure::at_least("the number of steps", self.max_steps, 1)?;
        ensure::non_negative("the tolerance", self.tolerance)?;
        let (sweeps, stop) = iterate("CP-APR sweeps", self.max_sweeps, context, |_| {
            let modes = 0..state.factors.order();
            Ok(modes.filter(|&mode| !self.regress(&mut state, mode)).count() == 0)
        })?;
        let model = whole_model(state.weights.clone(), &state.factors, &state.occupied, Norm::One);
        let (fit, log_likelihood) = state.scores(norm)?;
        Ok(Decomposition { model, fit, log_likelihood: Some(log_likelihood), sweeps, stop })
    }

    /// Updates one factor, and tells whether it had converged already.
    fn regress(&self, state: &mut State, mode: usize) -> bool {
        Zip::from(state.factors.view_mut(mode)).and(state.phi.view(mode)).for_each(
            |entry, &phi| {
                *entry += if *entry < STUCK && phi > 1.0 { NUDGE } else { 0.0 };
            },
        );
        state.factors.scale(mode, &state.weights.to_vec());
        let steps = (0..self.max_steps).take_while(|_| state.step(mode, self.tolerance)).count();
        state.weights = state.normalise(mode);
        steps == 0
    }
}

/// Factors with unit-sum columns, and the latest multipliers of each.
struct State {
    occupied: Occupied,
    slices: Vec<Slices>,
    factors: Factors,
    phi: Factors,
    weights: Array1<f64>,
}

impl State {
    /// Ready to update the first `modes` modes.
    fn new(tensor: &SparseTensor, modes: usize, rank: usize, context: &Context) -> Result<Self> {
        ensure_counts("a value of a tensor for CP-APR", tensor.values())?;
        require_memory(tensor.into(), modes, rank, context.budget())?;
        let (occupied, slices) = Slices::build(tensor, 0..modes)?;
        let [factors, phi] = [(); 2].map(|()| Factors::zeros(occupied.heights(), rank));
        Ok(Self { occupied, slices, factors, phi, weights: Array1::ones(rank) })
    }

    /// Takes in the whole factors of the modes from `first_mode` on; their sums join the weights.
    fn load(&mut self, first_mode: usize, whole: &[Array2<f64>]) -> Result<()> {
        self.factors.load(&self.occupied, first_mode, whole);
        for (mode, factor) in (first_mode..).zip(whole) {
            ensure_counts("an entry of a factor for CP-APR", factor)?;
            let sums = column_norms(factor.view(), Norm::One);
            self.factors.scale(mode, &sums.mapv(reciprocal_or_zero).to_vec());
            self.weights *= &sums;
        }
        Ok(())
    }

    /// Scales one factor's columns to unit sum, and returns the sums that they had.
    fn normalise(&mut self, mode: usize) -> Array1<f64> {
        let sums = column_norms(self.factors.view(mode), Norm::One);
        self.factors.scale(mode, &sums.mapv(reciprocal_or_zero).to_vec());
        sums
    }

    /// Multiplies the factor that holds the weights by its `Phi`, unless it has converged.
    fn step(&mut self, mode: usize, tolerance: f64) -> bool {
        let own = self.factors.flat(mode);
        self.slices[mode].sum(&self.factors, Some(own), self.phi.flat_mut(mode));
        let phi = self.phi.flat(mode);
        let unsettled = own.iter().zip(phi).any(|(b, phi)| b.min(1.0 - phi).abs() >= tolerance);
        if unsettled {
            let entries = self.factors.flat_mut(mode).par_iter_mut().zip(phi);
            entries.with_min_len(GRAIN).for_each(|(entry, phi)| *entry *= phi);
        }
        unsettled
    }

    /// The least-squares fit and the log-likelihood.
    fn scores(mut self, norm: f64) -> Result<(f64, f64)> {
        let grams = (0..self.factors.order()).map(|mode| gram::gram(self.factors.view(mode)));
        let joint = gram::joint(grams.collect::<Result<Vec<_>>>()?.iter(), self.weights.len());
        let unit = reciprocal_or_zero(norm);
        let relative = &self.weights * unit;

        self.factors.scale(0, &self.weights.to_vec());
        let (mut inner_product, mut log_likelihood) = (0.0, -self.weights.sum());
        self.slices[0].visit(&self.factors, self.factors.flat(0), |value, model| {
            inner_product += (value * unit) * (model * unit);
            log_likelihood += value * model.max(f64::MIN_POSITIVE).ln();
        });
        Ok((fit(norm, relative.dot(&joint.dot(&relative)), inner_product), log_likelihood))
    }
}

fn ensure_counts<'a>(name: &'static str, values: impl IntoIterator<Item = &'a f64>) -> Result<()> {
    match values.into_iter().find(|value| !(0.0..=MAX_VALUE).contains(*value)) {
        Some(value) => Err(Error::parameter(name, format!("{value:?}"), "from 0 to 1e100")),
        None => Ok(()),
    }
}
