//! The values that each column takes.

use qmal_core::{Dataset, Result};
use rayon::prelude::*;

/// One column's distinct values, ascending, each with the weight of the rows that have it.
#[derive(Clone, Default)]
pub(crate) struct Distribution {
    pub(crate) weighted_values: Vec<(f64, f64)>,
    pub(crate) missing_cells: usize,
    /// The number and total weight of the rows that are non-zero or missing.
    listed: (usize, f64),
}

impl Distribution {
    /// Every column's distribution, in one pass over the non-zeros and a sort of each column.
    pub(crate) fn of_columns(data: &Dataset) -> Result<Vec<Self>> {
        data.features().check_values(|value| !value.is_infinite())?;
        let mut columns = vec![Self::default(); data.ncols()];
        let (mut rows, mut total_weight) = (0, 0.0);
        for (row, values) in data.features().rows().enumerate() {
            let weight = data.weight(row);
            if weight > 0.0 {
                (rows, total_weight) = (rows + 1, total_weight + weight);
                values.non_zeros().for_each(|(column, value)| columns[column].add(value, weight));
            }
        }
        columns.par_iter_mut().for_each(|column| column.finish(rows, total_weight));
        Ok(columns)
    }

    fn add(&mut self, value: f64, weight: f64) {
        self.listed = (self.listed.0 + 1, self.listed.1 + weight);
        match self.weighted_values.last_mut() {
            _ if value.is_nan() => self.missing_cells += 1,
            // This keeps a 0/1 column at one entry.
            Some(last) if last.0 == value => last.1 += weight,
            _ => self.weighted_values.push((value, weight)),
        }
    }

    fn finish(&mut self, rows: usize, total_weight: f64) {
        if self.listed.0 < rows {
            self.weighted_values.push((0.0, (total_weight - self.listed.1).max(0.0)));
        }
        self.weighted_values.sort_by(|left, right| left.0.total_cmp(&right.0));
        self.weighted_values.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 += next.1;
            }
            same
        });
    }

    /// Each value with the weight of all the values up to and including it.
    pub(crate) fn cumulative(&self) -> impl Iterator<Item = (f64, f64)> {
        self.weighted_values.iter().scan(0.0, |so_far, &(value, weight)| {
            *so_far += weight;
            Some((value, *so_far))
        })
    }

    /// The lower median, which is always a value that occurs.
    pub(crate) fn median(&self) -> Option<f64> {
        let (_, total) = self.cumulative().last()?;
        self.cumulative().find(|&(_, so_far)| so_far >= total / 2.0).map(|(value, _)| value)
    }
}
