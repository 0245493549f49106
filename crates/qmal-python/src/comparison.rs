//! Comparisons of many models, whole or a cell at a time.

use std::path::PathBuf;

use pyo3::prelude::*;
use qmal::core::{Context, Dataset, Error, Result};
use qmal::tesseract::TableFormat;
use qmal::{Grid, GridModel, GridOutcome, GridRecipe, Settings};

use crate::arrays::Data;
use crate::call::{Run, invalid, raise};
use crate::evaluation::{Given, Predictions, Shown, shown, split_of};
use crate::foreign::Learner;
use crate::settings::{self, Keywords, refusal};

/// The named models, the rows, how many features qmal's own models see, any split, and the settings.
#[derive(FromPyObject)]
pub(crate) struct Job<'py>(
    Vec<(String, Given)>,
    Bound<'py, Data>,
    usize,
    Option<Vec<bool>>,
    Keywords,
);

impl Job<'_> {
    fn call<T: Send>(
        self,
        py: Python<'_>,
        run: Run,
        work: impl FnOnce(&Grid<Learner>, &Dataset, &Context) -> Result<T> + Send,
    ) -> PyResult<T> {
        let Self(mut models, data, width, is_test, keywords) = self;
        let (data, given) = (&data.get().0, settings::named(&keywords));
        let (design, shared): (Vec<_>, Vec<_>) =
            given.iter().partition(|(name, _)| GridRecipe::has_setting(name));
        let design = GridRecipe::from_settings(&Settings::from_iter(design)).map_err(refusal)?;
        let added = design.added_baseline(&Vec::from_iter(models.iter().map(|model| &*model.0)));
        models.extend(added.map(|kind| (kind.name().into(), Given::Own(kind.into()))));

        let own = || models.iter().filter_map(|model| model.1.own());
        let kinds: Vec<_> = own().map(|own| own.kind()).collect::<PyResult<_>>()?;
        settings::recipe(py, &shared.iter().copied().collect(), &kinds)?;
        let pipeline = |(_, model): &(String, Given)| {
            let Some(own) = model.own() else { return Ok(None) };
            // This warns of the model's own unused settings; the shared ones need only one user.
            own.recipe(py)?;
            let all = settings::named(&own.1).iter().chain(shared.iter().copied()).collect();
            Ok(Some(qmal::Recipe::from_settings(&all).map_err(refusal)?.grid_model(own.kind()?)))
        };
        let pipelines: Vec<_> = models.iter().map(pipeline).collect::<PyResult<_>>()?;
        let split = split_of(is_test, data)?;
        run.call(py, |context, caller| {
            let models = models.into_iter().zip(pipelines).filter_map(|((name, model), own)| {
                let (pipeline, settings) =
                    own.map(|own| (own.classifier.into(), own.settings)).unzip();
                let mut classifier = model.learner(pipeline, &caller)?;
                classifier.limit_to(width);
                let settings = settings.flatten().map(|settings| format!("{settings} on {width}"));
                Some(GridModel { name, classifier, settings })
            });
            work(&design.grid(models, data, split.as_ref())?, data, context)
        })
    }
}

/// A finished comparison, with the rows that it ran on.
#[pyclass(frozen, module = "qmal._native")]
pub(crate) struct Compared(GridOutcome, Dataset);

#[pymethods]
impl Compared {
    fn json(&self) -> PyResult<String> {
        serde_json::to_string(&self.0).map_err(invalid)
    }

    fn text(&self) -> String {
        self.0.to_string()
    }

    fn markdown(&self) -> String {
        self.0.table.means().to_text(TableFormat::Markdown)
    }

    fn latex(&self) -> String {
        self.0.table.means().to_text(TableFormat::Latex)
    }

    fn csv(&self) -> PyResult<String> {
        self.0.to_csv().map_err(raise)
    }

    fn differences_csv(&self) -> PyResult<String> {
        self.0.differences_to_csv().map_err(raise)
    }

    fn page(&self) -> PyResult<String> {
        self.0.report("A comparison").to_html().map_err(raise)
    }

    fn predictions(&self) -> PyResult<Predictions> {
        self.0.predictions(&self.1).map(Predictions).map_err(raise)
    }

    /// Each cell's outcome, under the name of its row.
    fn cells(&self) -> PyResult<Vec<(String, Shown)>> {
        let cell = |(row, cell): (usize, &qmal::CellOutcome)| {
            Ok((
                self.0.table.name_of(row),
                shown(&cell.outcome, cell.outcome.predictions(&self.1)?)?,
            ))
        };
        self.0.results.iter().enumerate().map(cell).collect::<Result<_>>().map_err(raise)
    }

    fn save(&self, folder: PathBuf) -> PyResult<()> {
        self.0.save(folder).map_err(raise)
    }
}

/// Runs every cell.
#[pyfunction]
pub(crate) fn compare(py: Python<'_>, job: Job<'_>, run: Run) -> PyResult<Compared> {
    job.call(py, run, |grid, data, context| Ok(Compared(grid.run(data, context)?, data.clone())))
}

/// The number of cells, if the comparison can run.
#[pyfunction]
pub(crate) fn count_cells(py: Python<'_>, job: Job<'_>, run: Run) -> PyResult<usize> {
    job.call(py, run, |grid, data, context| grid.check(data, context))
}

/// One cell's record, as JSON.
#[pyfunction]
pub(crate) fn run_cell(py: Python<'_>, job: Job<'_>, cell: usize, run: Run) -> PyResult<String> {
    job.call(py, run, |grid, data, context| {
        serde_json::to_string(&grid.run_cell(cell, data, context)?).map_err(Error::other)
    })
}

/// The comparison, from the record of every cell.
#[pyfunction]
pub(crate) fn merge_cells(
    py: Python<'_>,
    job: Job<'_>,
    records: Vec<String>,
    run: Run,
) -> PyResult<Compared> {
    job.call(py, run, |grid, data, context| {
        let records: Result<_, _> = records.iter().map(|text| serde_json::from_str(text)).collect();
        Ok(Compared(grid.merge(records.map_err(Error::other)?, data, context)?, data.clone()))
    })
}
