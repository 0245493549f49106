//! Active learning: which rows to label, and what a model then trains on.
//!
//! A timeline's label budget and a saved model's suggestions and updates all follow these rules, so
//! what the first simulates is what the others do.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Context, Dataset, DistinctRows, Features, Labels, Predictions, Result, Row};

/// How many times a new label counts by default, as a few rows would barely move a model of many.
pub const NEW_LABEL_WEIGHT: f64 = 10.0;

/// For goodware and for malware, the score that makes a pseudo-label, and how many times one counts.
const SURE_SCORES: [f64; 2] = [0.9, 0.8];
const PSEUDO_LABEL_WEIGHTS: [f64; 2] = [1.0, 3.0];
/// For each label to spend, this many of the most doubtful rows are considered.
const CANDIDATES_PER_LABEL: usize = 10;
/// Similarity is raised to this power, so that only close variants of a chosen row lose much.
const SHARPNESS: i32 = 8;
/// Rows are compared with this many chosen ones at most, which bounds the cost of a large batch.
const MOST_COMPARED: usize = 1000;

/// A row to label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pick {
    /// The first of the rows that have these features.
    pub row: usize,
    /// How many rows have them.
    pub copies: usize,
}

/// Up to `count` of the `rows` that are most worth labelling, the best first, and no two equal.
///
/// A row's doubt is 1 less the score of the label that the model `said`, or 1 if it abstained. Among
/// the `10 count` rows with most doubt, each pick has the greatest `doubt x copies x (1 − s^8)`, where
/// `s` is its highest similarity to an earlier pick. So one label serves a whole cluster of variants.
/// Of 0/1 rows the similarity is Jaccard's; in general, it is the mean of `smaller / larger` over the
/// columns in which either row is not 0. A copy of a row that `has_label` comes after all others.
///
/// The picks do not depend on the order of the rows. They cost a pass over the values, and at most
/// `10 count x min(count, 1000)` comparisons.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Predictions, active::most_worth_labelling};
///
/// let rows = array![[1.0, 0.0], [0.0, 1.0], [0.0, 1.0]].into();
/// let said = Predictions::from_scores(array![[0.9, 0.1], [0.4, 0.6], [0.4, 0.6]]);
/// let picks = most_worth_labelling(&rows, &said, &|_| false, 3);
/// assert_eq!(Vec::from_iter(picks.iter().map(|pick| pick.row)), [1, 0]);
/// ```
pub fn most_worth_labelling(
    rows: &Features,
    said: &Predictions,
    has_label: &dyn Fn(usize) -> bool,
    count: usize,
) -> Vec<Pick> {
    let doubt =
        |row: usize| said.labels()[row].map_or(1.0, |_| (1.0 - said.confidence(row)).max(0.0));
    let mut distinct = distinct(rows);
    distinct.sort_by(|a, b| doubt(b.row).total_cmp(&doubt(a.row)));
    let (known, mut new): (Vec<Pick>, Vec<Pick>) =
        distinct.into_iter().partition(|pick| has_label(pick.row));
    new.truncate(count.saturating_mul(CANDIDATES_PER_LABEL));

    // A candidate's worth only falls, so it is compared with new picks only when it comes to the top.
    // The bits of numbers that are not negative have the numbers' order.
    let worth = |pick: Pick, nearest: f64| {
        (doubt(pick.row) * pick.copies as f64 * (1.0 - nearest.powi(SHARPNESS))).to_bits()
    };
    let mut waiting =
        BinaryHeap::from_iter((0..new.len()).map(|at| (worth(new[at], 0.0), Reverse(at))));
    let (mut picks, mut progress) = (Vec::<Pick>::new(), vec![(0, 0.0); new.len()]);
    while picks.len() < count
        && let Some((_, Reverse(at))) = waiting.pop()
    {
        let ((compared, nearest), end) = (progress[at], picks.len().min(MOST_COMPARED));
        if compared == end {
            picks.push(new[at]);
            continue;
        }
        let similar = |pick: &Pick| similarity(rows.row(pick.row), rows.row(new[at].row));
        let nearest = picks[compared..end].iter().map(similar).fold(nearest, f64::max);
        progress[at] = (end, nearest);
        waiting.push((worth(new[at], nearest), Reverse(at)));
    }
    picks.into_iter().chain(known).take(count).collect()
}

/// Rows that nobody has labelled, with the label of a model that is sure of it.
///
/// They show the next fit what today's goodware and today's variants of known malware look like. They
/// serve one fit only, so that a wrong one does not last, and only that of a classifier which
/// [learns from them](crate::Classifier::learns_from_pseudo_labels).
#[derive(Clone, Debug)]
pub struct PseudoLabels {
    rows: Features,
    classes: Vec<usize>,
}

impl PseudoLabels {
    /// One of each of the `rows` that scores at least 0.9 for goodware or 0.8 for malware, and is no
    /// copy of a row that `has_label`. It is `None` beyond two classes.
    pub fn of(
        rows: &Features,
        said: &Predictions,
        has_label: &dyn Fn(usize) -> bool,
    ) -> Option<Self> {
        if said.scores().ncols() != 2 {
            return None;
        }
        let sure = distinct(rows).into_iter().filter_map(|Pick { row, .. }| {
            let class = said.labels()[row]?;
            (said.confidence(row) >= SURE_SCORES[class] && !has_label(row)).then_some((row, class))
        });
        let (sure, classes): (Vec<_>, _) = sure.unzip();
        Some(Self { rows: rows.select_rows(&sure), classes })
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.classes.len()
    }

    /// The rows to fit on: the `labelled` ones, and then these, in which goodware counts once and
    /// malware three times. As these have no copies, equal labelled rows count as one too.
    pub fn added_to(&self, labelled: &Dataset) -> Result<Dataset> {
        let keys = labelled.features().rows().map(Row::fingerprint).zip(labelled.labels());
        let equal = DistinctRows::of(keys);
        let mut copies = vec![0.0; equal.first.len()];
        equal.group_of.iter().for_each(|&group| copies[group] += 1.0);
        let weights = (equal.group_of.iter().enumerate())
            .map(|(row, &group)| labelled.weight(row) / copies[group])
            .chain(self.classes.iter().map(|&class| PSEUDO_LABEL_WEIGHTS[class]));
        let labels =
            labelled.labels().iter().copied().chain(self.classes.iter().copied().map(Some));
        Dataset::named(labelled.features().stack(&self.rows)?, labelled.columns())?
            .with_labels(Labels::new(labelled.classes().clone(), labels)?)?
            .with_weights(weights)
    }
}

/// The context of a model's update with this `number`, from 1, given that of its first fit.
pub fn update_context(first: &Context, number: usize) -> Context {
    first.child("updates").nth(number)
}

/// One of each set of equal rows, by fingerprint, so that ties do not follow the order of a file.
fn distinct(rows: &Features) -> Vec<Pick> {
    let mut marked = Vec::from_iter(rows.rows().map(Row::fingerprint).zip(0..));
    marked.sort_unstable();
    let pick = |equal: &[(u64, usize)]| Pick { row: equal[0].1, copies: equal.len() };
    marked.chunk_by(|one, next| one.0 == next.0).map(pick).collect()
}

/// From 0 to 1, whatever the columns' units. A missing cell is like another, and like no number.
fn similarity(left: Row<'_>, right: Row<'_>) -> f64 {
    let (mut shared, mut columns) = (0.0, left.non_zeros().count());
    let mut others = left.non_zeros().peekable();
    for (column, value) in right.non_zeros() {
        while others.next_if(|other| other.0 < column).is_some() {}
        match others.next_if(|other| other.0 == column) {
            Some((_, other)) if other.is_nan() && value.is_nan() => shared += 1.0,
            Some((_, other)) if other / value > 0.0 => shared += (other / value).min(value / other),
            Some(_) => {}
            None => columns += 1,
        }
    }
    shared / columns.max(1) as f64
}
