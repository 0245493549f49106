//! Two flags for each qubit of a circuit of any width.

use std::sync::Arc;

use super::{WIDTH, ones, require_distinct};
use crate::{Circuit, Result};

/// A qubit with its flags.
type Entry = (usize, [bool; 2]);

/// What controls and Pauli strings are held as. Its size follows the flagged qubits, not their numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Flags {
    /// A mask for each flag of the qubits below 64, which are all that a statevector can have.
    pub(crate) masks: [u64; 2],
    /// The higher qubits that have a flag, ascending. Never an empty list.
    higher: Option<Arc<[Entry]>>,
}

impl Flags {
    pub(crate) const fn from_masks(masks: [u64; 2]) -> Self {
        Self { masks, higher: None }
    }

    /// Fails if a qubit is repeated, or is past the limit of a circuit.
    pub(crate) fn new(entries: impl IntoIterator<Item = Entry>) -> Result<Self> {
        let mut builder = Builder::default();
        let qubits = entries.into_iter().map(|entry| builder.add(entry));
        require_distinct(qubits, Circuit::MAX_QUBITS)?;
        Ok(builder.finish())
    }

    /// The same flags, with those of qubit `k` on `place(k)`.
    pub(crate) fn moved(&self, place: &dyn Fn(usize) -> usize) -> Self {
        let mut builder = Builder::default();
        self.iter().for_each(|(qubit, flags)| _ = builder.add((place(qubit), flags)));
        builder.finish()
    }

    pub(crate) fn get(&self, qubit: usize) -> [bool; 2] {
        if qubit < WIDTH {
            return self.masks.map(|mask| mask >> qubit & 1 == 1);
        }
        let found = self.higher().binary_search_by_key(&qubit, |entry| entry.0);
        found.map_or([false; 2], |at| self.higher()[at].1)
    }

    /// The qubits that have a flag, ascending.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = Entry> + Clone {
        let lower = ones(self.masks[0] | self.masks[1]).map(|qubit| (qubit, self.get(qubit)));
        lower.chain(self.higher().iter().copied())
    }

    pub(crate) fn len(&self) -> usize {
        (self.masks[0] | self.masks[1]).count_ones() as usize + self.higher().len()
    }

    fn higher(&self) -> &[Entry] {
        self.higher.as_deref().unwrap_or_default()
    }
}

#[derive(Default)]
struct Builder {
    masks: [u64; 2],
    higher: Vec<Entry>,
}

impl Builder {
    /// Returns the qubit.
    fn add(&mut self, (qubit, flags): Entry) -> usize {
        if qubit < WIDTH {
            self.masks = [0, 1].map(|at| self.masks[at] | u64::from(flags[at]) << qubit);
        } else if flags != [false; 2] {
            self.higher.push((qubit, flags));
        }
        qubit
    }

    fn finish(mut self) -> Flags {
        self.higher.sort_unstable();
        Flags { masks: self.masks, higher: (!self.higher.is_empty()).then(|| self.higher.into()) }
    }
}
