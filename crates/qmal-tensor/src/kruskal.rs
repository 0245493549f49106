//! A tensor as a weighted sum of outer products.

use ndarray::{Array1, Array2, ArrayD, ArrayView1, ArrayView2, Axis};
use qmal_core::{Error, Result, ensure};
use qmal_runtime::MemoryBudget;
use serde::{Deserialize, Serialize};

use crate::items_per_thread;
use crate::mttkrp::Occupied;
use crate::tensor::{DenseTensor, check_shape, ensure_count};

/// The most components that a decomposition may have.
pub const MAX_RANK: usize = 2048;

/// A way to measure a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Norm {
    /// The sum of magnitudes.
    One,
    /// The root of the sum of squares.
    Two,
}

/// The tensor `X[i, j, ...] = sum over r of weights[r] A[i, r] B[j, r] ...`, with one factor matrix
/// `A`, `B`, ... for each mode.
///
/// ```
/// use ndarray::array;
/// use qmal_tensor::{Kruskal, Norm};
///
/// let model = Kruskal::new(array![2.0], vec![array![[1.0], [3.0]], array![[5.0]]])?;
/// assert_eq!(model.normalised(Norm::One).weights(), array![40.0]);
/// assert_eq!(model.to_dense(Default::default())?.array()[[1, 0]], 30.0);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Kruskal {
    pub(crate) weights: Array1<f64>,
    pub(crate) factors: Vec<Array2<f64>>,
}

#[derive(Deserialize)]
struct Unchecked {
    weights: Array1<f64>,
    factors: Vec<Array2<f64>>,
}

impl TryFrom<Unchecked> for Kruskal {
    type Error = Error;

    fn try_from(stored: Unchecked) -> Result<Self> {
        Self::new(stored.weights, stored.factors)
    }
}

impl Kruskal {
    /// Takes finite weights, and finite factors with a column for each weight.
    pub fn new(weights: Array1<f64>, factors: Vec<Array2<f64>>) -> Result<Self> {
        let shape: Vec<_> = factors.iter().map(Array2::nrows).collect();
        check_shape(&shape)?;
        check_factors(&factors, &shape, weights.len())?;
        let finite = weights.iter().all(|weight| weight.is_finite());
        ensure::well_formed("Kruskal tensor", finite, "a weight is not finite")?;
        Ok(Self { weights, factors })
    }

    /// The weight of each component.
    pub fn weights(&self) -> ArrayView1<'_, f64> {
        self.weights.view()
    }

    /// For each mode, a matrix with a row for each index and a column for each component.
    pub fn factors(&self) -> &[Array2<f64>] {
        &self.factors
    }

    /// The weights and the factors.
    pub fn into_parts(self) -> (Array1<f64>, Vec<Array2<f64>>) {
        (self.weights, self.factors)
    }

    /// The number of components.
    pub fn rank(&self) -> usize {
        self.weights.len()
    }

    /// The size of each mode.
    pub fn shape(&self) -> Vec<usize> {
        self.factors.iter().map(Array2::nrows).collect()
    }

    /// The same tensor with columns of norm 1 (or of zeros), in descending order of weight.
    ///
    /// Columns whose entry of largest magnitude is negative are negated in pairs, from the first
    /// mode on; an odd one out stays negative.
    #[must_use]
    pub fn normalised(&self, norm: Norm) -> Self {
        let factors: Vec<_> = self.factors.iter().map(|factor| factor.view()).collect();
        Self::arranged(self.weights.clone(), &factors, &Occupied::all(&self.shape()), norm)
    }

    /// Every cell, at a cost of cells x order x rank.
    pub fn to_dense(&self, budget: MemoryBudget) -> Result<DenseTensor> {
        let shape = self.shape();
        let bytes = shape.iter().fold(8, |bytes: u128, &size| bytes.saturating_mul(size as u128));
        budget.require("the dense form of the tensor", bytes)?;
        DenseTensor::new(ArrayD::from_shape_fn(shape, |cell| {
            let term = |(component, &weight): (usize, &f64)| {
                let modes = self.factors.iter().enumerate();
                modes.fold(weight, |term, (mode, factor)| term * factor[[cell[mode], component]])
            };
            self.weights.iter().enumerate().map(term).sum::<f64>()
        }))
    }

    /// [`Kruskal::normalised`], from the `occupied` rows of the factors. The others are zeros.
    pub(crate) fn arranged(
        mut weights: Array1<f64>,
        factors: &[ArrayView2<'_, f64>],
        occupied: &Occupied,
        norm: Norm,
    ) -> Self {
        let (mut scales, mut peaks): (Vec<_>, Vec<_>) = factors
            .iter()
            .map(|&factor| (column_norms(factor, norm), column_peaks(factor)))
            .unzip();
        for scale in &mut scales {
            weights *= &*scale;
            scale.mapv_inplace(reciprocal_or_zero);
        }
        for (component, weight) in weights.iter_mut().enumerate() {
            scales[0][component] *= weight.signum();
            peaks[0][component] *= weight.signum();
            *weight = weight.abs();
            let negative: Vec<_> =
                (0..factors.len()).filter(|&mode| peaks[mode][component] < 0.0).collect();
            negative.chunks_exact(2).flatten().for_each(|&mode| scales[mode][component] *= -1.0);
        }
        let mut order: Vec<_> = (0..weights.len()).collect();
        order.sort_by(|&first, &second| weights[second].total_cmp(&weights[first]));
        let factors = factors.iter().zip(&scales).enumerate().map(|(mode, (&factor, scales))| {
            let columns: Vec<_> = order.iter().map(|&column| (column, scales[column])).collect();
            occupied.expand_with(mode, factor, &|row, whole| {
                for (entry, &(column, scale)) in whole.iter_mut().zip(&columns) {
                    *entry = row[column] * scale;
                }
            })
        });
        let factors = factors.collect();
        Self { weights: order.iter().map(|&component| weights[component]).collect(), factors }
    }
}

/// There is one finite matrix of `rank` columns for each mode of `shape`.
pub(crate) fn check_factors(factors: &[Array2<f64>], shape: &[usize], rank: usize) -> Result<()> {
    ensure_count("the rank", rank, MAX_RANK)?;
    ensure::length("factors", shape.len(), factors.len())?;
    factors.iter().zip(shape).try_for_each(|(factor, &size)| {
        ensure::length("rows in a factor", size, factor.nrows())?;
        ensure::length("columns in a factor", rank, factor.ncols())?;
        let finite = factor.fold(true, |finite, entry| finite & entry.is_finite());
        ensure::well_formed("factor", finite, "an entry is not finite")
    })
}

pub(crate) fn column_norms(factor: ArrayView2<'_, f64>, norm: Norm) -> Array1<f64> {
    let add = |sum, more| sum + more;
    match norm {
        Norm::One => fold_columns(factor, f64::abs, add),
        Norm::Two => fold_columns(factor, |entry| entry * entry, add).mapv_into(f64::sqrt),
    }
}

/// Each column's entry of largest magnitude.
fn column_peaks(factor: ArrayView2<'_, f64>) -> Array1<f64> {
    let larger = |peak: f64, entry: f64| if entry.abs() > peak.abs() { entry } else { peak };
    fold_columns(factor, |entry| entry, larger)
}

/// Joins the terms of each column's entries, starting from 0.
fn fold_columns(
    factor: ArrayView2<'_, f64>,
    term: impl Fn(f64) -> f64 + Copy + Sync,
    join: impl Fn(f64, f64) -> f64 + Copy + Sync,
) -> Array1<f64> {
    if factor.nrows() <= items_per_thread(factor.ncols()) {
        return factor.fold_axis(Axis(0), 0.0, |&folded, &entry| join(folded, term(entry)));
    }
    let (top, bottom) = factor.split_at(Axis(0), factor.nrows() / 2);
    let (mut folded, rest) =
        rayon::join(|| fold_columns(top, term, join), || fold_columns(bottom, term, join));
    folded.zip_mut_with(&rest, |folded, &rest| *folded = join(*folded, rest));
    folded
}

/// What scales a column of this norm to norm 1; a column of zeros stays one.
pub(crate) fn reciprocal_or_zero(norm: f64) -> f64 {
    if norm.is_normal() { norm.recip() } else { 0.0 }
}
