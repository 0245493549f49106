//! A file's rows, checked as they are read.

use ndarray::Array2;
use qmal_core::{Context, Features, Model, Period, Predictions, Result, SparseMatrix, Transform};
use qmal_data::{Batch, Batches, ModelColumns, TableOptions, TableSource};

use super::row::Use;
use super::{InputCheck, InputReport, NoVerdict, RowCheck, withhold, without_unfit_rows};
use crate::{FittedPipeline, Verdicts};

/// What the reader and the check keep for a column: its name, its places and its tally.
const BYTES_PER_COLUMN: usize = 64;

/// Consecutive rows of a file, those with nothing usable included.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CheckedBatch {
    /// The model's columns.
    pub features: Features,
    /// Each row's cell in the id column, if one was named.
    pub ids: Option<Vec<String>>,
    /// Each row's time, if the batches are [dated](CheckedBatches::dated) and the file has times.
    pub times: Option<Vec<Period>>,
    /// For each row with nothing usable, why.
    pub reasons: Vec<Option<NoVerdict>>,
}

impl CheckedBatch {
    /// The model's predictions, of which none is rejected. A row with nothing usable has no label,
    /// and equal scores.
    pub fn predict(&self, model: &impl Model, context: &Context) -> Result<Predictions> {
        withhold(model.predict(&self.features, context)?, &self.reasons)
    }

    /// The model's verdicts, with their probabilities and after its rejection rule.
    pub fn verdicts<M: Model, S: Transform>(
        &self,
        model: &FittedPipeline<M, S>,
        context: &Context,
    ) -> Result<Verdicts> {
        let (rows, mut reasons) = (&self.features, self.reasons.clone());
        let said = without_unfit_rows(model, rows.into(), &mut reasons, context)?;
        model.judge(rows.into(), said, reasons, &RowCheck::of(model))
    }
}

/// A file under an [`InputCheck`], in memory that does not grow with the file.
///
/// ```
/// use qmal::core::{Classifier, Context, Dataset};
/// use qmal::{ModelKind, Recipe};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("new.csv");
/// let context = Context::default();
/// let data = Dataset::labelled(vec![vec![0.0, 1.0], vec![1.0, 0.0]], ["benign", "malware"])?;
/// let model = Recipe::default().pipeline(ModelKind::Tree).fit(&data.with_columns(["sms", "ads"])?, &context)?;
///
/// std::fs::write(&path, "SMS,ads\n1,0\n,\n0,1\n")?;
/// let mut labels = Vec::new();
/// let report = model.read_checked(&path, &Default::default(), false, &context)?.for_each(|batch| {
///     labels.extend(batch.verdicts(&model, &context)?.predictions.names(model.classes())?);
///     qmal::core::Result::<()>::Ok(())
/// })?;
/// assert_eq!(labels, [Some("malware"), None, Some("benign")]);
/// assert_eq!(report.rows_without_verdict, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct CheckedBatches<'m> {
    pub(super) source: Source,
    pub(super) check: InputCheck<'m>,
    pub(super) context: Context,
}

pub(super) enum Source {
    /// With the name of the id column.
    Table(Box<Batches>, Option<String>),
    #[cfg(feature = "extract")]
    Folder(Box<super::folder::Folder>),
}

impl<M: Model, S: Transform> FittedPipeline<M, S> {
    /// Opens a file of new rows, or several. It need not have the columns that the model does not use.
    ///
    /// With the `extract` feature the source may also be APKs, PE files or folders of them, which are read
    /// as by `extract_checked` without a permission map.
    pub fn read_checked(
        &self,
        source: impl TableSource,
        options: &TableOptions,
        accept_changes: bool,
        context: &Context,
    ) -> Result<CheckedBatches<'_>> {
        #[cfg(feature = "extract")]
        if source.paths().into_iter().any(crate::holds_executables) {
            return self.extract_checked(
                source,
                options.id.as_deref(),
                None,
                accept_changes,
                context,
            );
        }
        let (width, context) = (self.columns().len(), context.given(self.bytes_with_columns()));
        let what = format_args!("reading the model's {width} columns");
        let context = &context.reserve(what, BYTES_PER_COLUMN * width)?;
        let check = self.input_check(accept_changes);
        let uses = &check.row_check.uses;
        let columns = ModelColumns {
            all: self.columns(),
            unused: &Vec::from_iter((0..uses.len()).filter(|&at| uses[at] == Use::Unused)),
            never_zero: &check.row_check.never_zero,
            judges_rows: check.profile.is_some(),
        };
        let batches = Batches::open_for(source, &columns, options, context)?;
        let source = Source::Table(Box::new(batches), options.id.clone());
        Ok(CheckedBatches { source, check, context: context.clone() })
    }
}

impl CheckedBatches<'_> {
    /// What is left beside the model and the reader.
    pub(crate) fn budget(&self) -> qmal_core::MemoryBudget {
        self.context.budget()
    }

    /// What the [ids](CheckedBatch::ids) are called, if there are any. Executables always have them.
    pub fn id_name(&self) -> Option<String> {
        match &self.source {
            Source::Table(_, id) => id.clone(),
            #[cfg(feature = "extract")]
            Source::Folder(folder) => {
                Some(if folder.id_is_hash { "sha256" } else { "path" }.into())
            }
        }
    }

    /// Reads a table's [times](Batches::dated) as well. Executables have none, so asking for theirs fails.
    pub fn dated(self, options: &TableOptions) -> Result<Self> {
        let source = match self.source {
            Source::Table(batches, id) => Source::Table(Box::new(batches.dated(options)?), id),
            #[cfg(feature = "extract")]
            Source::Folder(_)
                if options.labels.is_some()
                    || matches!(options.time, qmal_data::TimeColumn::Named(_)) =>
            {
                return Err(qmal_core::Error::unsuitable(
                    "executables have no times; extract them with a label file that has their dates, \
                     and give that table",
                ));
            }
            #[cfg(feature = "extract")]
            folder @ Source::Folder(_) => folder,
        };
        Ok(Self { source, ..self })
    }

    /// Gives each batch to `visit`, and then [judges the columns](InputCheck::finish) over each whole
    /// file. So what `visit` makes of the rows must not be used unless this succeeds.
    pub fn for_each<E: From<qmal_core::Error>>(
        self,
        visit: impl FnMut(CheckedBatch) -> Result<(), E>,
    ) -> Result<InputReport, E> {
        let Self { source, check, context } = self;
        match source {
            Source::Table(batches, _) => {
                CheckedTable { batches: *batches, check, context }.for_each(visit)
            }
            #[cfg(feature = "extract")]
            Source::Folder(folder) => folder.for_each(check, &context, visit),
        }
    }
}

struct CheckedTable<'m> {
    batches: Batches,
    check: InputCheck<'m>,
    context: Context,
}

impl CheckedTable<'_> {
    fn for_each<E: From<qmal_core::Error>>(
        mut self,
        mut visit: impl FnMut(CheckedBatch) -> Result<(), E>,
    ) -> Result<InputReport, E> {
        let mut files_left = self.batches.files_left();
        while let Some(batch) = self.batches.next() {
            if std::mem::replace(&mut files_left, self.batches.files_left()) != files_left {
                self.check.end_file()?;
            }
            visit(self.check(batch.map_err(qmal_core::Error::from)?)?)?;
        }
        let (mut check, unknown) = (self.check, self.batches.unknown_names());
        check.absent = self.batches.absent_columns();
        check.report.unknown_names = unknown.count;
        check.report.unknown_examples = unknown.examples;
        Ok(check.finish()?)
    }

    fn check(&mut self, batch: Batch) -> Result<CheckedBatch> {
        let mut reasons = self.check.add(&batch.features)?;
        let InputCheck { row_check, tally, report, .. } = &mut self.check;
        for (reason, names) in reasons.iter_mut().zip(batch.names.iter().flatten()) {
            if let Some(found) = row_check.check_names(names.known, names.unknown) {
                report.rows_without_verdict += usize::from(reason.replace(found).is_none());
            }
        }
        // In the features an empty categorical cell looks like a new category.
        batch.empty_categories.iter().for_each(|&column| *tally.missing_mut(column) += 1);
        report.missing_cells += batch.empty_categories.len();
        report.new_categories = report.new_categories.saturating_sub(batch.empty_categories.len());
        report.rows += batch.empty_rows.len();
        report.rows_without_verdict += batch.empty_rows.len();
        let checked =
            CheckedBatch { features: batch.features, ids: batch.ids, times: batch.times, reasons };
        with_empty_rows(checked, &batch.empty_rows, &self.context)
    }
}

/// Puts a row without a verdict before each of the rows at `places`.
fn with_empty_rows(
    batch: CheckedBatch,
    places: &[usize],
    context: &Context,
) -> Result<CheckedBatch> {
    if places.is_empty() {
        return Ok(batch);
    }
    let CheckedBatch { features, mut ids, times, mut reasons } = batch;
    let (rows, width) = (features.nrows(), features.ncols());
    let empty: Features = if !features.widens_to_sparse() {
        context
            .budget()
            .require("the file's empty rows", 8 * places.len() as u128 * width as u128)?;
        Array2::<f64>::zeros((1, width)).into()
    } else {
        SparseMatrix::from_parts(width, vec![0, 0], Vec::new(), Vec::new())?.into()
    };
    reasons.push(Some(NoVerdict::AllMissing));
    ids.iter_mut().for_each(|ids| ids.push(String::new()));
    let (mut order, mut places) = (Vec::new(), places.iter().peekable());
    for row in 0..rows {
        order.extend(std::iter::from_fn(|| places.next_if_eq(&&row)).map(|_| rows));
        order.push(row);
    }
    Ok(CheckedBatch {
        features: features.stack(&empty)?.select_rows(&order),
        ids: ids.map(|ids| order.iter().map(|&row| ids[row].clone()).collect()),
        // An empty row has no time of its own, and takes that of the batch's last row.
        times: times.map(|times| order.iter().map(|&row| times[row.min(rows - 1)]).collect()),
        reasons: order.iter().map(|&row| reasons[row]).collect(),
    })
}
