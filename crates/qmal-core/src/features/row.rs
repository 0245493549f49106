//! One row of a dense or sparse matrix.

use qmal_runtime::Seed;

use super::SingleRow;

/// A borrowed row of [`Features`](crate::Features).
#[derive(Clone, Copy, Debug)]
pub enum Row<'a> {
    /// Every value.
    Dense(&'a [f64]),
    /// Every value, stored as `f32`.
    Single(SingleRow<'a>),
    /// The values that are not zero.
    Sparse {
        /// Their columns, ascending.
        columns: &'a [u32],
        /// The values.
        values: &'a [f64],
    },
}

impl<'a> Row<'a> {
    /// The value in a column: O(1) if dense, O(log non-zeros) if sparse. 0 past the last column.
    #[inline]
    pub fn get(self, column: usize) -> f64 {
        match self {
            Self::Dense(values) => values.get(column).copied().unwrap_or(0.0),
            Self::Single(row) => row.get(column).map_or(0.0, f64::from),
            Self::Sparse { columns, values } => columns
                .binary_search_by(|&stored| (stored as usize).cmp(&column))
                .map_or(0.0, |position| values[position]),
        }
    }

    /// The `(column, value)` pairs whose value is not zero, by ascending column. NaN is among them.
    #[inline]
    pub fn non_zeros(self) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        let (columns, values, single) = match self {
            Self::Dense(values) => (None, values, SingleRow::default()),
            Self::Single(row) => (None, [].as_slice(), row),
            Self::Sparse { columns, values } => (Some(columns), values, SingleRow::default()),
        };
        let (mut values, mut next) = (values.iter().enumerate(), 0);
        std::iter::from_fn(move || match values.find(|(_, value)| **value != 0.0) {
            Some((at, &value)) => Some((columns.map_or(at, |columns| columns[at] as usize), value)),
            None => single.next_non_zero(&mut next),
        })
    }

    /// The child of `seed` for these values, however they are stored.
    pub fn seed(self, seed: Seed) -> Seed {
        seed.of_numbers(self.non_zeros().flat_map(|(column, value)| [column as f64, value]))
    }

    /// A hash of these values, however they are stored, which is the same in every release.
    pub fn fingerprint(self) -> u64 {
        self.non_zeros().fold(0, |sum: u64, (column, value)| {
            let value = if value.is_nan() { f64::INFINITY } else { value };
            sum.wrapping_add(Seed::new(column as u64).of_numbers([value]).value())
        })
    }

    /// Overwrites `dense` with the row's first `dense.len()` values.
    pub fn copy_to(self, dense: &mut [f64]) {
        self.copy_columns_to(0, dense);
    }

    /// Overwrites `dense` with the values of the columns from `first` on, and 0 past the last.
    pub fn copy_columns_to(self, first: usize, dense: &mut [f64]) {
        match self {
            Self::Dense(values) => {
                let values = values.get(first..).unwrap_or_default();
                let count = values.len().min(dense.len());
                dense[..count].copy_from_slice(&values[..count]);
                dense[count..].fill(0.0);
            }
            Self::Single(row) => {
                let count = row.widen(first, dense);
                dense[count..].fill(0.0);
            }
            Self::Sparse { columns, values } => {
                dense.fill(0.0);
                let start = columns.partition_point(|&column| (column as usize) < first);
                for (&column, &value) in columns[start..].iter().zip(&values[start..]) {
                    let Some(cell) = dense.get_mut(column as usize - first) else { break };
                    *cell = value;
                }
            }
        }
    }
}
