//! CP by alternating least squares.

use std::ops::RangeInclusive;

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, Zip};
use qmal_core::{Error, Result, ensure};
use qmal_linalg::{Update, multiply};
use qmal_runtime::Context;

use super::{Decomposition, fit, gram, iterate, randomise, whole_model};
use crate::kruskal::{check_factors, reciprocal_or_zero};
use crate::{Mttkrp, Norm, TensorRef};

/// A factor's columns are rescaled only when a norm leaves this range, which saves a pass over it.
const USUAL_NORMS: RangeInclusive<f64> = 0.25..=4.0;
/// The least weight that a solution is divided by, so that it cannot overflow.
const LEAST_WEIGHT: f64 = 1e-20;
/// The rows that are solved for and then measured while they are in the cache.
const SOLVED_AT_ONCE: usize = 512;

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
        let (occupied, factors) = state.mttkrp.into_factors();
        let model = whole_model(state.weights * state.norm, &factors, &occupied, Norm::Two);
        Ok(Decomposition { model, fit, log_likelihood: None, sweeps, stop })
    }
}

/// Factors whose columns have norms near 1, and their Gram matrices.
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
        state.weights.fill(1.0);
        Ok(state)
    }

    /// Solves for every factor once, and returns the fit.
    fn sweep(&mut self) -> Result<f64> {
        let last = self.grams.len() - 1;
        (0..last).try_for_each(|mode| self.solve(mode, false).map(drop))?;
        let inner_product = self.solve(last, true)?;
        let joint = gram::joint(self.grams.iter(), self.weights.len());
        let model_norm_squared = self.weights.dot(&joint.dot(&self.weights));
        Ok(fit(self.norm, model_norm_squared, inner_product))
    }

    /// Solves for one factor under the present weights. If it `is_last`, it returns the inner product
    /// of the tensor and the model, in units of the tensor's squared norm.
    fn solve(&mut self, mode: usize, is_last: bool) -> Result<f64> {
        let others = self.grams[..mode].iter().chain(&self.grams[mode + 1..]);
        let inverse = gram::pseudo_inverse(gram::joint(others, self.weights.len()))?;
        self.weights.mapv_inplace(|weight| weight.max(LEAST_WEIGHT));
        let unit = reciprocal_or_zero(self.norm);
        let inverse = inverse * unit / &self.weights;
        self.mttkrp.update(mode)?;
        let (product, factor) = self.mttkrp.latest(mode);
        let (gram, sums) = solve_rows(product, inverse.view(), factor, is_last)?;
        let inner_product = self.weights.dot(&sums) * unit;
        self.grams[mode] = gram;
        if !gram::norms(&self.grams[mode]).iter().all(|norm| USUAL_NORMS.contains(norm)) {
            self.normalise(mode);
        }
        Ok(inner_product)
    }

    /// Moves the norms of one factor's columns into the weights.
    fn normalise(&mut self, mode: usize) {
        let norms = gram::norms(&self.grams[mode]);
        self.weights *= &norms;
        let scales = norms.mapv_into(reciprocal_or_zero);
        gram::scale(&mut self.grams[mode], &scales);
        self.mttkrp.factors.scale(mode, &scales.to_vec());
    }
}

/// Writes `product x inverse` into `factor`. Returns the factor's Gram matrix and, `with_sums`, the
/// inner product of each of its columns with the product's.
fn solve_rows(
    product: ArrayView2<'_, f64>,
    inverse: ArrayView2<'_, f64>,
    mut factor: ArrayViewMut2<'_, f64>,
    with_sums: bool,
) -> Result<(Array2<f64>, Array1<f64>)> {
    let (height, rank) = factor.dim();
    // At a high rank, the Gram matrices of small blocks would outweigh the factor.
    if height > SOLVED_AT_ONCE.max(rank * rank / 8) {
        let (top, bottom) = product.split_at(Axis(0), height / 2);
        let (upper, lower) = factor.split_at(Axis(0), height / 2);
        let (first, second) = rayon::join(
            || solve_rows(top, inverse, upper, with_sums),
            || solve_rows(bottom, inverse, lower, with_sums),
        );
        let (first, second) = (first?, second?);
        return Ok((first.0 + second.0, first.1 + second.1));
    }
    multiply(factor.view_mut(), Update::Overwrite, product, inverse).map_err(Error::other)?;
    let mut sums = Array1::zeros(rank);
    if with_sums {
        Zip::from(product.rows()).and(factor.rows()).for_each(|product, factor| {
            Zip::from(&mut sums).and(product).and(factor).for_each(|sum, m, u| *sum += m * u);
        });
    }
    Ok((gram::gram(factor.view())?, sums))
}
