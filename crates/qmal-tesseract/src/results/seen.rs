//! Which rows a model has been trained on.

use std::collections::HashSet;
use std::time::Duration;

use qmal_core::{Dataset, Diagnostics, DistinctRows, Model, Predictions, Prototypes, Result};
use rayon::prelude::*;

use super::Run;

/// The rows and classes of a data set that the current model has been trained on. A row counts as
/// seen if it has the features or the id of a labelled training row.
pub(crate) struct SeenRows<'a> {
    data: &'a Dataset,
    copies: Marks,
    ids: Option<Marks>,
    classes: Vec<bool>,
    /// Each family with the class that it was seen in.
    families: HashSet<(usize, usize)>,
    training_rows: usize,
    /// The typical training rows, if training lacks a class.
    prototypes: Option<Prototypes>,
}

/// Sets of rows, and whether training had a row of each.
struct Marks {
    set_of: Vec<usize>,
    is_seen: Vec<bool>,
}

impl From<DistinctRows> for Marks {
    fn from(sets: DistinctRows) -> Self {
        Self { is_seen: vec![false; sets.first.len()], set_of: sets.group_of }
    }
}

impl<'a> SeenRows<'a> {
    pub(crate) fn new(data: &'a Dataset) -> Self {
        Self {
            data,
            copies: data.features().distinct_rows().into(),
            ids: data.ids().map(|ids| DistinctRows::of(ids.iter()).into()),
            classes: vec![false; data.classes().count()],
            families: HashSet::new(),
            training_rows: 0,
            prototypes: None,
        }
    }

    pub(crate) fn set_training(&mut self, rows: &[usize], model: &dyn Model) -> Result<()> {
        let labelled = || rows.iter().filter_map(|&row| Some((row, self.data.labels()[row]?)));
        for marks in [&mut self.copies].into_iter().chain(&mut self.ids) {
            marks.is_seen.fill(false);
            labelled().for_each(|(row, _)| marks.is_seen[marks.set_of[row]] = true);
        }
        self.classes.fill(false);
        labelled().for_each(|(_, class)| self.classes[class] = true);
        self.families = rows.iter().filter_map(|&row| self.family(row)).collect();
        self.training_rows = rows.len();

        self.prototypes = None;
        if self.data.labels().iter().flatten().any(|&class| !self.classes[class]) {
            let columns =
                model.columns_in_use().unwrap_or_else(|| (0..self.data.ncols()).collect());
            self.prototypes = Some(Prototypes::fit(&self.data.select_rows(rows), &columns)?);
        }
        Ok(())
    }

    fn family(&self, row: usize) -> Option<(usize, usize)> {
        self.data.families()?.of(row).zip(self.data.labels()[row])
    }

    /// A number that rows with equal features share.
    pub(crate) fn copy(&self, row: usize) -> usize {
        self.copies.set_of[row]
    }

    /// Whether a labelled training row has this row's features.
    pub(crate) fn has_copy(&self, row: usize) -> bool {
        self.copies.is_seen[self.copy(row)]
    }

    pub(crate) fn contains(&self, row: usize) -> bool {
        [&self.copies].into_iter().chain(&self.ids).any(|marks| marks.is_seen[marks.set_of[row]])
    }

    /// The run in which the current model gave these checked `predictions` of these labelled rows.
    pub(crate) fn run(&self, test_rows: &[usize], predictions: Predictions) -> Run {
        let truth: Vec<_> = test_rows.iter().filter_map(|&row| self.data.labels()[row]).collect();
        let novel: Vec<_> = truth.iter().map(|&class| !self.classes[class]).collect();
        let ids = self.ids.iter().flat_map(|ids| test_rows.iter().map(|&row| ids.set_of[row]));
        let is_new =
            |&row: &usize| self.family(row).is_some_and(|family| !self.families.contains(&family));
        let novelty = |(at, &row): (usize, &usize)| {
            Some(
                self.prototypes
                    .as_ref()?
                    .novelty_of(self.data.features().row(row), predictions.scores().row(at)),
            )
        };
        Run {
            novelty: test_rows.par_iter().enumerate().with_min_len(256).map(novelty).collect(),
            answers: predictions.labels().to_vec(),
            labelled: vec![false; test_rows.len()],
            new_family: test_rows.iter().map(is_new).collect(),
            training_rows_by_slot: Vec::new(),
            trained_until: None,
            diagnostics: Diagnostics::default(),
            training_rows: self.training_rows,
            novel_class_rows: novel.iter().filter(|&&novel| novel).count(),
            test_rows: test_rows.to_vec(),
            ids: ids.collect(),
            seen: test_rows.iter().map(|&row| self.contains(row)).collect(),
            training_time: Duration::ZERO,
            truth,
            predictions,
            novel,
        }
    }
}
