//! Undersampling by k-means.

use qmal_core::{Context, Dataset, Features, Resampled, Resampler, Result};
use qmal_learn::clustering::KMeans;
use qmal_learn::pair_cells;
use serde::{Deserialize, Serialize};

use super::rows::{Class, ClassRows};

/// Replaces each class that is too large by the centres of as many [`KMeans`] clusters as it may have
/// rows. They come after the other rows. A class with fewer distinct rows than that keeps each of
/// them, and some of their copies.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Context, Dataset, Resampler};
/// use qmal_features::Centroids;
///
/// let data = Dataset::labelled(array![[0.0], [1.0], [5.0], [9.0]], [0, 0, 0, 1])?;
/// let resampled = Centroids::default().resample(&data, &Context::default())?;
/// assert_eq!(resampled.data.features().stored_values(), [9.0, 2.0]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Centroids {
    /// Each class is cut until the smallest is this share of it; 1 by default.
    pub ratio: f64,
    /// Whether each centre is replaced by the nearest row of its cluster, so that 0/1 columns stay
    /// 0/1. Not by default: they become shares.
    pub real_rows: bool,
}

impl Default for Centroids {
    fn default() -> Self {
        Self { ratio: 1.0, real_rows: false }
    }
}

impl Resampler for Centroids {
    fn resample(&self, data: &Dataset, context: &Context) -> Result<Resampled> {
        let data = &data.clone().widened(context.budget())?;
        let (by_class, mut notes) = (ClassRows::of_complete(data)?, Vec::new());
        let (classes, target) = by_class.exceeding(self.ratio)?;
        let mut sources = by_class.others(classes.iter().flat_map(|class| &class.rows).copied());
        let mut features = data.features().select_rows(&sources);
        for class in classes {
            let (rows, centres) =
                self.summarise(data, class, target, &mut notes, &context.nth(class.number))?;
            features = features.stack(&centres)?;
            sources.extend(rows);
        }
        Ok(Resampled::new("centroids", by_class.derived(&sources, features)?, notes))
    }
}

impl Centroids {
    /// The `target` rows that stand for a class, and their features.
    fn summarise(
        &self,
        data: &Dataset,
        class: &Class<'_>,
        target: usize,
        notes: &mut Vec<String>,
        context: &Context,
    ) -> Result<(Vec<usize>, Features)> {
        let members = data.features().select_rows(&class.rows);
        let weights: Vec<_> = class.rows.iter().map(|&row| data.weight(row)).collect();
        let clusters = KMeans::new(target).fit(&members, &weights, context)?;
        let found = clusters.centres.nrows();

        let mut nearest: Vec<Option<(f64, usize)>> = vec![None; found];
        for (member, &cluster) in clusters.cluster_of.iter().enumerate() {
            let cells = pair_cells(members.row(member), clusters.centres.row(cluster));
            let distance: f64 = cells.map(|(_, own, centre)| (own - centre).powi(2)).sum();
            if nearest[cluster].is_none_or(|(least, _)| distance < least) {
                nearest[cluster] = Some((distance, member));
            }
        }
        let mut chosen: Vec<_> = nearest.iter().flatten().map(|&(_, member)| member).collect();
        if found < target {
            notes.push(format!(
                "`{}` has only {found} distinct rows, so some stay twice",
                class.name
            ));
            let is_copy = |&member: &usize| chosen[clusters.cluster_of[member]] != member;
            let copies: Vec<_> = (0..members.nrows()).filter(is_copy).collect();
            let (wanted, mut rng) = (target - found, context.seed().child("copies").rng());
            chosen.extend(rand::seq::IndexedRandom::sample(&copies[..], &mut rng, wanted));
        }
        let is_real = self.real_rows || found < target;
        let features = if is_real { members.select_rows(&chosen) } else { clusters.centres };
        Ok((chosen.into_iter().map(|member| class.rows[member]).collect(), features))
    }
}
