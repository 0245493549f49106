//! Probabilities from scores.

use ndarray::Array2;
use qmal_core::{Context, Dataset, DistinctRows, Predictions, Result};

use super::curve::Curve;
use super::reference::doubt;
use crate::input::{InputRows, RowCheck};
use crate::pipeline::HeldOut;

/// No curve is fitted unless two classes have this many rows.
pub(super) const LEAST_CLASS_ROWS: usize = 10;
/// With fewer copies of training rows than this share, one curve serves all rows.
const LEAST_COPIES: f64 = 0.05;

/// A model's scores mean more on a row that it was trained on than on a new one, so where rows repeat
/// each kind has its own curve.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Calibration {
    /// Each class's share of the held-out rows.
    pub(super) shares: Vec<f64>,
    pub(super) curve: Curve,
    pub(super) copies: Option<Copies>,
}

/// The calibration of rows that equal a training row in the columns that the model uses.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Copies {
    pub(super) curve: Curve,
    /// Those of the training rows, ascending.
    pub(super) fingerprints: Vec<u32>,
}

impl Calibration {
    /// The calibration, and its [`doubt`] of each held-out row; `None` if those are too few.
    pub(super) fn fit(
        held_out: &HeldOut,
        data: &Dataset,
        row_check: &RowCheck,
        context: &Context,
    ) -> Result<Option<(Self, Vec<f64>)>> {
        let truth = held_out.truth(data);
        let counts = |answers: &[usize]| {
            let mut counts = vec![0; data.classes().count()];
            answers.iter().for_each(|&at| counts[truth[at]] += 1);
            counts
        };
        let are_enough = |answers: &[usize]| {
            counts(answers).into_iter().filter(|&rows| rows >= LEAST_CLASS_ROWS).count() >= 2
        };
        let curve = |answers: &[usize]| {
            let truth = Vec::from_iter(answers.iter().map(|&at| truth[at]));
            Curve::fit(&held_out.said.select_rows(answers), &truth, context)
        };
        let all = Vec::from_iter(0..truth.len());
        if !are_enough(&all) {
            return Ok(None);
        }
        let shares = counts(&all).iter().map(|&rows| rows as f64 / all.len() as f64).collect();

        let prints = Vec::from_iter(data.features().rows().map(|row| row_check.fingerprint(row)));
        let was_seen = held_out.was_seen(&DistinctRows::of(prints.iter()).group_of);
        let (seen, new): (Vec<_>, Vec<_>) = all.iter().partition(|&&at| was_seen[at]);
        let are_common = seen.len() as f64 >= LEAST_COPIES * all.len() as f64;
        let mut copies = None;
        if are_common && are_enough(&seen) && are_enough(&new) {
            let mut fingerprints =
                Vec::from_iter(data.labelled_rows().iter().map(|&row| prints[row]));
            fingerprints.sort_unstable();
            fingerprints.dedup();
            copies = Some(Copies { curve: curve(&seen)?, fingerprints });
        }
        let curve = curve(if are_enough(&new) { &new } else { &all })?;
        let calibration = Self { shares, curve, copies };
        let probabilities = calibration.apply(&held_out.said, &was_seen, 0.0);
        Ok(Some((calibration, probabilities.outer_iter().map(doubt).collect())))
    }

    /// Each row's probability of each class, where malware has this share if one is given.
    ///
    /// By Bayes' rule, another share multiplies every row's odds by the ratio of the shares' odds.
    pub(super) fn probabilities(
        &self,
        rows: InputRows<'_>,
        said: &Predictions,
        row_check: &RowCheck,
        malware_share: Option<f64>,
    ) -> Array2<f64> {
        let shift = match (malware_share, &self.shares[..]) {
            (Some(share), [goodware, malware]) => (share / (1.0 - share) * goodware / malware).ln(),
            _ => 0.0,
        };
        let count = said.labels().len();
        let are_copies = match &self.copies {
            Some(Copies { fingerprints, .. }) => rows.map(0..count, |row| {
                fingerprints.binary_search(&row_check.fingerprint(row)).is_ok()
            }),
            None => vec![false; count],
        };
        self.apply(said, &are_copies, shift)
    }

    fn apply(&self, said: &Predictions, are_copies: &[bool], shift: f64) -> Array2<f64> {
        let mut probabilities = Array2::zeros(said.scores().raw_dim());
        for (row, &is_copy) in are_copies.iter().enumerate() {
            let copies = self.copies.as_ref().filter(|_| is_copy);
            copies.map_or(&self.curve, |it| &it.curve).apply(said, row, shift, &mut probabilities);
        }
        probabilities
    }
}
