//! Active learning: which rows get a label, and when the model sees it.

use std::fmt;
use std::str::FromStr;

use qmal_core::active::{NEW_LABEL_WEIGHT, most_worth_labelling};
use qmal_core::{Context, Dataset, Error, Predictions, Result, ensure};
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use crate::results::SeenRows;

/// How a model learns from slots that have passed. The default labels every row, at once, and
/// keeps it for ever: a growing window.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Updates {
    /// Which rows of each slot get their true label.
    pub labelling: Labelling,
    /// How many slots pass before those labels arrive; with 0, the next slot has them.
    pub delay: usize,
    /// How many times a newly labelled row counts in a fit, against a row of the first window.
    pub weight: f64,
    /// Whether the window slides, so that rows older than its length are forgotten.
    pub sliding: bool,
    /// Whether a fit also gets the slot's [pseudo-labels](qmal_core::active::PseudoLabels), if the
    /// classifier learns from them.
    pub pseudo_labels: bool,
}

impl Default for Updates {
    fn default() -> Self {
        Self {
            labelling: Labelling::All,
            delay: 0,
            weight: 1.0,
            sliding: false,
            pseudo_labels: false,
        }
    }
}

/// Which rows of a slot get their true label. Rejected rows can be among them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Labelling {
    /// Every row.
    All,
    /// Doubtful rows that are unlike each other, as [`most_worth_labelling`] picks them.
    Uncertain(Budget),
    /// Rows drawn at random.
    Random(Budget),
}

/// How many rows of a slot may be labelled. It parses from `50` or `5%`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Budget {
    /// At most this many rows.
    Rows(usize),
    /// This share of the slot's rows, rounded down.
    Share(f64),
}

impl Budget {
    fn of(self, rows: usize) -> usize {
        match self {
            Self::Rows(budget) => budget,
            Self::Share(share) => (share * rows as f64 + 1e-9) as usize,
        }
    }
}

impl FromStr for Budget {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let budget = match text.trim().strip_suffix('%') {
            // Dividing by 100 would round a second time.
            Some(percent) => format!("{}e-2", percent.trim()).parse().ok().map(Self::Share),
            None => text.trim().parse().ok().map(Self::Rows),
        };
        budget.ok_or_else(|| {
            Error::parameter("the label budget", text, "a number of rows, or a share as in 5%")
        })
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rows(rows) => write!(formatter, "{rows}"),
            Self::Share(share) => {
                // Moving the point in the text keeps every digit, so that it parses back.
                let digits = share.to_string();
                let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
                let (moved, rest) = fraction.split_at(fraction.len().min(2));
                let whole = format!("{whole}{moved:0<2}");
                let point = if rest.is_empty() { "" } else { "." };
                write!(formatter, "{:0>1}{point}{rest}%", whole.trim_start_matches('0'))
            }
        }
    }
}

impl Updates {
    /// These labels, at once, in a growing window. Under a budget each counts 10 times, and the
    /// other rows may be pseudo-labels.
    pub fn new(labelling: Labelling) -> Self {
        match labelling {
            Labelling::All => Self::default(),
            _ => {
                Self { labelling, weight: NEW_LABEL_WEIGHT, pseudo_labels: true, ..Self::default() }
            }
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        if let Labelling::Uncertain(Budget::Share(share))
        | Labelling::Random(Budget::Share(share)) = self.labelling
        {
            ensure::share("the label budget's share", share)?;
        }
        ensure::positive("the weight of new labels", self.weight)
    }

    /// The rows to label, of a slot's `rows` with their `predictions`.
    pub(super) fn choose(
        &self,
        data: &Dataset,
        rows: &[usize],
        predictions: &Predictions,
        seen: &SeenRows<'_>,
        context: &Context,
    ) -> Vec<usize> {
        match self.labelling {
            Labelling::All => rows.to_vec(),
            Labelling::Random(budget) => {
                rows.sample(&mut context.seed().rng(), budget.of(rows.len())).copied().collect()
            }
            Labelling::Uncertain(budget) => {
                let (features, count) = (data.features().select_rows(rows), budget.of(rows.len()));
                let picks = most_worth_labelling(
                    &features,
                    predictions,
                    &|at| seen.has_copy(rows[at]),
                    count,
                );
                let mut chosen = Vec::from_iter(picks.iter().map(|pick| rows[pick.row]));
                // A saved model's update takes its new rows in this order.
                chosen.sort_by_cached_key(|&row| data.features().row(row).fingerprint());
                chosen
            }
        }
    }
}

impl fmt::Display for Updates {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let window = if self.sliding { "sliding" } else { "growing" };
        write!(formatter, "{window} window, with labels for ")?;
        let of = |budget| if matches!(budget, Budget::Share(_)) { " of" } else { "" };
        match self.labelling {
            Labelling::All => write!(formatter, "all rows")?,
            Labelling::Uncertain(budget) => {
                write!(formatter, "{budget}{} uncertain rows a slot", of(budget))?
            }
            Labelling::Random(budget) => {
                write!(formatter, "{budget}{} random rows a slot", of(budget))?
            }
        }
        if self.delay > 0 {
            write!(formatter, ", {} slots late", self.delay)?;
        }
        if self.weight != 1.0 {
            write!(formatter, ", weighted {}x", self.weight)?;
        }
        Ok(())
    }
}
