//! The tables that the text and the report share.

use std::fmt;

use qmal_core::{Classes, ColumnSummary, Value, names_malware};

use super::cell;
use crate::{
    Breakdown, ClassResult, Evaluation, FamilyResult, Group, MovedFeature, OtherMetrics, Sheet,
    TableFormat, WorstSlot,
};

/// The rows of a table that the text shows.
const ROWS_PRINTED: usize = 12;
/// The most slots in the table of recall by family.
const COLUMNS: usize = 8;
/// A recall at a false positive rate is rough if that rate allows fewer false alarms than this.
const ENOUGH_ALARMS: f64 = 10.0;

/// Cells of text under a title, the most important rows first.
#[derive(Clone, Default)]
pub(crate) struct Table {
    pub(crate) title: String,
    pub(crate) headings: Vec<String>,
    pub(crate) rows: Vec<Vec<String>>,
    notes: Vec<String>,
}

impl Table {
    fn new<H: ToString>(
        title: impl Into<String>,
        headings: impl IntoIterator<Item = H>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let headings = headings.into_iter().map(|heading| heading.to_string()).collect();
        Self { title: title.into(), headings, rows: rows.into_iter().collect(), notes: Vec::new() }
    }

    fn noting(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// What stands under the table when only so many rows are `shown`.
    pub(crate) fn notes(&self, shown: usize) -> impl Iterator<Item = String> {
        let rest = self.rows.len().checked_sub(shown + 1);
        let rest = rest.map(|rest| format!("The JSON has {} more.", rest + 1));
        rest.into_iter().chain(self.notes.clone())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sheet = Sheet::new(&self.headings, self.rows.iter().take(ROWS_PRINTED));
        write!(out, "\n{}\n{}", self.title, sheet.to_text(TableFormat::Text))?;
        self.notes(ROWS_PRINTED).try_for_each(|note| writeln!(out, "  {note}"))
    }
}

/// A class as a reader knows it: `malware (1)` in place of `1`, and `class 7` in place of `7`.
pub(crate) fn class_in_words(classes: &Classes, class: usize) -> String {
    let name = &classes.names()[class];
    match classes.count() {
        2 if names_malware(name) == Some(class == 1) => name.clone(),
        2 => format!("{} ({name})", ["goodware", "malware"][class]),
        _ => among_many(name),
    }
}

fn among_many(class: &str) -> String {
    if class.parse::<i64>().is_ok() { format!("class {class}") } else { class.into() }
}

/// `a, b and c`.
pub(crate) fn listed(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    match &Vec::from_iter(names.map(|name| name.as_ref().to_owned()))[..] {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        fewer => fewer.concat(),
    }
}

fn figure(share: Option<f64>) -> String {
    cell(share, None, false)
}

/// A mean over the runs.
fn count(rows: f64) -> String {
    format!("{rows:>6.*}", usize::from(rows < 10.0 && rows.fract() != 0.0))
}

/// The figures beyond the headline ones, without those that no model has.
pub(crate) fn other_figures(models: &[&Evaluation]) -> Table {
    let row = |name: &str, of: fn(&OtherMetrics) -> Option<f64>| {
        let figures = models.iter().map(|model| figure(of(&model.other)));
        Vec::from_iter([name.to_owned()].into_iter().chain(figures))
    };
    let headings = [""].into_iter().chain(models.iter().map(|model| &*model.model));
    let mut table =
        Table::new("More figures on all test rows", headings, [row("MCC", |other| other.mcc)]);
    if models.iter().any(|model| model.other.novelty_roc_auc.is_some()) {
        table.rows.push(row("new classes by novelty: ROC-AUC", |other| other.novelty_roc_auc));
        table.rows.push(row("new classes by novelty: recall at 5% false alarms", |other| {
            other.novelty_recall
        }));
    }
    if !models[0].setup.has_scores {
        return table.noting("ROC and the figures that rest on it need a score for each class.");
    }
    table.rows.push(row("ROC-AUC", |other| other.roc_auc));
    table.rows.push(row("average precision", |other| other.average_precision));
    let [goodware, _] = &models[0].by_class[..] else { return table };
    table.rows.push(row("recall at 1% false positives", |other| other.recall_at_1_percent));
    table.rows.push(row("recall at 0.1% false positives", |other| other.recall_at_tenth_percent));
    for (rate, rows_per_alarm) in [("1%", 100.0), ("0.1%", 1000.0)] {
        let (rows, alarms) = (goodware.rows, (goodware.rows / rows_per_alarm).floor());
        if alarms == 0.0 {
            table.notes.push(format!(
                "A rate of {rate} needs {rows_per_alarm} goodware rows, and a test has {rows:.0}."
            ));
        } else if alarms < ENOUGH_ALARMS {
            table.notes.push(format!(
                "The recall at {rate} is rough: that rate is {alarms} of {rows:.0} goodware rows."
            ));
        }
    }
    table
}

/// The worst slots with the families behind their misses, and the features that moved in each.
pub(crate) fn causes(model: &Evaluation) -> Vec<Table> {
    let Some(timeline) = model.timeline.as_ref().filter(|_| !model.worst_slots.is_empty()) else {
        return Vec::new();
    };
    let row = |slot: &WorstSlot| {
        let families = slot.families.iter().map(|each| {
            format!("{}{} {:.0}%", each.family, if each.new { "*" } else { "" }, 100.0 * each.share)
        });
        let (alarms, families) =
            (slot.false_alarms.map(count), Vec::from_iter(families).join(", "));
        let cells = [timeline.name_of(slot.start), figure(Some(slot.f1)), count(slot.misses)];
        Vec::from_iter(cells.into_iter().chain(alarms).chain([families]))
    };
    let families = || model.worst_slots.iter().flat_map(|slot| &slot.families);
    let alarms = model.worst_slots[0].false_alarms.map(|_| "false alarms");
    let last = families().next().map_or("", |_| "shares of the misses");
    let headings = ["slot", "F1", "misses"].into_iter().chain(alarms).chain([last]);
    let mut worst = Table::new(
        format!("The worst slots of {}", model.model),
        headings,
        model.worst_slots.iter().map(row),
    );
    worst.notes.extend(families().any(|each| each.new).then(|| "* Training lacked it.".to_owned()));

    let moved = |slot: &WorstSlot| {
        let class =
            model.classes().names().iter().position(|name| Some(name) == slot.class.as_ref())?;
        let (class, when) = (class_in_words(model.classes(), class), timeline.name_of(slot.start));
        let title =
            format!("Features that the model relies on, and that moved in {class} by {when}");
        let table = Table::new(
            title,
            ["feature", "training", "slot", "effect"],
            slot.moved_features.iter().map(moved_feature),
        );
        (!table.rows.is_empty()).then_some(table)
    };
    let mut tables =
        Vec::from_iter([worst].into_iter().chain(model.worst_slots.iter().filter_map(moved)));
    if let Some(first) = tables.get_mut(1) {
        first.notes.push("A percentage is the share of rows that have the feature, and a plain number its typical value.".into());
        first.notes.push(
            "The effect is how many points of its score the class loses by that move alone.".into(),
        );
    }
    tables
}

fn moved_feature(
    MovedFeature { feature, before, after, effect, .. }: &MovedFeature,
) -> Vec<String> {
    // The mean of a flag is its share times asinh(1).
    let is_flag = [before, after]
        .iter()
        .all(|side| (side.mean - side.non_zero_share * 1_f64.asinh()).abs() < 1e-9);
    let held = |side: &ColumnSummary| match is_flag {
        true => format!("{:>3.0}%", 100.0 * side.non_zero_share),
        false => Value::Number(side.typical()).to_string(),
    };
    vec![feature.clone(), held(before), held(after), format!("{:>5.1}", 100.0 * effect)]
}

/// The figures of each class if there are many, and of each family in all and over time.
pub(crate) fn groups(model: &Evaluation) -> Vec<Table> {
    let mut tables = Vec::from_iter((model.by_class.len() > 2).then(|| classes(&model.by_class)));
    if let Some(by) = &model.by {
        tables.extend(families(by).into_iter().chain(families_over_time(model, by)));
    }
    tables
}

fn classes(classes: &[ClassResult]) -> Table {
    let mut classes = Vec::from_iter(classes.iter().filter(|class| class.rows > 0.0));
    classes.sort_by(|left, right| right.rows.total_cmp(&left.rows));
    let row = |class: &ClassResult| {
        let name = among_many(&class.class) + if class.new_rows > 0.0 { "*" } else { "" };
        let figures = [class.precision, class.recall, class.f1].map(figure);
        let other = class.mistaken_for.as_deref().map(among_many).unwrap_or_default();
        [&[name, count(class.rows)], &figures[..], &[other]].concat()
    };
    let headings = ["class", "rows", "precision", "recall", "F1", "most often mistaken for"];
    let mut table =
        Table::new("Each class, the largest first", headings, classes.iter().copied().map(row));
    let any_new = classes.iter().any(|class| class.new_rows > 0.0);
    table.notes.extend(any_new.then(|| "* Training lacked it, at least at first.".to_owned()));
    table
}

fn name_of(family: &FamilyResult) -> String {
    family.value.clone().unwrap_or("(empty)".into())
}

/// A table of the families that training had, and one of those that it lacked for most of their rows.
fn families(by: &Breakdown) -> Vec<Table> {
    let row = |family: &FamilyResult, has_goodware: bool| {
        let all = &family.group.all;
        let cells =
            [name_of(family), count(all.rows), count(all.errors), figure(all.metrics.recall)];
        Vec::from_iter(cells.into_iter().chain(has_goodware.then(|| figure(all.metrics.fpr))))
    };
    let (new, known): (Vec<_>, Vec<_>) =
        by.values.iter().partition(|family| 2.0 * family.new_rows > family.group.all.rows);
    let had = if new.is_empty() { "" } else { " that training had" };
    let table = |(which, families): (&str, Vec<&FamilyResult>)| {
        let has_goodware = families.iter().any(|family| family.group.all.metrics.fpr.is_some());
        let headings = [&*by.column, "rows", "errors", "recall"]
            .into_iter()
            .chain(has_goodware.then_some("FPR"));
        let title = format!("Each {}{which}, the most errors first", by.column);
        let rows = families.iter().map(|family| row(family, has_goodware));
        (!families.is_empty()).then(|| Table::new(title, headings, rows))
    };
    [(had, known), (" that training lacked", new)].into_iter().filter_map(table).collect()
}

/// Recall in the worst slots, and in others that are evenly spaced.
fn families_over_time(model: &Evaluation, by: &Breakdown) -> Option<Table> {
    let timeline = model.timeline.as_ref()?;
    let mut starts =
        Vec::from_iter(timeline.slots.iter().filter(|slot| slot.rows > 0).map(|slot| slot.start));
    let is_part = starts.len() > COLUMNS;
    if is_part {
        let spaced = COLUMNS - model.worst_slots.len();
        starts = (0..spaced).map(|at| starts[at * (starts.len() - 1) / (spaced - 1)]).collect();
        starts.extend(model.worst_slots.iter().map(|slot| slot.start));
        starts.sort_unstable();
        starts.dedup();
    }
    let row = |(name, group): (String, &Group)| {
        let recall =
            |start| group.slots.iter().find(|slot| slot.start == start)?.figures.metrics.recall;
        let cells = starts.iter().map(|&start| figure(recall(start)));
        group.all.metrics.recall.map(|_| Vec::from_iter([name].into_iter().chain(cells)))
    };
    let sides = by.known.as_ref().zip(by.new.as_ref());
    let sides = sides
        .map(|(known, new)| [("(training had)".into(), known), ("(training lacked)".into(), new)]);
    let groups = sides
        .into_iter()
        .flatten()
        .chain(by.values.iter().map(|family| (name_of(family), &family.group)));
    let headings =
        [by.column.clone()].into_iter().chain(starts.iter().map(|&start| timeline.name_of(start)));
    let which = if is_part { ", in the worst slots and a few others" } else { "" };
    Some(Table::new(
        format!("Recall by {} and slot{which}", by.column),
        headings,
        groups.filter_map(row),
    ))
}

/// The recall of each model that was attacked, as malware adds features.
pub(crate) fn evasion(models: &[&Evaluation]) -> Option<Table> {
    let attacked = Vec::from_iter(
        models.iter().filter_map(|model| Some((&*model.model, model.evasion.as_ref()?))),
    );
    let most = attacked.iter().map(|(_, evasion)| evasion.steps.len().saturating_sub(1)).max()?;
    let row = |added: usize| {
        let cells = attacked.iter().map(|(_, evasion)| match evasion.steps.get(added) {
            Some(step) => cell(Some(step.recall), (added > 0).then_some(step.interval), false),
            None => figure(None),
        });
        Vec::from_iter([added.to_string()].into_iter().chain(cells))
    };
    let shown = [0, 1, 2, 3, 5, 10, 20].into_iter().filter(|&added| added < most).chain([most]);
    let headings = ["features added"].into_iter().chain(attacked.iter().map(|&(name, _)| name));
    let (name, first) = attacked[0];
    Some(Table::new("Recall if malware adds features typical of goodware", headings, shown.map(row)).noting(format!(
        "The first fit of {name} was attacked on {} of its {} malware test rows. A stronger attacker may do better.",
        first.attacked, first.malware
    )))
}
