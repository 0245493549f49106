//! The columns of a comparison's tables.

use std::fmt;

use super::{ComparisonTable, Difference, Sheet, TableFormat, TableRow};
use crate::statistics::Interval;
use crate::{Budget, Winner};

/// A heading, and each row's cell unless it has none.
type Column<'a> = (String, &'a dyn Fn(usize, &TableRow) -> Option<String>);

impl ComparisonTable {
    /// The table for a paper, in percent. A column that no row fills is left out.
    pub fn means(&self) -> Sheet {
        let since = self
            .aut_from
            .map(|from| format!("From {}", from.to_string().trim_end_matches("-01")))
            .unwrap_or_default();
        let against = format!("Against {}", self.baseline.as_deref().unwrap_or("the best"));
        let is_updated = self.label_budgets() != [Budget::Rows(0)];
        let columns: [Column<'_>; 8] = [
            ("Model".into(), &|_, row| Some(row.model.clone())),
            ("Labels a slot".into(), &|_, row| is_updated.then(|| row.label_budget.to_string())),
            ("Runs".into(), &|_, row| Some(row.runs.to_string())),
            (self.headline.into(), &|_, row| Some(percent(row.metrics.f1, row.intervals.f1))),
            (since, &|_, row| row.later_aut.map(|aut| percent(Some(aut), None))),
            ("k-fold F1".into(), &|_, row| row.kfold_f1.map(|f1| percent(Some(f1), None))),
            ("Rank".into(), &|_, row| Some(row.rank.to_string())),
            (against, &|at, row| {
                let gap = self.difference(at, self.reference(row.label_budget)?)?;
                Some(format!("{} {}", gap.outcome(), gap.in_points()))
            }),
        ];
        let mut sheet = self.sheet(&columns);
        let column = sheet.headings.iter().position(|heading| heading == self.headline);
        let best = (0..self.rows.len()).filter(|&at| self.rows[at].rank == 1);
        sheet.bold = best.filter_map(|at| Some((at, column?))).collect();
        sheet
    }

    fn sheet(&self, columns: &[Column<'_>]) -> Sheet {
        let rows = || self.rows.iter().enumerate();
        let filled: Vec<_> = columns
            .iter()
            .filter(|(_, cell)| rows().any(|(at, row)| cell(at, row).is_some()))
            .collect();
        let cells =
            |(at, row)| filled.iter().map(move |(_, cell)| cell(at, row).unwrap_or_default());
        Sheet::new(filled.iter().map(|(heading, _)| heading), rows().map(cells))
    }

    /// Every paired difference, in points.
    pub fn paired_differences(&self) -> Sheet {
        let row = |gap: &Difference| {
            [
                self.name_of(gap.row),
                self.name_of(gap.against),
                gap.in_points(),
                gap.outcome().into(),
            ]
        };
        Sheet::new(["Model", "Against", "Difference", "Verdict"], self.differences.iter().map(row))
    }

    /// The rows for a program: shares from 0 to 1 with all their digits, and a number to each cell.
    pub fn records(&self) -> Sheet {
        let prefix = if self.headline == "F1" { "" } else { "aut_" };
        let mut headings = Vec::from(["model", "label_budget", "runs", "rank"].map(String::from));
        for figure in ["accuracy", "precision", "recall", "f1", "fpr"] {
            headings.extend(["", "_low", "_high"].map(|end| format!("{prefix}{figure}{end}")));
        }
        let others = ["later_aut_f1", "kfold_f1", "against", "difference", "difference_low"];
        headings.extend(others.into_iter().chain(["difference_high", "verdict"]).map(String::from));

        let row = |(at, row): (usize, &TableRow)| {
            let mut cells = vec![row.model.clone(), row.label_budget.to_string()];
            cells.extend([row.runs, row.rank].map(|count| count.to_string()));
            for (&value, &interval) in row.metrics.each().into_iter().zip(row.intervals.each()) {
                cells.extend(numbers(value, interval));
            }
            cells.extend([row.later_aut, row.kfold_f1].map(number));
            let gap = self.reference(row.label_budget).and_then(|other| self.difference(at, other));
            if let Some(gap) = gap {
                cells.push(self.rows[gap.against].model.clone());
                cells.extend(numbers(gap.value, gap.interval));
                cells.push(gap.outcome().into());
            }
            cells.resize(headings.len(), String::new());
            cells
        };
        Sheet::new(&headings, self.rows.iter().enumerate().map(row))
    }

    /// The paired differences for a program, as [`records`](Self::records) has the rows.
    pub fn difference_records(&self) -> Sheet {
        let row = |gap: &Difference| {
            let sides = [gap.row, gap.against].map(|at| &self.rows[at]);
            let names =
                sides.into_iter().flat_map(|row| [row.model.clone(), row.label_budget.to_string()]);
            Vec::from_iter(
                names.chain(numbers(gap.value, gap.interval)).chain([gap.outcome().into()]),
            )
        };
        let names = ["model", "label_budget", "against", "against_label_budget"];
        let figures = ["difference", "difference_low", "difference_high", "verdict"];
        Sheet::new([names, figures].concat(), self.differences.iter().map(row))
    }

    /// A row's model, with its budget if there are several.
    pub fn name_of(&self, row: usize) -> String {
        let TableRow { model, label_budget, .. } = &self.rows[row];
        match self.label_budgets().len() {
            1 => model.clone(),
            _ => format!("{model} with {label_budget} labels"),
        }
    }

    /// What the intervals mean.
    pub fn caption(&self) -> String {
        let corrected = match self.differences.len() {
            0 | 1 => String::new(),
            count => {
                format!(" Those of the {count} paired differences are widened to hold together.")
            }
        };
        format!("Figures are percentages, with 95% intervals.{corrected}")
    }
}

impl Difference {
    /// What the first row does against the second: `wins`, `loses`, `ties` or `undecided`.
    pub fn outcome(&self) -> &'static str {
        match self.winner {
            Winner::Model => "wins",
            Winner::Baseline => "loses",
            Winner::Tie => "ties",
            Winner::Undecided => "undecided",
        }
    }

    fn in_points(&self) -> String {
        let sign = if self.value.is_some_and(f64::is_sign_positive) { "+" } else { "" };
        format!("{sign}{}", percent(self.value, self.interval))
    }
}

/// The table of means under its caption.
impl fmt::Display for ComparisonTable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}\n\n{}", self.caption(), self.means().to_text(TableFormat::Text))
    }
}

pub(super) fn percent(value: Option<f64>, interval: Option<Interval>) -> String {
    let shown = |share: f64| format!("{:.1}", 100.0 * share);
    let ends = interval.map(|Interval { low, high }| format!(" [{}, {}]", shown(low), shown(high)));
    value.map_or("-".into(), |value| shown(value) + &ends.unwrap_or_default())
}

fn number(value: Option<f64>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn numbers(value: Option<f64>, interval: Option<Interval>) -> [String; 3] {
    [value, interval.map(|ends| ends.low), interval.map(|ends| ends.high)].map(number)
}
