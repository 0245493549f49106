//! Mutual information of columns with the label and with each other.

use qmal_core::{Context, Dataset, Result, Supervised};
use rayon::prelude::*;

use crate::distribution::{Distribution, Values};

/// A column with more distinct values is cut at its quantiles into this many levels.
const MOST_LEVELS: usize = 16;
/// A column of few levels with its lists, and the scores that rank it.
const BYTES_PER_COLUMN: usize = 160;

/// The labelled rows, with each value replaced by a level.
pub(super) struct Levels {
    columns: Vec<DiscreteColumn>,
    labels: Vec<usize>,
    class_count: usize,
    weights: Vec<f64>,
}

#[derive(Clone)]
struct DiscreteColumn {
    /// The greatest value of each level but the last.
    tops: Vec<f64>,
    /// The rows whose value is not 0, with their levels.
    cells: Vec<(usize, u8)>,
}

impl DiscreteColumn {
    fn new(column: &Distribution) -> Self {
        let total = column.cumulative().last().map_or(0.0, |(_, total)| total);
        let mut tops: Vec<_> = column.cumulative().collect();
        if tops.len() > MOST_LEVELS {
            // Each level ends at the first value that reaches its quantile.
            let quantile = |so_far: f64| (so_far / total * MOST_LEVELS as f64 + 1e-9) as usize;
            tops.dedup_by_key(|top| quantile(top.1));
            tops.retain(|top| quantile(top.1) > 0);
        }
        tops.pop();
        Self { tops: tops.into_iter().map(|top| top.0).collect(), cells: Vec::new() }
    }

    fn level(&self, value: f64) -> usize {
        self.tops.partition_point(|&top| top < value)
    }

    /// The information shared with a variable that is `other[row]`, whose values weigh `totals`.
    fn information(&self, other: &[usize], totals: &[f64], weights: &[f64]) -> f64 {
        let mut joint = vec![0.0; (self.tops.len() + 1) * totals.len()];
        let at_zero = self.level(0.0) * totals.len();
        joint[at_zero..][..totals.len()].copy_from_slice(totals);
        for &(row, level) in &self.cells {
            joint[at_zero + other[row]] -= weights[row];
            joint[usize::from(level) * totals.len() + other[row]] += weights[row];
        }
        let total: f64 = totals.iter().sum();
        let of_level = |cells: &[f64]| -> f64 {
            let level: f64 = cells.iter().map(|cell| cell.max(0.0)).sum();
            let term = |(&cell, value): (&f64, &f64)| cell * (cell / level * (total / value)).ln();
            cells.iter().zip(totals).filter(|(cell, _)| **cell > 0.0).map(term).sum()
        };
        (joint.chunks(totals.len()).map(of_level).sum::<f64>() / total).max(0.0)
    }
}

impl Levels {
    pub(super) fn new(data: &Dataset, context: &Context) -> Result<Self> {
        let (data, context) = data.select_rows_within(&data.labelled_rows(), context)?;
        let Supervised { features, labels, weights, class_count, .. } = Supervised::new(&data)?;
        let mut counts = vec![0_u32; data.ncols()];
        features.rows().flat_map(|row| row.non_zeros()).for_each(|cell| counts[cell.0] += 1);
        let cells: usize = counts.iter().map(|&count| count as usize).sum();
        let bytes = size_of::<(usize, u8)>() * cells + BYTES_PER_COLUMN * data.ncols();
        context.budget().require("the levels of every column", bytes as u128)?;
        let discrete = |values: Values| DiscreteColumn::new(&values.sorted());
        let mut columns = Values::of_columns(&data, &context, discrete)?;
        for (column, count) in columns.iter_mut().zip(counts) {
            column.cells.reserve_exact(count as usize);
        }
        for (row, cells) in features.rows().enumerate() {
            for (column, value) in cells.non_zeros() {
                let level = columns[column].level(value) as u8;
                columns[column].cells.push((row, level));
            }
        }
        Ok(Self { columns, labels, class_count, weights })
    }

    /// Each column's information, in nats, about a variable with `count` values.
    fn about(&self, values: &[usize], count: usize) -> Vec<f64> {
        let mut totals = vec![0.0; count];
        values.iter().zip(&self.weights).for_each(|(&value, weight)| totals[value] += weight);
        let columns = self.columns.par_iter();
        columns.map(|column| column.information(values, &totals, &self.weights)).collect()
    }

    pub(super) fn about_label(&self) -> Vec<f64> {
        self.about(&self.labels, self.class_count)
    }

    /// Greedily takes the column whose information about the label most exceeds its mean
    /// information about those already taken.
    pub(super) fn mrmr(&self, count: usize, context: &Context) -> Result<Vec<usize>> {
        let (relevance, count) = (self.about_label(), count.min(self.columns.len()));
        let task = context.task("mRMR", count);
        let (mut kept, mut redundancy) = (Vec::new(), vec![0.0; relevance.len()]);
        let mut left: Vec<_> = (0..relevance.len()).collect();
        while kept.len() < count {
            // A constant column is never redundant, but must not win by that.
            let merit = |column: usize| {
                let varies = !self.columns[column].tops.is_empty();
                (varies, relevance[column] - redundancy[column] / kept.len().max(1) as f64)
            };
            let better =
                |best, next| if merit(left[next]) > merit(left[best]) { next } else { best };
            let best = (1..left.len()).fold(0, better);
            let taken = &self.columns[left[best]];
            kept.push(left.remove(best));

            let mut values = vec![taken.level(0.0); self.labels.len()];
            taken.cells.iter().for_each(|&(row, level)| values[row] = level.into());
            let shared = self.about(&values, taken.tops.len() + 1);
            redundancy.iter_mut().zip(shared).for_each(|(sum, shared)| *sum += shared);
            task.advance(1)?;
        }
        Ok(kept)
    }
}
