//! Questions that only the model can answer, by scoring rows in which some cells were changed.

mod evasion;
mod moved;

use std::collections::HashSet;

use qmal_core::{Context, Dataset, Features, Model, Predictions, Result, SparseMatrix, Value};
use serde::{Deserialize, Serialize};

pub use evasion::{Evasion, EvasionStep};
pub use moved::MovedFeature;

use crate::Evaluation;

/// At most this many rows, evenly spaced, stand for a class in a column's summary.
const SUMMARISED_ROWS: usize = 5000;
/// The most cells of a dense table that one call of the model gets.
const CELLS_PER_CALL: usize = 1 << 21;

/// How far the first fitted model is questioned after its test: by an [attacker](Evasion), and for
/// the [features behind its worst slots](MovedFeature).
///
/// Both use nothing but its scores, so they work for every model. Changed rows are never kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Probes {
    /// The most features that the attacker adds to a row; 10 by default, and 0 for no attack.
    pub evasion_features: usize,
    /// How many caught malware rows it attacks; by default 1% of the table's rows, from 30 to 400.
    pub evasion_rows: Option<usize>,
}

impl Default for Probes {
    fn default() -> Self {
        Self { evasion_features: 10, evasion_rows: None }
    }
}

/// The first model of the first run.
pub(crate) struct FirstFit<M> {
    pub(crate) model: M,
    /// The rows that it was trained on with their labels.
    pub(crate) training: Vec<usize>,
    /// How many of the run's test rows it answered before any refit.
    pub(crate) served: usize,
}

/// A row of the data set, and new values for some of its columns.
type Changed = (usize, Vec<(usize, f64)>);

/// A model to question, with what it knows.
struct Subject<'a> {
    model: &'a dyn Model,
    training: &'a [usize],
    data: &'a Dataset,
    /// The columns that may change its answer.
    columns: Vec<usize>,
    context: &'a Context,
}

impl Probes {
    /// Adds the answers to the `evaluation`.
    pub(crate) fn ask(
        &self,
        first: FirstFit<&dyn Model>,
        evaluation: &mut Evaluation,
        data: &Dataset,
        context: &Context,
    ) -> Result<()> {
        let FirstFit { model, training, served } = first;
        let (columns, context) = (columns_that_reach(model, data), &context.child("probes"));
        let subject = Subject { model, training: &training, data, columns, context };
        let run = &evaluation.runs[0];
        evaluation.evasion = Evasion::of(&subject, run, served, self)?;
        let Some(schedule) = &evaluation.setup.schedule else { return Ok(()) };
        for slot in &mut evaluation.worst_slots {
            let mut names = data.classes().names().iter();
            if let Some(class) = names.position(|name| Some(name) == slot.class.as_ref()) {
                let rows = &run.test_rows[schedule.slots[slot.slot].positions.clone()];
                slot.moved_features = MovedFeature::in_rows(&subject, rows, class)?;
            }
        }
        Ok(())
    }
}

/// The columns that a model lists as its `features`, if they are the table's own, and otherwise all.
fn columns_that_reach(model: &dyn Model, data: &Dataset) -> Vec<usize> {
    let all = 0..data.ncols();
    let facts = model.diagnostics();
    let Some(Value::Names(names)) = facts.get("features") else { return all.collect() };
    let names = HashSet::<_>::from_iter(names.iter());
    let is_listed = |&column: &usize| names.contains(&*data.columns()[column].to_string());
    let listed = Vec::from_iter(all.clone().filter(is_listed));
    if listed.len() >= names.len() { listed } else { all.collect() }
}

impl Subject<'_> {
    /// Those of `rows` that are of this class, or an even sample of very many.
    fn of_class(&self, rows: &[usize], class: usize) -> Vec<usize> {
        let is_member = |&row: &usize| self.data.labels()[row] == Some(class);
        let members = Vec::from_iter(rows.iter().copied().filter(is_member));
        members.iter().copied().step_by(members.len().div_ceil(SUMMARISED_ROWS).max(1)).collect()
    }

    fn value(&self, row: usize, column: usize) -> f64 {
        self.data.features().row(row).get(column)
    }

    /// What the model says of changed rows, which it gets in the data set's own kind of storage.
    fn predict(&self, rows: &[Changed]) -> Result<Predictions> {
        let (features, classes) = (self.data.features(), self.data.classes().count());
        let is_dense = !features.widens_to_sparse();
        let per_call =
            if is_dense { CELLS_PER_CALL.div_ceil(features.ncols().max(1)) } else { usize::MAX };
        let mut said = Predictions::from_scores(ndarray::Array2::zeros((0, classes)));
        for rows in rows.chunks(per_call) {
            self.context.check_cancelled()?;
            let mut matrix = SparseMatrix::new(features.ncols());
            for (row, changes) in rows {
                // The sort is stable, so a change comes first and stays.
                let mut cells =
                    Vec::from_iter(changes.iter().copied().chain(features.row(*row).non_zeros()));
                cells.sort_by_key(|cell| cell.0);
                cells.dedup_by_key(|cell| cell.0);
                matrix.push_row(cells)?;
            }
            let mut changed = Features::from(matrix);
            if is_dense {
                changed = changed.to_dense(self.context.budget())?.into_owned().into();
            }
            said.append(&Predictions::of(self.model, &changed, classes, self.context)?)?;
        }
        Ok(said)
    }
}
