//! Stratified folds that keep groups whole.

use std::cmp::Reverse;

use qmal_runtime::Seed;
use rand::seq::SliceRandom;

use super::{Split, stratum, stratum_count};
use crate::{DistinctRows, Error, Result, ensure};

/// Up to `folds` splits whose test sides share out the rows, each with about its part of every
/// class. Rows of one group stay together. It costs O(rows x folds) and a sort.
///
/// A class with fewer groups than `folds` lowers their number, though never below two.
///
/// ```
/// use qmal_core::{Seed, split::stratified_folds};
///
/// let labels = [0, 0, 0, 0, 0, 0, 1, 1, 1].map(Some);
/// let folds = stratified_folds(&labels, None, 5, Seed::new(1))?;
/// assert_eq!(folds.len(), 3);
/// assert!(folds.iter().all(|fold| fold.test.len() == 3));
/// # Ok::<(), qmal_core::Error>(())
/// ```
pub fn stratified_folds(
    labels: &[Option<usize>],
    groups: Option<&[usize]>,
    folds: usize,
    seed: Seed,
) -> Result<Vec<Split>> {
    ensure::at_least("the number of folds", folds, 2)?;
    let mut members = shuffled_groups(labels, groups, seed)?;
    // Small groups come last, to even out what the large ones leave.
    members.sort_by_key(|rows| Reverse(rows.len()));

    let mut groups_in_stratum = vec![0; stratum_count(labels)];
    for rows in &members {
        let mut strata: Vec<_> = rows.iter().map(|&row| stratum(labels[row])).collect();
        strata.sort_unstable();
        strata.dedup();
        strata.into_iter().for_each(|stratum| groups_in_stratum[stratum] += 1);
    }
    let rarest = groups_in_stratum.into_iter().skip(1).filter(|&count| count > 0).min();
    let folds = rarest.unwrap_or(members.len()).clamp(2, folds);

    let fold_of = deal(labels, &members, &vec![1.0; folds]);
    Ok((0..folds).map(|fold| Split::by(labels.len(), |row| fold_of[row] == fold)).collect())
}

/// The rows of each group, the groups in random order. Without groups, each row is one.
pub(super) fn shuffled_groups(
    labels: &[Option<usize>],
    groups: Option<&[usize]>,
    seed: Seed,
) -> Result<Vec<Vec<usize>>> {
    let distinct = match groups {
        Some(groups) => DistinctRows::of(groups.iter()),
        None => DistinctRows::of(0..labels.len()),
    };
    ensure::length("groups", labels.len(), distinct.group_of.len())?;
    if distinct.first.len() < 2 {
        let name = if groups.is_some() { "the number of groups" } else { "the number of rows" };
        return Err(Error::parameter(name, distinct.first.len(), "at least 2 to be split"));
    }
    let mut members = vec![Vec::new(); distinct.first.len()];
    distinct.group_of.iter().enumerate().for_each(|(row, &group)| members[group].push(row));
    members.shuffle(&mut seed.rng());
    Ok(members)
}

/// Gives each group in turn to the part that, for its share, has least of the group's classes.
pub(super) fn deal(labels: &[Option<usize>], members: &[Vec<usize>], shares: &[f64]) -> Vec<usize> {
    let mut held = vec![vec![0_usize; stratum_count(labels)]; shares.len()];
    let mut sizes = vec![0_usize; shares.len()];
    let mut part_of = vec![0; labels.len()];
    for rows in members {
        let fullness = |part: usize| {
            let alike: usize = rows.iter().map(|&row| held[part][stratum(labels[row])]).sum();
            (alike as f64 / shares[part], sizes[part] as f64 / shares[part])
        };
        let emptier = |best, part| if fullness(part) < fullness(best) { part } else { best };
        let part = (1..shares.len()).fold(0, emptier);
        sizes[part] += rows.len();
        for &row in rows {
            held[part][stratum(labels[row])] += 1;
            part_of[row] = part;
        }
    }
    part_of
}
