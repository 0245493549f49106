//! Counting the ones that two rows share, and looking up their value.

use qmal_core::{DistinctRows, Result};
use qmal_runtime::Task;
use rayon::prelude::*;

use super::vectorised;

/// A feature that more than one column in this many has is counted for all columns at once.
const COMMON: usize = 24;
/// The rows that one thread takes at a time.
const ROWS_PER_JOB: usize = 16;

/// The ones of some rows, over the features that occur, so that nothing grows with the width.
pub(in crate::kernel) struct Ones {
    starts: Vec<usize>,
    features: Vec<usize>,
    feature_count: usize,
}

impl Ones {
    /// The most ones in a row.
    pub(super) const MAX_WEIGHT: usize = u16::MAX as usize;

    pub(super) fn new(rows: impl Iterator<Item = impl Iterator<Item = usize>>) -> Self {
        let (mut starts, mut columns) = (vec![0], Vec::new());
        for row in rows {
            columns.extend(row);
            starts.push(columns.len());
        }
        let DistinctRows { first, group_of } = DistinctRows::of(columns.into_iter());
        Self { starts, features: group_of, feature_count: first.len() }
    }

    /// The matrix of some of the rows against some others.
    pub(in crate::kernel) fn part<'a>(
        &'a self,
        rows: &'a [usize],
        columns: &'a [usize],
    ) -> Part<'a> {
        Part { ones: self, rows: Side::new(self, rows), columns: Side::new(self, columns) }
    }

    fn of(&self, row: usize) -> &[usize] {
        &self.features[self.starts[row]..self.starts[row + 1]]
    }
}

pub(in crate::kernel) struct Part<'a> {
    ones: &'a Ones,
    rows: Side<'a>,
    columns: Side<'a>,
}

struct Side<'a> {
    members: &'a [usize],
    /// The distinct weights, and each member's position among them.
    weights: Vec<usize>,
    kinds: Vec<usize>,
}

impl<'a> Side<'a> {
    fn new(ones: &Ones, members: &'a [usize]) -> Self {
        let weight = |&member: &usize| ones.of(member).len();
        let DistinctRows { first, group_of } = DistinctRows::of(members.iter().map(weight));
        Self {
            members,
            weights: first.iter().map(|&at| weight(&members[at])).collect(),
            kinds: group_of,
        }
    }
}

/// The columns that have one feature.
#[derive(Clone)]
enum Holders {
    /// No row has the feature.
    Unwanted,
    Listed(Vec<u32>),
    /// 1 or 0 for each column.
    Marked(Vec<u16>),
}

impl Part<'_> {
    /// The weights of each row and column, the smaller first.
    pub(super) fn pairs_of_weights(&self) -> Vec<(usize, usize)> {
        let with_each =
            |&a: &usize| self.columns.weights.iter().map(move |&b| (a.min(b), a.max(b)));
        let mut pairs = Vec::from_iter(self.rows.weights.iter().flat_map(with_each));
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    pub(super) fn largest_weight(&self) -> usize {
        self.rows.weights.iter().chain(&self.columns.weights).copied().max().unwrap_or(0)
    }

    /// Sets each entry to `values(the row's weight, the column's weight)[their shared ones]`, and
    /// advances `task` by one for each. A row of `out` may end early.
    pub(super) fn fill<'v>(
        &self,
        values: &dyn Fn(usize, usize) -> &'v [f64],
        out: &mut [&mut [f64]],
        task: &Task<'_>,
    ) -> Result<()> {
        let Self { ones, rows, columns } = self;
        let of_row = |&a: &usize| Vec::from_iter(columns.weights.iter().map(|&b| values(a, b)));
        let tables = Vec::from_iter(rows.weights.iter().map(of_row));
        let holders = self.holders();
        out.par_chunks_mut(ROWS_PER_JOB).enumerate().try_for_each(|(job, out)| {
            let mut shared = vec![0; columns.members.len()];
            for (row, out) in (job * ROWS_PER_JOB..).zip(&mut *out) {
                count(ones.of(rows.members[row]), &holders, &mut shared);
                let table = &tables[rows.kinds[row]];
                for ((out, &kind), &shared) in out.iter_mut().zip(&columns.kinds).zip(&shared) {
                    *out = table[kind][usize::from(shared)];
                }
            }
            Ok(task.advance(out.iter().map(|out| out.len()).sum())?)
        })
    }

    fn holders(&self) -> Vec<Holders> {
        let mut holders = vec![Holders::Unwanted; self.ones.feature_count];
        for &feature in self.rows.members.iter().flat_map(|&row| self.ones.of(row)) {
            holders[feature] = Holders::Listed(Vec::new());
        }
        let length = self.columns.members.len();
        for (column, &member) in self.columns.members.iter().enumerate() {
            for &feature in self.ones.of(member) {
                match &mut holders[feature] {
                    Holders::Unwanted => {}
                    Holders::Marked(marks) => marks[column] = 1,
                    Holders::Listed(list) => {
                        list.push(column as u32);
                        if list.len() * COMMON > length {
                            let mut marks = vec![0; length];
                            list.iter().for_each(|&column| marks[column as usize] = 1);
                            holders[feature] = Holders::Marked(marks);
                        }
                    }
                }
            }
        }
        holders
    }
}

/// How many of `features` each column has.
fn count(features: &[usize], holders: &[Holders], shared: &mut [u16]) {
    shared.fill(0);
    vectorised(
        #[inline(always)]
        || {
            for &feature in features {
                match &holders[feature] {
                    Holders::Unwanted => {}
                    Holders::Listed(list) => list.iter().for_each(|&at| shared[at as usize] += 1),
                    Holders::Marked(marks) => {
                        for (shared, &mark) in shared.iter_mut().zip(marks) {
                            *shared = shared.wrapping_add(mark);
                        }
                    }
                }
            }
        },
    );
}
