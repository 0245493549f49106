//! An inspection as text.

use std::collections::BTreeMap;
use std::fmt;

use qmal_core::{Diagnostics, Suspect, Value};

use super::{ColumnFacts, Inspection};
use crate::error::shown;

/// A wider table has a line for each kind of column, in place of one for each column.
const COLUMNS_LISTED: usize = 120;
const PROBLEMS_LISTED: usize = 20;

impl fmt::Display for Inspection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut classes: Vec<_> = self.classes.iter().collect();
        if classes.len() > 2 {
            classes.sort_by_key(|class| std::cmp::Reverse(class.rows));
        }
        let sizes = classes.iter().map(|class| format!("{} ({})", shown(&class.name), class.rows));
        let span = self.time_span.as_ref().map(|span| format!("{} to {}", span.first, span.last));
        let facts = Diagnostics::default()
            .with("rows", self.rows)
            .with("features", self.features)
            .with("files_beside", self.files_beside.clone())
            .with("classes", sizes.collect::<Vec<_>>())
            .with("malware_class", Vec::from_iter(self.malware_class.clone()))
            .with("unlabelled_rows", self.unlabelled_rows)
            .with("missing_cells", self.missing_cells)
            .with("duplicate_rows", self.duplicate_rows)
            .with("repeated_ids", self.repeated_ids.clone())
            .with("conflicting_labels", format!("{} rows", self.conflicting_rows))
            .with("time_span", Vec::from_iter(span));
        write!(out, "Table\n{facts}Columns\n")?;
        if self.columns.len() <= COLUMNS_LISTED {
            each_column(out, &self.columns)?;
        } else {
            each_kind(out, &self.columns)?;
        }
        let named =
            |columns: &[Suspect]| columns.iter().map(Suspect::to_string).collect::<Vec<_>>();
        list(out, "Columns that give the label away", &named(&self.leaks))?;
        list(out, "Suspiciously good columns", &named(&self.suspects))?;
        list(out, "Problems", &self.problems)
    }
}

/// Whole numbers in full, and others to a few digits.
fn number(value: f64) -> String {
    if value as i64 as f64 == value { value.to_string() } else { Value::from(value).to_string() }
}

fn kind_name(column: &ColumnFacts) -> String {
    format!("{:?}", column.kind).to_lowercase()
}

fn each_column(out: &mut fmt::Formatter<'_>, columns: &[ColumnFacts]) -> fmt::Result {
    let width = columns.iter().map(|column| shown(&column.name).chars().count()).max().unwrap_or(0);
    for column in columns {
        let range = column
            .range
            .map(|[least, greatest]| format!("{} to {}", number(least), number(greatest)));
        let missing = (column.missing > 0).then(|| format!("{} missing", column.missing));
        let notes = range.into_iter().chain(missing).collect::<Vec<_>>().join(", ");
        let line = format!("  {:width$}  {:11}  {notes}", shown(&column.name), kind_name(column));
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

fn each_kind(out: &mut fmt::Formatter<'_>, columns: &[ColumnFacts]) -> fmt::Result {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    columns.iter().for_each(|column| kinds.entry(column.kind).or_default().push(column));
    for alike in kinds.values() {
        let names = Value::Names(alike.iter().map(|column| shown(&column.name)).collect());
        writeln!(out, "  {:>7} {:11}  {names}", alike.len(), kind_name(alike[0]))?;
    }
    Ok(())
}

fn list(out: &mut fmt::Formatter<'_>, title: &str, items: &[String]) -> fmt::Result {
    if !items.is_empty() {
        writeln!(out, "{title}")?;
    }
    items.iter().take(PROBLEMS_LISTED).try_for_each(|item| writeln!(out, "  {item}"))?;
    match items.len().saturating_sub(PROBLEMS_LISTED) {
        0 => Ok(()),
        more => writeln!(out, "  and {more} more"),
    }
}
