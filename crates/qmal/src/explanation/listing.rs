//! From the parts of a row's total to the reasons that the user reads.

use qmal_core::{Column, Row};

use super::{Breakdown, Explanation, Part, Reason};

/// A smaller part is what rounding leaves of 0.
const NEGLIGIBLE: f64 = 1e-14;

/// Which columns are listed.
#[derive(Clone, Copy)]
pub(super) enum Listing {
    /// At most this many of those that speak for the class.
    Strongest(usize),
    All,
}

/// A model's features as the table has them, in which all the levels of a category are one column.
pub(super) struct TableColumns<'a> {
    features: &'a [Column],
    /// By feature, the first feature of its column.
    first: Vec<usize>,
}

impl<'a> TableColumns<'a> {
    pub(super) fn of(features: &'a [Column]) -> Self {
        let mut first = Vec::from_iter(0..features.len());
        for levels in crate::input::categorical_columns(features) {
            first[levels.clone()].fill(levels.start);
        }
        Self { features, first }
    }

    pub(super) fn width(&self) -> usize {
        self.features.len()
    }

    /// The first feature of the column that `feature` comes from.
    pub(super) fn column_of(&self, feature: usize) -> usize {
        self.first[feature]
    }

    pub(super) fn explanation(
        &self,
        row: Row<'_>,
        class: usize,
        Breakdown { base, mut parts, total, unit }: Breakdown,
        listing: Listing,
    ) -> Explanation {
        parts.iter_mut().for_each(|part| part.column = self.column_of(part.column));
        parts.sort_by_key(|part| part.column);
        let summed = |levels: &[Part]| Part {
            amount: levels.iter().map(|part| part.amount).sum(),
            ..levels[0]
        };
        let mut parts = Vec::from_iter(parts.chunk_by(|a, b| a.column == b.column).map(summed));
        parts.retain(|part| part.amount.abs() > NEGLIGIBLE);
        parts.sort_by(|a, b| b.amount.total_cmp(&a.amount));
        let (listed, others) = parts.split_at(match listing {
            Listing::Strongest(most) => parts.partition_point(|part| part.amount > 0.0).min(most),
            Listing::All => parts.len(),
        });
        let reasons = listed.iter().map(|part| self.reason(row, part)).collect();
        let rest = others.iter().fold(0.0, |sum, part| sum + part.amount);
        Explanation { class: Some(class), reasons, base, rest, total, unit }
    }

    fn reason(&self, row: Row<'_>, &Part { column: at, bin, amount: margin }: &Part) -> Reason {
        let feature = &self.features[at];
        if feature.level().is_none() {
            return Reason { column: feature.clone(), value: row.get(at), bin, margin };
        }
        let is_own_level = |&(level, value): &(usize, f64)| self.first[level] == at && value > 0.0;
        let (column, value) = match row.non_zeros().find(is_own_level) {
            Some((level, value)) => (self.features[level].clone(), value),
            None => (Column::from(feature.name()), f64::NAN),
        };
        Reason { column, value, bin: Default::default(), margin }
    }
}
