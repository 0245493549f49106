//! A grid of experiments.

use std::fmt;

use qmal_core::{Result, ensure};
use qmal_tesseract::Evaluation;
use serde::{Deserialize, Serialize};

use crate::Outcome;

/// The headline of one experiment: AUT(F1) on a timeline, and otherwise F1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GridCell {
    /// Its place in the grid, from 0.
    pub number: usize,
    /// What sets it apart.
    pub name: String,
    /// The model's figure, and the ends of its 95% interval.
    pub model: Option<[f64; 3]>,
    /// The baseline's.
    pub baseline: Option<[f64; 3]>,
    /// A sentence on each of the two that is no better than one answer for every row.
    #[serde(default)]
    pub warnings: Vec<String>,
}

/// All cells of a grid, in its order; it prints as a table. They are not ranked, because the best
/// of many test scores flatters its model.
///
/// ```
/// use qmal::tasks::{GridCell, GridTable};
/// use qmal::{Experiment, ModelKind, Recipe};
///
/// let context = qmal::core::Context::default();
/// let data = qmal::data::Synthetic { rows: 200, ..Default::default() }.generate(&context)?;
/// let task = |number: usize| {
///     let kind = [ModelKind::Tree, ModelKind::Forest][number];
///     let outcome = Experiment::new(Recipe::default().pipeline(kind)).run(&data, &context);
///     outcome.map(|outcome| GridCell::new(number, kind.name(), &outcome))
/// };
/// assert_eq!(GridTable::merge(2, vec![task(1)?, task(0)?])?.cells[0].name, "tree");
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GridTable {
    /// The cells.
    pub cells: Vec<GridCell>,
}

impl GridCell {
    /// The cell for an outcome.
    pub fn new(number: usize, name: impl Into<String>, outcome: &Outcome) -> Self {
        let headline = |evaluation: &Evaluation| {
            let headline = evaluation.headline();
            Some([headline.value?, headline.interval?.low, headline.interval?.high])
        };
        let baseline =
            outcome.baseline.as_ref().and_then(|baseline| headline(&baseline.evaluation));
        let sides = [&outcome.model]
            .into_iter()
            .chain(outcome.baseline.iter().map(|baseline| &baseline.evaluation));
        let warnings = sides.filter_map(|side| Some(side.one_answer.clone()?.message)).collect();
        Self { number, name: name.into(), model: headline(&outcome.model), baseline, warnings }
    }
}

impl GridTable {
    /// Puts `count` cells in order. Each must be there once.
    pub fn merge(count: usize, mut cells: Vec<GridCell>) -> Result<Self> {
        cells.sort_by_key(|cell| cell.number);
        let is_whole = cells.iter().map(|cell| cell.number).eq(0..count);
        ensure::well_formed("grid", is_whole, "a cell is missing or repeated")?;
        Ok(Self { cells })
    }
}

impl fmt::Display for GridTable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.cells.iter().map(|cell| cell.name.chars().count()).max().unwrap_or(0);
        let spell =
            |figure: Option<[f64; 3]>| match figure.map(|all| all.map(|share| 100.0 * share)) {
                Some([figure, low, high]) => format!("{figure:.2} [{low:.2}, {high:.2}]"),
                None => "-".to_owned(),
            };
        writeln!(out, "{:width$}  {:24}baseline", "", "F1, or its AUT")?;
        self.cells.iter().try_for_each(|cell| {
            writeln!(
                out,
                "{:width$}  {:24}{}",
                cell.name,
                spell(cell.model),
                spell(cell.baseline)
            )?;
            cell.warnings.iter().try_for_each(|warning| writeln!(out, "{:width$}  {warning}", ""))
        })
    }
}
