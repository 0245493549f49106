//! Rows without labels, and which of them are most worth one.

use std::collections::HashMap;
use std::sync::Arc;

use qmal_core::active::most_worth_labelling;
use qmal_core::{Column, Context, Features, Model, Result, SparseMatrix, Transform};

use crate::{FittedPipeline, InputReport, NoVerdict};

/// About what a row of a pool takes for its id, its place and a model's answer.
#[cfg(feature = "data")]
const BYTES_PER_ROW: usize = 192;

/// New rows that have passed a model's [check](crate::InputCheck), all in memory. A row with nothing
/// usable keeps its number, and is otherwise left out.
#[derive(Clone, Debug)]
pub struct Pool {
    columns: Arc<[Column]>,
    features: Features,
    rows: usize,
    /// Each usable row's number among all.
    numbers: Vec<usize>,
    /// Each row's cell in the id column, if one was named.
    pub ids: Option<Vec<String>>,
    /// What that column is called.
    pub id_name: Option<String>,
    /// What the rows lacked.
    pub report: InputReport,
}

/// A row to label next.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Suggestion {
    /// The row's number, from 0.
    pub row: usize,
    /// The class that the model gives it, even if a rule would reject that, unless it abstains.
    pub class: Option<usize>,
    /// The score of that class or, without one, of the best.
    pub score: f64,
    /// How many rows have its features, itself included.
    pub copies: usize,
}

/// A row to which two models give different labels. `None` is a row without a verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangedVerdict {
    /// The row's number, from 0.
    pub row: usize,
    /// The old model's label.
    pub before: Option<String>,
    /// The new model's.
    pub after: Option<String>,
}

impl Pool {
    pub(crate) fn new(
        columns: &Arc<[Column]>,
        features: &Features,
        reasons: &[Option<NoVerdict>],
        report: InputReport,
    ) -> Self {
        let numbers = Vec::from_iter((0..reasons.len()).filter(|&row| reasons[row].is_none()));
        let (columns, features) = (columns.clone(), features.select_rows(&numbers));
        Self { columns, features, rows: reasons.len(), numbers, ids: None, id_name: None, report }
    }

    /// Whether the row with this number has anything that the model can use.
    pub fn is_usable(&self, row: usize) -> bool {
        self.numbers.binary_search(&row).is_ok()
    }

    pub(super) fn bytes(&self) -> usize {
        self.features.bytes()
    }

    /// The usable rows, in these columns.
    pub(crate) fn features(&self, columns: &[Column]) -> Result<Features> {
        rearranged(&self.features, &self.columns, columns)
    }

    /// The label that `model` gives each row, with its rejection rule.
    pub fn labels<M: Model, S: Transform>(
        &self,
        model: &FittedPipeline<M, S>,
        context: &Context,
    ) -> Result<Vec<Option<String>>> {
        let said = model.predict_checked(&self.features(model.columns())?, true, context)?;
        let mut labels = vec![None; self.rows];
        for (&row, name) in self.numbers.iter().zip(said.predictions.names(model.classes())?) {
            labels[row] = name.map(str::to_owned);
        }
        Ok(labels)
    }
}

impl ChangedVerdict {
    /// The rows at which two lists of [labels](Pool::labels) differ.
    pub fn between(before: Vec<Option<String>>, after: Vec<Option<String>>) -> Vec<Self> {
        let rows = before.into_iter().zip(after).enumerate();
        let all = rows.map(|(row, (before, after))| Self { row, before, after });
        all.filter(|verdict| verdict.before != verdict.after).collect()
    }
}

/// Rows with the columns `from` in the columns `to`, matched by name. One that they lack is 0.
pub(super) fn rearranged(rows: &Features, from: &[Column], to: &[Column]) -> Result<Features> {
    if from == to {
        return Ok(rows.clone());
    }
    let places: HashMap<_, _> = to.iter().zip(0..).collect();
    let places = Vec::from_iter(from.iter().map(|column| places.get(column).copied()));
    let mut moved = SparseMatrix::new(to.len());
    for row in rows.rows() {
        let cells = row.non_zeros().filter_map(|(column, value)| Some((places[column]?, value)));
        let mut cells: Vec<(usize, f64)> = cells.collect();
        cells.sort_unstable_by_key(|&(column, _)| column);
        moved.push_row(cells)?;
    }
    Ok(moved.into())
}

impl<M: Model, S: Transform> FittedPipeline<M, S> {
    /// Checks raw rows as [`predict_checked`](Self::predict_checked) does, and holds them.
    pub fn pool(&self, rows: &Features, accept_changes: bool) -> Result<Pool> {
        let mut check = self.input_check(accept_changes);
        let reasons = check.add(rows)?;
        Ok(Pool::new(&self.columns, rows, &reasons, check.finish()?))
    }

    /// Holds all the rows of a file that [`read_checked`](Self::read_checked) opened.
    #[cfg(feature = "data")]
    pub fn read_pool(&self, batches: crate::CheckedBatches<'_>, context: &Context) -> Result<Pool> {
        let mut rows = SparseMatrix::new(self.columns().len());
        let (mut reasons, mut ids) = (Vec::new(), None::<Vec<String>>);
        let (id_name, budget) = (batches.id_name(), batches.budget());
        let report = batches.for_each(|batch| -> Result<()> {
            batch.features.rows().try_for_each(|row| rows.push_row(row.non_zeros()))?;
            reasons.extend(batch.reasons);
            batch.ids.into_iter().for_each(|more| ids.get_or_insert_default().extend(more));
            // A value and its column take 12 bytes, and the usable rows are copied.
            let bytes = 24 * rows.values().len() + BYTES_PER_ROW * rows.nrows();
            Ok(budget.min(context.budget()).require("the new rows", bytes as u128)?)
        })?;
        Ok(Pool { ids, id_name, ..Pool::new(&self.columns, &rows.into(), &reasons, report) })
    }

    /// Up to `count` rows to label next, the best first, and never two with the same features.
    ///
    /// They are those that a timeline's label budget would [choose](most_worth_labelling): doubtful,
    /// common, and unlike each other. Copies of the model's labelled training rows come last.
    ///
    /// ```
    /// use qmal::core::{Classifier, Context};
    /// use qmal::{ModelKind, Recipe};
    ///
    /// let context = Context::default();
    /// let data = qmal::data::Synthetic { rows: 300, ..Default::default() }.generate(&context)?;
    /// let old = data.select_rows(&Vec::from_iter((0..300).step_by(2)));
    /// let model = Recipe::default().pipeline(ModelKind::Forest).fit(&old, &context)?;
    /// let pool = model.pool(data.features(), false)?;
    /// assert_eq!(model.suggest(&pool, 10, &context)?.len(), 10);
    /// # Ok::<(), qmal::core::Error>(())
    /// ```
    pub fn suggest(&self, pool: &Pool, count: usize, context: &Context) -> Result<Vec<Suggestion>> {
        let rows = pool.features(self.columns())?;
        let context = &context.given(self.bytes_with_columns() + pool.bytes());
        let said = self.predict(&rows, context)?;
        let known = self.record.as_ref().map(|record| record.has_labels(&rows));
        let has_label = |row: usize| known.as_ref().is_some_and(|known| known[row]);
        let picks = most_worth_labelling(&rows, &said, &has_label, count).into_iter();
        let suggestions = picks.map(|pick| Suggestion {
            row: pool.numbers[pick.row],
            class: said.labels()[pick.row],
            score: said.confidence(pick.row),
            copies: pick.copies,
        });
        Ok(suggestions.collect())
    }
}
