//! The library's [tasks](qmal::tasks), for Dask to schedule.

use std::sync::Mutex;

use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use qmal::core::{Dataset, Error};
use qmal::tasks::GramTiling;
use qmal::tensor::rfot::{Grove, Rfot};
use qmal::{AnyClassifier, AnyModel, PendingFit, Pipeline, Service};

use crate::aligned::Matrix;
use crate::arrays::{Data, Rows};
use crate::call::{Run, invalid, raise};
use crate::model::{Model, ServiceKeywords, with_triviality};
use crate::settings::{self, Keywords, OwnModel};

/// The blocks and tiles of a Gram matrix.
#[pyclass(frozen, module = "qmal._native")]
pub(crate) struct Tiling(GramTiling);

#[pymethods]
impl Tiling {
    #[new]
    fn new(rows: Rows<'_>, side: usize) -> PyResult<Self> {
        GramTiling::new(&rows.features()?, side).map(Self).map_err(raise)
    }

    #[getter]
    fn blocks(&self) -> Vec<Vec<usize>> {
        self.0.blocks().map(<[_]>::to_vec).collect()
    }

    #[getter]
    fn tiles(&self) -> Vec<(usize, usize)> {
        self.0.tiles().collect()
    }

    fn merge<'py>(
        &self,
        py: Python<'py>,
        keywords: Keywords,
        tiles: Vec<Matrix<'py>>,
        run: Run,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let kernel = settings::kernel(py, &keywords)?;
        let tiles: Vec<_> = tiles.iter().map(|tile| tile.as_array()).collect();
        Ok(run.call(py, |context, _| self.0.merge(&kernel, &tiles, context))?.into_pyarray(py))
    }
}

#[pyfunction]
pub(crate) fn gram_tile<'py>(
    py: Python<'py>,
    keywords: Keywords,
    left: Rows<'py>,
    right: Rows<'py>,
    run: Run,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let kernel = settings::kernel(py, &keywords)?;
    let (left, right) = (left.features()?, right.features()?);
    let tile =
        run.call(py, |context, _| qmal::tasks::gram_tile(&kernel, &left, &right, context))?;
    Ok(tile.into_pyarray(py))
}

/// A pipeline's fit that waits for its forest's groves.
#[pyclass(frozen, module = "qmal._native")]
pub(crate) struct ForestFit {
    /// The rows that the groves are fitted on, and the seed.
    #[pyo3(get)]
    training: Py<Data>,
    #[pyo3(get)]
    seed: u64,
    #[pyo3(get)]
    grove_count: usize,
    forest: Rfot,
    pipeline: Pipeline<AnyClassifier>,
    data: Dataset,
    service: Service,
    pending: Mutex<Option<PendingFit<AnyClassifier>>>,
}

#[pymethods]
impl ForestFit {
    #[new]
    fn new(
        py: Python<'_>,
        model: OwnModel,
        data: &Data,
        service: ServiceKeywords,
        run: Run,
    ) -> PyResult<Self> {
        let (pipeline, service) = (model.pipeline(py)?, service.parse()?);
        let pending = run.call(py, |context, _| pipeline.begin(&data.0, context))?;
        let AnyClassifier::Rfot(forest) = pending.classifier.clone() else {
            return Err(invalid("only RFoT is fitted in groves"));
        };
        Ok(Self {
            training: Py::new(py, Data(pending.training.clone()))?,
            seed: pending.context.seed().value(),
            grove_count: forest.grove_count(),
            forest,
            pipeline,
            data: data.0.clone(),
            service,
            pending: Mutex::new(Some(pending)),
        })
    }

    /// What a [local fit](crate::model::fit) gives, if `run` has the seed that this one began with.
    fn merge(
        &self,
        py: Python<'_>,
        groves: Vec<String>,
        allow_trivial: bool,
        run: Run,
    ) -> PyResult<(Model, Option<String>)> {
        let fit = self
            .pending
            .lock()
            .map_err(invalid)?
            .take()
            .ok_or_else(|| invalid("it is merged already"))?;
        run.call(py, |context, _| {
            let groves: Result<Vec<Grove>, _> =
                groves.iter().map(|text| serde_json::from_str(text)).collect();
            let of_forest = context.clone().with_seed(self.seed);
            let forest =
                self.forest.merge(&fit.training, groves.map_err(Error::other)?, &of_forest)?;
            let model = fit.finish(AnyModel::from(forest))?;
            let model = self.pipeline.calibrate(model, &self.data, &self.service, context)?;
            with_triviality(&self.pipeline, model, &self.data, allow_trivial, context)
        })
    }
}

/// One grove, as JSON.
#[pyfunction]
pub(crate) fn fit_grove(
    py: Python<'_>,
    forest: OwnModel,
    training: &Data,
    number: usize,
    run: Run,
) -> PyResult<String> {
    let rfot = forest.recipe(py)?.rfot;
    run.call(py, |context, _| {
        let groves = rfot.fit_groves(&training.0, number..number.saturating_add(1), context)?;
        serde_json::to_string(&groves[0]).map_err(Error::other)
    })
}
