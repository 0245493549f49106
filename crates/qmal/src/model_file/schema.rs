//! The stored form of a trained pipeline.
//!
//! These keys are the model file's format. Those of each step and model are in the `schema` module
//! of its crate, and [`qmal_core::schema`](mod@qmal_core::schema) says how they are declared.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use qmal_core::{Classes, Column, Error, Features, Names, Result, Stage, schema};
use qmal_features::{Imputation, Scaling};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::learning::{LabelBatch, SplitBy, TrainingRecord};
use crate::pipeline::{self, Preparation};
use crate::service::InService;
use crate::{ColumnProfile, FittedPipeline, InputProfile};

/// It borrows the parts that can be large when it is written.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Pipeline<'a, M, S> {
    columns: Columns,
    #[serde(default)]
    input: Option<Cow<'a, InputProfile>>,
    #[serde(default)]
    training: Option<Cow<'a, TrainingRecord>>,
    classes: Classes,
    #[serde(default)]
    settings: BTreeMap<String, String>,
    imputation: Cow<'a, Imputation>,
    selection: S,
    scaling: Cow<'a, Scaling>,
    resampling: Vec<Stage>,
    tuning: Option<Tuning>,
    threshold: Option<pipeline::Threshold>,
    #[serde(default)]
    service: Cow<'a, InService>,
    seed: u64,
    model: M,
}

impl<M: Serialize, S: Serialize> Serialize for FittedPipeline<M, S> {
    fn serialize<T: Serializer>(&self, to: T) -> Result<T::Ok, T::Error> {
        let columns = self.columns.iter().map(|column| (column.name(), column.level()));
        Pipeline {
            columns: Columns::new(columns),
            input: self.input.as_ref().map(Cow::Borrowed),
            training: self.record.as_ref().map(Cow::Borrowed),
            classes: self.classes.clone(),
            settings: self.settings.0.clone(),
            imputation: Cow::Borrowed(&self.preparation.imputation),
            selection: &self.preparation.selection,
            scaling: Cow::Borrowed(&self.preparation.scaling),
            resampling: self.stages.clone(),
            tuning: self.tuned.as_ref().map(Into::into),
            threshold: self.threshold,
            service: Cow::Borrowed(&self.in_service),
            seed: self.seed,
            model: &self.model,
        }
        .serialize(to)
    }
}

impl<'de, M: Deserialize<'de>, S: Deserialize<'de>> Deserialize<'de> for FittedPipeline<M, S> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let stored = Pipeline::<M, S>::deserialize(from)?;
        Ok(Self {
            columns: stored.columns.into_list().map_err(de::Error::custom)?,
            input: stored.input.map(Cow::into_owned),
            record: stored.training.map(Cow::into_owned),
            classes: stored.classes,
            settings: crate::Settings(stored.settings),
            preparation: Preparation {
                imputation: stored.imputation.into_owned(),
                selection: stored.selection,
                scaling: stored.scaling.into_owned(),
            },
            stages: stored.resampling,
            tuned: stored.tuning.map(Into::into),
            threshold: stored.threshold,
            in_service: stored.service.into_owned(),
            seed: stored.seed,
            model: stored.model,
        })
    }
}

/// Levels are listed apart, since a wide table has few or none.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Columns {
    names: Names,
    /// A `(position, level)` pair for each indicator of a categorical column.
    levels: Vec<(usize, String)>,
}

impl Columns {
    /// From each column's name and level.
    pub(super) fn new<T: AsRef<str>>(columns: impl Iterator<Item = (T, Option<T>)>) -> Self {
        let mut levels = Vec::new();
        let names = columns.enumerate().map(|(position, (name, level))| {
            levels.extend(level.map(|level| (position, level.as_ref().into())));
            name
        });
        Self { names: names.collect(), levels }
    }

    fn into_list(self) -> Result<Arc<[Column]>> {
        let mut columns: Arc<[Column]> = Column::all(self.names).collect();
        let list = Arc::make_mut(&mut columns);
        for (position, level) in self.levels {
            let unknown = || Error::malformed("columns", "a level belongs to no column");
            let column = list.get_mut(position).ok_or_else(unknown)?;
            *column = Column::new(column.name(), Some(&level));
        }
        Ok(columns)
    }
}

schema! {
    /// What training saw of the columns.
    struct Input for InputProfile {
        rows: usize,
        empty_rows: usize,
        columns: Vec<ColumnProfile>,
        #[serde(default)]
        has_current_definitions: bool,
    }
}

schema! {
    struct InputColumn for ColumnProfile {
        column: usize,
        missing: usize,
        non_zeros: usize,
        ones: usize,
        fractions: usize,
        smallest: f64,
        largest: f64,
    }
}

schema! {
    /// What explanations, suggestions and updates need of the training rows.
    struct Training for TrainingRecord {
        seed: u64,
        background: Features,
        batches: Vec<LabelBatch>,
        unlabelled: Vec<u64>,
        #[serde(default)]
        unhashed_columns: Vec<u32>,
        #[serde(default)]
        left_out: Vec<String>,
        #[serde(default)]
        split_by: Vec<SplitBy>,
    } checked by |record: &TrainingRecord| qmal_core::ensure::at_least("batches", record.batches.len(), 1)
}

schema! {
    struct Batch for LabelBatch {
        weight: f64,
        fingerprints: Vec<u64>,
    }
}

/// What tuning did. The values that it chose are the model's own.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tuning {
    candidates: usize,
    folds: usize,
    rows: usize,
    f1: f64,
}

impl From<&pipeline::Tuned> for Tuning {
    fn from(&pipeline::Tuned { candidates, folds, rows, f1, .. }: &pipeline::Tuned) -> Self {
        Self { candidates, folds, rows, f1 }
    }
}

impl From<Tuning> for pipeline::Tuned {
    fn from(Tuning { candidates, folds, rows, f1 }: Tuning) -> Self {
        Self { candidates, folds, rows, f1, winner: None, is_clearly_better: false }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Threshold {
    score: f64,
    target_fpr: f64,
    benign_rows: usize,
    recall: Option<f64>,
}

impl Serialize for pipeline::Threshold {
    fn serialize<T: Serializer>(&self, to: T) -> Result<T::Ok, T::Error> {
        let Self { score, target_fpr, benign_rows, recall, .. } = *self;
        Threshold { score, target_fpr, benign_rows, recall }.serialize(to)
    }
}

impl<'de> Deserialize<'de> for pipeline::Threshold {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Threshold { score, target_fpr, benign_rows, recall } = Threshold::deserialize(from)?;
        Ok(Self { score, target_fpr, benign_rows, recall, catches_nothing: recall == Some(0.0) })
    }
}
