//! The rows to label first, when none has a label.

use std::cmp::Reverse;

use ndarray::{Array2, Axis};
use qmal_core::{Context, Error, Features, Result};
use qmal_learn::clustering::KMeans;
use qmal_linalg::symmetric_eigen;
use rand::seq::index;
use rayon::prelude::*;

use super::Decomposed;
use super::cuts::{Cutter, POOL_ROWS, sample};
use crate::cp::gram::product;
use crate::rfot::Rfot;
use crate::rfot::columns::Columns;

/// The tensors whose loadings place the rows.
const TENSORS: usize = 12;
/// The principal components of those loadings that are clustered.
const DIMENSIONS: usize = 48;
/// The distinct rows that are considered: so many for each one chosen, but at least the second.
const CANDIDATES_PER_CHOICE: usize = 5;
const LEAST_CANDIDATES: usize = 10_000;
/// The most rounds of k-means.
const ROUNDS: usize = 10;

impl Rfot {
    /// Chooses `count` rows to label first, the one that stands for most rows first. No two are
    /// equal, so there are fewer if the distinct rows run out. A missing cell counts as below every number.
    ///
    /// It decomposes wide tensors without any label, clusters the rows' loadings by k-means, and
    /// takes the row nearest each centre. It copies the table once, and then works on a sample whose
    /// size depends on `count` alone.
    ///
    /// ```
    /// use qmal_tensor::rfot::Rfot;
    ///
    /// // Ninety rows of one kind, and ten of another.
    /// let value = |(row, column): (usize, usize)| f64::from(row / 90 == column % 2);
    /// let rows = ndarray::Array2::from_shape_fn((100, 4), value).into();
    /// assert_eq!(Rfot::representatives(&rows, 2, &Default::default())?, [0, 90]);
    /// # Ok::<(), qmal_core::Error>(())
    /// ```
    pub fn representatives(
        features: &Features,
        count: usize,
        context: &Context,
    ) -> Result<Vec<usize>> {
        let features = features.map(|_, value| if value.is_finite() { value } else { f64::MIN });
        if count == 0 {
            return Ok(Vec::new());
        }
        let context = &context.child("representatives");
        let distinct = features.distinct_rows();
        let mut copies = vec![0_usize; distinct.first.len()];
        distinct.group_of.iter().for_each(|&group| copies[group] += 1);
        let most = count.saturating_mul(CANDIDATES_PER_CHOICE).max(LEAST_CANDIDATES);
        let mut rng = context.seed().rng();
        let mut groups = index::sample(&mut rng, copies.len(), most.min(copies.len())).into_vec();
        groups.sort_by_key(|&group| (Reverse(copies[group]), group));
        let rows: Vec<_> = groups.iter().map(|&group| distinct.first[group]).collect();
        if rows.len() <= count {
            return Ok(rows);
        }

        let places = places(features.select_rows(&rows), context)?;
        let weights: Vec<_> = groups.iter().map(|&group| copies[group] as f64).collect();
        let k_means = KMeans { max_rounds: ROUNDS, ..KMeans::new(count) };
        let clusters = k_means.fit(&places.clone().into(), &weights, context)?;
        // For each cluster: the rows that it stands for, and its most central one's distance and place.
        let mut found = vec![(0.0, f64::INFINITY, 0); clusters.centres.nrows()];
        for (at, (&cluster, place)) in
            clusters.cluster_of.iter().zip(places.outer_iter()).enumerate()
        {
            let (centre, (size, least, central)) =
                (clusters.centres.row(cluster), &mut found[cluster]);
            let distance =
                place.indexed_iter().map(|(axis, value)| (value - centre.get(axis)).powi(2)).sum();
            *size += weights[at];
            if distance < *least {
                (*least, *central) = (distance, at);
            }
        }
        found.sort_by(|left, right| right.0.total_cmp(&left.0));
        // Rows that no cut tells apart share a cluster, so some more may be needed.
        let mut is_taken = vec![false; rows.len()];
        let ranked = found.iter().map(|&(.., central)| central).chain(0..rows.len());
        let fresh = ranked.filter(|&at| !std::mem::replace(&mut is_taken[at], true));
        Ok(fresh.take(count).map(|at| rows[at]).collect())
    }
}

/// The leading principal components of the rows' loadings.
fn places(rows: Features, context: &Context) -> Result<Array2<f64>> {
    let rfot = Rfot::default();
    let bytes = rows.nrows() as u128 * (2 * TENSORS * rfot.rank.end() * size_of::<f64>()) as u128;
    context.budget().require("the loadings of the rows to choose from", bytes)?;
    let pool = sample(&rows, POOL_ROWS, &mut context.seed().child("pool").rng());
    let (pool, rows) = (Columns::new(pool, context)?, Columns::new(rows, context)?);
    // With no label to go by, a column is as useful as it is often filled.
    let filled = |column| pool.non_zeros(column).len().min(pool.features().nrows() / 2) as f64;
    let usefulness: Vec<_> = (0..rows.features().ncols()).map(filled).collect();
    let cutter = Cutter::new(&pool, &usefulness, context)?.ok_or(Error::NoFeatures)?;
    let decompose = |number| {
        Decomposed::new(&rfot, &cutter, &pool, &rows, &context.child("tensors").nth(number))
    };
    let decomposed = (0..TENSORS).into_par_iter().map(decompose).collect::<Result<Vec<_>>>()?;
    let mut loadings = Decomposed::joined(&decomposed)?;
    loadings -= &(loadings.sum_axis(Axis(0)) / loadings.nrows() as f64);
    let eigen =
        symmetric_eigen(product(loadings.t(), loadings.view())?.view()).map_err(Error::other)?;
    let first = loadings.ncols().saturating_sub(DIMENSIONS);
    product(loadings.view(), eigen.vectors.slice(ndarray::s![.., first..]))
}
