//! Which rows a split must keep on one side.

use crate::{Dataset, DistinctRows};

/// What ties rows together in a split. Rows that share an [id](Dataset::with_ids) always are tied.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Dataset, split::Together};
///
/// let data = Dataset::new(array![[1.0], [2.0], [2.0], [3.0]])
///     .with_ids([Some("a"), Some("a"), None, None])?;
/// assert_eq!(Together::Groups.of(&data), Some(vec![0, 0, 1, 2]));
/// assert_eq!(Together::Copies.of(&data), Some(vec![0, 0, 0, 1]));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Together {
    /// The rows of one [group](Dataset::with_groups) or id.
    Groups,
    /// The rows of one id, and rows with equal features.
    Copies,
    /// The rows of one group or id, and rows with equal features.
    GroupsAndCopies,
}

impl Together {
    /// A number for each row, from 0 in order of appearance, that tied rows share. It is `None` if
    /// no two rows are tied. It costs O(rows), and a pass over the features to find copies.
    pub fn of(self, data: &Dataset) -> Option<Vec<usize>> {
        let groups = data.groups().filter(|_| self != Self::Copies);
        let copies = (self != Self::Groups).then(|| data.features().distinct_rows().group_of);
        let joined =
            join(data.nrows(), [groups, data.ids(), copies.as_deref()].into_iter().flatten());
        (joined.first.len() < data.nrows()).then_some(joined.group_of)
    }
}

/// The finest grouping of `rows` rows that divides no group of any of the `groupings`, by union-find.
pub(crate) fn join<'a>(rows: usize, groupings: impl Iterator<Item = &'a [usize]>) -> DistinctRows {
    fn root(parents: &mut [usize], mut row: usize) -> usize {
        while parents[row] != row {
            parents[row] = parents[parents[row]];
            row = parents[row];
        }
        row
    }
    let mut parents: Vec<_> = (0..rows).collect();
    for grouping in groupings {
        let groups = DistinctRows::of(grouping.iter());
        for (row, &group) in groups.group_of.iter().enumerate() {
            let ours = root(&mut parents, row);
            parents[ours] = root(&mut parents, groups.first[group]);
        }
    }
    DistinctRows::of((0..rows).map(|row| root(&mut parents, row)))
}
