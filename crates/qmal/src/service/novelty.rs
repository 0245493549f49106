//! How little a row looks like any training class, and when a model answers "unknown".

use qmal_core::{Dataset, Error, Predictions, Prototypes, Result};
use rayon::prelude::*;

use crate::input::InputRows;
use crate::pipeline::HeldOut;

/// The typical training rows, and perhaps a novelty above which a row is of no known class.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Novelty {
    pub(super) prototypes: Prototypes,
    pub(super) unknown: Option<Unknown>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Unknown {
    pub(super) false_alarm_rate: f64,
    pub(super) threshold: f64,
}

impl Novelty {
    pub(super) fn fit(
        unseen: &HeldOut,
        data: &Dataset,
        columns: &[usize],
        false_alarm_rate: Option<f64>,
    ) -> Result<Self> {
        let unknown = false_alarm_rate.map(|rate| Unknown::fit(unseen, data, columns, rate));
        Ok(Self { prototypes: Prototypes::fit(data, columns)?, unknown: unknown.transpose()? })
    }

    pub(super) fn of(&self, rows: InputRows<'_>, said: &Predictions) -> Vec<f64> {
        const ROWS_PER_TASK: usize = 256;
        let count = said.labels().len();
        let piece = |start: usize| {
            let mut scores =
                (start..count).map(|row| said.scores().index_axis_move(ndarray::Axis(0), row));
            rows.map(start..count.min(start + ROWS_PER_TASK), |row| {
                scores.next().map_or(0.0, |scores| self.prototypes.novelty_of(row, scores))
            })
        };
        match count {
            ..=ROWS_PER_TASK => piece(0),
            _ => (0..count).into_par_iter().step_by(ROWS_PER_TASK).flat_map_iter(piece).collect(),
        }
    }

    pub(super) fn is_unknown(&self, novelty: f64) -> bool {
        self.unknown.is_some_and(|unknown| novelty > unknown.threshold)
    }
}

impl Unknown {
    /// Of `n` held-out rows, the threshold is the novelty of the one at place `rate (n + 1)` from the
    /// top. Another row like them then passes it with a chance of at most `rate`.
    fn fit(unseen: &HeldOut, data: &Dataset, columns: &[usize], rate: f64) -> Result<Self> {
        let mut found = Vec::new();
        for fold in &unseen.folds {
            let said = unseen
                .said
                .select_rows(&Vec::from_iter(found.len()..found.len() + fold.test.len()));
            let prototypes = Prototypes::fit(&data.select_rows(&fold.train), columns)?;
            found.extend(prototypes.novelty(&data.features().select_rows(&fold.test), &said)?);
        }
        found.sort_unstable_by(|left, right| right.total_cmp(left));
        let place = (rate * (found.len() + 1) as f64) as usize;
        match place.checked_sub(1).and_then(|at| found.get(at)) {
            Some(&threshold) => Ok(Self { false_alarm_rate: rate, threshold }),
            None => Err(Error::unsuitable(format!(
                "to answer \"unknown\" with false alarms at a rate of {rate}, the model needs {} \
                 distinct held-out rows, but there are {}",
                (1.0 / rate).ceil(),
                found.len()
            ))),
        }
    }
}
