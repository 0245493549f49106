//! Finds columns that give the label away.

use std::cmp::Reverse;

use qmal_core::metrics::roc_auc;
use qmal_core::{Dataset, Features};
use rayon::prelude::*;

use super::categories::Categories;
use super::cells::Cells;
use super::roles::Roles;
use crate::Suspect;

const LEAK_FROM: f64 = 0.99;
const SUSPECT_FROM: f64 = 0.9;
/// In a smaller table or class, honest columns separate the classes by chance.
const LEAST_ROWS: usize = 200;
const LEAST_CLASS_ROWS: usize = 5;
const MOST_CLASSES: usize = 32;
/// Only columns that reach `SCREEN_FROM` on a sample are judged on all rows. It has `SCREEN_ROWS` of
/// the two largest classes, for a margin of five standard errors, and fewer of those that count less.
const SCREEN_ROWS: usize = 200;
const LEAST_SCREEN_ROWS: usize = 16;
const SCREEN_FROM: f64 = 0.8;

/// The columns that are judged, by their place in the file.
pub(super) struct Judged<'a> {
    /// Those of the data set's first features.
    pub features: &'a [usize],
    pub other_numbers: &'a [usize],
    pub categorical: &'a [(usize, Categories)],
}

/// The columns that give the label away and are not kept, and the other suspects.
pub(super) fn find(
    dataset: &Dataset,
    judged: &Judged<'_>,
    roles: &Roles,
    cells: &Cells<'_>,
) -> (Vec<Suspect>, Vec<Suspect>) {
    let (mut leaks, mut suspects) = (Vec::new(), Vec::new());
    let classes = largest_classes(dataset);
    if classes.len() < 2 || dataset.labels().iter().flatten().count() < LEAST_ROWS {
        return (leaks, suspects);
    }
    let sizes: Vec<_> = classes.iter().map(Vec::len).collect();
    let mut scores = numeric_scores(dataset.features(), judged.features, &classes, &sizes);
    for &column in judged.other_numbers {
        let values = cells.numbers(column);
        let of_class = |rows: &Vec<usize>| rows.iter().map(|&row| values[row]).collect();
        scores.push((column, numeric_score(classes.iter().map(of_class).collect(), &sizes)));
    }
    for (column, levels) in judged.categorical {
        scores.push((*column, categorical_score(levels, &classes)));
    }
    scores.retain(|&(_, score)| score >= SUSPECT_FROM);
    scores.sort_by(|left, right| right.1.total_cmp(&left.1));
    for (column, roc_auc) in scores {
        let list =
            if roc_auc >= LEAK_FROM && !roles.is_kept[column] { &mut leaks } else { &mut suspects };
        list.push(Suspect { column: cells.header.names[column].clone(), roc_auc });
    }
    (leaks, suspects)
}

/// The rows of each class that is judged, the largest first.
fn largest_classes(dataset: &Dataset) -> Vec<Vec<usize>> {
    let mut classes = vec![Vec::new(); dataset.classes().count()];
    for (row, class) in dataset.labels().iter().enumerate() {
        class.inspect(|&class| classes[class].push(row));
    }
    classes.retain(|rows| rows.len() >= LEAST_CLASS_ROWS);
    classes.sort_by_key(|rows| Reverse(rows.len()));
    classes.truncate(MOST_CLASSES);
    classes
}

/// The `(column, ROC-AUC)` of the numeric columns that pass the screen.
fn numeric_scores(
    features: &Features,
    numeric: &[usize],
    classes: &[Vec<usize>],
    sizes: &[usize],
) -> Vec<(usize, f64)> {
    let thin = |rows: &Vec<usize>| {
        let wanted =
            (SCREEN_ROWS * rows.len() / classes[1].len()).clamp(LEAST_SCREEN_ROWS, SCREEN_ROWS);
        rows.iter().copied().step_by((rows.len() / wanted).max(1)).collect()
    };
    let sample: Vec<Vec<_>> = classes.iter().map(thin).collect();
    // Two classes that are mostly 0 in a column mostly tie there, which rules out most sparse columns.
    let mut is_common = vec![false; features.ncols()];
    for rows in &sample {
        let mut counts = vec![0; features.ncols()];
        for (feature, _) in rows.iter().flat_map(|&row| features.row(row).non_zeros()) {
            counts[feature] += 1;
            is_common[feature] |= 3 * counts[feature] > rows.len();
        }
    }
    let score = |feature: usize, classes: &[Vec<usize>]| {
        let values =
            |rows: &Vec<usize>| rows.iter().map(|&row| features.row(row).get(feature)).collect();
        numeric_score(classes.iter().map(values).collect(), sizes)
    };
    (0..numeric.len())
        .into_par_iter()
        .filter(|&feature| is_common[feature] && score(feature, &sample) >= SCREEN_FROM)
        .map(|feature| (numeric[feature], score(feature, classes)))
        .collect()
}

/// The ROC-AUC of each pair of classes, averaged by the pairs of rows that classes of `sizes` make.
fn numeric_score(classes: Vec<Vec<f64>>, sizes: &[usize]) -> f64 {
    let classes: Vec<_> = classes.into_iter().map(Ranked::new).collect();
    let (mut sum, mut weights) = (0.0, 0.0);
    for (index, one) in classes.iter().enumerate() {
        for (other, size) in classes[..index].iter().zip(sizes) {
            let weight = sizes[index] as f64 * *size as f64;
            sum += weight * one.separation(other);
            weights += weight;
        }
    }
    sum / weights
}

/// One class's cells in a column.
struct Ranked {
    /// Ascending.
    present: Vec<f64>,
    missing: f64,
}

impl Ranked {
    fn new(mut present: Vec<f64>) -> Self {
        let rows = present.len();
        present.retain(|value| !value.is_nan());
        present.sort_unstable_by(f64::total_cmp);
        Self { missing: (rows - present.len()) as f64, present }
    }

    /// The best ROC-AUC of either direction, with missing cells lowest, highest or, if few, left out.
    fn separation(&self, other: &Self) -> f64 {
        let (mut below, mut not_above, mut wins) = (0, 0, 0.0);
        for value in &self.present {
            below += other.present[below..].iter().take_while(|other| *other < value).count();
            not_above +=
                other.present[not_above..].iter().take_while(|other| *other <= value).count();
            wins += (below + not_above) as f64 / 2.0;
        }
        let (ours, theirs) = (self.present.len() as f64, other.present.len() as f64);
        let pairs = (ours + self.missing) * (theirs + other.missing);
        let with_ties = wins + self.missing * other.missing / 2.0;
        let few_missing = ours > self.missing && theirs > other.missing;
        let areas = [
            (with_ties + ours * other.missing) / pairs,
            (with_ties + theirs * self.missing) / pairs,
            if few_missing { wins / (ours * theirs) } else { 0.5 },
        ];
        areas.into_iter().map(|area| area.max(1.0 - area)).fold(0.5, f64::max)
    }
}

/// The ROC-AUC of each class against the rest, averaged by class size.
///
/// A level's score is the class's share of it in one half of the rows, and is judged on the other
/// half: otherwise any column of distinct names would be perfect.
fn categorical_score(levels: &Categories, classes: &[Vec<usize>]) -> f64 {
    let missing = levels.names.len();
    let half = |rows: &[usize], first: usize| -> Vec<_> {
        rows.iter()
            .skip(first)
            .step_by(2)
            .map(|&row| levels.of_row[row].unwrap_or(missing))
            .collect()
    };
    let count = |rows: &[usize], counts: &mut [f64]| {
        half(rows, 0).into_iter().for_each(|level| counts[level] += 1.0)
    };
    let mut totals = vec![0.0; missing + 1];
    classes.iter().for_each(|rows| count(rows, &mut totals));
    let judged: Vec<_> = classes.iter().map(|rows| half(rows, 1)).collect();
    let all_rows: usize = classes.iter().map(Vec::len).sum();
    let weighted = |(class, rows): (usize, &Vec<usize>)| {
        let (share, mut counts) = (rows.len() as f64 / all_rows as f64, vec![0.0; missing + 1]);
        count(rows, &mut counts);
        let score = |level: usize| (counts[level] + share) / (totals[level] + 1.0);
        let scored = judged.iter().enumerate().flat_map(|(other, levels)| {
            levels.iter().map(move |&level| (score(level), other == class))
        });
        share * roc_auc(scored).unwrap_or(0.5)
    };
    classes.iter().enumerate().map(weighted).sum()
}
