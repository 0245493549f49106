//! Numbers as distinct values with multiplicities.

use std::ops::Range;

use qmal_core::{Error, Result, ensure};

/// One or more finite numbers, held as ascending distinct values and how often each occurs.
///
/// ```
/// use qmal_learn::clustering::Points;
///
/// let points = Points::new([2.0, 1.0, 2.0])?;
/// assert_eq!(points, Points::counted([(1.0, 1), (2.0, 2)])?);
/// assert_eq!((points.values(), points.count()), (&[1.0, 2.0][..], 3));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Points {
    values: Vec<f64>,
    /// How many points lie below each value, then how many there are in all.
    counts_below: Vec<usize>,
    /// The summed distance of those points from the least value.
    sums_below: Vec<f64>,
}

impl Points {
    /// Takes each number once. It costs a sort.
    pub fn new(values: impl IntoIterator<Item = f64>) -> Result<Self> {
        Self::counted(values.into_iter().map(|value| (value, 1)))
    }

    /// Takes `(value, multiplicity)` pairs in any order; a value may come more than once.
    pub fn counted(pairs: impl IntoIterator<Item = (f64, usize)>) -> Result<Self> {
        let mut pairs: Vec<_> = pairs.into_iter().filter(|&(_, count)| count > 0).collect();
        ensure::at_least("the number of points", pairs.len(), 1)?;
        // Squared distances must not overflow.
        if let Some((value, _)) = pairs.iter().find(|(value, _)| !(-1e100..=1e100).contains(value))
        {
            return Err(Error::parameter("a point", value, "a number from -1e100 to 1e100"));
        }
        pairs.sort_unstable_by(|left, right| left.0.total_cmp(&right.0));

        let mut points = Self { values: Vec::new(), counts_below: vec![0], sums_below: vec![0.0] };
        let (mut count, mut sum) = (0, 0.0);
        for equal in pairs.chunk_by(|left, right| left.0 == right.0) {
            let copies: usize = equal.iter().map(|&(_, count)| count).sum();
            count += copies;
            sum += copies as f64 * (equal[0].0 - pairs[0].0);
            points.values.push(equal[0].0);
            points.counts_below.push(count);
            points.sums_below.push(sum);
        }
        Ok(points)
    }

    /// The distinct values, ascending.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The number of points, copies included.
    pub fn count(&self) -> usize {
        self.count_in(self.all())
    }

    /// The mean squared distance from the mean.
    pub fn variance(&self) -> f64 {
        self.variance_in(self.all())
    }

    /// The positions of all the distinct values.
    pub(super) fn all(&self) -> Range<usize> {
        0..self.values.len()
    }

    /// The `(value, multiplicity)` pairs at these positions.
    pub(super) fn weighted(&self, span: Range<usize>) -> impl Iterator<Item = (f64, f64)> {
        span.map(|at| (self.values[at], self.count_in(at..at + 1) as f64))
    }

    pub(super) fn count_in(&self, span: Range<usize>) -> usize {
        self.counts_below[span.end] - self.counts_below[span.start]
    }

    /// The mean of a span that is not empty, in constant time.
    pub(super) fn mean_in(&self, span: Range<usize>) -> f64 {
        let sum = self.sums_below[span.end] - self.sums_below[span.start];
        let (least, greatest) = (self.values[span.start], self.values[span.end - 1]);
        (self.values[0] + sum / self.count_in(span) as f64).clamp(least, greatest)
    }

    pub(super) fn variance_in(&self, span: Range<usize>) -> f64 {
        let (mean, count) = (self.mean_in(span.clone()), self.count_in(span.clone()) as f64);
        self.weighted(span).map(|(value, copies)| copies * (value - mean).powi(2)).sum::<f64>()
            / count
    }

    /// The point of this rank, from 0, copies included.
    pub(super) fn nth(&self, rank: usize) -> f64 {
        self.values[self.counts_below.partition_point(|&below| below <= rank) - 1]
    }
}
