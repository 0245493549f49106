//! One wide tensor: its decomposition, and a row's loadings.
//!
//! Each row is one cell of value 1. The non-negative CP model of greatest Poisson likelihood, which
//! CP-APR seeks, is then a mixture in which each component gives each mode its own chance of the far
//! bin. A sweep updates all modes at once, as in EM, and so costs rows x order x rank.

use ndarray::{Array2, Axis};
use qmal_core::{Context, Error, Result, ensure};
use qmal_linalg::symmetric_eigen;
use rand::Rng;
use rand::seq::IndexedRandom;

use super::MAX_WIDE_ORDER;
use super::cuts::Cut;
use super::kernel::{add_products, fold_far_modes};
use crate::cp::gram::product;

/// A component starts at one row's cell, with this chance of the other bin in each mode.
const STARTING_DOUBT: f32 = 0.25;
/// The chance of a bin is kept this far from 0 and 1, so that no single mode rules a row out.
const LEAST_CHANCE: f32 = 0.1;
/// Whitening divides each direction's variance by this power of itself, after adding this share of
/// the mean variance, so that noise is not blown up.
const WHITENING: f64 = 0.75;
const LEAST_VARIANCE: f64 = 0.01;
/// A component whose log density at a cell is this far below the best gets none of it.
const NEGLIGIBLE_LOG: f32 = -12.0;
/// The cells whose loadings stay in the first cache until they have voted.
const VOTED_AT_ONCE: usize = 192;

/// A row's loading on a component is `base` times the `ratios` of the modes in whose far bin it is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WideTensor {
    pub(crate) cuts: Vec<Cut>,
    pub(crate) base: Vec<f32>,
    /// A row for each cut, and a column for each component.
    pub(crate) ratios: Array2<f32>,
    /// The votes for a loading of 1: a row for each class, and a column for each component.
    pub(crate) weights: Array2<f32>,
}

impl WideTensor {
    /// Decomposes the tensor of the `pool`'s cells. Half of the components start at `labelled` cells,
    /// if there are so many. It has no weights yet.
    pub(super) fn decompose(
        cuts: Vec<Cut>,
        [pool, labelled]: [&[u64]; 2],
        [rank, sweeps]: [usize; 2],
        rng: &mut impl Rng,
        context: &Context,
    ) -> Result<Self> {
        let mut starts: Vec<_> = labelled.sample(rng, rank / 2).collect();
        starts.extend(pool.sample(rng, rank - starts.len()));
        let start = Array2::from_shape_fn((cuts.len(), starts.len()), |(mode, component)| {
            if starts[component] >> mode & 1 == 1 { 1.0 - STARTING_DOUBT } else { STARTING_DOUBT }
        });
        let mut chances = start.clone();
        for _ in 0..sweeps {
            context.check_cancelled()?;
            chances = sweep(&chances, &start, pool);
        }

        // A loading is the component's density at the cell, relative to its peak. Over dozens of
        // modes that is nearly 0 for most rows, so it is raised to the power under which two
        // typical rows' difference costs at most a factor of e.
        chances.mapv_inplace(|chance| LEAST_CHANCE + (1.0 - 2.0 * LEAST_CHANCE) * chance);
        let difference: f32 = cuts.iter().map(|cut| 2.0 * cut.share * (1.0 - cut.share)).sum();
        let power = 1.0 / (odds(1.0 - LEAST_CHANCE).ln() * difference.max(1.0));
        let ratios = chances.mapv(|chance| odds(chance).powf(power));
        let base = ratios.fold_axis(Axis(0), 1.0, |base, ratio| base / ratio.max(1.0)).to_vec();
        Ok(Self { cuts, base, ratios, weights: Array2::zeros((0, 0)) })
    }

    /// The control, whose loadings are the bins themselves: 1 in the far bin, and otherwise a half.
    pub(super) fn undecomposed(cuts: Vec<Cut>) -> Self {
        let (base, ratios) = (vec![0.5; cuts.len()], Array2::eye(cuts.len()) + 1.0);
        Self { cuts, base, ratios, weights: Array2::zeros((0, 0)) }
    }

    /// Writes the loadings of one cell after another.
    fn flat_loadings(&self, cells: &[u64], loadings: &mut Vec<f32>) {
        let product = (1.0, |loading, ratio| loading * ratio);
        fold_far_modes(cells, (&self.base, &self.ratios), product, loadings);
    }

    /// A row for each cell.
    pub(super) fn loadings(&self, cells: &[u64]) -> Array2<f64> {
        let mut loadings = Vec::new();
        self.flat_loadings(cells, &mut loadings);
        let loadings = loadings.into_iter().map(f64::from).collect();
        Array2::from_shape_vec((cells.len(), self.base.len()), loadings).expect("one row a cell")
    }

    /// Adds the votes on each cell to `votes`, which holds them one cell after another.
    pub(super) fn add_votes(&self, cells: &[u64], votes: &mut [f64], scratch: &mut Vec<f32>) {
        let votes = votes.chunks_mut(VOTED_AT_ONCE * self.weights.nrows());
        for (cells, votes) in cells.chunks(VOTED_AT_ONCE).zip(votes) {
            self.flat_loadings(cells, scratch);
            add_products(scratch, &self.weights, votes);
        }
    }

    /// A change of coordinates under which the loadings of the `pool` are uncorrelated and of more
    /// even size. Without it, what all components have in common would drown what tells them apart.
    pub(super) fn whitening(&self, pool: &[u64]) -> Result<Array2<f64>> {
        let mut loadings = self.loadings(pool);
        loadings -= &(loadings.sum_axis(Axis(0)) / pool.len() as f64);
        let eigen = symmetric_eigen(product(loadings.t(), loadings.view())?.view())
            .map_err(Error::other)?;
        let mean = (eigen.values.sum() / eigen.values.len() as f64).max(f64::MIN_POSITIVE);
        let scales = eigen
            .values
            .mapv(|value| (value.max(0.0) / mean + LEAST_VARIANCE).powf(-WHITENING / 2.0));
        Ok(eigen.vectors * scales)
    }

    /// Fails unless this could have come from a table of this width and these classes.
    pub(super) fn check(&self, columns: usize, classes: usize) -> Result<()> {
        let require = |holds, reason| ensure::well_formed("tensor of a forest", holds, reason);
        let Self { cuts, base, ratios, weights } = self;
        require((1..MAX_WIDE_ORDER).contains(&cuts.len()), "its order is out of range")?;
        let fits = |cut: &Cut| cut.column < columns && (0.0..=1.0).contains(&cut.share);
        require(cuts.iter().all(fits), "a cut's column or share is out of range")?;
        let shaped =
            [ratios.dim(), weights.dim()] == [cuts.len(), classes].map(|n| (n, base.len()));
        require(shaped && !base.is_empty(), "its factors or weights are of the wrong shape")?;
        let peaks = ratios.fold_axis(Axis(0), 1.0, |peak, ratio| peak * ratio.max(1.0));
        let normalised =
            base.iter().zip(peaks).all(|(base, peak)| (base * peak - 1.0).abs() < 1e-3);
        require(
            normalised && ratios.iter().all(|&ratio| ratio > 0.0),
            "its factors are not normalised",
        )?;
        require(weights.iter().all(|weight| weight.abs() < 1e20), "a weight is out of range")
    }
}

fn odds(chance: f32) -> f32 {
    chance / (1.0 - chance)
}

/// Shares each cell among the components by their densities there, and returns each component's new
/// chances. Its `start` counts as one more row, which keeps a component that wins no cell defined.
fn sweep(chances: &Array2<f32>, start: &Array2<f32>, cells: &[u64]) -> Array2<f32> {
    let log_odds = chances.mapv(|chance| odds(chance).ln());
    let of_nearest = chances.mapv(|chance| (1.0 - chance).ln()).sum_axis(Axis(0)).to_vec();
    let mut densities = Vec::new();
    fold_far_modes(cells, (&of_nearest, &log_odds), (0.0, |sum, term| sum + term), &mut densities);
    // A component's counts lie together, as most cells go to one component alone.
    let (modes, rank) = start.dim();
    let (mut far, mut sizes) = (Vec::from_iter(start.t().iter().copied()), vec![1.0; rank]);
    for (densities, &cell) in densities.chunks_exact_mut(rank).zip(cells) {
        let most = densities.iter().fold(f32::MIN, |most, &log| most.max(log));
        for log in &mut *densities {
            *log = if *log - most > NEGLIGIBLE_LOG { (*log - most).exp() } else { 0.0 };
        }
        let total: f32 = densities.iter().sum();
        let bins: [f32; 64] = std::array::from_fn(|mode| f32::from(cell >> mode & 1 == 1));
        for (component, density) in densities.iter().enumerate().filter(|pair| *pair.1 > 0.0) {
            let (share, counts) = (density / total, &mut far[component * modes..][..modes]);
            sizes[component] += share;
            counts.iter_mut().zip(&bins).for_each(|(count, bin)| *count += share * bin);
        }
    }
    Array2::from_shape_fn((modes, rank), |(mode, at)| far[at * modes + mode] / sizes[at])
}
