//! Whether a slot's rows differ from training by more than chance and the shares of the classes.

use qmal_core::ColumnSummary;

use crate::service::reference::{ClassReference, Reference};

/// The most that chance raises each of the two alarms, as a share of the slots.
const FALSE_ALARMS: f64 = 0.01;
/// In a large slot every small change is more than chance, so a change must also be this large: a
/// column's [shift](ColumnSummary::shift), and the factor by which the doubt has grown.
const LEAST_SHIFT: f64 = 0.15;
const LEAST_DOUBT_FACTOR: f64 = 1.2;
const MIXING_ROUNDS: usize = 30;

/// The training rows, with their classes mixed so as to look most like a slot.
pub(super) struct Mixture<'a> {
    parts: Vec<(f64, &'a ClassReference)>,
}

impl<'a> Mixture<'a> {
    /// The shares minimise the squared gaps to the slot's means, each in units of its column's
    /// spread. Each step moves them towards one class or away from it, as far as helps.
    pub(super) fn nearest(reference: &'a Reference, slot: &[ColumnSummary]) -> Self {
        let classes = reference.classes.iter().filter(|class| class.rows > 0);
        let rows: f64 = classes.clone().map(|class| class.rows as f64).sum();
        let parts = classes.map(|class| (class.rows as f64 / rows, class)).collect();
        let mut mixture = Self { parts };
        let start = Vec::from_iter((0..slot.len()).map(|at| mixture.column(at)));
        let weights = Vec::from_iter(start.iter().zip(slot).map(|(before, now)| {
            let variance = before.variance + now.variance;
            if variance > f64::EPSILON { 1.0 / variance } else { 0.0 }
        }));
        let mut means = Vec::from_iter(start.iter().map(|column| column.mean));
        for class in (0..MIXING_ROUNDS).flat_map(|_| 0..reference.classes.len()) {
            let Some(&(share, own)) = mixture.parts.get(class) else { continue };
            let (mut along, mut length) = (0.0, 0.0);
            for (at, mean) in means.iter().enumerate() {
                let towards = own.summaries[at].mean - mean;
                along += weights[at] * towards * (slot[at].mean - mean);
                length += weights[at] * towards * towards;
            }
            if length > f64::EPSILON && share < 1.0 {
                let step = (along / length).max(-share / (1.0 - share)).min(1.0);
                mixture.parts.iter_mut().for_each(|(share, _)| *share *= 1.0 - step);
                mixture.parts[class].0 += step;
                for (mean, own) in means.iter_mut().zip(&own.summaries) {
                    *mean += step * (own.mean - *mean);
                }
            }
        }
        mixture
    }

    /// The share of the second class, if there are two.
    pub(super) fn malware_share(&self) -> Option<f64> {
        if let [_, (share, _)] = self.parts[..] { Some(share) } else { None }
    }

    pub(super) fn column(&self, at: usize) -> ColumnSummary {
        self.mixed(|class| class.summaries[at])
    }

    pub(super) fn doubt(&self) -> ColumnSummary {
        self.mixed(|class| class.doubt)
    }

    /// The watched columns that have moved, each with its shift, the furthest first.
    pub(super) fn moved(&self, slot: &[ColumnSummary], rows: usize) -> Vec<(usize, f64)> {
        let least = by_chance(self.rows(|class| class.rows), rows, 2 * slot.len()).max(LEAST_SHIFT);
        let shifts = slot.iter().enumerate().map(|(at, now)| (at, self.column(at).shift(now)));
        let mut moved = Vec::from_iter(shifts.filter(|&(_, shift)| shift > least));
        moved.sort_by(|left, right| right.1.total_cmp(&left.1));
        moved
    }

    /// Whether the model has clearly more doubt than it had on held-out rows.
    pub(super) fn is_less_sure(&self, doubt: &ColumnSummary, rows: usize) -> bool {
        let before = self.doubt();
        doubt.mean > LEAST_DOUBT_FACTOR * before.mean
            && before.shift(doubt) > by_chance(self.rows(|class| class.held_out_rows), rows, 1)
    }

    fn mixed(&self, summary: impl Fn(&ClassReference) -> ColumnSummary) -> ColumnSummary {
        let parts = self.parts.iter().map(|&(share, class)| (share.max(0.0), summary(class)));
        ColumnSummary::mixed(&Vec::from_iter(parts))
    }

    /// The size of a plain sample whose mean is as sure as the mixture's.
    fn rows(&self, count: impl Fn(&ClassReference) -> usize) -> usize {
        let parts = self.parts.iter();
        let variances = parts.map(|&(share, class)| share * share / count(class).max(1) as f64);
        variances.sum::<f64>().recip() as usize
    }
}

/// The shift that chance seldom exceeds in any of so many one-sided `tests`. Each exceeds `z`
/// standard errors with a probability under `exp(-z^2 / 2)`, even in a rare 0/1 column.
fn by_chance(rows_before: usize, rows_now: usize, tests: usize) -> f64 {
    let z = (2.0 * (tests as f64 / FALSE_ALARMS).ln()).sqrt();
    z * ColumnSummary::shift_by_chance(rows_before, rows_now)
}
