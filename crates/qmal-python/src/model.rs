//! Trained pipelines, selection and resampling.

use std::collections::BTreeMap;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use qmal::core::{
    Column, Context, Dataset, Error, Model as _, Resampler, SettingError, Transform, Transformer,
};
use qmal::features::{Imputer, Reduction, Resampling, Selector};
use qmal::{AnyClassifier, ModelFileError, Pipeline, SavedModel, Service, TrivialModel};

use crate::arrays::{Borrowed, Data, Rows, Texts, numbers};
use crate::call::{Run, invalid, raise, usage};
use crate::settings::{self, Keywords, OwnModel};

/// A trained pipeline. It pickles as its model file.
#[pyclass(frozen, module = "qmal._native")]
pub(crate) struct Model(pub(crate) SavedModel);

type Floats<'py> = Bound<'py, PyArray2<f64>>;
/// By row.
type Reasons = BTreeMap<usize, String>;
/// Each row's class number or -1, its scores any probabilities, and its novelty or NaN; the rows that have nothing
/// usable, and those that are rejected.
type Verdicts<'py> = (
    Bound<'py, PyArray1<i64>>,
    Floats<'py>,
    Option<Floats<'py>>,
    Bound<'py, PyArray1<f64>>,
    Reasons,
    Reasons,
);

/// The rule of rejection, the share of malware, the rate of false "unknown", and whether to skip calibration.
#[derive(FromPyObject, IntoPyObject)]
pub(crate) struct ServiceKeywords(Option<String>, Option<f64>, Option<f64>, bool);

impl ServiceKeywords {
    pub(crate) fn parse(self) -> PyResult<Service> {
        let Self(rule, malware_share, unknown, no_calibration) = self;
        let rejection = rule.map(|rule| rule.parse()).transpose().map_err(raise)?;
        Ok(Service { rejection, malware_share, unknown, no_calibration })
    }
}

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

    /// The position, the name and any level of each column that the model uses.
    #[getter]
    fn used_columns(&self) -> Vec<(usize, String, Option<String>)> {
        let described = |at: usize| {
            let column = &self.0.columns()[at];
            let (name, level) = (column.name().into(), column.level().map(Into::into));
            (at, name, level)
        };
        self.0.used_columns().into_iter().map(described).collect()
    }

    #[getter]
    fn earlier_extraction_warning(&self) -> Option<String> {
        self.0.earlier_extraction_warning()
    }

    /// As JSON.
    #[getter]
    fn diagnostics(&self) -> PyResult<String> {
        serde_json::to_string(&self.0.diagnostics()).map_err(invalid)
    }

    #[getter]
    fn settings(&self) -> Keywords {
        settings::keywords(self.0.settings())
    }

    #[getter]
    fn seed(&self) -> Option<u64> {
        self.0.training_seed()
    }

    #[getter]
    fn service(&self) -> ServiceKeywords {
        let Service { rejection, malware_share, unknown, no_calibration } = self.0.service();
        ServiceKeywords(
            rejection.map(|rule| rule.to_string()),
            malware_share,
            unknown,
            no_calibration,
        )
    }

    #[getter]
    fn rejection_warning(&self) -> Option<String> {
        self.0.rejection_warning()
    }

    /// Whether it was fitted with this rule of rejection and this rate of false "unknown".
    fn has_rules(&self, given: ServiceKeywords) -> PyResult<bool> {
        let (given, own) = (given.parse()?, self.0.service());
        Ok((given.rejection, given.unknown) == (own.rejection, own.unknown))
    }

    fn with_malware_share(&self, share: Option<f64>) -> PyResult<Self> {
        self.0.clone().with_malware_share(share).map(Self).map_err(raise)
    }

    /// The findings as JSON, and as a table.
    fn monitor(
        &self,
        py: Python<'_>,
        rows: Rows<'_>,
        times: Option<Texts<'_>>,
        slot: &str,
        run: Run,
    ) -> PyResult<(String, String)> {
        let (rows, times) =
            (rows.shared()?, times.map(|it| it.times()).transpose().map_err(raise)?);
        let report = run.call(py, |context, _| {
            let mut monitor = self.0.monitor(slot.parse()?)?;
            monitor.add(&rows, times.as_deref(), context).map(|()| monitor.report())
        })?;
        Ok((serde_json::to_string(&report).map_err(invalid)?, report.to_string()))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        rows: Rows<'py>,
        accept_changes: bool,
        run: Run,
    ) -> PyResult<Verdicts<'py>> {
        let rows = rows.borrow()?;
        let checked = run.call(py, |context, _| match rows {
            Borrowed::Dense(rows) => self.0.predict_checked(rows, accept_changes, context),
            Borrowed::Features(rows) => self.0.predict_checked(&rows, accept_changes, context),
        })?;
        if let Some(changes) = &checked.report.accepted {
            settings::warn(py, changes.spelled(&settings::spell))?;
        }
        let rows = 0..checked.reasons.len();
        let novelty = Vec::from_iter(rows.map(|row| checked.novelty(row).unwrap_or(f64::NAN)));
        let qmal::Verdicts { predictions: said, probabilities, reasons, .. } = checked.verdicts;
        let reasons = |is_unusable: bool| {
            let all = reasons.iter().enumerate().filter_map(|(row, &reason)| Some((row, reason?)));
            let chosen = all.filter(|(_, reason)| reason.is_unusable() == is_unusable);
            chosen.map(|(row, reason)| (row, reason.to_string())).collect()
        };
        Ok((
            numbers(py, said.labels()),
            said.scores().to_owned().into_pyarray(py),
            probabilities.map(|probabilities| probabilities.into_pyarray(py)),
            novelty.into_pyarray(py),
            reasons(true),
            reasons(false),
        ))
    }
}

/// The model; why it is no better than one answer, if it is not; and the [`usage`].
#[pyfunction]
pub(crate) fn fit(
    py: Python<'_>,
    model: OwnModel,
    data: &Data,
    service: ServiceKeywords,
    allow_trivial: bool,
    run: Run,
) -> PyResult<(Model, Option<String>, String)> {
    let (pipeline, service) = (model.pipeline(py)?, service.parse()?);
    run.call(py, |context, _| {
        let model = pipeline.train(&data.0, &service, context)?;
        let (model, triviality) =
            with_triviality(&pipeline, model, &data.0, allow_trivial, context)?;
        Ok((model, triviality, usage(context)))
    })
}

/// A `model` that `pipeline` has trained, and why it is no better than one answer, if it is not.
pub(crate) fn with_triviality(
    pipeline: &Pipeline<AnyClassifier>,
    model: SavedModel,
    data: &Dataset,
    allow_trivial: bool,
    context: &Context,
) -> Result<(Model, Option<String>), Error> {
    let checked =
        if allow_trivial { Ok(()) } else { pipeline.check_not_trivial(&model, data, context) };
    match checked {
        Err(error) if error.inner::<TrivialModel>().is_some() => {
            Ok((Model(model), Some(error.spelled(&settings::spell))))
        }
        checked => checked.map(|()| (Model(model), None)),
    }
}

/// The positions of the columns that `method` keeps, the best first.
#[pyfunction]
pub(crate) fn select(py: Python<'_>, method: &str, data: &Data, run: Run) -> PyResult<Vec<usize>> {
    let selector: Selector = method.parse().map_err(raise)?;
    run.call(py, |context, _| {
        let imputation = Imputer { keep_constant_columns: true }.fit(&data.0, context)?;
        match selector.fit(&imputation.transform_dataset(&data.0, context)?, context)? {
            Reduction::Columns(selection) => Ok(selection.kept().to_vec()),
            _ => Err(Error::unsuitable(format!(
                "a Selector keeps columns, but `{method}` makes new ones"
            ))),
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
