//! From a measured bit string to a class.

use std::fmt;
use std::sync::Arc;

use qmal_core::{Result, ensure};
use strum::Display;

/// The function of the bit string that a [`Vqc`](super::Vqc) reads. Qubit `k` is bit `k`.
/// It parses from `parity` or `index`.
#[derive(Clone, Default, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Readout {
    /// Whether an odd number of bits is 1. Of two classes, odd means the second. Beyond two, each
    /// class has a circuit of its own, in which odd means that class.
    #[default]
    Parity,
    /// The bit string as a number, modulo the number of classes. Qiskit's VQC calls this parity.
    Index,
    /// The class number of each bit string, from [`Readout::table`].
    Table(Arc<[usize]>),
    /// The user's own function to a class number, from [`Readout::own`]. A model that has one
    /// cannot be saved; one that has a [`table`](Readout::table) can.
    #[strum(to_string = "the user's own")]
    Own(Arc<dyn Fn(u64) -> usize + Send + Sync>),
}

qmal_core::choices!(Readout, "the readout", [Self::Parity, Self::Index]);

impl Readout {
    /// Reads `class_of(bit string)`, modulo the number of classes.
    pub fn own(class_of: impl Fn(u64) -> usize + Send + Sync + 'static) -> Self {
        Self::Own(Arc::new(class_of))
    }

    /// Reads the class number at the bit string's position, so there must be `2^qubits` of them.
    ///
    /// ```
    /// // The second class, if at least two of three bits are 1.
    /// let majority = (0..8_u32).map(|bits| usize::from(bits.count_ones() >= 2));
    /// assert_eq!(qmal_quantum::Readout::table(majority).to_string(), "table");
    /// ```
    pub fn table(classes: impl IntoIterator<Item = usize>) -> Self {
        Self::Table(classes.into_iter().collect())
    }

    pub(super) fn check(&self, qubits: usize, class_count: usize) -> Result<()> {
        let Self::Table(classes) = self else { return Ok(()) };
        let strings = 2_usize.saturating_pow(qubits.min(64) as u32);
        ensure::length("entries in the readout's table", strings, classes.len())?;
        let are_known = classes.iter().all(|&class| class < class_count);
        ensure::well_formed("readout", are_known, "its table names a class that does not exist")
    }

    /// The number of results that one circuit can have.
    pub(super) fn outcome_count(&self, class_count: usize) -> usize {
        if *self == Self::Parity { 2 } else { class_count }
    }

    pub(super) fn outcome(&self, bits: u64, class_count: usize) -> usize {
        match self {
            Self::Parity => bits.count_ones() as usize % 2,
            Self::Index => (bits % class_count as u64) as usize,
            Self::Table(classes) => classes[bits as usize],
            Self::Own(class_of) => class_of(bits) % class_count,
        }
    }
}

impl PartialEq for Readout {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Table(ours), Self::Table(theirs)) => ours == theirs,
            (Self::Own(ours), Self::Own(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl fmt::Debug for Readout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // A checkpoint tells one table from another by this text.
            Self::Table(classes) => write!(formatter, "table {classes:?}"),
            _ => write!(formatter, "{self}"),
        }
    }
}
