//! The figures of each family, or of each value of another column.

use std::collections::BTreeMap;

use jiff::civil::Date;
use qmal_core::Families;
use qmal_core::metrics::{Confusion, Metrics};
use serde::Serialize;

use super::Run;
use crate::timeline::Schedule;

/// An evaluation broken down by the data set's [`Families`], on the test rows of all runs together.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Breakdown {
    /// The name of the column.
    pub column: String,
    /// Each value that a test row has, the one with the most errors first.
    pub values: Vec<FamilyResult>,
    /// The rows whose family training had, in a row of their class, if training is known.
    pub known: Option<Group>,
    /// The rows whose family training lacked, if there are any.
    pub new: Option<Group>,
}

/// The rows that have one value.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FamilyResult {
    /// The value; `None` stands for an empty cell.
    pub value: Option<String>,
    /// How many of the rows came while training lacked the family, per run.
    pub new_rows: f64,
    /// Their figures.
    #[serde(flatten)]
    pub group: Group,
}

/// The figures of some test rows, in all and over time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// On all of them.
    #[serde(flatten)]
    pub all: GroupFigures,
    /// In each slot that has any.
    pub slots: Vec<GroupSlot>,
}

/// A [`Group`] in one slot.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GroupSlot {
    /// The slot's first day.
    pub start: Date,
    /// The figures.
    #[serde(flatten)]
    pub figures: GroupFigures,
}

/// Counts per run, and the figures of some test rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GroupFigures {
    /// The number of rows.
    pub rows: f64,
    /// How many are malware, if there are two classes.
    pub malware: Option<f64>,
    /// How many did not get their true class.
    pub errors: f64,
    /// Beyond two classes there are only accuracy and recall, both the share that got its class.
    #[serde(flatten)]
    pub metrics: Metrics,
}

/// A group's rows, counted in all and by the number of their slot.
struct Counts {
    all: Confusion,
    slots: BTreeMap<usize, Confusion>,
    new_rows: f64,
}

impl Breakdown {
    /// It costs one pass over the predictions.
    pub(super) fn of(runs: &[Run], families: &Families, schedule: Option<&Schedule>) -> Self {
        let empty = || Confusion::empty(runs[0].classes());
        let counts = || Counts { all: empty(), slots: BTreeMap::new(), new_rows: 0.0 };
        let (mut by_value, mut by_novelty) = (BTreeMap::new(), [counts(), counts()]);
        for run in runs {
            for (at, &row) in run.test_rows.iter().enumerate() {
                let (family, is_new) = (families.of(row), run.new_family[at]);
                let side = family.map(|_| &mut by_novelty[usize::from(is_new)]);
                let slot = schedule.map(|schedule| schedule.slot_of(at));
                for counts in
                    [by_value.entry(family).or_insert_with(counts)].into_iter().chain(side)
                {
                    counts.new_rows += f64::from(is_new);
                    run.count(at, &mut counts.all);
                    if let Some(slot) = slot {
                        run.count(at, counts.slots.entry(slot).or_insert_with(empty));
                    }
                }
            }
        }

        let group = |counts: &Counts| {
            let slot = |(&number, confusion): (&usize, _)| {
                let start = schedule?.slots[number].start;
                Some(GroupSlot { start, figures: GroupFigures::of(confusion, runs.len()) })
            };
            let all = GroupFigures::of(&counts.all, runs.len());
            Group { all, slots: counts.slots.iter().filter_map(slot).collect() }
        };
        let result = |(family, counts): (&Option<usize>, &Counts)| FamilyResult {
            value: family.map(|family| families.names()[family].clone()),
            new_rows: counts.new_rows / runs.len() as f64,
            group: group(counts),
        };
        let mut values = Vec::from_iter(by_value.iter().map(result));
        values.sort_by(|left, right| right.group.all.errors.total_cmp(&left.group.all.errors));
        let [known, new] =
            by_novelty.map(|counts| (counts.all.total() > 0).then(|| group(&counts)));
        let known = known.filter(|_| runs[0].knows_training() || new.is_some());
        Self { column: families.column().into(), values, known, new }
    }
}

impl GroupFigures {
    fn of(confusion: &Confusion, runs: usize) -> Self {
        let per_run = |rows: usize| rows as f64 / runs as f64;
        let (malware, metrics) = match (&confusion.outcomes()[..], confusion.metrics()) {
            ([_, malware], metrics) => (Some(per_run(malware.support())), metrics),
            (_, Metrics { accuracy, .. }) => {
                (None, Metrics { accuracy, recall: accuracy, ..Metrics::default() })
            }
        };
        let (rows, right) = (confusion.total(), confusion.correct());
        Self { rows: per_run(rows), malware, errors: per_run(rows - right), metrics }
    }
}
