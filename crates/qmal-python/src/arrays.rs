//! Tables between NumPy and the library.

use numpy::{IntoPyArray, PyArray1, ToPyArray};
use pyo3::prelude::*;
use qmal::core::{
    Audit, Classes, Column, Dataset, Error, Families, Features, Labels, OtherColumn, Period,
    SettingError, SparseMatrix, Unlabelled,
};
use qmal::data::{holds_hashes, identify_rows, is_id_name, parse_labels, parse_times};

use crate::aligned::{Aligned, Matrix, Vector};
use crate::call::{Run, raise};
use crate::settings::spell;
use crate::shared;

/// A matrix of `float64` or `float32`, or the `(data, indices, indptr, width)` of a CSR one.
#[derive(FromPyObject)]
pub(crate) enum Rows<'py> {
    Dense(Matrix<'py>),
    Single(Aligned<'py, f32, ndarray::Ix2>),
    Sparse(Vector<'py, f64>, Vector<'py, u32>, Vector<'py, usize>, usize),
}

/// Rows that Python still owns.
pub(crate) enum Borrowed<'a> {
    Dense(ndarray::ArrayView2<'a, f64>),
    /// A copy of sparse rows, or rows of `float32` where they are.
    Features(Features),
}

impl Rows<'_> {
    pub(crate) fn borrow(&self) -> PyResult<Borrowed<'_>> {
        Ok(match self {
            Self::Dense(matrix) => Borrowed::Dense(matrix.as_array()),
            Self::Single(matrix) => Borrowed::Features(shared::features(matrix).map_err(raise)?),
            Self::Sparse(values, columns, offsets, width) => {
                let (offsets, columns) = (offsets.as_array().to_vec(), columns.as_array().to_vec());
                let matrix =
                    SparseMatrix::from_parts(*width, offsets, columns, values.as_array().to_vec());
                Borrowed::Features(matrix.map_err(raise)?.into())
            }
        })
    }

    /// A copy, as `f64`.
    pub(crate) fn features(&self) -> PyResult<Features> {
        match self {
            Self::Single(matrix) => Ok(matrix.as_array().mapv(f64::from).into()),
            _ => self.shared(),
        }
    }

    /// The same, but rows of `float32` stay where they are. Nothing may keep them after the call.
    pub(crate) fn shared(&self) -> PyResult<Features> {
        Ok(match self.borrow()? {
            Borrowed::Dense(matrix) => matrix.as_standard_layout().into_owned().into(),
            Borrowed::Features(features) => features,
        })
    }
}

/// The inverse of [`Rows`].
pub(crate) fn to_python<'py>(py: Python<'py>, features: &Features) -> PyResult<Bound<'py, PyAny>> {
    let Some(sparse) = features.as_sparse() else {
        return Ok(features.to_dense(Default::default()).map_err(raise)?.to_pyarray(py).into_any());
    };
    let (values, columns) = (sparse.values().to_pyarray(py), sparse.columns().to_pyarray(py));
    Ok((values, columns, sparse.offsets().to_pyarray(py), sparse.ncols())
        .into_pyobject(py)?
        .into_any())
}

/// Class numbers, with -1 for none.
pub(crate) fn numbers<'py>(py: Python<'py>, labels: &[Option<usize>]) -> Bound<'py, PyArray1<i64>> {
    Vec::from_iter(labels.iter().map(|label| label.map_or(-1, |class| class as i64)))
        .into_pyarray(py)
}

/// The names of the classes, and each row's position among them or -1.
#[derive(FromPyObject)]
pub(crate) struct Numbered<'py>(Vec<String>, Vector<'py, i64>);

/// A column's distinct values as text, and each row's position among them.
#[derive(FromPyObject)]
pub(crate) struct Texts<'py>(Vec<String>, Vector<'py, usize>);

impl Texts<'_> {
    fn per_row<T: Copy>(&self, of_distinct: &[T]) -> Vec<T> {
        self.1.as_array().iter().filter_map(|&at| of_distinct.get(at).copied()).collect()
    }

    pub(crate) fn times(&self) -> qmal::core::Result<Vec<Period>> {
        Ok(self.per_row(&parse_times(&borrowed(&self.0))?))
    }
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

/// The same labels as the command line reads a `column` of them: malware comes second.
#[pyfunction]
pub(crate) fn read_labels<'py>(
    py: Python<'py>,
    labels: Numbered<'py>,
    column: Option<&str>,
    positive: Option<&str>,
    unlabelled: Option<&str>,
) -> PyResult<(Vec<String>, Bound<'py, PyArray1<i64>>)> {
    let unlabelled = unlabelled.map(Unlabelled::from).unwrap_or_default();
    let name = |&label: &i64| usize::try_from(label).ok().and_then(|at| labels.0.get(at));
    let cells = Vec::from_iter(
        labels.1.as_array().iter().map(|label| name(label).map_or("", String::as_str)),
    );
    let read =
        parse_labels(column.unwrap_or_default(), &cells, positive, &unlabelled).map_err(raise)?;
    Ok((read.classes().names().to_vec(), numbers(py, read.numbers())))
}

/// Whether a column names its rows, by its own name or by its hashes.
#[pyfunction]
pub(crate) fn is_identifier(name: &str, cells: Vec<String>) -> bool {
    is_id_name(name) || holds_hashes(&borrowed(&cells))
}

/// Whether there are cells, and all are times.
#[pyfunction]
pub(crate) fn are_times(cells: Vec<String>) -> bool {
    !cells.is_empty() && parse_times(&borrowed(&cells)).is_ok()
}

/// Whether a column of numbers holds dates, by its name and its values.
#[pyfunction]
pub(crate) fn are_numeric_dates(name: &str, values: Vector<'_, f64>) -> bool {
    qmal::data::are_numeric_dates(name, || values.as_array().to_vec())
}

#[pyfunction]
pub(crate) fn is_bookkeeping(name: &str) -> bool {
    qmal::data::is_bookkeeping(name)
}

/// A data set.
#[pyclass(frozen, module = "qmal._native")]
pub(crate) struct Data(pub(crate) Dataset);

#[pymethods]
impl Data {
    #[new]
    #[pyo3(signature = (
        rows, labels, *, columns=None, weights=None, times=None, groups=None, by=None,
        ids=Vec::new(), keep=Vec::new(), keep_leaks=false,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        rows: Rows<'_>,
        labels: Numbered<'_>,
        columns: Option<Vec<(String, Option<String>)>>,
        weights: Option<Vector<'_, f64>>,
        times: Option<Texts<'_>>,
        groups: Option<Vector<'_, usize>>,
        by: Option<(String, Vec<String>)>,
        ids: Vec<(String, Vec<String>)>,
        keep: Vec<String>,
        keep_leaks: bool,
    ) -> PyResult<Self> {
        let features = rows.shared()?;
        let build = || {
            let data = match columns {
                Some(columns) => {
                    let columns = columns
                        .into_iter()
                        .map(|(name, level)| Column::new(&name, level.as_deref()));
                    Dataset::named(features, Vec::from_iter(columns))?
                }
                None => Dataset::new(features),
            };
            let numbers = labels.1.as_array().into_iter().map(|&label| label.try_into().ok());
            let mut data = data.with_labels(Labels::new(Classes::new(&labels.0), numbers)?)?;
            if let Some(weights) = weights {
                data = data.with_weights(weights.as_array().iter().copied())?;
            }
            if let Some(groups) = groups {
                data = data.with_groups(groups.as_array())?;
            }
            if let Some((column, cells)) = &by {
                let values = cells.iter().map(|cell| Some(&**cell).filter(|cell| !cell.is_empty()));
                data = data.with_families(Families::new(column, values))?;
            }
            if let Some(times) = times {
                data = data.with_times(times.times()?)?;
            }
            let cells = Vec::from_iter(ids.iter().map(|(_, cells)| borrowed(cells)));
            let ids = Vec::from_iter(
                ids.iter().zip(&cells).map(|((name, _), cells)| (&**name, &**cells)),
            );
            let (data, _) = identify_rows(data, &ids, Some("ids")).map_err(Error::other)?;
            let data = data.keeping(keep)?;
            Ok(if keep_leaks { data.keeping_leaks() } else { data })
        };
        build().map(Self).map_err(raise)
    }

    /// What the audit says of columns that give the label away, if any does.
    fn leaks(&self, py: Python<'_>, run: Run) -> PyResult<Option<String>> {
        let leaks = run.call(py, |_, _| Ok(Audit::of(&self.0).check().err()))?;
        Ok(leaks.map(|leaks| leaks.spelled(&spell)))
    }

    /// Raises if a feature, or one of the `others` that its frame had, gives the label away.
    fn audit(&self, py: Python<'_>, others: Vec<(String, Vec<f64>)>, run: Run) -> PyResult<()> {
        let others = others.into_iter().map(|(name, values)| OtherColumn {
            name,
            values,
            is_categorical: false,
        });
        let others = Vec::from_iter(others);
        run.call(py, |_, _| Ok(Audit::including(&self.0, &others).check()?))
    }

    /// The classes in the library's order.
    #[getter]
    fn classes(&self) -> Vec<String> {
        self.0.classes().names().to_vec()
    }

    /// The rows, their class numbers and their weights.
    pub(crate) fn parts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let data = &self.0;
        let weights =
            Vec::from_iter((0..data.nrows()).map(|row| data.weight(row))).into_pyarray(py);
        Ok((to_python(py, data.features())?, numbers(py, data.labels()), weights)
            .into_pyobject(py)?
            .into_any())
    }
}
