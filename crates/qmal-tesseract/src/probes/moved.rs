//! The features that moved, among those that the model relies on.

use qmal_core::{ColumnSummary, Result};
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::{Changed, Subject};

/// How many of the columns that moved most are tried on the model.
const CANDIDATES: usize = 64;
/// The most pairs of a later row and a training row that each is tried on.
const PAIRS: usize = 32;
/// A column has moved if its shift is at least this, and this many times what chance gives.
const LEAST_SHIFT: f64 = 0.1;
const STANDARD_ERRORS: f64 = 3.0;
/// A move matters if its effect is at least this, and this share of the largest.
const LEAST_EFFECT: f64 = 0.002;
const SHARE_OF_LARGEST: f64 = 0.1;
const FEATURES_NAMED: usize = 8;

/// A feature whose values in one class have moved since training, in a way that the model feels.
///
/// The 64 columns with the largest [shift](ColumnSummary::shift) are tried. Up to 32 later rows are
/// each paired with a training row of their class, and the two swap their values in one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MovedFeature {
    /// Its name.
    pub feature: String,
    /// What it held in the training rows of the class.
    pub before: ColumnSummary,
    /// What it holds in the slot's rows of the class.
    pub after: ColumnSummary,
    /// How far it moved, from 0 to 1.
    pub shift: f64,
    /// How much higher the class's score is with training's value than with the slot's, on average.
    pub effect: f64,
}

impl MovedFeature {
    /// Those of one class among the later `rows`, the largest effect first.
    pub(super) fn in_rows(
        subject: &Subject<'_>,
        rows: &[usize],
        class: usize,
    ) -> Result<Vec<Self>> {
        let sides = [subject.training, rows].map(|rows| subject.of_class(rows, class));
        let features = subject.data.features();
        let [before, after] = sides.each_ref().map(|rows| {
            ColumnSummary::of_rows(features.ncols(), rows.iter().map(|&row| features.row(row)))
        });
        let by_chance = ColumnSummary::shift_by_chance(sides[0].len(), sides[1].len());
        let shift = |column: usize| before[column].shift(&after[column]);
        let mut columns = subject.columns.clone();
        columns.retain(|&column| shift(column) >= LEAST_SHIFT.max(STANDARD_ERRORS * by_chance));
        columns.sort_by(|&left, &right| shift(right).total_cmp(&shift(left)));
        columns.truncate(CANDIDATES);
        if columns.is_empty() {
            return Ok(Vec::new());
        }

        let mut rng = subject.context.seed().child("pairs").rng();
        let [earlier, later] =
            sides.each_ref().map(|rows| Vec::from_iter(rows.sample(&mut rng, PAIRS).copied()));
        let pairs = Vec::from_iter(earlier.into_iter().cycle().zip(later));
        let effects = effects(subject, &pairs, &columns, class)?;
        let least =
            effects.iter().fold(LEAST_EFFECT, |least, effect| least.max(SHARE_OF_LARGEST * effect));
        let moved = columns.into_iter().zip(effects).filter(|&(_, effect)| effect >= least);
        let mut moved = Vec::from_iter(moved.map(|(column, effect)| Self {
            feature: subject.data.columns()[column].to_string(),
            before: before[column],
            after: after[column],
            shift: shift(column),
            effect,
        }));
        moved.sort_by(|left, right| right.effect.total_cmp(&left.effect));
        moved.truncate(FEATURES_NAMED);
        Ok(moved)
    }
}

/// For each column, the mean gain in the class's score from the earlier row's value over the later's.
fn effects(
    subject: &Subject<'_>,
    pairs: &[(usize, usize)],
    columns: &[usize],
    class: usize,
) -> Result<Vec<f64>> {
    let unchanged = pairs.iter().flat_map(|&(earlier, later)| [earlier, later]);
    let mut rows: Vec<Changed> = unchanged.map(|row| (row, Vec::new())).collect();
    let mut swaps = Vec::new();
    for (place, &column) in columns.iter().enumerate() {
        for (pair, &(earlier, later)) in pairs.iter().enumerate() {
            let [old, new] = [earlier, later].map(|row| subject.value(row, column));
            if old.to_bits() != new.to_bits() {
                swaps.push((place, 2 * pair, rows.len()));
                rows.extend([(earlier, vec![(column, new)]), (later, vec![(column, old)])]);
            }
        }
    }
    let said = subject.predict(&rows)?;
    let gap = |first: usize| said.scores()[[first, class]] - said.scores()[[first + 1, class]];
    let mut effects = vec![0.0; columns.len()];
    for (place, unchanged, swapped) in swaps {
        effects[place] += (gap(unchanged) - gap(swapped)) / (2 * pairs.len()) as f64;
    }
    Ok(effects)
}
