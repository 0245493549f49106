//! Many models under many label budgets, on the same rows.

mod outcome;
mod resume;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use jiff::civil::Date;
use qmal_core::{
    Audit, Classifier, Context, Dataset, Error, Result, Setting, SettingError, ensure, printable,
};
use qmal_tesseract::{Budget, Evaluation, Labelling, Probes, Protocol, TestRatio, Updates};
use rayon::prelude::*;

pub use self::outcome::{CellOutcome, GridOutcome};
pub use self::resume::CellRecord;
use crate::{Experiment, Outcome, SettingsError};

/// Models by label budgets by seeds, all tested on the same rows.
///
/// A cell is one model under one budget, with all its seeds or splits. It gives the figures that the
/// same [`Experiment`] would give alone. Cells run side by side, so the grid takes no longer than they
/// would one after another. A [checkpoint](Context::with_checkpoint) keeps each finished cell.
///
/// ```
/// use qmal::tesseract::{Budget, TableFormat};
/// use qmal::{Grid, ModelKind, Recipe, core::Context, data::Synthetic};
///
/// let context = Context::default();
/// let data = Synthetic { rows: 600, months: Some(15), ..Default::default() }.generate(&context)?;
/// let models = [ModelKind::Tree, ModelKind::Knn].map(|kind| Recipe::default().grid_model(kind));
/// let grid = Grid { label_budgets: vec![Budget::Rows(0), Budget::Rows(10)], ..Grid::new(models) };
/// let outcome = grid.run(&data, &context)?;
/// assert_eq!(outcome.results.len(), 4);
/// assert!(outcome.table.means().to_text(TableFormat::Latex).contains("knn & 10"));
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Grid<C> {
    /// The models, whose names differ.
    pub models: Vec<GridModel<C>>,
    /// The labels that a timeline gets in each slot, where 0 means that the model is never updated.
    /// With none, the protocol runs as it is.
    pub label_budgets: Vec<Budget>,
    /// The name of the model that the others are set against. By default all pairs are compared.
    pub baseline: Option<String>,
    /// Adds AUT(F1) over the slots from this date.
    pub aut_from: Option<Date>,
    /// As [`Experiment::protocol`].
    pub protocol: Option<Protocol>,
    /// As [`Experiment::test_ratio`].
    pub test_ratio: TestRatio,
    /// As [`Experiment::samples`].
    pub samples: Option<usize>,
    /// As [`Experiment::kfold_reference`](field@Experiment::kfold_reference); it runs under the first budget alone.
    pub kfold_reference: bool,
    /// As [`Experiment::probes`].
    pub probes: Option<Probes>,
}

/// A classifier in a [`Grid`].
#[derive(Clone, Debug)]
pub struct GridModel<C> {
    /// Its name in the table.
    pub name: String,
    /// The classifier.
    pub classifier: C,
    /// A text that differs whenever the classifier's settings do. A checkpoint keeps the cells of a
    /// model only if it has one.
    pub settings: Option<String>,
}

impl<C: Classifier> From<C> for GridModel<C> {
    fn from(classifier: C) -> Self {
        Self { name: classifier.name(), classifier, settings: None }
    }
}

/// What went wrong with one model of a [`Grid`].
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", printable(model))]
pub struct CellError {
    /// The model's name.
    pub model: String,
    /// Its error.
    pub cause: Error,
}

impl SettingError for CellError {
    fn settings(&self) -> Vec<Setting> {
        self.cause.settings()
    }
}

impl<C: Classifier> Grid<C> {
    /// These models on all rows, by the default protocol.
    pub fn new(models: impl IntoIterator<Item = GridModel<C>>) -> Self {
        Self {
            models: models.into_iter().collect(),
            label_budgets: Vec::new(),
            baseline: None,
            aut_from: None,
            protocol: None,
            test_ratio: TestRatio::default(),
            samples: None,
            kfold_reference: false,
            probes: Some(Probes::default()),
        }
    }

    /// Runs every cell, or takes it from the checkpoint.
    pub fn run(&self, data: &Dataset, context: &Context) -> Result<GridOutcome> {
        let cells = self.check(data, context)?;
        let data_key = context.checkpoint().map(|_| resume::key_of(data));
        let context = &context.given(data.bytes());
        let task = context.task("comparison", cells);
        let finished_bytes = AtomicUsize::new(0);
        let run = |cell, at_once| {
            let part = task.part(1)?;
            let budget = part.budget().less(finished_bytes.load(Ordering::Relaxed)).split(at_once);
            let outcome =
                self.resumed_or_run(cell, data, data_key, &part.clone().with_budget(budget))?;
            let evaluations = outcome.kfold.iter().chain([&outcome.model]);
            finished_bytes.fetch_add(evaluations.map(Evaluation::bytes).sum(), Ordering::Relaxed);
            Ok(outcome)
        };

        let at_once = rayon::current_num_threads().min(cells);
        let has_failed = AtomicBool::new(false);
        let beside_others =
            |cell| match (!has_failed.load(Ordering::Relaxed)).then(|| run(cell, at_once))? {
                // It gets the whole budget afterwards.
                Err(Error::OverBudget(_)) if at_once > 1 => None,
                result => {
                    has_failed.fetch_or(result.is_err(), Ordering::Relaxed);
                    Some(result.map(|outcome| (cell, outcome)))
                }
            };
        // Later budgets refit on more rows, and the longest cells should start first.
        let finished = (0..cells).rev().par_bridge().filter_map(beside_others);
        let mut outcomes = vec![None; cells];
        for (cell, outcome) in finished.collect::<Result<Vec<_>>>()? {
            outcomes[cell] = Some(outcome);
        }
        let complete = |(cell, outcome): (_, Option<_>)| outcome.map_or_else(|| run(cell, 1), Ok);
        self.outcome(outcomes.into_iter().enumerate().map(complete).collect::<Result<_>>()?)
    }

    /// Refuses what [`run`](Self::run) would refuse before any fit, and returns the number of cells.
    ///
    /// They are numbered from 0: each model under the first budget, then each under the next.
    pub fn check(&self, data: &Dataset, context: &Context) -> Result<usize> {
        ensure::at_least("the number of models", self.models.len(), 1)?;
        let names = Vec::from_iter(self.models.iter().map(|model| &model.name));
        let budgets = Vec::from_iter(self.label_budgets.iter().map(Budget::to_string));
        if let Some(twice) = repeated(&names).copied().or(repeated(&budgets)) {
            let reason = format!("`{}` is listed twice", printable(twice));
            return Err(Error::malformed("comparison", reason));
        }
        if let Some(name) = self.baseline.as_ref().filter(|name| !names.contains(name)) {
            return Err(Error::parameter("the baseline", printable(name), "one of the models"));
        }
        Audit::of(data).check()?;
        let cells = self.models.len() * self.label_budgets.len().max(1);
        for cell in (0..cells).step_by(self.models.len()) {
            self.experiment(cell, data)?.check_protocol(data, context)?;
        }
        Ok(cells)
    }

    /// Runs one cell, as a task for a scheduler of your own. [`merge`](Self::merge) takes the results.
    pub fn run_cell(&self, cell: usize, data: &Dataset, context: &Context) -> Result<CellRecord> {
        let data_key = context.checkpoint().map(|_| resume::key_of(data));
        Ok(CellRecord::of(cell, &self.resumed_or_run(cell, data, data_key, context)?))
    }

    /// What [`run`](Self::run) would return, from the record of each cell in any order.
    pub fn merge(
        &self,
        mut records: Vec<CellRecord>,
        data: &Dataset,
        context: &Context,
    ) -> Result<GridOutcome> {
        records.sort_by_key(|record| record.cell);
        let is_whole = records.iter().map(|record| record.cell).eq(0..self.check(data, context)?);
        ensure::well_formed("comparison", is_whole, "a cell is missing or repeated")?;
        let outcome = |record: CellRecord| {
            let experiment = self.experiment(record.cell, data)?;
            record.outcome(&experiment, data, context)
        };
        self.outcome(records.into_par_iter().map(outcome).collect::<Result<_>>()?)
    }

    fn model(&self, cell: usize) -> &GridModel<C> {
        &self.models[cell % self.models.len()]
    }

    fn experiment(&self, cell: usize, data: &Dataset) -> Result<Experiment<C>> {
        let budget = cell.checked_div(self.models.len());
        let Some(budget) = budget.filter(|&at| at < self.label_budgets.len().max(1)) else {
            return Err(Error::parameter("the cell", cell, "below the number of cells"));
        };
        let mut protocol = self.protocol.clone().unwrap_or_else(|| Protocol::default_for(data));
        let of_timelines = [
            ("label_budgets", !self.label_budgets.is_empty()),
            ("aut_from", self.aut_from.is_some()),
        ];
        if let Protocol::Timeline(timeline) = &mut protocol {
            if let Some(&budget) = self.label_budgets.get(budget) {
                timeline.updates = under(budget, timeline.updates);
            }
        } else if let Some((name, _)) = of_timelines.into_iter().find(|&(_, is_set)| is_set) {
            return Err(Error::of_settings(SettingsError::OtherProtocol {
                setting: Setting::named(name),
                needed: Setting::named("protocol").set_to("timeline"),
                protocol: protocol.to_string(),
            }));
        }
        Ok(Experiment {
            protocol: Some(protocol),
            test_ratio: self.test_ratio,
            samples: self.samples,
            kfold_reference: self.kfold_reference && budget == 0,
            probes: self.probes,
            ..Experiment::new(self.model(cell).classifier.clone())
        })
    }

    /// Runs the cell's experiment, under the model's name.
    fn run_named(
        &self,
        cell: usize,
        experiment: &Experiment<C>,
        data: &Dataset,
        context: &Context,
    ) -> Result<Outcome> {
        let name = &self.model(cell).name;
        let outcome = experiment.run(data, context).map_err(|cause| match cause {
            // Callers tell these apart by their variant.
            Error::Cancelled(_) | Error::OverBudget(_) | Error::Other(_) => cause,
            cause => Error::of_settings(CellError { model: name.clone(), cause }),
        })?;
        if *name == outcome.model.model {
            return Ok(outcome);
        }
        CellRecord::of(cell, &outcome).renamed(name).outcome(experiment, data, context)
    }
}

/// The `given` rule of updates, or the usual one, with this budget.
fn under(budget: Budget, given: Option<Updates>) -> Option<Updates> {
    let usual = Updates::new(Labelling::Uncertain(budget));
    let updates = given.map_or(usual, |given| match given.labelling {
        Labelling::Random(_) => Updates { labelling: Labelling::Random(budget), ..given },
        Labelling::All => Updates { delay: given.delay, sliding: given.sliding, ..usual },
        _ => Updates { labelling: usual.labelling, ..given },
    });
    (budget != Budget::Rows(0)).then_some(updates)
}

fn repeated<T: PartialEq>(all: &[T]) -> Option<&T> {
    all.iter().enumerate().find(|(at, item)| all[..*at].contains(item)).map(|(_, item)| item)
}
