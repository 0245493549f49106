//! The tables of a report.

use qmal_core::metrics::Metrics;
use qmal_core::{Classes, Diagnostics, Value};

use super::page::Html;
use crate::statistics::Intervals;
use crate::summary::cell;
use crate::summary::details::{Table, class_in_words};
use crate::{Answered, Evaluation, Verdicts};

const CLASSES_SHOWN: usize = 8;
const FEATURES_SHOWN: usize = 20;
const PLACES_SHOWN: usize = 8;
const ROWS_SHOWN: usize = 15;

/// A model's name, its figures, their intervals, and whether they are differences.
pub(super) type Figures<'a> = (&'a str, &'a Metrics, &'a Intervals, bool);

pub(super) fn figures<'a>(rows: impl IntoIterator<Item = Figures<'a>>) -> Html {
    let headings = ["", "Accuracy", "Precision", "Recall", "F1", "FPR"];
    let row = |(name, values, intervals, signed): Figures<'_>| {
        let each = values.each().into_iter().zip(intervals.each());
        let cells = each.map(|(&value, &interval)| {
            let (figure, whole) = (cell(value, None, signed), cell(value, interval, signed));
            Html::text(&figure)
                .and(Html::text(&whole[figure.len()..]).inside("small"))
                .inside("span")
        });
        [Html::text(name)].into_iter().chain(cells).collect()
    };
    Html::table(&headings.map(String::from), rows.into_iter().map(row))
}

/// A table's first rows, and its notes.
pub(super) fn detail(table: &Table) -> Html {
    let row = |cells: &Vec<String>| cells.iter().map(|cell| Html::words(cell.trim())).collect();
    let notes = table.notes(ROWS_SHOWN).map(|note| Html::words(&note).inside("small").inside("p"));
    Html::table(&table.headings, table.rows.iter().take(ROWS_SHOWN).map(row)).and(notes.collect())
}

pub(super) fn details(tables: impl IntoIterator<Item = Table>) -> Html {
    tables.into_iter().map(|table| detail(&table).wide(&table.title)).collect()
}

/// Named models on equal shares of their most confident rows, and the share of each class answered.
pub(super) fn answered(sides: &[(&str, &Answered)], classes: &Classes) -> Option<Html> {
    let caption = format!("Answered rows only: {:.1}% of all", 100.0 * sides.first()?.1.coverage);
    let scores = sides
        .iter()
        .map(|&(name, side)| (name, &side.scores.metrics, &side.scores.intervals, false));
    let names = (0..classes.count().min(CLASSES_SHOWN)).map(|class| class_in_words(classes, class));
    let headings = Vec::from_iter([String::new()].into_iter().chain(names));
    let shares = sides.iter().map(|(name, side)| {
        let shares = side.class_coverage.iter().map(|&share| cell(share, None, false));
        [name.to_string()].into_iter().chain(shares).take(headings.len()).map(Html::text).collect()
    });
    let by_class = Html::table(&headings, shares).wide("Share of each class answered");
    Some(figures(scores).wide(&caption).and(by_class))
}

/// A box for each violation, with the first places where it occurs, and one for the rest.
pub(super) fn constraints(verdicts: &Verdicts) -> Html {
    let broken = verdicts.violations.iter().map(|violation| {
        let mut text = format!("{:?} is violated: {}", violation.constraint, violation.message);
        for place in violation.places.iter().take(PLACES_SHOWN) {
            text += &format!("\n{}: {}", place.slot, place.detail);
        }
        if violation.places.len() > PLACES_SHOWN {
            text += &format!("\nand {} more", violation.places.len() - PLACES_SHOWN);
        }
        Html::text(text).inside("p class=\"violated\"")
    });
    let others: Vec<_> =
        verdicts.unbroken().map(|(which, state)| format!("{which:?} {state}.")).collect();
    let others =
        (!others.is_empty()).then(|| Html::text(others.join(" ")).inside("p class=\"holds\""));
    broken.chain(others).collect()
}

/// The confusion matrix, summed over the runs. Of many classes, the rarer are joined.
pub(super) fn confusion(model: &Evaluation, classes: &Classes) -> Html {
    let mut support = vec![0_usize; classes.count()];
    let outcomes =
        || model.runs.iter().flat_map(|run| run.truth.iter().zip(run.predictions.labels()));
    outcomes()
        .for_each(|(&truth, _)| support.get_mut(truth).into_iter().for_each(|rows| *rows += 1));
    let mut shown: Vec<_> = (0..classes.count()).collect();
    shown.sort_by_key(|&class| std::cmp::Reverse(support[class]));
    shown.truncate(CLASSES_SHOWN);
    shown.sort_unstable();
    let mut names: Vec<_> = shown.iter().map(|&class| class_in_words(classes, class)).collect();
    names.extend((classes.count() > shown.len()).then(|| "(others)".to_owned()));

    let place = |class: usize| shown.binary_search(&class).unwrap_or(names.len() - 1);
    let mut counts = vec![vec![0_usize; names.len() + 1]; names.len()];
    outcomes()
        .for_each(|(&truth, said)| counts[place(truth)][said.map_or(names.len(), place)] += 1);
    let mut headings = [&["True class".to_owned()], &names[..]].concat();
    headings.extend(model.answered.as_ref().map(|_| "(no answer)".to_owned()));
    let row = |(name, counts): (&String, &Vec<usize>)| {
        let cells = [name.clone()].into_iter().chain(counts.iter().map(usize::to_string));
        cells.take(headings.len()).map(Html::text).collect()
    };
    Html::table(&headings, names.iter().zip(&counts).map(row))
}

/// The features that reach a model: its most important, if it ranks them, or else the first.
pub(super) fn features(facts: &Diagnostics) -> Option<Html> {
    let Value::Names(names) = facts.get("features")? else { return None };
    let mut order: Vec<_> = (0..names.len()).collect();
    let importances = match facts.get("importances") {
        Some(Value::Series(shares)) if shares.len() == names.len() => Some(shares),
        _ => None,
    };
    importances
        .inspect(|shares| order.sort_by(|&left, &right| shares[right].total_cmp(&shares[left])));
    order.truncate(FEATURES_SHOWN);
    let row = |(rank, &feature): (usize, &usize)| {
        let share = importances.map(|shares| {
            let text = Html::text(format!("{:.1}%", 100.0 * shares[feature]));
            Html::meter(shares[feature] / shares[order[0]].max(f64::MIN_POSITIVE))
                .and(text)
                .inside("span")
        });
        vec![
            Html::words(&format!("{}. {}", rank + 1, &names[feature])).inside("small"),
            share.unwrap_or_default(),
        ]
    };
    let kind = if importances.is_some() { "most important" } else { "first" };
    let caption = match names.len() {
        all if all > order.len() => format!("The {kind} {} of {all} features", order.len()),
        all => format!("The {all} features"),
    };
    Some(Html::table(&[], order.iter().enumerate().map(row)).half(&caption))
}

pub(super) fn facts(facts: &Diagnostics) -> Html {
    let is_short = |value: &Value| match value {
        Value::Names(names) => !names.is_empty(),
        other => !matches!(other, Value::Series(_) | Value::Matrix(_)),
    };
    let shown = facts.iter().filter(|fact| fact.name != "features" && is_short(&fact.value));
    let row = |name: &str, value: &Value| {
        let show = if matches!(value, Value::Names(_)) {
            Html::words
        } else {
            |text: &str| Html::text(text)
        };
        [Html::text(name.replace('_', " ")), show(&value.to_string())]
    };
    Html::table(&[], shown.map(|fact| row(&fact.name, &fact.value).into()))
}
