//! k-means on rows of any width.

use ndarray::Array2;
use qmal_core::{Context, DistinctRows, Features, Result, SparseMatrix, ensure};
use rand::RngExt;

use crate::neighbours::{Neighbour, Points, Queries};

/// Each round of seeding adds this share of the centres that there are, and at least one.
const SEEDING_GROWTH: f64 = 0.125;

/// Lloyd's algorithm, from centres drawn in proportion to their squared distance from earlier ones,
/// as in k-means++ but in growing batches.
///
/// Equal rows are merged. A round costs one [nearest-neighbour search](crate::neighbours) of the
/// centres, so no table of rows x centres is held. Sparse rows give sparse centres.
///
/// ```
/// use ndarray::array;
/// use qmal_core::Context;
/// use qmal_learn::clustering::KMeans;
///
/// let rows = array![[0.0], [2.0], [50.0], [52.0]].into();
/// let clusters = KMeans::new(2).fit(&rows, &[1.0; 4], &Context::default())?;
/// assert_eq!(clusters.centres.row(clusters.cluster_of[3]).get(0), 51.0);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KMeans {
    /// The number of clusters. There are fewer if there are fewer distinct rows.
    pub clusters: usize,
    /// The most rounds; 300 by default.
    pub max_rounds: usize,
    /// It stops once a round lowers the inertia by at most this share; 0.0001 by default.
    pub tolerance: f64,
}

/// What [`KMeans`] found. No cluster is empty, and each centre is the weighted mean of its rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clusters {
    /// A row for each cluster.
    pub centres: Features,
    /// Each row's cluster.
    pub cluster_of: Vec<usize>,
    /// The number of rounds.
    pub rounds: usize,
}

impl KMeans {
    /// This many clusters, with the default limits.
    pub fn new(clusters: usize) -> Self {
        Self { clusters, max_rounds: 300, tolerance: 1e-4 }
    }

    /// Clusters finite `rows`, each of which has a weight above 0.
    pub fn fit(&self, rows: &Features, weights: &[f64], context: &Context) -> Result<Clusters> {
        ensure::at_least("the number of clusters", self.clusters, 1)?;
        ensure::at_least("the number of rounds", self.max_rounds, 1)?;
        ensure::non_negative("the tolerance", self.tolerance)?;
        ensure::length("weights", rows.nrows(), weights.len())?;
        weights.iter().try_for_each(|&weight| ensure::positive("a row's weight", weight))?;
        rows.check_complete(rows.ncols())?;
        let DistinctRows { first, group_of } = rows.distinct_rows();
        let points = rows.select_rows(&first);
        if first.len() <= self.clusters {
            return Ok(Clusters { centres: points, cluster_of: group_of, rounds: 0 });
        }
        let mut merged = vec![0.0; first.len()];
        group_of.iter().zip(weights).for_each(|(&point, weight)| merged[point] += weight);
        let task = context.task("k-means", self.max_rounds);
        let cloud = WeightedRows {
            queries: Queries::new(points.clone()),
            points,
            weights: merged,
            context: context.clone(),
        };

        let mut nearest = cloud.seed(self.clusters)?;
        let (mut inertia, mut rounds) = (f64::INFINITY, 0);
        loop {
            let members = members(&mut nearest, self.clusters);
            let centres = cloud.means(&members)?;
            centres.check_complete(rows.ncols())?;
            let before = std::mem::replace(&mut inertia, cloud.costs(&nearest).sum());
            rounds += 1;
            task.advance(1)?;
            let has_fallen = before - inertia > self.tolerance * inertia;
            if !has_fallen || rounds == self.max_rounds {
                let cluster_of = group_of.iter().map(|&point| nearest[point].row).collect();
                return Ok(Clusters { centres, cluster_of, rounds });
            }
            nearest = cloud.nearest(centres)?;
        }
    }
}

/// Distinct rows with their weights.
struct WeightedRows {
    points: Features,
    queries: Queries,
    weights: Vec<f64>,
    context: Context,
}

impl WeightedRows {
    fn nearest(&self, centres: Features) -> Result<Vec<Neighbour>> {
        let found = Points::new(centres, &self.context)?.search(&self.queries, 1, &self.context)?;
        Ok(found.into_iter().collect())
    }

    fn costs(&self, nearest: &[Neighbour]) -> impl Iterator<Item = f64> {
        nearest.iter().zip(&self.weights).map(|(centre, weight)| weight * centre.squared_distance)
    }

    /// Draws `count` points as centres, and returns each point's nearest.
    fn seed(&self, count: usize) -> Result<Vec<Neighbour>> {
        let mut rng = self.context.seed().child("k-means").rng();
        let mut nearest = vec![Neighbour { row: 0, squared_distance: 1.0 }; self.weights.len()];
        let mut drawn = 0;
        while drawn < count {
            let batch = ((drawn as f64 * SEEDING_GROWTH) as usize).clamp(1, count - drawn);
            // The earliest of exponential clocks are a weighted draw without replacement.
            let clock =
                |(point, cost): (usize, f64)| (-(1.0 - rng.random::<f64>()).ln() / cost, point);
            let mut clocks: Vec<_> = self.costs(&nearest).enumerate().map(clock).collect();
            clocks.select_nth_unstable_by(batch, |left, right| left.0.total_cmp(&right.0));
            let chosen: Vec<_> = clocks[..batch].iter().map(|clock| clock.1).collect();
            let found = self.nearest(self.points.select_rows(&chosen))?;
            for (held, found) in nearest.iter_mut().zip(found) {
                if drawn == 0 || found.squared_distance < held.squared_distance {
                    *held = Neighbour { row: drawn + found.row, ..found };
                }
            }
            drawn += batch;
        }
        Ok(nearest)
    }

    fn means(&self, members: &[Vec<usize>]) -> Result<Features> {
        let width = self.points.ncols();
        let terms = |points: &[usize], add: &mut dyn FnMut(usize, f64)| {
            for &point in points {
                let cells = self.points.row(point).non_zeros();
                cells.for_each(|(column, value)| add(column, self.weights[point] * value));
            }
            points.iter().map(|&point| self.weights[point]).sum::<f64>()
        };
        if self.points.as_dense().is_some() {
            let mut centres = Array2::zeros((members.len(), width));
            for (mut centre, points) in centres.outer_iter_mut().zip(members) {
                let total = terms(points, &mut |column, term| centre[column] += term);
                centre /= total;
            }
            return Ok(centres.into());
        }
        let (mut centres, mut cells) = (SparseMatrix::new(width), Vec::new());
        for points in members {
            cells.clear();
            let total = terms(points, &mut |column, term| cells.push((column, term)));
            cells.sort_by_key(|cell| cell.0);
            let mean = |terms: &[(usize, f64)]| {
                (terms[0].0, terms.iter().map(|term| term.1).sum::<f64>() / total)
            };
            centres.push_row(cells.chunk_by(|left, right| left.0 == right.0).map(mean))?;
        }
        Ok(centres.into())
    }
}

/// The points of each cluster. An empty one first takes the farthest point that another can spare.
fn members(nearest: &mut [Neighbour], clusters: usize) -> Vec<Vec<usize>> {
    let mut sizes = vec![0; clusters];
    nearest.iter().for_each(|centre| sizes[centre.row] += 1);
    let mut empty: Vec<_> = (0..clusters).filter(|&cluster| sizes[cluster] == 0).collect();
    if !empty.is_empty() {
        let mut farthest: Vec<_> = nearest.iter_mut().collect();
        farthest.sort_by(|left, right| right.squared_distance.total_cmp(&left.squared_distance));
        for centre in farthest {
            if sizes[centre.row] > 1
                && let Some(row) = empty.pop()
            {
                sizes[centre.row] -= 1;
                *centre = Neighbour { row, squared_distance: 0.0 };
            }
        }
    }
    let mut members = vec![Vec::new(); clusters];
    nearest.iter().enumerate().for_each(|(point, centre)| members[centre.row].push(point));
    members
}
