//! CP by alternating least squares.

use ndarray::{Array1, Array2, Zip};
use qmal_core::{Error, Result, ensure};
use qmal_linalg::{Update, multiply};
use qmal_runtime::Context;

use super::{Decomposition, fit, gram, iterate, randomise, whole_model};
use crate::kruskal::{check_factors, reciprocal_or_zero};
use crate::{Mttkrp, Norm, TensorRef};

/// The CP decomposition that minimises the squared error, by alternating least squares.
///
/// A sweep solves for each mode's factor in turn: its [`Mttkrp`] times the inverse of the
/// elementwise product of the other modes' Gram matrices. A singular system gets its solution of
/// least norm, and a column of zeros keeps weight 0. A sweep costs cells x order^2 x rank on a
/// sparse tensor and 2 x cells x rank on a dense one, plus rank^2 for each index in use.
///
/// ```
/// use qmal_tensor::{CpAls, DenseTensor, Stop};
///
/// let cells = ndarray::Array3::from_shape_fn((4, 5, 6), |(i, j, k)| (i * j * k) as f64);
/// let als = CpAls { rank: 1, ..CpAls::default() };
/// let found = als.fit(&DenseTensor::new(cells)?, &Default::default())?;
/// assert!(found.fit > 0.999_999 && found.stop == Stop::Converged);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CpAls {
    /// The number of components; 2 by default.
    pub rank: usize,
    /// The most sweeps; 200 by default.
    pub max_sweeps: usize,
    /// Stops when a sweep changes the fit by less than this; 1e-6 by default, and 0 never stops.
    pub tolerance: f64,
}

impl Default for CpAls {
    fn default() -> Self {
        Self { rank: 2, max_sweeps: 200, tolerance: 1e-6 }
    }
}

impl CpAls {
    /// Decomposes a dense or sparse tensor, from random factors drawn with the context's seed.
    pub fn fit<'a>(
        &self,
        tensor: impl Into<TensorRef<'a>>,
        context: &Context,
    ) -> Result<Decomposition> {
        self.run(tensor.into(), None, context)
    }

    /// Decomposes from the given factors, one for each mode. The first is solved for first, so its
    /// entries play no part.
    pub fn fit_from<'a>(
        &self,
        tensor: impl Into<TensorRef<'a>>,
        start: &[Array2<f64>],
        context: &Context,
    ) -> Result<Decomposition> {
        self.run(tensor.into(), Some(start), context)
    }

    /// The least-squares factor of mode 0, weights included, given the factors of the other modes.
    ///
    /// This places new samples in a fitted model. Each row depends on its own slice alone.
    pub fn loadings<'a>(
        samples: impl Into<TensorRef<'a>>,
        other_factors: &[Array2<f64>],
        context: &Context,
    ) -> Result<Array2<f64>> {
        let samples = samples.into();
        let rank = other_factors.first().map_or(0, Array2::ncols);
        check_factors(other_factors, &samples.shape()[1..], rank)?;
        let mut mttkrp = Mttkrp::for_modes(samples, 0..1, rank, context.budget())?;
        mttkrp.load(1, other_factors);
        mttkrp.update(0)?;
        let grams = other_factors.iter().map(|factor| gram::gram(factor.view()));
        let grams = grams.collect::<Result<Vec<_>>>()?;
        let inverse = gram::pseudo_inverse(gram::joint(grams.iter(), rank))?;
        let loadings = gram::product(mttkrp.latest(0).0, inverse.view())?;
        Ok(mttkrp.occupied.expand(0, loadings))
    }

    fn run(
        &self,
        tensor: TensorRef<'_>,
        start: Option<&[Array2<f64>]>,
        context: &Context,
    ) -> Result<Decomposition> {
        ensure::at_least("the number of sweeps", self.max_sweeps, 1)?;
        ensure::non_negative("the tolerance", self.tolerance)?;
        let mut state = State::new(tensor, self.rank, start, context)?;
        let mut fit = f64::NEG_INFINITY;
        let (sweeps, stop) = iterate("CP-ALS sweeps", self.max_sweeps, context, |_| {
            let previous = std::mem::replace(&mut fit, state.sweep()?);
            Ok((fit - previous).abs() < self.tolerance)
        })?;
        let Mttkrp { factors, occupied, .. } = &state.mttkrp;
        let model = whole_model(state.weights * state.norm, factors, occupied, Norm::Two);
        Ok(Decomposition { model, fit, log_likelihood: None, sweeps, stop })
    }
}

/// Factors with unit columns, and their Gram matrices.
struct State<'a> {
    mttkrp: Mttkrp<'a>,
    grams: Vec<Array2<f64>>,
    /// In units of the tensor's norm, so that no square overflows.
    weights: Array1<f64>,
    norm: f64,
}

impl<'a> State<'a> {
    fn new(
        tensor: TensorRef<'a>,
        rank: usize,
        start: Option<&[Array2<f64>]>,
        context: &Context,
    ) -> Result<Self> {
        let mut mttkrp = Mttkrp::new(tensor, rank, context.budget())?;
        if let Some(start) = start {
            check_factors(start, tensor.shape(), rank)?;
            mttkrp.load(1, &start[1..]);
        }
        let grams = vec![Array2::zeros((rank, rank)); tensor.shape().len()];
        let mut state = Self { mttkrp, grams, weights: Array1::ones(rank), norm: tensor.norm() };
        for mode in 1..tensor.shape().len() {
            let factor = if let Some(start) = start {
                start[mode].view()
            } else {
                randomise(&mut state.mttkrp.factors, mode, context.seed());
                state.mttkrp.factors.view(mode)
            };
            state.grams[mode] = gram::gram(factor)?;
            state.normalise(mode);
        }
        Ok(state)
    }

    /// Solves for every factor once, and returns the fit.
    fn sweep(&mut self) -> Result<f64> {
        let last = self.grams.len() - 1;
        (0..last).try_for_each(|mode| self.solve(mode))?;
        self.solve(last)?;
        let (product, factor) = self.mttkrp.latest(last);
        let mut sums = Array1::zeros(self.weights.len());
        Zip::from(product.rows()).and(factor.rows()).for_each(|product, factor| {
            Zip::from(&mut sums).and(product).and(factor).for_each(|sum, m, u| *sum += m * u);
        });
        let joint = gram::joint(self.grams.iter(), self.weights.len());
        let model_norm_squared = self.weights.dot(&joint.dot(&self.weights));
        Ok(fit(self.norm, model_norm_squared, self.weights.dot(&sums) / self.norm))
    }

    fn solve(&mut self, mode: usize) -> Result<()> {
        let others = self.grams[..mode].iter().chain(&self.grams[mode + 1..]);
        let inverse = gram::pseudo_inverse(gram::joint(others, self.weights.len()))?;
        let inverse = inverse * reciprocal_or_zero(self.norm);
        self.mttkrp.update(mode)?;
        let (product, factor) = self.mttkrp.latest(mode);
        multiply(factor, Update::Overwrite, product, inverse.view()).map_err(Error::other)?;
        self.grams[mode] = gram::gram(self.mttkrp.factors.view(mode))?;
        self.normalise(mode);
        Ok(())
    }

    /// Makes the norms of one factor's columns the weights.
    fn normalise(&mut self, mode: usize) {
        self.weights = gram::norms(&self.grams[mode]);
        let scales = self.weights.mapv(reciprocal_or_zero);
        gram::scale(&mut self.grams[mode], &scales);
        self.mttkrp.factors.scale(mode, &scales.to_vec());
    }
}
