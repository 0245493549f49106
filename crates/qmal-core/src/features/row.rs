//! One row of a dense or sparse matrix.

use qmal_runtime::Seed;

/// A borrowed row of [`Features`](crate::Features).
#[derive(Clone, Copy, Debug)]
pub enum Row<'a> {
    /// Every value.
    Dense(&'a [f64]),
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
            Self::Sparse { columns, values } => columns
                .binary_search_by(|&stored| (stored as usize).cmp(&column))
                .map_or(0.0, |position| values[position]),
        }
    }

    /// The `(column, value)` pairs whose value is not zero, by ascending column. NaN is among them.
    #[inline]
    pub fn non_zeros(self) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        let (columns, values) = match self {
            Self::Dense(values) => (None, values),
            Self::Sparse { columns, values } => (Some(columns), values),
        };
        values.iter().enumerate().filter(|(_, value)| **value != 0.0).map(
            move |(position, &value)| {
                (columns.map_or(position, |columns| columns[position] as usize), value)
            },
        )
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
        match self {
            Self::Dense(values) if values.len() == dense.len() => dense.copy_from_slice(values),
            _ => {
                dense.fill(0.0);
                let width = dense.len();
                for (column, value) in self.non_zeros().take_while(|&(column, _)| column < width) {
                    dense[column] = value;
                }
            }
        }
    }
}
