//! Stratified samples and hold-outs.

use std::cmp::Reverse;

use qmal_runtime::Seed;
use rand::seq::SliceRandom;

use super::folds::{deal, shuffled_groups};
use super::{Split, stratum, stratum_count};
use crate::{Error, Result};

/// `size` rows, ascending, in which every class has its share to within a row; all the rows if
/// there are no more than that. It costs O(rows) and a sort of the sample.
///
/// ```
/// use qmal_core::{Seed, split::stratified_sample};
///
/// let labels = [0, 0, 0, 0, 1, 1].map(Some);
/// let rows = stratified_sample(&labels, 3, Seed::new(1));
/// assert_eq!(rows.iter().filter(|&&row| labels[row] == Some(1)).count(), 1);
/// ```
pub fn stratified_sample(labels: &[Option<usize>], size: usize, seed: Seed) -> Vec<usize> {
    let total = labels.len();
    if size >= total {
        return (0..total).collect();
    }
    let mut strata = vec![Vec::new(); stratum_count(labels)];
    labels.iter().enumerate().for_each(|(row, &label)| strata[stratum(label)].push(row));

    // The rows left after rounding down go to the largest remainders, and equal ones draw lots.
    let mut rng = seed.rng();
    strata.shuffle(&mut rng);
    strata.sort_by_key(|rows| Reverse(rows.len() * size % total));
    let rounded_down = |rows: &Vec<usize>| rows.len() * size / total;
    let left_over = size - strata.iter().map(rounded_down).sum::<usize>();

    let mut sample = Vec::with_capacity(size);
    for (rank, rows) in strata.iter_mut().enumerate() {
        let quota = rounded_down(rows) + usize::from(rank < left_over);
        sample.extend_from_slice(rows.partial_shuffle(&mut rng, quota).0);
    }
    sample.sort_unstable();
    sample
}

/// One split with `test_share` of every class for testing, or as near as whole groups allow.
///
/// ```
/// use qmal_core::{Seed, split::stratified_holdout};
///
/// let split = stratified_holdout(&[0, 0, 0, 0, 1, 1].map(Some), None, 0.5, Seed::new(1))?;
/// assert_eq!((split.train.len(), split.test.len()), (3, 3));
/// # Ok::<(), qmal_core::Error>(())
/// ```
pub fn stratified_holdout(
    labels: &[Option<usize>],
    groups: Option<&[usize]>,
    test_share: f64,
    seed: Seed,
) -> Result<Split> {
    let rows = labels.len();
    let test_rows = (rows as f64 * test_share).round() as usize;
    if !(1..rows).contains(&test_rows) {
        let expected = format!("a share that leaves some of the {rows} rows on each side");
        return Err(Error::parameter("the test size", test_share, expected));
    }
    if groups.is_none() {
        let test = stratified_sample(labels, test_rows, seed);
        return Ok(Split::by(rows, |row| test.binary_search(&row).is_ok()));
    }
    let members = shuffled_groups(labels, groups, seed)?;
    let side_of = deal(labels, &members, &[1.0 - test_share, test_share]);
    Ok(Split::by(rows, |row| side_of[row] == 1))
}
