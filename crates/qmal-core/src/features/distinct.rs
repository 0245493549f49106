//! Finding the rows that repeat.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use super::{Features, Row};

/// Wide dense rows are first compared in this many strips of this many columns.
const STRIPS: usize = 4;
const STRIP: usize = 16;
const LEAST_WIDTH_FOR_STRIPS: usize = 8 * STRIPS * STRIP;
/// The least rows that one thread hashes or compares.
const ROWS_PER_JOB: usize = 256;

/// Which rows of a matrix are equal, from [`Features::distinct_rows`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DistinctRows {
    /// The first row of each group of equal rows, ascending.
    pub first: Vec<usize>,
    /// For each row, its group's position in `first`.
    pub group_of: Vec<usize>,
}

impl DistinctRows {
    /// Groups the positions at which `keys` are equal.
    pub fn of<K: Hash + Eq>(keys: impl ExactSizeIterator<Item = K>) -> Self {
        let mut groups = HashMap::with_capacity(keys.len());
        let mut first = Vec::new();
        let group_of = keys
            .enumerate()
            .map(|(row, key)| {
                *groups.entry(key).or_insert_with(|| {
                    first.push(row);
                    first.len() - 1
                })
            })
            .collect();
        Self { first, group_of }
    }
}

impl Features {
    /// Groups equal rows, in time linear in the stored values. NaN equals NaN, and -0 equals 0.
    ///
    /// ```
    /// use ndarray::array;
    /// use qmal_core::Features;
    ///
    /// let distinct = Features::from(array![[1.0], [2.0], [1.0]]).distinct_rows();
    /// assert_eq!((distinct.first, distinct.group_of), (vec![0, 1], vec![0, 1, 0]));
    /// ```
    pub fn distinct_rows(&self) -> DistinctRows {
        if self.as_sparse().is_some() || self.ncols() < LEAST_WIDTH_FOR_STRIPS {
            return self.distinct_by_hash();
        }
        // A few measurements tell most rows apart, and the rest of those rows is then never read.
        let (hasher, step) = (foldhash::fast::FixedState::default(), self.ncols() / STRIPS);
        let alike = DistinctRows::of(self.rows().map(|row| {
            let mut strips = [[0.0; STRIP]; STRIPS];
            (0..STRIPS).for_each(|at| row.copy_columns_to(at * step, &mut strips[at]));
            hasher.hash_one(ByValue(Row::Dense(strips.as_flattened())))
        }));
        let mut sizes = vec![0_usize; alike.first.len()];
        alike.group_of.iter().for_each(|&group| sizes[group] += 1);
        let rows = self.rows().zip(alike.group_of);
        DistinctRows::of(
            rows.map(|(row, group)| (group, (sizes[group] > 1).then_some(ByValue(row)))),
        )
    }

    /// Reads the rows in parallel. Only if two that differ share a hash does one thread do it again.
    fn distinct_by_hash(&self) -> DistinctRows {
        let hasher = foldhash::quality::FixedState::default();
        let rows = || (0..self.nrows()).into_par_iter().with_min_len(ROWS_PER_JOB);
        let value = |row| ByValue(self.row(row));
        let hashes: Vec<_> = rows().map(|row| hasher.hash_one(value(row))).collect();
        let alike = DistinctRows::of(hashes.into_iter());
        let is_exact = rows().all(|row| {
            let first = alike.first[alike.group_of[row]];
            first == row || value(first) == value(row)
        });
        if is_exact { alike } else { DistinctRows::of(self.rows().map(ByValue)) }
    }
}

/// A row that compares by its values, whichever way they are stored.
struct ByValue<'a>(Row<'a>);

impl ByValue<'_> {
    fn entries(&self) -> impl Iterator<Item = (usize, u64)> {
        let canonical = |value: f64| if value.is_nan() { f64::NAN } else { value };
        self.0.non_zeros().map(move |(column, value)| (column, canonical(value).to_bits()))
    }
}

impl Hash for ByValue<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.entries().for_each(|entry| entry.hash(state));
    }
}

impl PartialEq for ByValue<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.entries().eq(other.entries())
    }
}

impl Eq for ByValue<'_> {}
