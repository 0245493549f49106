//! Probabilities from scores.

use std::collections::BTreeMap;

use ndarray::Array2;
use qmal_core::{Context, Dataset, Predictions, Result};
use rayon::prelude::*;

use super::curve::Curve;
use super::reference::doubt;
use crate::input::{InputRows, RowCheck};
use crate::pipeline::HeldOut;

/// No curve is fitted unless two classes have this many rows.
pub(super) const LEAST_CLASS_ROWS: usize = 10;
/// A kind of copy gets its own curve if it makes up this share of the held-out rows, and this many.
const LEAST_COPY_SHARE: f64 = 0.02;
const LEAST_COPIES: usize = 20;

/// A score means something else on a copy of a training row than on a new row, so where rows repeat
/// each [`Kind`] has its own curve.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Calibration {
    /// Each class's share of the held-out rows.
    pub(super) shares: Vec<f64>,
    pub(super) curve: Curve,
    pub(super) copies: Option<Copies>,
    pub(super) malware_copies: Option<Copies>,
}

/// The calibration of one kind of copy.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Copies {
    pub(super) curve: Curve,
    /// Those of the training rows, ascending.
    pub(super) fingerprints: Vec<u32>,
}

/// Whether a row equals labelled training rows in the columns that the model uses.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    New,
    /// There are two classes, and most of those rows are malware. A score need not show that: a
    /// one-class model, for one, never sees them.
    MalwareCopy,
    OtherCopy,
}

/// The kind of row that has each fingerprint, after training on these `rows`. Any other is new.
fn kinds_after(rows: &[usize], data: &Dataset, fingerprints: &[u32]) -> BTreeMap<u32, Kind> {
    let (mut leads, is_binary) = (BTreeMap::<u32, i64>::new(), data.classes().count() == 2);
    for (row, class) in rows.iter().filter_map(|&row| Some((row, data.labels()[row]?))) {
        *leads.entry(fingerprints[row]).or_default() +=
            if is_binary && class == 1 { 1 } else { -1 };
    }
    let kind = |lead| if lead > 0 { Kind::MalwareCopy } else { Kind::OtherCopy };
    leads.into_iter().map(|(fingerprint, lead)| (fingerprint, kind(lead))).collect()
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

        let rows = (0..data.nrows()).into_par_iter().with_min_len(256);
        let prints: Vec<_> =
            rows.map(|row| row_check.fingerprint(data.features().row(row))).collect();
        let mut kinds = Vec::new();
        for fold in &held_out.folds {
            let known = kinds_after(&fold.train, data, &prints);
            kinds.extend(
                fold.test.iter().map(|&row| *known.get(&prints[row]).unwrap_or(&Kind::New)),
            );
        }
        let of_kind = |kind| Vec::from_iter(all.iter().copied().filter(|&at| kinds[at] == kind));
        let (new, known) = (of_kind(Kind::New), kinds_after(&data.labelled_rows(), data, &prints));
        let has_new = are_enough(&new);
        let least = LEAST_COPIES.max((LEAST_COPY_SHARE * all.len() as f64) as usize);
        let copies = |kind| -> Result<Option<Copies>> {
            let answers = of_kind(kind);
            if !has_new || answers.len() < least {
                return Ok(None);
            }
            let fingerprints = known.keys().copied().filter(|print| known[print] == kind).collect();
            Ok(Some(Copies { curve: curve(&answers)?, fingerprints }))
        };
        let calibration = Self {
            shares,
            curve: curve(if has_new { &new } else { &all })?,
            copies: copies(Kind::OtherCopy)?,
            malware_copies: copies(Kind::MalwareCopy)?,
        };
        let probabilities = calibration.apply(&held_out.said, &kinds, 0.0);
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
        let kinds = match (&self.copies, &self.malware_copies) {
            (None, None) => vec![Kind::New; count],
            _ => rows.map(0..count, |row| self.kind_of(row_check.fingerprint(row))),
        };
        self.apply(said, &kinds, shift)
    }

    fn copies_of(&self, kind: Kind) -> Option<&Copies> {
        match kind {
            Kind::New => None,
            Kind::MalwareCopy => self.malware_copies.as_ref(),
            Kind::OtherCopy => self.copies.as_ref(),
        }
    }

    /// A copy whose kind has no curve counts as new.
    fn kind_of(&self, fingerprint: u32) -> Kind {
        let has_it = |it: &Copies| it.fingerprints.binary_search(&fingerprint).is_ok();
        let mut kinds = [Kind::MalwareCopy, Kind::OtherCopy].into_iter();
        kinds.find(|&kind| self.copies_of(kind).is_some_and(has_it)).unwrap_or(Kind::New)
    }

    fn apply(&self, said: &Predictions, kinds: &[Kind], shift: f64) -> Array2<f64> {
        let mut probabilities = Array2::zeros(said.scores().raw_dim());
        for (row, &kind) in kinds.iter().enumerate() {
            let curve = self.copies_of(kind).map_or(&self.curve, |it| &it.curve);
            curve.apply(said, row, shift, &mut probabilities);
        }
        probabilities
    }
}
