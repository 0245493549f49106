//! Many models, perhaps under several label budgets, as one table.

mod layout;
mod sheet;
mod verdict;

use std::collections::HashSet;

use jiff::civil::Date;
use qmal_core::metrics::Metrics;
use qmal_core::{Error, Result, ensure};
use rayon::prelude::*;
use serde::{Serialize, Serializer};

pub use self::sheet::{Sheet, TableFormat};
use crate::statistics::{Interval, Intervals};
use crate::{Budget, Comparison, Evaluation, Winner, aut};

/// One model's results under one label budget.
#[derive(Clone, Copy, Debug)]
pub struct TableEntry<'a> {
    /// The results. The model's name sets it apart from the others of this budget.
    pub evaluation: &'a Evaluation,
    /// How many rows of each slot got a label; 0 rows if the model was never updated.
    pub label_budget: Budget,
    /// What k-fold reports for the model, beside a timeline.
    pub kfold: Option<&'a Evaluation>,
}

/// Means with their intervals, ranks, and paired differences that are corrected for their number.
///
/// Under each budget, every model is set against every other, or against the baseline if there is one.
/// Each model is also set against itself under the budget before. With `m` such differences, each has
/// an interval at the level `1 - 0.05 / m` (Bonferroni's correction). So all of them hold together 95%
/// of the time, and it is safe to pick the best model after looking. Each costs 1,000 resamples.
///
/// ```
/// use qmal_core::Result;
/// use qmal_tesseract::{Budget, ComparisonTable, Evaluation, TableEntry, TableFormat};
///
/// fn for_a_paper(evaluations: &[Evaluation]) -> Result<String> {
///     let entry = |evaluation| TableEntry { evaluation, label_budget: Budget::Rows(0), kfold: None };
///     let table = ComparisonTable::new(&Vec::from_iter(evaluations.iter().map(entry)), None, None)?;
///     Ok(table.means().to_text(TableFormat::Latex))
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ComparisonTable {
    /// The figure that ranks the models: `AUT(F1)` or `F1`.
    pub headline: &'static str,
    /// The model that the others are set against, if they are not all set against each other.
    pub baseline: Option<String>,
    /// The date from which [`TableRow::later_aut`] counts.
    pub aut_from: Option<Date>,
    /// A row for each entry, in their order.
    #[serde(rename = "means")]
    pub rows: Vec<TableRow>,
    /// The paired differences.
    pub differences: Vec<Difference>,
    /// A sentence on each model that is no better than one answer for every row, and on a figure that
    /// was asked for in vain.
    pub warnings: Vec<String>,
}

/// The figures of one model under one label budget.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TableRow {
    /// The model's name.
    pub model: String,
    /// In JSON, a number of rows or a text such as `5%`.
    #[serde(serialize_with = "budget_as_typed")]
    pub label_budget: Budget,
    /// The number of seeds or splits behind the means.
    pub runs: usize,
    /// The means: areas under time if that is the headline, and otherwise figures on all test rows.
    pub metrics: Metrics,
    /// Their 95% intervals.
    pub intervals: Intervals,
    /// Its place under this budget by the headline's mean, from 1. Equal means share one.
    pub rank: usize,
    /// AUT(F1) over the slots from [`ComparisonTable::aut_from`].
    pub later_aut: Option<f64>,
    /// The F1 that k-fold reports.
    pub kfold_f1: Option<f64>,
}

/// One row's headline figure minus another's.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The position of the first among the [rows](ComparisonTable::rows).
    pub row: usize,
    /// The position of the second.
    pub against: usize,
    /// The difference of the means.
    pub value: Option<f64>,
    /// Its corrected interval.
    pub interval: Option<Interval>,
    /// [`Winner::Model`] if the first is clearly better, and [`Winner::Baseline`] if the second is.
    pub winner: Winner,
}

impl ComparisonTable {
    /// The table of `entries` that were tested on the same rows.
    ///
    /// `aut_from` adds the area under the slots from that date, for settings that were chosen on the
    /// slots before it.
    pub fn new(
        entries: &[TableEntry<'_>],
        baseline: Option<&str>,
        aut_from: Option<Date>,
    ) -> Result<Self> {
        ensure::at_least("the number of models", entries.len(), 1)?;
        let mut names = HashSet::new();
        for TableEntry { evaluation, label_budget, .. } in entries {
            if !names.insert((&evaluation.model, label_budget.to_string())) {
                let reason = format!("`{}` is listed twice", evaluation.model);
                return Err(Error::malformed("comparison", reason));
            }
        }
        if let Some(name) = baseline.filter(|name| names.iter().all(|(model, _)| model != name)) {
            return Err(Error::parameter("the baseline", name, "one of the models"));
        }

        let is_over_time = entries.iter().all(|entry| {
            entry.evaluation.timeline.as_ref().is_some_and(|timeline| timeline.aut.f1.is_some())
        });
        let mut rows: Vec<_> =
            entries.iter().map(|entry| TableRow::of(entry, is_over_time, aut_from)).collect();
        for at in 0..rows.len() {
            let is_ahead = |other: &&TableRow| {
                other.label_budget == rows[at].label_budget
                    && other.metrics.f1 > rows[at].metrics.f1
            };
            rows[at].rank = 1 + rows.iter().filter(is_ahead).count();
        }

        let pairs = pairs(&rows, baseline);
        let difference = |&(row, against): &(usize, usize)| {
            let [ours, theirs] = [row, against].map(|at| entries[at].evaluation);
            let (gap, winner) = Comparison::one_of_many(ours, theirs, pairs.len())?;
            Ok(Difference { row, against, value: gap.value, interval: gap.interval, winner })
        };
        let mut warnings: Vec<_> = (entries.iter())
            .filter_map(|entry| Some(entry.evaluation.one_answer.as_ref()?.message.clone()))
            .collect();
        warnings.dedup();
        if let Some(from) = aut_from.filter(|_| rows.iter().all(|row| row.later_aut.is_none())) {
            warnings.push(format!("There is no AUT from {from}: it needs two slots with an F1."));
        }
        Ok(Self {
            headline: if is_over_time { "AUT(F1)" } else { "F1" },
            baseline: baseline.map(Into::into),
            differences: pairs.par_iter().map(difference).collect::<Result<_>>()?,
            aut_from,
            rows,
            warnings,
        })
    }

    /// The label budgets, in their order.
    pub fn label_budgets(&self) -> Vec<Budget> {
        let mut budgets = Vec::new();
        for row in &self.rows {
            if !budgets.contains(&row.label_budget) {
                budgets.push(row.label_budget);
            }
        }
        budgets
    }

    /// The position of the row that others of this budget are shown against: the baseline's, or else
    /// the best.
    pub fn reference(&self, label_budget: Budget) -> Option<usize> {
        self.rows.iter().position(|row| {
            row.label_budget == label_budget
                && self.baseline.as_ref().map_or(row.rank == 1, |name| *name == row.model)
        })
    }

    /// The row at `row` minus the one at `against`, if the two were compared.
    pub fn difference(&self, row: usize, against: usize) -> Option<Difference> {
        let find = |pair| self.differences.iter().find(|gap| (gap.row, gap.against) == pair);
        find((row, against)).cloned().or_else(|| find((against, row)).map(Difference::reversed))
    }
}

impl TableRow {
    fn of(entry: &TableEntry<'_>, is_over_time: bool, aut_from: Option<Date>) -> Self {
        let TableEntry { evaluation, label_budget, kfold } = *entry;
        let timeline = evaluation.timeline.as_ref();
        let (metrics, intervals) = match timeline.filter(|_| is_over_time) {
            Some(timeline) => (timeline.aut, timeline.aut_intervals),
            None => (evaluation.all.metrics, evaluation.all.intervals),
        };
        let later_aut = timeline.zip(aut_from).and_then(|(timeline, from)| {
            let later = timeline.slots.iter().filter(|slot| slot.start >= from);
            aut(&Vec::from_iter(later.filter_map(|slot| slot.metrics.f1)))
        });
        Self {
            model: evaluation.model.clone(),
            runs: evaluation.runs.len(),
            kfold_f1: kfold.and_then(|kfold| kfold.all.metrics.f1),
            rank: 0,
            label_budget,
            metrics,
            intervals,
            later_aut,
        }
    }
}

impl Difference {
    fn reversed(&self) -> Self {
        Self {
            row: self.against,
            against: self.row,
            value: self.value.map(|value| -value),
            interval: self.interval.map(|ends| Interval { low: -ends.high, high: -ends.low }),
            winner: match self.winner {
                Winner::Model => Winner::Baseline,
                Winner::Baseline => Winner::Model,
                neither => neither,
            },
        }
    }
}

/// The positions of the rows to set against each other.
fn pairs(rows: &[TableRow], baseline: Option<&str>) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        let is_rival = |&other: &usize| {
            rows[other].label_budget == row.label_budget
                && baseline.map_or(other > at, |name| other != at && rows[other].model == name)
        };
        pairs.extend((0..rows.len()).filter(is_rival).map(|other| (at, other)));
        pairs.extend(
            rows[..at]
                .iter()
                .rposition(|before| before.model == row.model)
                .map(|before| (at, before)),
        );
    }
    pairs
}

/// Writes a budget as a user types it: a number of rows, or a text such as `5%`.
pub fn budget_as_typed<S: Serializer>(budget: &Budget, to: S) -> Result<S::Ok, S::Error> {
    match budget {
        Budget::Rows(rows) => rows.serialize(to),
        Budget::Share(_) => to.collect_str(budget),
    }
}
