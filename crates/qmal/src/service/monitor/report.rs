//! What a monitor has found.

use std::fmt;

use jiff::civil::Date;
use qmal_core::{ColumnSummary, printable};
use serde::Serialize;

const CAVEAT: &str = "The estimate's level is optimistic under drift, since it cannot see the errors \
                      that the model makes with confidence; a rough allowance for those can also \
                      overshoot. Read it to compare slots, and label some rows to learn the true F1.";

/// A [`Monitor`](super::Monitor)'s findings. It prints as a table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MonitorReport {
    /// The slots that have rows, in order.
    pub slots: Vec<MonitoredSlot>,
    /// What the estimates can and cannot say.
    pub note: &'static str,
}

/// The findings on one stretch of time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MonitoredSlot {
    /// Its first day, unless the rows have no times.
    pub start: Option<Date>,
    /// The first day after it.
    pub end: Option<Date>,
    /// All its rows.
    pub rows: usize,
    /// Those with nothing usable, which count in no figure below.
    pub unusable_rows: usize,
    /// Those that the model's rule rejects. The figures below count their labels all the same.
    pub rejected_rows: usize,
    /// Those that it calls [unknown](crate::Service::unknown), which count likewise.
    pub unknown_rows: usize,
    /// The share of malware that the rows' features suggest, if that is far from the share which the
    /// estimate assumes.
    pub other_malware_share: Option<f64>,
    /// Of two classes, the share of the rows that the model calls malware.
    pub flagged_share: Option<f64>,
    /// The F1 that the probabilities expect, if the model has any.
    pub estimated_f1: Option<f64>,
    /// The alarm: features have moved, the model is less sure, or over a fifth of the rows are unusable.
    pub drifted: bool,
    /// Whether the model has clearly more doubt than it had on held-out rows.
    pub less_sure: bool,
    /// How many features have moved.
    pub moved_features: usize,
    /// The five that have moved furthest.
    pub moved: Vec<MovedFeature>,
}

/// A feature that differs from training by more than chance and the shares of the classes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MovedFeature {
    /// Its name.
    pub feature: String,
    /// [How far](ColumnSummary::shift), from 0 to 1.
    pub shift: f64,
    /// Its [typical value](ColumnSummary::typical) in training or, for a 0/1 feature, its share of ones.
    pub before: f64,
    /// The same in the slot.
    pub after: f64,
}

impl MovedFeature {
    pub(super) fn new(feature: String, before: &ColumnSummary, after: &ColumnSummary) -> Self {
        let is_flag =
            |it: &ColumnSummary| (it.mean - it.non_zero_share * 1_f64.asinh()).abs() < 1e-9;
        let are_flags = is_flag(before) && is_flag(after);
        let level = |it: &ColumnSummary| if are_flags { it.non_zero_share } else { it.typical() };
        Self { feature, shift: before.shift(after), before: level(before), after: level(after) }
    }
}

impl MonitorReport {
    pub(super) fn new(slots: Vec<MonitoredSlot>, is_calibrated: bool) -> Self {
        let no_estimate = "The model has no probabilities, so F1 cannot be estimated.";
        Self { slots, note: if is_calibrated { CAVEAT } else { no_estimate } }
    }
}

impl fmt::Display for MonitorReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |[start, rows, flagged, f1, alarm, moved]: [&str; 6]| {
            let line = format!("{start:10}  {rows:>8}  {flagged:>7}  {f1:>12}  {alarm:5}  {moved}");
            writeln!(out, "{}", line.trim_end())
        };
        line(["Slot", "Rows", "Flagged", "Estimated F1", "Alarm", "What changed"])?;
        for slot in &self.slots {
            line([
                &slot.start.map_or("all rows".into(), |start| start.to_string()),
                &slot.rows.to_string(),
                &slot.flagged_share.map_or("-".into(), |share| format!("{:.1}%", 100.0 * share)),
                &slot.estimated_f1.map_or("-".into(), |f1| format!("{f1:.3}")),
                if slot.drifted { "DRIFT" } else { "" },
                &slot.changes().join("; "),
            ])?;
        }
        writeln!(out, "\n{}", self.note)
    }
}

impl MonitoredSlot {
    fn changes(&self) -> Vec<String> {
        const SHOWN: usize = 2;
        let mut changes = Vec::from_iter(self.less_sure.then(|| "the model is less sure".into()));
        changes.extend(
            self.moved.iter().take(SHOWN).map(|it| {
                format!("{} {:.2} to {:.2}", printable(&it.feature), it.before, it.after)
            }),
        );
        let more = self.moved_features.saturating_sub(SHOWN);
        changes.extend((more > 0).then(|| format!("{more} more")));
        let counts = [(self.unusable_rows, "unusable"), (self.unknown_rows, "unknown")];
        changes.extend(
            counts.iter().filter(|it| it.0 > 0).map(|(rows, kind)| format!("{rows} {kind}")),
        );
        changes.extend(self.other_malware_share.map(|share| {
            format!(
                "about {:.0}% look like malware, unlike what the estimate assumes",
                100.0 * share
            )
        }));
        changes
    }
}
