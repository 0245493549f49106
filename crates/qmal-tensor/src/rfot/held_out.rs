//! Votes on held-out rows, from which the abstention thresholds are set.

use ndarray::Array2;
use qmal_core::split::stratified_folds;
use qmal_core::{Context, Dataset, Result};

use super::labelled::LabelledRows;
use super::model::Voters;
use super::{Abstention, Rfot, RfotModel};

/// The forests that are fitted to score each labelled row without its label.
const FOLDS: usize = 5;
/// The fewest unlabelled rows whose scores can set a coverage, and the most that are scored.
const LEAST_UNLABELLED: usize = 100;
const MOST_UNLABELLED: usize = 20_000;

/// The held-out rows: unlabelled ones, every labelled one, or none if there is no target.
pub(super) struct HeldOutRows {
    pub(super) rows: Vec<usize>,
    hides_labels: bool,
}

/// One fold's held-out rows, and the labelled rows that remain for training.
pub(super) struct Fold {
    hidden: Vec<usize>,
    known: LabelledRows,
}

impl HeldOutRows {
    pub(super) fn new(rfot: &Rfot, data: &Dataset) -> Self {
        let unlabelled = (0..data.nrows()).filter(|&row| data.labels()[row].is_none());
        let count = unlabelled.clone().count();
        match rfot.abstention {
            Abstention::Lead(_) | Abstention::Below(_) | Abstention::Coverage(1.0) => {
                Self { rows: Vec::new(), hides_labels: false }
            }
            Abstention::Coverage(_) if count >= LEAST_UNLABELLED => Self {
                rows: unlabelled.step_by(count.div_ceil(MOST_UNLABELLED)).collect(),
                hides_labels: false,
            },
            _ => Self { rows: data.labelled_rows(), hides_labels: true },
        }
    }

    /// The rows of a group, or else equal rows, are hidden together.
    pub(super) fn folds(
        &self,
        rfot: &Rfot,
        data: &Dataset,
        context: &Context,
    ) -> Result<Vec<Fold>> {
        if !self.hides_labels {
            return Ok(Vec::new());
        }
        let labelled = data.select_rows(&self.rows);
        let copies = labelled.features().distinct_rows().group_of;
        let groups = labelled.groups().unwrap_or(&copies);
        let splits = stratified_folds(
            labelled.labels(),
            Some(groups),
            FOLDS,
            context.seed().child("folds"),
        )?;
        let without = |hidden: &[usize]| {
            data.clone().without_labels_of(hidden.iter().map(|&at| self.rows[at]))
        };
        let fold = |mut hidden: Vec<usize>| {
            // A class with too few rows for the folds keeps its labels, and none of its rows is
            // held out.
            let remaining = without(&hidden);
            if remaining.check_two_classes().is_err() {
                let counts = remaining.class_counts();
                hidden.retain(|&at| labelled.labels()[at].is_some_and(|class| counts[class] > 0));
            }
            Fold { known: LabelledRows::new(&without(&hidden), rfot.voting()), hidden }
        };
        Ok(splits.into_iter().map(|split| fold(split.test)).collect())
    }

    /// One grove's votes: those of its own `voters`, or of others that `grow` makes for each fold.
    pub(super) fn votes(
        &self,
        rfot: &Rfot,
        data: &Dataset,
        voters: &Voters,
        folds: &[Fold],
        grow: impl Fn(&LabelledRows, &Context) -> Result<Voters>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let classes = data.classes().count();
        let votes = |voters, rows: &[usize]| {
            let model =
                RfotModel::empty(rfot.voting(), data.ncols(), classes).with_voters(voters)?;
            model.votes(&data.features().select_rows(rows), context)
        };
        if folds.is_empty() {
            return votes(voters.clone(), &self.rows);
        }
        let mut all = Array2::zeros((self.rows.len(), classes));
        for (number, Fold { hidden, known }) in folds.iter().enumerate() {
            let rows: Vec<_> = hidden.iter().map(|&at| self.rows[at]).collect();
            let found = votes(grow(known, &context.child("trials").nth(number))?, &rows)?;
            hidden.iter().zip(found.rows()).for_each(|(&at, votes)| all.row_mut(at).assign(&votes));
        }
        Ok(all)
    }
}
