//! From a measured bit string to a class.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::Display;

/// The function of the bit string that a [`Vqc`](super::Vqc) reads. Qubit `k` is bit `k`.
/// It parses from `parity` or `index`.
#[derive(Clone, Default, Serialize, Deserialize, Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Readout {
    /// Whether an odd number of bits is 1. Of two classes, odd means the second. Beyond two, each
    /// class has a circuit of its own, in which odd means that class.
    #[default]
    Parity,
    /// The bit string as a number, modulo the number of classes. Qiskit's VQC calls this parity.
    Index,
    /// The user's own function to a class number, from [`Readout::own`]. A model that has one
    /// cannot be saved.
    #[serde(skip_deserializing, serialize_with = "crate::refuse_to_save")]
    #[strum(to_string = "the user's own")]
    Own(Arc<dyn Fn(u64) -> usize + Send + Sync>),
}

qmal_core::choices!(Readout, "the readout", [Self::Parity, Self::Index]);

impl Readout {
    /// Reads `class_of(bit string)`, modulo the number of classes.
    pub fn own(class_of: impl Fn(u64) -> usize + Send + Sync + 'static) -> Self {
        Self::Own(Arc::new(class_of))
    }

    /// The number of results that one circuit can have.
    pub(super) fn outcome_count(&self, class_count: usize) -> usize {
        if *self == Self::Parity { 2 } else { class_count }
    }

    pub(super) fn outcome(&self, bits: u64, class_count: usize) -> usize {
        match self {
            Self::Parity => bits.count_ones() as usize % 2,
            Self::Index => (bits % class_count as u64) as usize,
            Self::Own(class_of) => class_of(bits) % class_count,
        }
    }
}

impl PartialEq for Readout {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Own(ours), Self::Own(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl fmt::Debug for Readout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
