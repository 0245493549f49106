//! Mean shift on a line, with a flat window.

use std::ops::Range;

use qmal_core::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Points;

/// The share of the points that sets the bandwidth when the first share gives 0.
const WIDER_SHARE: f64 = 0.3;
/// A window has arrived when it moves by no more than this share of the bandwidth.
const ARRIVAL: f64 = 1e-3;
const MAX_STEPS: usize = 300;

/// The parameters of mean shift: windows move to the mean of the points within them until they
/// rest, and each resting place that is not within a bandwidth of a fuller one is a cluster.
///
/// The bandwidth is the mean distance from a point to its k-th nearest, itself included. Where
/// repeated values make that 0, even with k at 30% of the points, each distinct value is a cluster.
/// A window's step costs two binary searches.
///
/// ```
/// use qmal_learn::clustering::{MeanShift, Points};
///
/// let points = Points::new([1.0, 1.1, 1.2, 7.0, 7.1, 7.2, 7.3])?;
/// let modes = MeanShift { neighbour_share: 0.6 }.fit(&points)?;
/// assert_eq!([1.1, 6.0].map(|value| modes.label(value)), [1, 0]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MeanShift {
    /// k, as a share of the points; 0.1 by default.
    pub neighbour_share: f64,
}

impl Default for MeanShift {
    fn default() -> Self {
        Self { neighbour_share: 0.1 }
    }
}

/// The clusters that [`MeanShift`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Modes {
    /// The radius of a window.
    pub bandwidth: f64,
    /// The clusters' centres, that of the fullest window first.
    pub centres: Vec<f64>,
}

impl Modes {
    /// The position of the centre nearest to `value`.
    pub fn label(&self, value: f64) -> usize {
        let distance = |at: &usize| (self.centres[*at] - value).abs();
        (0..self.centres.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
    }
}

impl MeanShift {
    /// Fails if a parameter is outside its range.
    pub fn check(&self) -> Result<()> {
        ensure::share("neighbour_share", self.neighbour_share)
    }

    /// Finds the clusters.
    pub fn fit(&self, points: &Points) -> Result<Modes> {
        self.check()?;
        let mut bandwidths =
            [self.neighbour_share, WIDER_SHARE].into_iter().map(|share| bandwidth(points, share));
        let bandwidth = bandwidths.find(|&bandwidth| bandwidth > 0.0).unwrap_or(0.0);

        let rest = |seed| come_to_rest(points, seed, bandwidth);
        let mut resting: Vec<_> = seeds(points, bandwidth).into_iter().filter_map(rest).collect();
        resting.sort_unstable_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
        let mut centres: Vec<f64> = Vec::new();
        for (_, centre) in resting {
            if centres.iter().all(|kept| (kept - centre).abs() > bandwidth) {
                centres.push(centre);
            }
        }
        Ok(Modes { bandwidth, centres })
    }
}

fn bandwidth(points: &Points, share: f64) -> f64 {
    let count = points.count();
    let neighbours = ((count as f64 * share) as usize).max(1);
    // A value's nearest points are consecutive, and begin no earlier than a lower value's.
    let mut first = 0;
    let mut reach = |value: f64| {
        let mut limit = count - neighbours;
        while first < limit {
            let middle = first.midpoint(limit);
            if value - points.nth(middle) > points.nth(middle + neighbours) - value {
                first = middle + 1;
            } else {
                limit = middle;
            }
        }
        (value - points.nth(first)).max(points.nth(first + neighbours - 1) - value)
    };
    let weighted = points.weighted(points.all());
    weighted.map(|(value, copies)| copies * reach(value)).sum::<f64>() / count as f64
}

/// The multiples of the bandwidth that are nearest to some point, if they are fewer than the points.
fn seeds(points: &Points, bandwidth: f64) -> Vec<f64> {
    let on_grid = |value: &f64| (value / bandwidth).round_ties_even() * bandwidth;
    let mut seeds: Vec<_> = points.values().iter().map(on_grid).collect();
    seeds.dedup();
    let on_a_coarser_grid = seeds.len() < points.count() && seeds.iter().all(|at| at.is_finite());
    if on_a_coarser_grid { seeds } else { points.values().to_vec() }
}

/// The number of points in a window's last place, and their mean.
fn come_to_rest(points: &Points, mut centre: f64, bandwidth: f64) -> Option<(usize, f64)> {
    let mut count = 0;
    for _ in 0..MAX_STEPS {
        let window = Some(within(points, centre, bandwidth)).filter(|span| !span.is_empty())?;
        count = points.count_in(window.clone());
        let before = std::mem::replace(&mut centre, points.mean_in(window));
        if (centre - before).abs() <= ARRIVAL * bandwidth {
            break;
        }
    }
    Some((count, centre))
}

fn within(points: &Points, centre: f64, radius: f64) -> Range<usize> {
    let values = points.values();
    values.partition_point(|value| centre - value > radius)
        ..values.partition_point(|value| value - centre <= radius)
}
