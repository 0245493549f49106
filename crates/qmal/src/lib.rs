//! Does this quantum or tensor classifier really work on my malware data, against a fair classical
//! baseline, and does it still work next year?
//!
//! This crate joins the others. A [`Pipeline`] prepares columns for a classifier and tunes it, an
//! [`Experiment`] evaluates one beside its baseline, a [`Grid`] compares many, and a [`SavedModel`] is a
//! trained one as a file. A [`Recipe`] builds a pipeline from the [settings] that the command line and Python take.
//!
//! ```
//! use qmal::core::{Classifier, Context, Model};
//! use qmal::{ModelKind, Recipe, SavedModel};
//!
//! let context = Context::default().with_seed(7);
//! let data = qmal::data::Synthetic { rows: 300, ..Default::default() }.generate(&context)?;
//! let recipe = Recipe { select: "xgboost:8".parse()?, ..Recipe::default() };
//! let model = recipe.pipeline(ModelKind::Qsvm).fit(&data, &context)?;
//!
//! let reopened = SavedModel::from_bytes(&model.to_bytes()?)?;
//! let predictions = reopened.predict(data.features(), &context)?;
//! assert_eq!(predictions, model.predict(data.features(), &context)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Module | What it holds | Cargo feature |
//! |---|---|---|
//! | [`core`] | Data sets, the classifier traits, metrics, splitters | |
//! | [`runtime`] | Seeds, progress and cancellation, the memory budget | |
//! | [`sim`] | Circuits, the statevector simulator, OpenQASM | |
//! | [`learn`] | Classical learners | |
//! | [`quantum`] | Feature maps, quantum kernels and classifiers | |
//! | [`tensor`] | Tensors and their CP decompositions | |
//! | [`features`] | Imputation, scaling, selection, resampling | |
//! | [`data`] | Reading tables, writing files | `data` |
//! | [`extract`] | Features of APKs and PE files | `extract` |
//! | [`tesseract`] | Protocols, constraints, intervals; plots and the report | `evaluation`; `report` |
//! | `gpu` | The adapter behind [`Backend::Gpu`], its limits and its errors | `gpu` |

mod backend;
#[cfg(feature = "data")]
mod bundle_folder;
mod catalogue;
#[cfg(feature = "evaluation")]
mod control;
#[cfg(feature = "evaluation")]
mod experiment;
mod explanation;
#[cfg(feature = "extract")]
mod extraction;
#[cfg(feature = "evaluation")]
mod grid;
mod input;
#[cfg(all(feature = "data", feature = "evaluation"))]
mod inspection;
mod learning;
mod model_file;
mod pipeline;
mod recipe;
#[cfg(feature = "report")]
mod report;
mod scorer;
mod service;
pub mod settings;
pub mod tasks;

/// Steps that make features, and that prepare a table for a classifier.
pub mod features {
    #[cfg(feature = "extract")]
    pub use qmal_extract::MarkovChain;
    pub use qmal_features::*;
}

pub use qmal_core as core;
#[cfg(feature = "data")]
pub use qmal_data as data;
#[cfg(feature = "extract")]
pub use qmal_extract as extract;
#[cfg(feature = "gpu")]
pub use qmal_gpu as gpu;
pub use qmal_learn as learn;
pub use qmal_quantum as quantum;
pub use qmal_runtime as runtime;
pub use qmal_sim as sim;
pub use qmal_tensor as tensor;
#[cfg(feature = "evaluation")]
pub use qmal_tesseract as tesseract;

pub use backend::Backend;
#[cfg(feature = "data")]
pub use bundle_folder::BundleFolder;
pub use catalogue::{AnyClassifier, AnyModel, ModelKind};
#[cfg(feature = "evaluation")]
pub use control::{Control, Omitted};
#[cfg(feature = "evaluation")]
pub use experiment::{Baseline, Experiment, FurtherModel, Outcome};
pub use explanation::{Explanation, Reason, Unit};
#[cfg(feature = "extract")]
pub use extraction::{
    ExtractOptions, Extraction, ExtractionError, ExtractionSummary, LackingColumns, ModelExtractor,
    OnSkip, extractable_columns, holds_executables, read_permission_map,
};
#[cfg(feature = "evaluation")]
pub use grid::{CellError, CellOutcome, CellRecord, Grid, GridModel, GridOutcome};
pub use input::{
    Change, CheckedPredictions, ColumnProfile, InputCheck, InputError, InputProfile, InputReport,
    InputRows, NoVerdict,
};
#[cfg(feature = "data")]
pub use input::{CheckedBatch, CheckedBatches};
#[cfg(all(feature = "data", feature = "evaluation"))]
pub use inspection::inspect;
pub use learning::{ChangedVerdict, Pool, Suggestion, Update, UpdateError, UpdateOptions};
pub use model_file::{FORMAT_VERSION, ModelFileError, Savable, SavedModel};
pub use ndarray;
pub use pipeline::{FittedPipeline, PendingFit, Pipeline, TrivialModel, Tuning};
#[cfg(feature = "evaluation")]
pub use recipe::{
    BaselineChoice, ExperimentRecipe, GridRecipe, ProtocolName, ProtocolRecipe, ScoreRecipe,
    TimelineRecipe, Window,
};
pub use recipe::{KernelKind, QuantumRecipe, Recipe, TreeRecipe};
pub use scorer::{Scorer, Verdict};
#[cfg(feature = "evaluation")]
pub use service::monitor::{Monitor, MonitorReport, MonitoredSlot, MovedFeature};
pub use service::{Service, Verdicts};
pub use settings::{Settings, SettingsError};
