//! A finished cell as plain data, for a checkpoint or a scheduler.

use std::hash::{Hash, Hasher};

use qmal_core::{Classifier, Context, Dataset, Error, Result, Seed};
use qmal_quantum::Usage;
use qmal_tesseract::{Evaluation, Record};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::Grid;
use crate::{Experiment, Outcome};

/// The predictions of one cell of a [`Grid`], from which all its figures follow. It survives JSON whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CellRecord {
    pub(super) cell: usize,
    model: Record,
    kfold: Option<Record>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    backend: Option<Usage>,
}

impl CellRecord {
    pub(super) fn of(cell: usize, outcome: &Outcome) -> Self {
        let kfold = outcome.kfold.as_ref().map(Evaluation::record);
        Self { cell, model: outcome.model.record(), kfold, backend: outcome.backend.clone() }
    }

    pub(super) fn renamed(mut self, name: &str) -> Self {
        self.kfold
            .iter_mut()
            .chain([&mut self.model])
            .for_each(|record| record.model = name.into());
        self
    }

    pub(super) fn outcome<C: Classifier>(
        self,
        experiment: &Experiment<C>,
        data: &Dataset,
        context: &Context,
    ) -> Result<Outcome> {
        let kfold = self.kfold.map(Evaluation::new).transpose()?;
        let outcome = experiment.outcome_of(Evaluation::new(self.model)?, data, context)?;
        Ok(Outcome { kfold, backend: self.backend, ..outcome })
    }
}

impl<C: Classifier> Grid<C> {
    /// A cell's key leaves its number out, so a grid with more models or budgets finds it too.
    pub(super) fn resumed_or_run(
        &self,
        cell: usize,
        data: &Dataset,
        data_key: Option<Seed>,
        context: &Context,
    ) -> Result<Outcome> {
        let (experiment, model) = (self.experiment(cell, data)?, self.model(cell));
        let (Some(checkpoint), Some(key), Some(settings)) =
            (context.checkpoint(), data_key, &model.settings)
        else {
            return self.run_named(cell, &experiment, data, context);
        };
        let Experiment { protocol, test_ratio, samples, kfold_reference, probes, .. } = &experiment;
        let design = (protocol, test_ratio, samples, kfold_reference, probes, context.seed());
        let key = key.child(&model.name).child(settings).child(&format!("{design:?}"));

        if let Some(text) = checkpoint.recall_text(key)?
            && let Ok(record) = serde_json::from_str::<CellRecord>(&text)
        {
            return record.outcome(&experiment, data, context);
        }
        let outcome = self.run_named(cell, &experiment, data, context)?;
        let text = serde_json::to_string(&CellRecord::of(cell, &outcome)).map_err(Error::other)?;
        checkpoint.keep_text(key, &text)?;
        Ok(outcome)
    }
}

/// A hash of all that an evaluation reads of the data set.
pub(super) fn key_of(data: &Dataset) -> Seed {
    let row = |row| (data.features().row(row).seed(Seed::default()), data.weight(row).to_bits());
    let rows: Vec<_> = (0..data.nrows()).into_par_iter().map(row).collect();
    let families = data.families().map(|families| {
        let of_rows = Vec::from_iter((0..data.nrows()).map(|row| families.of(row)));
        (families.column(), families.names(), of_rows)
    });
    let mut hasher = Xxh3::new();
    (rows, data.columns(), data.classes().names(), data.labels()).hash(&mut hasher);
    (data.times(), data.groups(), data.ids(), families).hash(&mut hasher);
    Seed::new(hasher.finish())
}
