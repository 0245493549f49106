//! Python's keyword arguments as the library's recipes. A value of `None` leaves the default.

use std::fmt::Display;
use std::str::FromStr;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use qmal::features::Scaler;
use qmal::learn::svm::ClassWeights;
use qmal::quantum::EarlyStopping;
use qmal::tensor::rfot::{Abstention, Rfot};
use qmal::tesseract::{Length, TestRatio, Unit};
use qmal::{ModelKind, ProtocolName, ProtocolRecipe, Recipe, Window};

use crate::call::invalid;

/// One keyword and its value.
struct Setting<'py>(String, Bound<'py, PyAny>);

fn given<'py>(settings: &Bound<'py, PyDict>) -> impl Iterator<Item = Setting<'py>> {
    let given = settings.iter().filter(|(_, value)| !value.is_none());
    given.map(|(name, value)| Setting(name.to_string(), value))
}

impl<'py> Setting<'py> {
    fn fault(&self, reason: impl Display) -> PyErr {
        invalid(format_args!("{}={:?}: {reason}", self.0, self.1))
    }

    fn get<T: FromPyObjectOwned<'py>>(&self) -> PyResult<T> {
        self.1.extract::<T>().map_err(|error| self.fault(error.into()))
    }

    fn parse<T: FromStr<Err: Display>>(&self) -> PyResult<T> {
        self.1.to_string().parse().map_err(|error| self.fault(error))
    }

    fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> PyResult<T> {
        let found = choices.iter().find(|(name, _)| *name == self.1.to_string());
        let names = || Vec::from_iter(choices.iter().map(|&(name, _)| name)).join(", ");
        found
            .map(|&(_, choice)| choice)
            .ok_or_else(|| self.fault(format_args!("expected one of {}", names())))
    }
}

/// The model that `settings` name, and its recipe.
pub(crate) fn recipe(settings: &Bound<'_, PyDict>) -> PyResult<(ModelKind, Recipe)> {
    let (mut kind, mut recipe) = (ModelKind::Qsvm, Recipe::default());
    if settings.get_item("original")?.map_or(Ok(false), |flag| flag.is_truthy())? {
        recipe.rfot = Rfot::original();
    }
    for setting in given(settings) {
        let quantum = &mut recipe.quantum;
        match setting.0.as_str() {
            "model" => kind = setting.parse()?,
            "select" => recipe.select = setting.parse()?,
            "resample" => recipe.resample = setting.parse()?,
            "scaler" => recipe.scaler = Some(setting.one_of(&Scaler::ALL)?),
            "target_fpr" => recipe.target_fpr = setting.get()?,
            "C" => recipe.c = setting.get()?,
            "gamma" => recipe.gamma = setting.get()?,
            "landmarks" => recipe.landmarks = setting.get()?,
            "neighbours" => recipe.neighbours = setting.get()?,
            "feature_map" => quantum.map.paulis = setting.parse()?,
            "entanglement" => quantum.map.entanglement = setting.parse()?,
            "reps" => quantum.map.repetitions = setting.get()?,
            "scale" => quantum.scale = setting.get()?,
            "shots" => quantum.measurement.shots = setting.get()?,
            "device" => quantum.measurement.device = Some(setting.parse()?),
            "mitigate_readout" => quantum.measurement.mitigate_readout = setting.get()?,
            "correct_depolarising" => quantum.measurement.correct_depolarising = setting.get()?,
            "ansatz" => quantum.vqc.ansatz.kind = setting.parse()?,
            "layers" => quantum.vqc.ansatz.layers = setting.get()?,
            "links" => quantum.vqc.ansatz.links = setting.parse()?,
            "readout" => quantum.vqc.readout = setting.parse()?,
            "bare" => quantum.vqc.trained_head = !setting.get::<bool>()?,
            "optimiser" => quantum.vqc.optimiser = Some(setting.parse()?),
            "max_iter" => quantum.vqc.iterations = setting.get()?,
            "batch_size" => quantum.vqc.batch = setting.get()?,
            "patience" => {
                quantum.vqc.early_stopping =
                    Some(EarlyStopping { patience: setting.get()?, ..Default::default() });
            }
            "balanced" if setting.get()? => quantum.vqc.class_weights = ClassWeights::Balanced,
            "kernel" => quantum.kernel = setting.parse()?,
            "max_rows" => quantum.max_rows = setting.get()?,
            "clock_qubits" => quantum.solver.clock_qubits = setting.get()?,
            "n_tensors" => recipe.rfot.tensors = setting.get()?,
            "target_coverage" => recipe.rfot.abstention = Abstention::Coverage(setting.get()?),
            "target_precision" => recipe.rfot.abstention = Abstention::Precision(setting.get()?),
            "balanced" | "original" => {}
            _ => return Err(setting.fault("there is no such setting")),
        }
    }
    Ok((kind, recipe))
}

/// A `UserWarning` for the settings that a model of this kind would ignore.
pub(crate) fn warn_of_unused(py: Python<'_>, recipe: &Recipe, kind: ModelKind) -> PyResult<()> {
    let unused = recipe.unused_by(&[kind]);
    if !unused.is_empty() {
        let message = format!("as it is set, {kind} has no use for {}", unused.join(", "));
        py.import("warnings")?.call_method1("warn", (message,))?;
    }
    Ok(())
}

/// How an evaluation divides its rows.
#[derive(Default)]
pub(crate) struct Design {
    pub(crate) protocol: ProtocolRecipe,
    pub(crate) test_ratio: TestRatio,
    pub(crate) samples: Option<usize>,
    pub(crate) kfold_reference: bool,
}

pub(crate) fn design(settings: &Bound<'_, PyDict>) -> PyResult<Design> {
    let mut design = Design::default();
    for setting in given(settings) {
        let (protocol, spending) =
            (&mut design.protocol, [("uncertainty", false), ("random", true)]);
        let timeline = &mut protocol.timeline;
        match setting.0.as_str() {
            "protocol" => protocol.name = Some(setting.one_of(&ProtocolName::ALL)?),
            "test_size" => protocol.test_size = setting.get()?,
            "repeats" => protocol.repeats = setting.get()?,
            "folds" => protocol.folds = setting.get()?,
            "labelled_share" => protocol.labelled_share = setting.get()?,
            "train_months" => {
                timeline.training = Some(Length { count: setting.get()?, unit: Unit::Month })
            }
            "train_window" => timeline.training = Some(setting.parse()?),
            "slot" => timeline.slot = Some(setting.parse()?),
            "start" => timeline.start = Some(setting.parse()?),
            "window" => timeline.window = Some(setting.one_of(&Window::ALL)?),
            "label_budget" => timeline.label_budget = Some(setting.parse()?),
            "labelling" => timeline.label_at_random = setting.one_of(&spending)?,
            "label_delay" => timeline.label_delay = setting.get()?,
            "label_weight" => timeline.label_weight = setting.get()?,
            "reject" => timeline.rejection = Some(setting.parse()?),
            "train_ratio" => timeline.training_ratio = Some(setting.parse()?),
            "test_ratio" => design.test_ratio.malware_share = setting.get()?,
            "thin" => design.test_ratio.thin = setting.get()?,
            "samples" => design.samples = setting.get()?,
            "kfold_reference" => design.kfold_reference = setting.get()?,
            _ => return Err(setting.fault("there is no such setting")),
        }
    }
    Ok(design)
}
