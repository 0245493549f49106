//! The pictures of a comparison of many models.

use qmal_core::Result;

use super::chart::{Axis, Chart, HALF, Mark, Ticks};
use super::{decay, evasion, roc, series};
use crate::{Budget, ComparisonTable, TableEntry, TableRow};

/// The headline of each model with its interval, against the label budget if there are several.
pub fn headlines(table: &ComparisonTable) -> Result<String> {
    let budgets = table.label_budgets();
    let first = table.rows.iter().filter(|row| row.label_budget == budgets[0]);
    let models = Vec::from_iter(first.map(|row| &row.model));
    // Side by side, so that the intervals do not hide each other.
    let width = if budgets.len() > 1 { 0.15 } else { 0.9 };
    let mut all = Vec::new();
    for (number, &model) in models.iter().enumerate() {
        let offset = width * ((number as f64 + 0.5) / models.len() as f64 - 0.5);
        let x = |row: &TableRow| {
            budgets.iter().position(|&budget| budget == row.label_budget).unwrap_or(0) as f64
                + offset
        };
        let rows = || table.rows.iter().filter(|row| row.model == *model);
        let means = rows().map(|row| (x(row), row.metrics.f1.unwrap_or(f64::NAN)));
        all.push(series(model, number, Mark::Dotted, means.collect()));
        let ends = rows().filter_map(|row| Some((x(row), row.intervals.f1?)));
        let ends = ends.flat_map(|(x, ends)| [(x, ends.low), (x, ends.high), (x, f64::NAN)]);
        all.push(series("", number, Mark::Line, ends.collect()));
    }
    let lowest = super::heights(&all).fold(0.95, f64::min);
    let y = Axis { range: (20.0 * lowest).floor() / 20.0..1.0, ..Axis::share(table.headline) };
    let (title, names) = match budgets.len() {
        1 => ("", Vec::new()),
        _ => ("labels a slot", budgets.iter().map(Budget::to_string).collect()),
    };
    let x = Axis { title, range: -0.5..budgets.len() as f64 - 0.5, ticks: Ticks::Names(names) };
    Chart { size: HALF, x, y, series: all }.to_svg()
}

/// A file name and the SVG text for every plot of a comparison: the [`headlines`], and for each budget
/// the [`decay`], [`roc`] and [`evasion`] of its models, as far as they have them. `entries` are those
/// of the `table`.
pub fn comparison(
    table: &ComparisonTable,
    entries: &[TableEntry<'_>],
) -> Result<Vec<(String, String)>> {
    let mut all = vec![("headline.svg".into(), headlines(table)?)];
    let budgets = table.label_budgets();
    for &budget in &budgets {
        let own = Vec::from_iter(entries.iter().filter(|entry| entry.label_budget == budget));
        let models = Vec::from_iter(own.iter().map(|entry| entry.evaluation));
        let suffix = if budgets.len() > 1 { format!("-{budget}") } else { String::new() };
        let mut add = |name: &str, svg| {
            all.push((format!("{name}{suffix}.svg").replace('%', "-percent"), svg))
        };
        if models.iter().any(|model| model.timeline.is_some()) {
            add("decay", decay(&models, own[0].kfold)?);
        }
        add("roc", roc(&models)?);
        if models.iter().any(|model| model.evasion.is_some()) {
            add("evasion", evasion(&models)?);
        }
    }
    Ok(all)
}
