//! Pauli strings, which generate rotations, and their sums, which are observables.

mod string;
mod sum;

pub use string::{Pauli, PauliString};
pub use sum::PauliSum;
