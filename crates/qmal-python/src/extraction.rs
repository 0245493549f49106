//! Features of APKs and PE files, and a model's verdicts on them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use qmal::ExtractOptions;
use qmal::core::{Column, Context, Error, Result};
use qmal::data::{ABSTAINS, Files, TimeColumn};
use qmal::extract::{ColumnMatch, Extractor, FeatureSet, PermissionMap, Sample};

use crate::call::{Run, invalid, raise};
use crate::model::Model;
use crate::settings;

/// A file's path, its SHA-256, its features, and the reason if it has none.
type Extracted = (PathBuf, Option<String>, Vec<(Cow<'static, str>, f64)>, Option<String>);
/// The same on its way back, for a file that has features.
type Returned = (PathBuf, String, Vec<(String, f64)>);
/// A file's path, class, score, probability and novelty, and the reason.
type Judged = (String, Option<usize>, (Option<f64>, Option<f64>, Option<f64>), String);

/// One file in memory, or files and folders.
#[derive(FromPyObject)]
pub(crate) enum Source {
    Bytes(PyBackedBytes),
    Paths(Vec<PathBuf>),
}

fn read_map(path: Option<&Path>, context: &Context) -> Result<Option<Arc<PermissionMap>>> {
    path.map(|path| qmal::read_permission_map(path, context)).transpose()
}

/// The files below some paths, a batch at a time.
#[pyclass(frozen, module = "qmal._native")]
pub(crate) struct Walk(Mutex<qmal::extract::Walk>);

#[pymethods]
impl Walk {
    #[new]
    fn new(paths: Vec<PathBuf>) -> PyResult<Self> {
        paths.iter().try_for_each(|path| path.metadata().map(drop))?;
        Ok(Self(qmal::extract::Walk::new(paths).into()))
    }

    /// Up to `count` paths, each with the reason why it is no file to read, if so.
    fn take(&self, py: Python<'_>, count: usize) -> PyResult<Vec<(PathBuf, Option<String>)>> {
        let described =
            |it: qmal::extract::Found| (it.path, it.fault.map(|fault| fault.to_string()));
        py.detach(|| {
            Ok(self.0.lock().map_err(invalid)?.by_ref().take(count).map(described).collect())
        })
    }
}

/// A folder with its labels.
#[pyclass(frozen, module = "qmal._native")]
pub(crate) struct Extraction(qmal::Extraction);

#[pymethods]
impl Extraction {
    /// `columns` are the label file's label, time and encoding.
    #[new]
    fn new(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        features: Option<&str>,
        permission_map: Option<PathBuf>,
        labels: Option<PathBuf>,
        columns: (Option<String>, Option<String>, Option<String>),
        run: Run,
    ) -> PyResult<Self> {
        let options = ExtractOptions {
            features: features.map(str::parse).transpose().map_err(raise)?,
            permission_map,
            labels,
            label: columns.0,
            time: TimeColumn::of(columns.1.as_deref()),
            encoding: columns.2.map(|name| name.parse()).transpose().map_err(invalid)?,
        };
        run.call(py, |context, _| qmal::Extraction::of(Files::new(paths), &options, context))
            .map(Self)
    }

    #[getter]
    fn features(&self) -> String {
        self.0.extractor().set().to_string()
    }

    #[getter]
    fn columns(&self) -> Option<Vec<String>> {
        self.0.extractor().set().columns().map(Vec::from)
    }

    #[getter]
    fn label_columns(&self) -> Vec<String> {
        self.0.label_columns().into()
    }

    fn label_cells(&self, sha256: &str) -> Vec<String> {
        self.0.label_cells(sha256).unwrap_or_default().into()
    }

    /// Writes the files that `next_batch` gives until it gives `None`. Returns the numbers of rows and of
    /// labelled ones, and the labels without a file.
    fn write(
        &self,
        py: Python<'_>,
        out: PathBuf,
        next_batch: Py<PyAny>,
        run: Run,
    ) -> PyResult<(usize, usize, Vec<String>)> {
        let sample = |(path, sha256, features): Returned| {
            let features = features.into_iter().map(|(name, value)| (name.into(), value));
            Sample { path, sha256: Some(sha256), features: Ok(features.collect()) }
        };
        let next_batch = Arc::new(next_batch);
        let summary = run.call(py, |context, caller| {
            let mut batches = std::iter::from_fn(|| {
                let next_batch = next_batch.clone();
                let batch = caller
                    .ask(move |py| next_batch.call0(py)?.extract::<Option<Vec<Returned>>>(py));
                Some(batch.transpose()?.map(|batch| batch.into_iter().map(sample).collect()))
            });
            self.0.write_samples(&out, &mut batches, context, &mut |_, _| {})
        })?;
        Ok((summary.rows, summary.labelled, summary.unmatched_labels))
    }
}

#[pyfunction]
pub(crate) fn extract_files(
    py: Python<'_>,
    source: Source,
    features: Option<&str>,
    permission_map: Option<PathBuf>,
    run: Run,
) -> PyResult<Vec<Extracted>> {
    let set: Option<FeatureSet> = features.map(str::parse).transpose().map_err(raise)?;
    let samples = run.call(py, |context, _| {
        let map = read_map(permission_map.as_deref(), context)?;
        let extractor = |usual| Extractor::new(set.unwrap_or(usual)).with_permission_map(map);
        match &source {
            Source::Bytes(file) if qmal::extract::pe::is_pe(file) => {
                Ok(vec![extractor(FeatureSet::Pe).sample(file)])
            }
            Source::Bytes(file) => Ok(vec![extractor(FeatureSet::Drebin).sample(file)]),
            Source::Paths(paths) => {
                let batches = extractor(FeatureSet::Drebin).samples(
                    qmal::extract::Walk::new(paths),
                    true,
                    context,
                );
                Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
            }
        }
    })?;
    let described = |Sample { path, sha256, features }| {
        let reason = features.as_ref().err().map(ToString::to_string);
        (path, sha256, features.unwrap_or_default(), reason)
    };
    Ok(samples.into_iter().map(described).collect())
}

/// The positions of the columns that no file can fill.
#[pyfunction]
pub(crate) fn lacking_columns(
    py: Python<'_>,
    names: Vec<String>,
    permission_map: Option<PathBuf>,
    run: Run,
) -> PyResult<Vec<usize>> {
    run.call(py, |context, _| {
        let columns = Vec::from_iter(names.iter().map(Column::from));
        let found = ColumnMatch::of(&columns, read_map(permission_map.as_deref(), context)?);
        Ok(found.map_or_else(|| (0..names.len()).collect(), |found| found.lacking().into()))
    })
}

#[pyfunction]
pub(crate) fn predict_files(
    py: Python<'_>,
    model: &Model,
    source: Source,
    permission_map: Option<PathBuf>,
    accept_changes: bool,
    run: Run,
) -> PyResult<Vec<Judged>> {
    let (model, mut files) = (&model.0, Vec::new());
    let report = run.call(py, |context, _| {
        let map = read_map(permission_map.as_deref(), context)?;
        let batches = match &source {
            Source::Paths(paths) => {
                model.extract_checked(Files::new(paths), None, map, accept_changes, context)?
            }
            Source::Bytes(file) => {
                let extractor = model.extractor(map, accept_changes, context)?;
                let sample = extractor.extractor().sample(file);
                model.check_samples(extractor, vec![sample], accept_changes, context)
            }
        };
        batches.for_each(|batch| {
            let verdicts = batch.verdicts(model, context)?;
            for (row, path) in batch.ids.into_iter().flatten().enumerate() {
                let (said, remarks) = (&verdicts.predictions, verdicts.remarks(row));
                let (class, score) =
                    (said.labels()[row], (!remarks.is_unusable).then(|| said.confidence(row)));
                let reason = remarks.reason.or_else(|| class.is_none().then(|| ABSTAINS.into()));
                files.push((
                    path,
                    class,
                    (score, remarks.probability, remarks.novelty),
                    reason.unwrap_or_default(),
                ));
            }
            Ok::<_, Error>(())
        })
    })?;
    let accepted = report
        .accepted
        .map(|changes| qmal::core::SettingError::spelled(&changes, &settings::spell));
    report.warnings.into_iter().chain(accepted).try_for_each(|text| settings::warn(py, text))?;
    Ok(files)
}
