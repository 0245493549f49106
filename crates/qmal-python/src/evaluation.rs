//! Experiments on any model.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use qmal::core::split::Split;
use qmal::core::{Error, ensure};
use qmal::tasks::{GridCell, GridTable};
use qmal::{ExperimentRecipe, Settings};

use crate::arrays::Data;
use crate::call::{Caller, Run, invalid, raise};
use crate::foreign::{Callback, Learner};
use crate::settings::{self, Keywords, OwnModel, refusal};

/// One of qmal's models, or the name and the `fit` function of a Python one.
#[derive(FromPyObject)]
pub(crate) enum Given {
    Own(OwnModel),
    Foreign(String, Py<PyAny>),
}

impl Given {
    fn own(&self) -> Option<&OwnModel> {
        if let Self::Own(own) = self { Some(own) } else { None }
    }

    /// `pipeline` is the model's, if it is one of qmal's.
    fn learner(self, pipeline: Option<Learner>, caller: &Caller) -> Option<Learner> {
        let Self::Foreign(name, fit) = self else { return pipeline };
        Some(Learner::Foreign(name, Callback { function: Arc::new(fit), caller: caller.clone() }))
    }
}

/// The outcome as JSON, as text and as a page, and its cell of a grid as JSON.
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
    cell: (usize, String),
    run: Run,
) -> PyResult<[String; 4]> {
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

    let split = is_test.map(|is_test| {
        ensure::length("entries of split", data.0.nrows(), is_test.len())?;
        Ok(Split::by(is_test.len(), |row| is_test[row]))
    });
    let split = split.transpose().map_err(raise)?;
    run.call(py, |context, caller| {
        let model = model.learner(kind.map(|kind| recipe.pipeline(kind).into()), &caller);
        let model = model.expect("qmal's own model has a kind");
        let mut experiment =
            design.experiment_around(model, kind, &recipe, &data.0, split.as_ref())?;
        if let Some(baseline) = baseline {
            experiment.baseline = baseline.learner(own_baseline.map(Into::into), &caller);
        }
        let others = experiment.baseline.iter_mut().chain(&mut experiment.control);
        others.chain([&mut experiment.model]).for_each(|learner| learner.limit_to(width));
        let outcome = experiment.run(&data.0, context)?;
        Ok([
            serde_json::to_string(&outcome).map_err(Error::other)?,
            outcome.to_string(),
            outcome.report(&outcome.model.model).to_html()?,
            serde_json::to_string(&GridCell::new(cell.0, cell.1, &outcome))
                .map_err(Error::other)?,
        ])
    })
}

/// The table of a grid's cells.
#[pyfunction]
pub(crate) fn merge_grid(cells: Vec<String>) -> PyResult<String> {
    let parsed: Result<_, _> = cells.iter().map(|cell| serde_json::from_str(cell)).collect();
    Ok(GridTable::merge(cells.len(), parsed.map_err(invalid)?).map_err(raise)?.to_string())
}

/// Writes a file whole or not at all.
#[pyfunction]
pub(crate) fn write_text(path: PathBuf, text: &str) -> PyResult<()> {
    Ok(qmal::data::write_atomically(path, |file| file.write_all(text.as_bytes()))?)
}
