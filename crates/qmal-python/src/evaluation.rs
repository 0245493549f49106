//! Experiments on any model.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use qmal::core::split::Split;
use qmal::core::{Dataset, Error, PredictionTable, Result, ensure};
use qmal::data::{PredictionColumns, PredictionFile, TableOptions, TimeColumn, write_predictions};
use qmal::{ExperimentRecipe, Outcome, ScoreRecipe, Settings};

use crate::arrays::Data;
use crate::call::{Caller, Run, raise};
use crate::foreign::{Callback, Learner};
use crate::settings::{self, Keywords, OwnModel, refusal};

/// One of qmal's models, or the name and the `fit` function of a Python one.
#[derive(FromPyObject)]
pub(crate) enum Given {
    Own(OwnModel),
    Foreign(String, Py<PyAny>),
}

impl Given {
    pub(crate) fn own(&self) -> Option<&OwnModel> {
        if let Self::Own(own) = self { Some(own) } else { None }
    }

    /// `pipeline` is the model's, if it is one of qmal's.
    pub(crate) fn learner(self, pipeline: Option<Learner>, caller: &Caller) -> Option<Learner> {
        let Self::Foreign(name, fit) = self else { return pipeline };
        Some(Learner::Foreign(name, Callback { function: Arc::new(fit), caller: caller.clone() }))
    }
}

/// An evaluation's predictions. They become the bytes of a CSV file only when asked for, or pickled.
#[pyclass(frozen, module = "qmal._native")]
pub(crate) struct Predictions(pub(crate) PredictionTable);

#[pymethods]
impl Predictions {
    fn __bytes__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let mut text = Vec::new();
        py.detach(|| write_predictions(&mut text, &self.0))?;
        Ok(PyBytes::new(py, &text))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (Bound<'py, PyBytes>,))> {
        Ok((py.get_type::<PyBytes>(), (self.__bytes__(py)?,)))
    }
}

/// An outcome as JSON, as text and as a page, and its predictions.
pub(crate) type Shown = (String, String, String, Predictions);

pub(crate) fn shown(outcome: &Outcome, predictions: PredictionTable) -> Result<Shown> {
    let json = serde_json::to_string(outcome).map_err(Error::other)?;
    let page = outcome.report(&outcome.model.model).to_html()?;
    Ok((json, outcome.to_string(), page, Predictions(predictions)))
}

/// The outcome of a file of predictions. `named` has its columns and classes, by their options.
#[pyfunction]
pub(crate) fn score(
    py: Python<'_>,
    path: PathBuf,
    named: Keywords,
    keywords: Keywords,
    run: Run,
) -> PyResult<Shown> {
    let recipe = ScoreRecipe::from_settings(&settings::named(&keywords)).map_err(refusal)?;
    let name = |option: &str| named.get(option).cloned();
    let options = TableOptions {
        label: name("label"),
        positive: name("positive"),
        unlabelled: name("unlabelled").as_deref().map(Into::into).unwrap_or_default(),
        time: match name("time") {
            Some(column) if column == "none" => TimeColumn::None,
            column => column.map_or(TimeColumn::Automatic, TimeColumn::Named),
        },
        id: name("id"),
        by: name("by"),
        ..TableOptions::default()
    };
    let columns = PredictionColumns { predicted: name("predicted"), score: name("score") };
    run.call(py, |context, _| {
        let table = PredictionFile::read(&path, &options, &columns, context)?.table;
        shown(&recipe.score(&table, context)?, table)
    })
}

/// The outcome of one model.
///
/// A `baseline` replaces the one that `keywords` name. qmal's own models see only the first `width`
/// features.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "only the package calls it")]
pub(crate) fn evaluate(
    py: Python<'_>,
    model: Given,
    baseline: Option<Given>,
    data: &Data,
    width: usize,
    is_test: Option<Vec<bool>>,
    keywords: Keywords,
    run: Run,
) -> PyResult<Shown> {
    let given = settings::named(&keywords);
    let is_design = |&(name, _): &(&str, &str)| {
        ExperimentRecipe::declarations().iter().any(|each| each.about.name == name)
    };
    let design = Settings::from_iter(given.iter().filter(is_design));
    let design = ExperimentRecipe::from_settings(&design).map_err(refusal)?;

    let kind = model.own().map(OwnModel::kind).transpose()?;
    let own = model.own().map(|own| settings::named(&own.1)).unwrap_or_default();
    let of_models = own.iter().chain(given.iter().filter(|each| !is_design(each))).collect();
    let named_baseline = design.baseline_of(kind).filter(|_| baseline.is_none());
    let recipe =
        settings::recipe(py, &of_models, &Vec::from_iter(kind.into_iter().chain(named_baseline)))?;
    let own_baseline = baseline.as_ref().and_then(Given::own);
    let own_baseline = own_baseline.map(|own| own.pipeline(py)).transpose()?;

    let split = split_of(is_test, &data.0)?;
    run.call(py, |context, caller| {
        let model = model.learner(kind.map(|kind| recipe.pipeline(kind).into()), &caller);
        let model = model.expect("qmal's own model has a kind");
        let mut experiment =
            design.experiment_around(model, kind, &recipe, &data.0, split.as_ref())?;
        if let Some(baseline) = baseline {
            experiment.baseline = baseline.learner(own_baseline.map(Into::into), &caller);
        }
        let controls = experiment.controls.iter_mut().map(|(_, control)| control);
        let others = experiment.baseline.iter_mut().chain(controls);
        others.chain([&mut experiment.model]).for_each(|learner| learner.limit_to(width));
        let outcome = experiment.run(&data.0, context)?;
        shown(&outcome, outcome.predictions(&data.0)?)
    })
}

pub(crate) fn split_of(is_test: Option<Vec<bool>>, data: &Dataset) -> PyResult<Option<Split>> {
    let Some(is_test) = is_test else { return Ok(None) };
    ensure::length("entries of split", data.nrows(), is_test.len()).map_err(raise)?;
    Ok(Some(Split::by(is_test.len(), |row| is_test[row])))
}

/// Writes a file whole or not at all.
#[pyfunction]
pub(crate) fn write_bytes(path: PathBuf, bytes: &[u8]) -> PyResult<()> {
    Ok(qmal::data::write_atomically(path, |file| file.write_all(bytes))?)
}
