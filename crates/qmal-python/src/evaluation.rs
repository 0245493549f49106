//! Experiments on any model.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use qmal::core::Error;
use qmal::tasks::{GridCell, GridTable};
use qmal::{Experiment, ModelKind, Recipe};

use crate::arrays::Data;
use crate::call::{Caller, Run, invalid, raise};
use crate::foreign::{Callback, Learner};
use crate::settings;

/// The settings of one of qmal's models, or the name and the `fit` function of a Python one.
#[derive(FromPyObject)]
pub(crate) enum Given<'py> {
    Own(Bound<'py, PyDict>),
    Foreign(String, Py<PyAny>),
}

enum Chosen {
    Own(ModelKind, Box<Recipe>),
    Foreign(String, Arc<Py<PyAny>>),
}

impl Given<'_> {
    fn choose(self) -> PyResult<Chosen> {
        Ok(match self {
            Self::Own(given) => settings::recipe(&given)
                .map(|(kind, recipe)| Chosen::Own(kind, Box::new(recipe)))?,
            Self::Foreign(name, fit) => Chosen::Foreign(name, Arc::new(fit)),
        })
    }
}

impl Chosen {
    fn learner(&self, caller: &Caller) -> Learner {
        match self {
            Self::Own(kind, recipe) => Learner::Own(Box::new(recipe.pipeline(*kind))),
            Self::Foreign(name, fit) => Learner::Foreign(
                name.clone(),
                Callback { function: fit.clone(), caller: caller.clone() },
            ),
        }
    }
}

/// The outcome as JSON, as text and as a page, and its cell of a grid as JSON. With `as_usual`,
/// one of qmal's models gets its usual baseline and its control.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "only the package calls it")]
pub(crate) fn evaluate(
    py: Python<'_>,
    model: Given<'_>,
    baseline: Option<Given<'_>>,
    as_usual: bool,
    data: &Data,
    design: &Bound<'_, PyDict>,
    cell: (usize, String),
    run: Run,
) -> PyResult<[String; 4]> {
    let (model, mut baseline) = (model.choose()?, baseline.map(Given::choose).transpose()?);
    if let Chosen::Own(kind, recipe) = &model {
        settings::warn_of_unused(py, recipe, *kind)?;
    }
    let mut control = None;
    if let (Chosen::Own(kind, recipe), true) = (&model, as_usual) {
        baseline = kind.usual_baseline().map(|usual| Chosen::Own(usual, recipe.clone()));
        control = recipe.control(*kind).map(|pipeline| Learner::Own(Box::new(pipeline)));
    }
    let design = settings::design(design)?;
    let protocol = design.protocol.protocol(data.0.times().is_some(), None);
    let protocol = protocol.map_err(|conflict| {
        invalid(conflict.to_string().replace("--", "").replace("test-size", "test_size"))
    })?;
    run.call(py, |context, caller| {
        let experiment = Experiment {
            model: model.learner(&caller),
            baseline: baseline.map(|baseline| baseline.learner(&caller)),
            control,
            protocol: Some(protocol),
            test_ratio: design.test_ratio,
            samples: design.samples,
            kfold_reference: design.kfold_reference,
        };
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
