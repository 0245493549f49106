//! Tables between NumPy and the library.

use numpy::{IntoPyArray, PyArray1, ToPyArray};
use pyo3::prelude::*;
use qmal::core::{Classes, Dataset, Error, Features, Labels, SparseMatrix};

use crate::aligned::{Matrix, Vector};
use crate::call::{invalid, raise};

/// A matrix of `float64`, or the `(data, indices, indptr, width)` of a CSR one.
#[derive(FromPyObject)]
pub(crate) enum Rows<'py> {
    Dense(Matrix<'py>),
    Sparse(Vector<'py, f64>, Vector<'py, u32>, Vector<'py, usize>, usize),
}

/// Rows that Python still owns.
pub(crate) enum Borrowed<'a> {
    Dense(ndarray::ArrayView2<'a, f64>),
    Sparse(SparseMatrix),
}

impl Rows<'_> {
    pub(crate) fn borrow(&self) -> PyResult<Borrowed<'_>> {
        Ok(match self {
            Self::Dense(matrix) => Borrowed::Dense(matrix.as_array()),
            Self::Sparse(values, columns, offsets, width) => {
                let (offsets, columns) = (offsets.as_array().to_vec(), columns.as_array().to_vec());
                let matrix =
                    SparseMatrix::from_parts(*width, offsets, columns, values.as_array().to_vec());
                Borrowed::Sparse(matrix.map_err(raise)?)
            }
        })
    }

    pub(crate) fn features(&self) -> PyResult<Features> {
        Ok(match self.borrow()? {
            Borrowed::Dense(matrix) => matrix.as_standard_layout().into_owned().into(),
            Borrowed::Sparse(matrix) => matrix.into(),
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

/// A data set.
#[pyclass(frozen, module = "qmal._native")]
pub(crate) struct Data(pub(crate) Dataset);

#[pymethods]
impl Data {
    /// `labels` are positions among `classes`, or -1. Of two classes, `positive` or else a usual
    /// name for malware comes second; where neither settles it, they keep their order.
    #[new]
    #[pyo3(signature = (rows, labels, classes, *, positive=None, columns=None, weights=None, times=None, groups=None))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        rows: Rows<'_>,
        labels: Vector<'_, i64>,
        classes: Vec<String>,
        positive: Option<&str>,
        columns: Option<Vec<String>>,
        weights: Option<Vector<'_, f64>>,
        times: Option<(Vec<String>, Vector<'_, usize>)>,
        groups: Option<Vector<'_, usize>>,
    ) -> PyResult<Self> {
        let order = match Labels::from_names(classes.iter().map(Some), positive) {
            Err(Error::AmbiguousPositive { .. }) => {
                Labels::new(Classes::new(&classes), [Some(0), Some(1)])
            }
            named => named,
        };
        let order = order.map_err(raise)?;
        let number = |&label: &i64| *order.numbers().get(usize::try_from(label).ok()?)?;
        let labels = Labels::new(order.classes().clone(), labels.as_array().iter().map(number));
        let data = match columns {
            Some(names) => {
                Dataset::named(rows.features()?, Vec::from_iter(names.into_iter().map(Into::into)))
            }
            None => Ok(Dataset::new(rows.features()?)),
        };
        let mut data = data.and_then(|data| data.with_labels(labels?));
        if let Some(weights) = weights {
            data = data.and_then(|data| data.with_weights(weights.as_array().iter().copied()));
        }
        if let Some(groups) = groups {
            data = data.and_then(|data| data.with_groups(groups.as_array()));
        }
        if let Some((distinct, of_row)) = times {
            let periods =
                qmal::data::parse_times(&Vec::from_iter(distinct.iter().map(String::as_str)));
            let periods = periods.map_err(raise)?;
            let times: Option<Vec<_>> =
                of_row.as_array().iter().map(|&at| periods.get(at).copied()).collect();
            let times = times.ok_or_else(|| invalid("a row has no time"))?;
            data = data.and_then(|data| data.with_times(times));
        }
        data.map(Self).map_err(raise)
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
