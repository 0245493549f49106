//! Bringing every column to a range of length 1.

use qmal_core::{
    Column, Context, Dataset, Error, Features, Result, Transform, Transformer, ensure,
};
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::distribution::{Distribution, Values};

/// A column of more distinct values is described by about this many, and interpolated between them.
const MOST_KNOTS: f64 = 256.0;
/// A cluster has at least this share of a column's weight, and this many of its distinct values.
const CLUSTER_SHARE: f64 = 0.05;
const CLUSTER_VALUES: f64 = 5.0;
/// In a column of codes or small counts, some value other than 0 has more than this share of the
/// weight. Its ties set it apart already, and the distances between codes mean little.
const CODE_SHARE: f64 = 0.1;
/// Ranks also spread a cluster's thin edges out, so a gap needs more than its own share to stay as wide.
const GAP_FACTOR: f64 = 2.0;

/// Maps each column to a range of length 1, and leaves 0/1 columns alone.
///
/// 0 always stays 0, so sparse features stay sparse: a column without negative values lands in
/// `[0, 1]`. Values past the training range count as its ends. Fitting costs a sort of each column.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Context, Dataset, Transform, Transformer};
/// use qmal_features::Scaler;
///
/// let (data, context) = (Dataset::new(array![[10.0], [20.0], [9e9]]), Context::default());
/// let scaled = Scaler::Quantile.fit(&data, &context)?.transform(data.features(), &context)?;
/// assert_eq!(scaled.stored_values(), [0.0, 0.5, 1.0]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Scaler {
    /// A value becomes its mid-rank among the training values, so heavy tails do not crowd the rest.
    ///
    /// Ranks would close the gap between two clusters. So a gap that is wider than the nearest 5% of
    /// the values on each side stays open. Beside ranks from 0 to 1, it gets twice its share of the
    /// range of the middle 90%.
    #[default]
    Quantile,
    /// A straight line from the least training value to the greatest.
    MinMax,
    /// Every column is left alone.
    None,
}

qmal_core::choices!(Scaler, "the scaler");

/// A fitted [`Scaler`].
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    /// One for each column; `None` leaves it alone.
    pub(crate) curves: Vec<Option<Curve>>,
}

/// A piecewise linear function through `(input, output)` knots, flat past its ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<(f64, f64)>")]
pub(crate) struct Curve(Vec<(f64, f64)>);

impl Transformer for Scaler {
    type Fitted = Scaling;

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Scaling> {
        if *self == Self::None {
            return Ok(Scaling { curves: vec![None; data.ncols()] });
        }
        let curves = Values::of_columns(data, context, |values| self.curve(&values.sorted()))?;
        Ok(Scaling { curves })
    }
}

impl Scaler {
    fn curve(self, column: &Distribution) -> Option<Curve> {
        let values = &column.weighted_values;
        if values.iter().all(|&(value, _)| value == 0.0 || value == 1.0) {
            return None;
        }
        // A constant has no range to scale. It becomes 1 and any other value 0, so that a change shows.
        if let [(value, _)] = values[..] {
            let knots = [(value.next_down(), 0.0), (value, 1.0), (value.next_up(), 0.0)];
            return Some(Curve(knots.into_iter().filter(|knot| knot.0.is_finite()).collect()));
        }
        let mut knots = mid_ranks(column);
        if self == Self::Quantile {
            keep_gaps(&mut knots, column);
        }
        let (first, last) = (knots[0], knots[knots.len() - 1]);
        let span = (last.1 - first.1).max(f64::MIN_POSITIVE);
        knots.iter_mut().for_each(|knot| knot.1 = (knot.1 - first.1) / span);
        if self == Self::MinMax {
            knots.retain(|knot| knot.0 == first.0 || knot.0 == last.0);
        } else if knots.len() as f64 > MOST_KNOTS {
            // The first knot of each step of the output; only the last knot is on the top step.
            knots.dedup_by_key(|knot| (knot.1 * MOST_KNOTS) as usize);
        }
        // There was room for every distinct value.
        knots.shrink_to_fit();
        let mut curve = Curve(knots);
        let at_zero = curve.at(0.0);
        curve.0.iter_mut().for_each(|knot| knot.1 -= at_zero);
        Some(curve)
    }
}

fn mid_ranks(column: &Distribution) -> Vec<(f64, f64)> {
    let weights = column.weighted_values.iter().map(|&(_, weight)| weight);
    let mid_rank = |((value, so_far), weight): ((f64, f64), f64)| (value, so_far - weight / 2.0);
    column.cumulative().zip(weights).map(mid_rank).collect()
}

/// Moves the mid-ranks apart wherever two neighbouring values belong to different clusters.
fn keep_gaps(knots: &mut [(f64, f64)], column: &Distribution) {
    let so_far: Vec<_> = column.cumulative().map(|(_, weight)| weight).collect();
    let (values, total) = (&column.weighted_values, so_far[so_far.len() - 1]);
    if values.iter().any(|&(value, weight)| value != 0.0 && weight > CODE_SHARE * total) {
        return;
    }
    let cluster = total * CLUSTER_SHARE.max(CLUSTER_VALUES / values.len() as f64);
    let value_at = |weight: f64| {
        values[so_far.partition_point(|&below| below < weight).min(values.len() - 1)].0
    };
    let range = value_at((1.0 - CLUSTER_SHARE) * total) - value_at(CLUSTER_SHARE * total);
    let mut added = 0.0;
    for above in 1..values.len() {
        let ((low, low_weight), (high, high_weight)) = (values[above - 1], values[above]);
        let (gap, below) = (high - low, so_far[above - 1]);
        let missing = GAP_FACTOR * total * gap / range - (low_weight + high_weight) / 2.0;
        if missing > 0.0
            && missing.is_finite()
            && (cluster..=total - cluster).contains(&below)
            && gap > low - value_at(below - cluster)
            && gap > value_at(below + cluster) - high
        {
            added += missing;
        }
        knots[above].1 += added;
    }
}

impl Scaling {
    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        let knots: usize = self.curves.iter().flatten().map(|curve| curve.0.len() + 1).sum();
        size_of_val(&self.curves[..]) + size_of::<(f64, f64)>() * knots
    }

    /// The value of `column` that is scaled to `output`, or the nearest end of its training range.
    pub fn unscaled(&self, column: usize, output: f64) -> f64 {
        let Some(Some(Curve(knots))) = self.curves.get(column) else { return output };
        Curve(knots.iter().map(|&(input, output)| (output, input)).collect()).at(output)
    }
}

impl Curve {
    fn at(&self, input: f64) -> f64 {
        let knots = &self.0;
        match knots.partition_point(|knot| knot.0 <= input) {
            0 => knots[0].1,
            above if above == knots.len() => knots[above - 1].1,
            above => {
                let (left, right) = (knots[above - 1], knots[above]);
                // The distance between knots near the ends of f64 overflows, which can give NaN.
                let along = ((input - left.0) / (right.0 - left.0)).min(1.0);
                left.1 + along * (right.1 - left.1)
            }
        }
    }
}

impl TryFrom<Vec<(f64, f64)>> for Curve {
    type Error = Error;

    fn try_from(knots: Vec<(f64, f64)>) -> Result<Self> {
        let rises = !knots.is_empty() && knots.is_sorted_by(|left, right| left.0 < right.0);
        ensure::well_formed("scaling", rises, "a curve needs knots whose inputs ascend")?;
        Ok(Self(knots))
    }
}

impl Transform for Scaling {
    fn transform(&self, features: &Features, context: &Context) -> Result<Features> {
        features.check_complete(self.curves.len())?;
        if self.curves.iter().all(Option::is_none) {
            return Ok(features.clone());
        }
        features.require_new_values(context.budget())?;
        Ok(features.map(|column, value| match &self.curves[column] {
            Some(curve) if value != 0.0 => curve.at(value),
            _ => value,
        }))
    }

    fn columns(&self, input: &[Column]) -> Vec<Column> {
        input.to_vec()
    }
}
