//! Corrections that are kept from one matrix to the next.

use std::sync::Arc;

use foldhash::HashMap;
use qmal_runtime::MemoryBudget;

use super::{Entry, Pairs, SparseStates};

/// The most corrections that are kept: 256 MiB.
const MOST_KEPT: usize = 1 << 25;

/// What [`SparseStates::fidelities`] has computed against some columns, for other rows that have the
/// same segments. It changes no value. Use one only for one chain and one function of angles.
#[derive(Default)]
pub struct SparseMemo {
    columns: Columns,
    corrections: HashMap<Vec<Entry>, Arc<[f64]>>,
    kept: usize,
}

/// All that a segment's corrections depend on, but for the angles.
#[derive(Default, PartialEq)]
struct Columns {
    lengths: Vec<usize>,
    entries: Vec<Entry>,
    cuts: Vec<usize>,
    /// The value of every entry, if entries are words of bits.
    shared_value: Option<u64>,
}

impl SparseMemo {
    /// Whether it serves these columns. It starts afresh for any that are as many as its own.
    pub(super) fn adopt(&mut self, states: &SparseStates<'_>, columns: &[usize]) -> bool {
        if columns.len() < self.columns.lengths.len() {
            return false;
        }
        let lists = || columns.iter().map(|&state| states.rows.get(state));
        let columns = Columns {
            lengths: lists().map(<[_]>::len).collect(),
            entries: lists().flatten().copied().collect(),
            cuts: states.segments.cuts.clone(),
            shared_value: match states.pairs {
                Pairs::Patterns(_, value) => Some(value),
                Pairs::Clusters(_) => None,
            },
        };
        if columns != self.columns {
            *self = Self { columns, ..Self::default() };
        }
        true
    }

    pub(super) fn get(&self, segment: &[Entry]) -> Option<Arc<[f64]>> {
        self.corrections.get(segment).cloned()
    }

    /// Keeps a segment's corrections while all fit a quarter of `budget`.
    pub(super) fn keep(
        &mut self,
        segment: &[Entry],
        corrections: &Arc<[f64]>,
        budget: MemoryBudget,
    ) {
        // An entry of the map takes about as much as this many numbers.
        let size = corrections.len() + 2 * segment.len() + 12;
        let fits = self.kept + size <= MOST_KEPT.min(budget.as_bytes() / 4 / size_of::<f64>());
        if fits && !self.corrections.contains_key(segment) {
            self.corrections.insert(segment.to_vec(), Arc::clone(corrections));
            self.kept += size;
        }
    }
}
