//! What a model remembers of its training rows.

use std::collections::{HashMap, HashSet};

use qmal_core::{Context, Dataset, Features, Result, Row, Transform};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::pipeline::Preparation;

const BACKGROUND_ROWS: usize = 16;

/// Enough to explain a model's verdicts, and to know its training rows when it meets them again.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TrainingRecord {
    /// The seed of the first fit.
    pub(crate) seed: u64,
    /// A few training rows, against which others are explained, with only the columns in use.
    pub(crate) background: Features,
    /// The labelled rows of the first fit, and then those that each update added.
    pub(crate) batches: Vec<LabelBatch>,
    /// The fingerprints of the rows that had no label.
    pub(crate) unlabelled: Vec<u64>,
    /// The ascending positions of the columns that held one value other than 0. No fingerprint covers
    /// them, since a column such as `period` may be no feature once newer rows join.
    pub(crate) unhashed_columns: Vec<u32>,
    /// The names of the columns that the user made no features.
    pub(crate) left_out: Vec<String>,
    /// What the rows had that shapes a split.
    pub(crate) split_by: Vec<SplitBy>,
}

/// A fact about rows that decides on which side of a split they fall.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SplitBy {
    Group,
    Id,
    Time,
}

impl SplitBy {
    pub(super) fn of(data: &Dataset) -> Vec<Self> {
        let ids_repeat =
            data.ids().is_some_and(|ids| HashSet::<_>::from_iter(ids).len() < ids.len());
        let times_differ = data.times().is_some_and(|all| all.iter().any(|time| *time != all[0]));
        let facts = [
            (Self::Group, data.groups().is_some()),
            (Self::Id, ids_repeat),
            (Self::Time, times_differ),
        ];
        facts.into_iter().filter_map(|(fact, holds)| holds.then_some(fact)).collect()
    }
}

/// Rows that got their labels at one time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LabelBatch {
    /// What each row's own weight is multiplied by.
    pub(crate) weight: f64,
    pub(crate) fingerprints: Vec<u64>,
}

impl TrainingRecord {
    pub(crate) fn of(
        data: &Dataset,
        preparation: &Preparation<impl Transform>,
        context: &Context,
    ) -> Result<Self> {
        let (mut fingerprints, mut unlabelled) = (Vec::new(), Vec::new());
        let unhashed_columns = non_zero_constants(data.features());
        for (fingerprint, label) in
            Self::fingerprints(data.features(), &unhashed_columns).into_iter().zip(data.labels())
        {
            if label.is_some() { &mut fingerprints } else { &mut unlabelled }.push(fingerprint);
        }
        Ok(Self {
            // It is only stored here.
            seed: context.seed_if(false).value(),
            background: Self::background(data, preparation, context)?,
            batches: vec![LabelBatch { weight: 1.0, fingerprints }],
            unlabelled,
            unhashed_columns,
            left_out: Vec::new(),
            split_by: SplitBy::of(data),
        })
    }

    pub(super) fn background(
        data: &Dataset,
        preparation: &Preparation<impl Transform>,
        context: &Context,
    ) -> Result<Features> {
        preparation.filled(&data.features().select_rows(&background_rows(data)), context)
    }

    /// 48 bits of each row's, which any reader of JSON holds exactly.
    fn fingerprints(rows: &Features, unhashed: &[u32]) -> Vec<u64> {
        let all = (0..rows.nrows()).into_par_iter().with_min_len(1024);
        let of_row = |row: Row<'_>| {
            let values = Vec::from_iter(unhashed.iter().map(|&column| row.get(column as usize)));
            // A fingerprint is a sum over the cells.
            let excess = Row::Sparse { columns: unhashed, values: &values }.fingerprint();
            row.fingerprint().wrapping_sub(excess) >> 16
        };
        all.map(|row| of_row(rows.row(row))).collect()
    }

    pub(super) fn labelled_rows(&self) -> usize {
        self.batches.iter().map(|batch| batch.fingerprints.len()).sum()
    }

    /// The record of the [recognised](Self::recognise) `batches` of `data`, whose last has this `weight`.
    pub(super) fn extended(&self, data: &Dataset, batches: &[Vec<usize>], weight: f64) -> Self {
        let unhashed_columns = non_zero_constants(data.features());
        let fingerprints = Self::fingerprints(data.features(), &unhashed_columns);
        let of_rows = |rows: &[usize], has_label: bool| {
            let rows = rows.iter().filter(|&&row| data.labels()[row].is_some() == has_label);
            Vec::from_iter(rows.map(|&row| fingerprints[row]))
        };
        let weights = self.batches.iter().map(|batch| batch.weight).chain([weight]);
        let batch =
            |(rows, weight): (&Vec<_>, _)| LabelBatch { weight, fingerprints: of_rows(rows, true) };
        Self {
            seed: self.seed,
            background: self.background.clone(),
            batches: batches.iter().zip(weights).map(batch).collect(),
            unlabelled: of_rows(&batches[0], false),
            unhashed_columns,
            left_out: self.left_out.clone(),
            split_by: SplitBy::of(data),
        }
    }

    /// Whether each of these rows is a copy of a labelled training row.
    pub(super) fn has_labels(&self, rows: &Features) -> Vec<bool> {
        let known: HashSet<_> = self.batches.iter().flat_map(|batch| &batch.fingerprints).collect();
        Self::fingerprints(rows, &self.unhashed_columns)
            .iter()
            .map(|fingerprint| known.contains(fingerprint))
            .collect()
    }

    /// The rows of each batch, and then the labelled rows that are in none. Of equal rows, earlier
    /// ones go to earlier batches. A row without a label is in the first, if it was there before.
    pub(super) fn recognise(&self, rows: &Features, labels: &[Option<usize>]) -> Vec<Vec<usize>> {
        let mut expected: HashMap<_, Vec<usize>> = HashMap::new();
        let labelled =
            self.batches.iter().enumerate().rev().map(|(at, it)| (true, at, &it.fingerprints));
        for (has_label, batch, fingerprints) in labelled.chain([(false, 0, &self.unlabelled)]) {
            for &fingerprint in fingerprints {
                expected.entry((has_label, fingerprint)).or_default().push(batch);
            }
        }
        let mut batches = vec![Vec::new(); self.batches.len() + 1];
        for (row, (fingerprint, label)) in
            Self::fingerprints(rows, &self.unhashed_columns).into_iter().zip(labels).enumerate()
        {
            let old = expected.get_mut(&(label.is_some(), fingerprint)).and_then(Vec::pop);
            if let Some(batch) = old.or(label.map(|_| self.batches.len())) {
                batches[batch].push(row);
            }
        }
        batches
    }
}

/// The columns in which all rows have the same value other than 0, or all are missing.
fn non_zero_constants(rows: &Features) -> Vec<u32> {
    let is_constant = |&(column, first): &(usize, f64)| {
        let mut values = (0..rows.nrows()).map(|row| rows.row(row).get(column));
        values.all(|value| value == first || (value.is_nan() && first.is_nan()))
    };
    let first = (0..rows.nrows().min(1)).flat_map(|row| rows.row(row).non_zeros());
    first.filter(is_constant).map(|(column, _)| column as u32).collect()
}

/// Rows at even steps through each class's weight, so that the classes keep their shares.
fn background_rows(data: &Dataset) -> Vec<usize> {
    let mut rows = data.labelled_rows();
    rows.sort_by_key(|&row| data.labels()[row]);
    let total: f64 = rows.iter().map(|&row| data.weight(row)).sum();
    let (count, mut so_far, mut picked) = (BACKGROUND_ROWS.min(rows.len()), 0.0, Vec::new());
    for row in rows {
        so_far += data.weight(row);
        picked.resize((so_far / total * count as f64).round() as usize, row);
    }
    picked
}
