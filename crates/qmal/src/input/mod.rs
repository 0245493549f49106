//! Checking new rows against what a model's training saw.

mod changes;
#[cfg(feature = "data")]
mod file;
#[cfg(feature = "extract")]
mod folder;
mod profile;
mod report;
mod row;
mod unfit;

use std::ops::{Deref, Range};

use ndarray::{Array2, ArrayView2};
use qmal_core::{
    Column, Context, Error, Features, Model, Predictions, Result, Row, Transform, ensure,
};
use rayon::prelude::*;

pub use changes::{Change, InputError};
#[cfg(feature = "data")]
pub use file::{CheckedBatch, CheckedBatches};
#[cfg(feature = "extract")]
pub(crate) use profile::ENOUGH_VALUES;
pub(crate) use profile::categorical_columns;
pub use profile::{ColumnProfile, InputProfile};
pub use report::InputReport;
pub use row::NoVerdict;
pub(crate) use row::RowCheck;
pub(crate) use unfit::without_unfit_rows;

use self::changes::Comparison;
use self::profile::{Tally, shares};
use crate::{FittedPipeline, Verdicts};

/// Borrowed rows to check, whose columns are [the model's](FittedPipeline::columns).
#[derive(Clone, Copy, Debug)]
pub enum InputRows<'a> {
    /// Dense or sparse features.
    Features(&'a Features),
    /// A dense matrix in any order of memory, which is never copied whole.
    View(ArrayView2<'a, f64>),
}

impl<'a> From<&'a Features> for InputRows<'a> {
    fn from(features: &'a Features) -> Self {
        Self::Features(features)
    }
}

impl<'a> From<ArrayView2<'a, f64>> for InputRows<'a> {
    fn from(view: ArrayView2<'a, f64>) -> Self {
        Self::View(view)
    }
}

impl<'a> From<&'a Array2<f64>> for InputRows<'a> {
    fn from(matrix: &'a Array2<f64>) -> Self {
        Self::View(matrix.view())
    }
}

impl InputRows<'_> {
    /// The numbers of rows, columns and stored values.
    fn size(self) -> (usize, usize, usize) {
        match self {
            Self::Features(rows) => (rows.nrows(), rows.ncols(), rows.stored_count()),
            Self::View(rows) => (rows.nrows(), rows.ncols(), rows.len()),
        }
    }

    pub(crate) fn map<T>(self, rows: Range<usize>, mut visit: impl FnMut(Row<'_>) -> T) -> Vec<T> {
        match self {
            Self::Features(features) => rows.map(|row| visit(features.row(row))).collect(),
            Self::View(view) => {
                let visit = |row| {
                    let row = view.row(row);
                    let row = row.as_standard_layout();
                    visit(Row::Dense(row.as_slice().expect("the layout is standard")))
                };
                rows.map(visit).collect()
            }
        }
    }
}

/// Compares new rows with a model's training rows, a batch at a time.
///
/// [`add`](Self::add) finds the rows that have nothing usable, and [`finish`](Self::finish) judges
/// the columns over all the rows. It costs one pass over the non-zero values.
/// [`FittedPipeline::predict_checked`] does both, and predicts.
#[derive(Debug)]
pub struct InputCheck<'m> {
    columns: &'m [Column],
    profile: Option<&'m InputProfile>,
    row_check: RowCheck,
    accept_changes: bool,
    tally: Tally,
    /// The positions of the columns that a file lacks, ascending.
    absent: Vec<usize>,
    report: InputReport,
}

impl InputCheck<'_> {
    /// Counts these rows, and says for each why it can have no verdict, if so.
    pub fn add<'a>(&mut self, rows: impl Into<InputRows<'a>>) -> Result<Vec<Option<NoVerdict>>> {
        let rows = rows.into();
        let (length, width, values) = rows.size();
        ensure::length("feature columns", self.columns.len(), width)?;
        let row_check = &self.row_check;
        let check = |range, tally: &mut Tally| {
            rows.map(range, |row| {
                let is_plain = tally.add(row) && !row_check.has_categories();
                if is_plain { Default::default() } else { row_check.check(row) }
            })
        };
        let (shares, mut checked) = (shares(length, values, width), Vec::new());
        if shares.len() == 1 {
            checked = check(0..length, &mut self.tally);
        } else {
            let on_its_own = |range| {
                let mut tally = Tally::new(width);
                (check(range, &mut tally), tally)
            };
            for (more, tally) in shares.map(on_its_own).collect::<Vec<_>>() {
                checked.extend(more);
                self.tally.merge(&tally);
            }
        }
        self.report.rows += length;
        for row in &checked {
            self.report.missing_cells += row.missing_cells;
            self.report.new_categories += row.unset_categories;
            self.report.rows_without_verdict += usize::from(row.reason.is_some());
        }
        Ok(checked.into_iter().map(|row| row.reason).collect())
    }

    /// What the rows lacked.
    ///
    /// Unless changes are accepted, it fails with an [`InputError`] if a column that the model uses is
    /// empty, or holds another kind of value than in training.
    pub fn finish(mut self) -> Result<InputReport> {
        self.end_file().map(|()| self.report)
    }

    /// Judges the columns over the rows since the last call, so that one file cannot hide another's fault.
    fn end_file(&mut self) -> Result<()> {
        let Some(profile) = self.profile else { return Ok(()) };
        let comparison = Comparison {
            columns: self.columns,
            row_check: &self.row_check,
            training: profile,
            new: &self.tally,
            absent: &self.absent,
            unknown_names: &self.report.unknown_examples,
        };
        match comparison.check() {
            Err(error) if !self.accept_changes => return Err(error.into()),
            outcome => self.report.accepted = self.report.accepted.take().or(outcome.err()),
        }
        self.tally = Tally::new(self.columns.len());
        Ok(())
    }
}

/// What [`FittedPipeline::predict_checked`] says.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CheckedPredictions {
    /// The labels, scores, probabilities and reasons, whose fields are also reached directly.
    pub verdicts: Verdicts,
    /// What the rows lacked.
    pub report: InputReport,
}

impl Deref for CheckedPredictions {
    type Target = Verdicts;

    fn deref(&self) -> &Verdicts {
        &self.verdicts
    }
}

impl<M: Model, S: Transform> FittedPipeline<M, S> {
    /// Starts to check new rows. With `accept_changes`, columns that differ from training are
    /// reported and not refused.
    pub fn input_check(&self, accept_changes: bool) -> InputCheck<'_> {
        InputCheck {
            columns: self.columns(),
            profile: self.input_profile(),
            row_check: RowCheck::of(self),
            accept_changes,
            tally: Tally::new(self.columns().len()),
            absent: Vec::new(),
            report: InputReport {
                #[cfg(feature = "extract")]
                warnings: Vec::from_iter(self.earlier_extraction_warning()),
                ..InputReport::default()
            },
        }
    }

    /// Classifies new rows after an [`InputCheck`] of them. [`Model::predict`], which an evaluation
    /// calls on its test rows, answers every row unchecked and rejects none.
    ///
    /// ```
    /// use qmal::core::{Classifier, Context, Dataset};
    /// use qmal::ndarray::{Array2, array};
    /// use qmal::{NoVerdict, Pipeline, learn::trees::DecisionTree};
    ///
    /// let rows = Array2::from_shape_fn((40, 2), |(row, column)| (row * (column + 1) % 11) as f64);
    /// let data = Dataset::labelled(rows, (0..40).map(|row| row % 11 > 5))?;
    /// let context = Context::default();
    /// let model = Pipeline::new(DecisionTree::default()).fit(&data, &context)?;
    ///
    /// let checked = model.predict_checked(&array![[9.0, 7.0], [f64::NAN, f64::NAN]], false, &context)?;
    /// assert_eq!(checked.predictions.labels(), [Some(1), None]);
    /// assert_eq!(checked.reasons, [None, Some(NoVerdict::AllMissing)]);
    /// assert!(model.predict_checked(&array![[f64::NAN, 7.0], [f64::NAN, 2.0]], false, &context).is_err());
    /// # Ok::<(), qmal::core::Error>(())
    /// ```
    pub fn predict_checked<'a>(
        &self,
        rows: impl Into<InputRows<'a>>,
        accept_changes: bool,
        context: &Context,
    ) -> Result<CheckedPredictions> {
        let (rows, mut check) = (rows.into(), self.input_check(accept_changes));
        let mut reasons = check.add(rows)?;
        check.end_file()?;
        let predictions = without_unfit_rows(self, rows, &mut reasons, context)?;
        let verdicts = self.judge(rows, predictions, reasons, &check.row_check)?;
        Ok(CheckedPredictions { verdicts, report: check.report })
    }

    /// The name of each new row's class, as [`predict_checked`](Self::predict_checked) finds it.
    /// A row without a verdict has `None`.
    pub fn predict_labels(
        &self,
        rows: impl TryInto<Features, Error: Into<Error>>,
        context: &Context,
    ) -> Result<Vec<Option<&str>>> {
        let rows: Features = rows.try_into().map_err(Into::into)?;
        let checked = self.predict_checked(&rows, false, context)?;
        checked.predictions.names(self.classes())
    }
}

/// Takes the label from each row that has a reason, and makes its scores equal.
pub(crate) fn withhold(
    predictions: Predictions,
    reasons: &[Option<NoVerdict>],
) -> Result<Predictions> {
    if reasons.iter().all(Option::is_none) {
        return Ok(predictions);
    }
    ensure::length("predictions", reasons.len(), predictions.labels().len())?;
    let (mut labels, mut scores) = (predictions.labels().to_vec(), predictions.scores().to_owned());
    let equal = 1.0 / scores.ncols() as f64;
    for row in (0..reasons.len()).filter(|&row| reasons[row].is_some()) {
        labels[row] = None;
        scores.row_mut(row).fill(equal);
    }
    Predictions::new(labels, scores)
}
