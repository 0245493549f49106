//! Which features make a tensor, and where their bins end.

mod random;

use qmal_core::Row;

pub(super) use random::random;

/// The numbers above one bound and up to another. An absent bound does not limit them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    /// Every number of the span is greater than this.
    pub above: Option<f64>,
    /// No number of the span is greater than this.
    pub at_most: Option<f64>,
}

impl Span {
    /// Whether `value` is within the span.
    pub fn contains(self, value: f64) -> bool {
        self.above.is_none_or(|bound| value > bound)
            && self.at_most.is_none_or(|bound| value <= bound)
    }
}

/// A bound that is at least `low` and below `high`: their midpoint, unless that rounds to `high`.
pub(super) fn between(low: f64, high: f64) -> f64 {
    Some(low.midpoint(high)).filter(|&middle| middle < high).unwrap_or(low)
}

/// The bins of one feature.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bins {
    pub(crate) column: usize,
    /// The upper end of each bin but the last, ascending.
    pub(crate) cuts: Vec<f64>,
}

impl Bins {
    pub(super) fn count(&self) -> usize {
        self.cuts.len() + 1
    }

    pub(super) fn of_value(&self, value: f64) -> usize {
        self.cuts.partition_point(|&cut| cut < value)
    }

    pub(super) fn of_row(&self, row: Row<'_>) -> usize {
        self.of_value(row.get(self.column))
    }

    pub(super) fn span(&self, bin: usize) -> Span {
        let above = bin.checked_sub(1).map(|below| self.cuts[below]);
        Span { above, at_most: self.cuts.get(bin).copied() }
    }
}

/// Where a cell's value comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Entry {
    /// The number of a feature's bin, from 1. Only forests saved by release 0.1.0 have this.
    Bin(Bins),
    /// A feature's own value, in units of its largest magnitude in training.
    Value { column: usize, unit: f64 },
}

impl Entry {
    /// Keeps a new row's value far from overflow.
    const LIMIT: f64 = 1e50;

    pub(super) fn column(&self) -> usize {
        match *self {
            Self::Bin(Bins { column, .. }) | Self::Value { column, .. } => column,
        }
    }

    pub(super) fn of_row(&self, row: Row<'_>) -> f64 {
        match self {
            Self::Bin(bins) => (bins.of_row(row) + 1) as f64,
            Self::Value { column, unit } => {
                (row.get(*column) / unit).clamp(-Self::LIMIT, Self::LIMIT)
            }
        }
    }
}

/// All that turns a row into a cell of one tensor.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    /// The modes after the sample mode.
    pub(crate) modes: Vec<Bins>,
    pub(crate) entry: Entry,
}

impl Layout {
    /// The modes' bins, then the entry's if it has any.
    pub(super) fn bins(&self) -> impl Iterator<Item = &Bins> {
        let of_entry = match &self.entry {
            Entry::Bin(bins) => Some(bins),
            Entry::Value { .. } => None,
        };
        self.modes.iter().chain(of_entry)
    }
}

/// A tensor that is yet to be decomposed.
#[derive(Debug)]
pub(super) struct Plan {
    pub(super) layout: Layout,
    pub(super) rank: usize,
}
