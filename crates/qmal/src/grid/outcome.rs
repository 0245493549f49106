//! What a grid found, as text and as files.

use std::fmt;

use qmal_core::{Classifier, Dataset, PredictionTable, Result};
use qmal_data::RecordWriter;
use qmal_tesseract::{
    Budget, ComparisonTable, Evaluation, Labelling, Protocol, Sheet, TableEntry, TableFormat,
    Timeline, budget_as_typed,
};
use serde::Serialize;

use super::Grid;
use crate::Outcome;
use crate::experiment::introduce_adapters;

/// What a [`Grid`] found. It prints as the verdict and one table, and serialises as the JSON of
/// `qmal compare`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GridOutcome {
    /// The means, ranks and paired differences. Its rows are in the order of the results.
    #[serde(flatten)]
    pub table: ComparisonTable,
    /// Each model under the first budget, then each under the next. There is at least one.
    pub results: Vec<CellOutcome>,
}

/// What one model did under one label budget.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CellOutcome {
    /// The labels of each slot: 0 if the model was never updated, and 100% if every row got one.
    #[serde(serialize_with = "budget_as_typed")]
    pub label_budget: Budget,
    /// All its figures.
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl<C: Classifier> Grid<C> {
    pub(super) fn outcome(&self, mut outcomes: Vec<Outcome>) -> Result<GridOutcome> {
        for of_one_budget in outcomes.chunks_mut(self.models.len()) {
            let models = of_one_budget.iter_mut().map(|outcome| &mut outcome.model);
            Evaluation::share_unseen_rows(&mut Vec::from_iter(models));
        }
        let cell = |outcome: Outcome| CellOutcome {
            label_budget: label_budget(&outcome.evaluator.protocol),
            outcome,
        };
        let results: Vec<_> = outcomes.into_iter().map(cell).collect();
        let entries = Vec::from_iter(results.iter().map(CellOutcome::entry));
        let table = ComparisonTable::new(&entries, self.baseline.as_deref(), self.aut_from)?;
        Ok(GridOutcome { table, results })
    }
}

fn label_budget(protocol: &Protocol) -> Budget {
    let Protocol::Timeline(timeline) = protocol else { return Budget::Rows(0) };
    match timeline.updates.map(|updates| updates.labelling) {
        None => Budget::Rows(0),
        Some(Labelling::All) => Budget::Share(1.0),
        Some(Labelling::Uncertain(budget) | Labelling::Random(budget)) => budget,
    }
}

impl CellOutcome {
    pub(crate) fn entry(&self) -> TableEntry<'_> {
        let Outcome { model, kfold, .. } = &self.outcome;
        TableEntry { evaluation: model, label_budget: self.label_budget, kfold: kfold.as_ref() }
    }
}

impl GridOutcome {
    /// The files in which the table and the paired differences are saved.
    pub const TABLE_FILES: [&str; 7] = [
        "table.txt",
        "table.csv",
        "table.md",
        "table.tex",
        "differences.csv",
        "differences.md",
        "differences.tex",
    ];

    /// The table as CSV, with every digit of each figure and of its interval.
    pub fn to_csv(&self) -> Result<String> {
        csv(&self.table.records())
    }

    /// A line for each cell, run and test row of the `data` that the grid ran on. With several
    /// budgets, each model's name has its budget.
    pub fn predictions(&self, data: &Dataset) -> Result<PredictionTable> {
        let all = Vec::from_iter(self.results.iter().map(|cell| &cell.outcome.model));
        let table = self.results[0].outcome.predictions_of(&all, data)?;
        let models = (0..all.len()).map(|row| self.table.name_of(row)).collect();
        Ok(PredictionTable { models, ..table })
    }

    /// Every paired difference as CSV.
    pub fn differences_to_csv(&self) -> Result<String> {
        csv(&self.table.difference_records())
    }

    /// The text of each of the [`TABLE_FILES`](Self::TABLE_FILES).
    pub fn table_texts(&self) -> Result<[String; 7]> {
        let (means, differences) = (self.table.means(), self.table.paired_differences());
        Ok([
            self.to_string(),
            self.to_csv()?,
            means.to_text(TableFormat::Markdown),
            means.to_text(TableFormat::Latex),
            self.differences_to_csv()?,
            differences.to_text(TableFormat::Markdown),
            differences.to_text(TableFormat::Latex),
        ])
    }

    /// A line on the data and a line on the protocol, as the first budget has them, then a line for
    /// each further budget and for each adapter.
    pub(crate) fn introduce(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let budget = self.results[0].label_budget;
        let first = self.results.iter().filter(|cell| cell.label_budget == budget);
        let most_runs = first.max_by_key(|cell| cell.outcome.model.runs.len());
        most_runs.map_or(Ok(()), |cell| cell.outcome.introduce_design(out))?;
        for cells in self.results.chunk_by(|a, b| a.label_budget == b.label_budget).skip(1) {
            match &cells[0].outcome.evaluator.protocol {
                Protocol::Timeline(Timeline { updates: Some(updates), .. }) => {
                    writeln!(out, "Also run: {updates}")?;
                }
                _ => writeln!(out, "Also run: no new labels")?,
            }
        }
        introduce_adapters(self.results.iter().flat_map(|cell| &cell.outcome.backend), out)
    }
}

fn csv(sheet: &Sheet) -> Result<String> {
    let mut bytes = Vec::new();
    let mut writer = RecordWriter::new(&mut bytes);
    [&sheet.headings].into_iter().chain(&sheet.rows).try_for_each(|cells| writer.write(cells))?;
    writer.finish()?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl fmt::Display for GridOutcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table.verdict().iter().try_for_each(|sentence| writeln!(out, "{sentence}"))?;
        writeln!(out)?;
        self.introduce(out)?;
        write!(out, "{}\nConstraints\n{}", self.table, self.results[0].outcome.model.verdicts)
    }
}
