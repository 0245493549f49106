//! Which qubits a term of several letters acts on.

use std::iter::successors;

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

/// The sets of qubits for a term of several letters, in Qiskit's order.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Entanglement {
    /// Each run of neighbours.
    #[default]
    Linear,
    /// The runs that wrap from the last qubit to the first, then the linear ones.
    Circular,
    /// Every ascending combination.
    Full,
}

qmal_core::choices!(Entanglement, "the entanglement");

impl Entanglement {
    /// The sets of `size` among `width` qubits; none if there are too few.
    pub(super) fn sets(self, size: usize, width: usize) -> Box<dyn Iterator<Item = Vec<usize>>> {
        let run = move |start| (start..start + size).map(|qubit| qubit % width).collect();
        let starts = 0..width.saturating_sub(size - 1);
        if self == Self::Full {
            let first = (size <= width).then(|| run(0));
            return Box::new(successors(first, move |set: &Vec<_>| next_combination(set, width)));
        }
        let wraps = if self == Self::Circular && size < width { size - 1 } else { 0 };
        Box::new((width - wraps..width).rev().chain(starts).map(run))
    }
}

fn next_combination(set: &[usize], width: usize) -> Option<Vec<usize>> {
    let moving = (0..set.len()).rfind(|&place| set[place] + set.len() - place < width)?;
    Some(set[..moving].iter().copied().chain(set[moving] + 1..).take(set.len()).collect())
}
