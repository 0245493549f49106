//! Trained pipelines, selection and resampling.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use qmal::core::{Classifier, Column, Error, Model as _, Resampler, Transform, Transformer};
use qmal::features::{Imputer, Reduction, Resampling, Selector};
use qmal::{ModelFileError, SavedModel};

use crate::arrays::{Borrowed, Data, Rows, numbers};
use crate::call::{Run, invalid, raise};
use crate::settings;

/// A trained pipeline. It pickles as its model file.
#[pyclass(frozen, module = "qmal._native")]
pub(crate) struct Model(pub(crate) SavedModel);

type Answers<'py> = (Bound<'py, PyArray1<i64>>, Bound<'py, PyArray2<f64>>);

fn file_error(error: ModelFileError) -> PyErr {
    match error {
        ModelFileError::Io(error) => error.into(),
        other => invalid(other),
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, file: &[u8]) -> PyResult<Self> {
        py.detach(|| SavedModel::from_bytes(file)).map(Self).map_err(file_error)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &py.detach(|| self.0.to_bytes()).map_err(file_error)?),))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| SavedModel::load(path)).map(Self).map_err(file_error)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(file_error)
    }

    #[getter]
    fn kind(&self) -> &'static str {
        self.0.model().kind().name()
    }

    #[getter]
    fn classes(&self) -> Vec<String> {
        self.0.classes().names().to_vec()
    }

    #[getter]
    fn columns(&self) -> Vec<String> {
        self.0.columns().iter().map(Column::to_string).collect()
    }

    /// As JSON.
    #[getter]
    fn diagnostics(&self) -> PyResult<String> {
        serde_json::to_string(&self.0.diagnostics()).map_err(invalid)
    }

    /// Each row's class number or -1, and its scores.
    fn predict<'py>(&self, py: Python<'py>, rows: Rows<'py>, run: Run) -> PyResult<Answers<'py>> {
        let rows = rows.borrow()?;
        let said = run.call(py, |context, _| match rows {
            Borrowed::Dense(rows) => self.0.predict_view(rows, context),
            Borrowed::Sparse(rows) => self.0.predict(&rows.into(), context),
        })?;
        Ok((numbers(py, said.labels()), said.scores().to_owned().into_pyarray(py)))
    }
}

#[pyfunction]
pub(crate) fn fit(
    py: Python<'_>,
    settings: &Bound<'_, PyDict>,
    data: &Data,
    run: Run,
) -> PyResult<Model> {
    let (kind, recipe) = settings::recipe(settings)?;
    settings::warn_of_unused(py, &recipe, kind)?;
    let model = run.call(py, |context, _| recipe.pipeline(kind).fit(&data.0, context))?;
    model.check_threshold().map(|()| Model(model)).map_err(raise)
}

/// The positions of the columns that `method` keeps, the best first.
#[pyfunction]
pub(crate) fn select(py: Python<'_>, method: &str, data: &Data, run: Run) -> PyResult<Vec<usize>> {
    let selector: Selector = method.parse().map_err(raise)?;
    run.call(py, |context, _| {
        let imputation = Imputer { keep_constant_columns: true }.fit(&data.0, context)?;
        match selector.fit(&imputation.transform_dataset(&data.0, context)?, context)? {
            Reduction::Columns(selection) => Ok(selection.kept().to_vec()),
            _ => Err(Error::parameter("the method", method, "one that keeps columns")),
        }
    })
}

/// The resampled rows, and what each stage did as JSON.
#[pyfunction]
pub(crate) fn resample(
    py: Python<'_>,
    method: &str,
    data: &Data,
    run: Run,
) -> PyResult<(Data, String)> {
    let resampling: Resampling = method.parse().map_err(raise)?;
    let resampled = run.call(py, |context, _| resampling.resample(&data.0, context))?;
    Ok((Data(resampled.data), serde_json::to_string(&resampled.stages).map_err(invalid)?))
}
