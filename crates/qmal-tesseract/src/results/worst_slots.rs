//! Where a model did worst over time, and on which families.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Serialize;

use super::{Run, Setup};
use crate::{MovedFeature, SlotResult, TimelineResult};

const SLOTS_NAMED: usize = 3;
const FAMILIES_NAMED: usize = 5;
/// With fewer rows to find than this, a slot's F1 is mostly luck.
const ENOUGH_ROWS: usize = 10;

/// One of the slots with the lowest F1. Its counts are means over the runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WorstSlot {
    /// Its position among the timeline's slots.
    pub slot: usize,
    /// Its first day.
    pub start: Date,
    /// Its F1.
    pub f1: f64,
    /// The malware that was missed or, beyond two classes, the rows that did not get their class.
    pub misses: f64,
    /// The goodware that was not passed, if there are two classes.
    pub false_alarms: Option<f64>,
    /// The families with the most misses. Of many classes without families, those classes.
    pub families: Vec<FamilyMisses>,
    /// The class with the most errors, of those that training had.
    pub class: Option<String>,
    /// The features that moved in that class's rows since training, and whose move lowers the
    /// model's score for it. It is empty unless the model was [probed](crate::Probes).
    pub moved_features: Vec<MovedFeature>,
}

/// One family's part in a slot's misses.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FamilyMisses {
    /// Its name.
    pub family: String,
    /// The number of its misses.
    pub misses: f64,
    /// Their share of the slot's.
    pub share: f64,
    /// Whether training lacked the family for most of them.
    pub new: bool,
}

impl WorstSlot {
    /// The worst first. A single slot is not set apart, nor is one without an error.
    pub(super) fn of(runs: &[Run], timeline: &TimelineResult, setup: &Setup) -> Vec<Self> {
        let with_f1 = |(number, slot): (usize, &SlotResult)| {
            Some((number, slot.metrics.f1?, slot.malware.unwrap_or(slot.rows) >= ENOUGH_ROWS))
        };
        let mut ranked = Vec::from_iter(timeline.slots.iter().enumerate().filter_map(with_f1));
        let (is_alone, any_large) = (ranked.len() < 2, ranked.iter().any(|slot| slot.2));
        ranked.retain(|&(_, f1, is_large)| !is_alone && f1 < 1.0 && is_large == any_large);
        ranked.sort_by(|left, right| left.1.total_cmp(&right.1));
        let worst = ranked.into_iter().take(SLOTS_NAMED);
        worst.filter_map(|(slot, f1, _)| Self::new(runs, slot, f1, setup)).collect()
    }

    fn new(runs: &[Run], slot: usize, f1: f64, setup: &Setup) -> Option<Self> {
        let (span, names) = (&setup.schedule.as_ref()?.slots[slot], setup.classes.names());
        let is_binary = names.len() == 2;
        let (mut misses, mut false_alarms, mut errors) = (0, 0, vec![0_usize; names.len()]);
        let mut by_family = BTreeMap::<&str, [usize; 2]>::new();
        for run in runs {
            let is_wrong = |&at: &usize| run.predictions.labels()[at] != Some(run.truth[at]);
            for at in span.positions.clone().filter(is_wrong) {
                let class = run.truth[at];
                errors[class] += usize::from(!run.novel[at]);
                if is_binary && class == 0 {
                    false_alarms += 1;
                    continue;
                }
                misses += 1;
                let family = match &setup.families {
                    Some(families) => (families.of(run.test_rows[at]))
                        .map(|family| (&families.names()[family], run.new_family[at])),
                    None => (!is_binary).then_some((&names[class], run.novel[at])),
                };
                if let Some((name, is_new)) = family {
                    by_family.entry(name).or_default()[usize::from(is_new)] += 1;
                }
            }
        }
        let per_run = |rows: usize| rows as f64 / runs.len() as f64;
        let mut by_family = Vec::from_iter(by_family);
        by_family.sort_by_key(|(_, [known, new])| Reverse(known + new));
        let named = |&(family, [known, new]): &(&str, [usize; 2])| FamilyMisses {
            family: family.into(),
            misses: per_run(known + new),
            share: (known + new) as f64 / misses as f64,
            new: new > known,
        };
        let class =
            (0..names.len()).filter(|&class| errors[class] > 0).max_by_key(|&class| errors[class]);
        Some(Self {
            slot,
            start: span.start,
            f1,
            misses: per_run(misses),
            false_alarms: is_binary.then(|| per_run(false_alarms)),
            families: by_family.iter().take(FAMILIES_NAMED).map(named).collect(),
            class: class.map(|class| names[class].clone()),
            moved_features: Vec::new(),
        })
    }
}
