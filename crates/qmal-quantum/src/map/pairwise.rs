//! Maps of one-qubit and two-qubit terms, described without a list of the terms, so at any width.

use qmal_core::{Features, Row};
use qmal_sim::Pauli;
use qmal_sim::chain::{Angles, Chain, Links};

use super::{Entanglement, FeatureMap, phi};

/// A map whose words are one letter, or one letter twice, at one width and scale.
#[derive(Clone, Copy)]
pub(crate) struct Pairwise<'a> {
    pub(crate) map: &'a FeatureMap,
    pub(crate) qubit_count: usize,
    pub(crate) scale: f64,
    /// The number of words of one letter, and of two.
    pub(crate) word_counts: [f64; 2],
}

impl<'a> Pairwise<'a> {
    /// `None` if the map is not of this kind or not valid, or if there are too few qubits for its
    /// entanglements to differ.
    pub(crate) fn of(map: &'a FeatureMap, qubit_count: usize, scale: f64) -> Option<Self> {
        map.check_for(qubit_count, scale)
            .ok()
            .filter(|()| qubit_count > 2 && map.circuit.is_none())?;
        let mut word_counts = [0.0; 2];
        for word in map.paulis.words() {
            *word_counts.get_mut(word.len() - 1).filter(|_| word[0] == word[word.len() - 1])? +=
                1.0;
        }
        Some(Self { map, qubit_count, scale, word_counts })
    }

    /// Each word's letter, and whether it has two.
    pub(crate) fn words(self) -> impl Iterator<Item = (Pauli, bool)> {
        self.map.paulis.words().map(|word| (word[0], word.len() == 2))
    }

    pub(crate) fn is_entangling(self) -> bool {
        self.word_counts[1] > 0.0
    }

    /// Whether it treats all qubits alike, and all pairs.
    pub(crate) fn is_symmetric(self) -> bool {
        let links_all = self.map.entanglement == Entanglement::Full || !self.is_entangling();
        links_all && self.map.feature_scales.is_empty()
    }

    /// The `theta` of `exp(i theta P)` for a term whose qubits have these features.
    pub(crate) fn angle<const N: usize>(self, features: [f64; N]) -> f64 {
        let features = features.map(|feature| self.scale * feature);
        -0.5 * self.map.alpha * phi::evaluate(self.map.phi.as_ref(), &features)
    }

    /// The links between neighbours, if there are no others.
    pub(crate) fn links(self) -> Option<Links> {
        match self.map.entanglement {
            _ if !self.is_entangling() => Some(Links::None),
            Entanglement::Linear => Some(Links::Line),
            Entanglement::Circular => Some(Links::Ring),
            Entanglement::Full => None,
        }
    }

    /// The chain, if every letter is Z and only neighbours are linked.
    pub(crate) fn chain(self) -> Option<Chain> {
        let links = self.links().filter(|_| self.words().all(|word| word.0 == Pauli::Z))?;
        Chain::new(self.qubit_count, self.map.repetitions, links).ok()
    }

    /// A qubit's angles in the [chain](Self::chain), from its feature and the next qubit's.
    pub(crate) fn chain_angles(self, feature: f64, next: f64) -> Angles {
        let [singles, pairs] = self.word_counts;
        Angles {
            field: if singles > 0.0 { singles * self.angle([feature]) } else { 0.0 },
            coupling: if pairs > 0.0 { pairs * self.angle([feature, next]) } else { 0.0 },
        }
    }

    /// A row's features that are not 0, each times its own scale.
    pub(crate) fn entries(self, row: Row<'_>) -> impl Iterator<Item = (usize, f64)> {
        let scales = &self.map.feature_scales;
        row.non_zeros().map(move |(at, value)| (at, value * scales.get(at).unwrap_or(&1.0)))
    }
}

/// The two values that all cells of some tables have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TwoValues {
    /// 0 if that is one of them, and otherwise the smaller.
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl TwoValues {
    /// The error has three of the values.
    pub(crate) fn of(tables: &[&Features]) -> Result<Self, [f64; 3]> {
        let omits_zeros = |table: &&Features| {
            table.stored_values().len() < table.nrows().saturating_mul(table.ncols())
        };
        let runs = || tables.iter().flat_map(|table| table.stored_values().chunks(1024));
        let mut cells = runs().flatten().copied();
        let first = if tables.iter().any(omits_zeros) { None } else { cells.next() }.unwrap_or(0.0);
        let second = cells.find(|&cell| cell != first).unwrap_or(f64::from(first == 0.0));
        let is_other = |cell: &f64| (*cell != first) & (*cell != second);
        // Without an early exit within a run, the search is vectorised.
        let run = runs().find(|run| run.iter().fold(false, |found, cell| found | is_other(cell)));
        if let Some(third) = run.and_then(|run| run.iter().copied().find(is_other)) {
            return Err([first, second, third]);
        }
        let is_ordered = first == 0.0 || (second != 0.0 && first < second);
        Ok(if is_ordered {
            Self { low: first, high: second }
        } else {
            Self { low: second, high: first }
        })
    }

    /// The columns in which a row has the high value: its *ones*.
    pub(crate) fn ones(self, row: Row<'_>) -> impl Iterator<Item = usize> {
        row.non_zeros().filter(move |entry| entry.1 == self.high).map(|entry| entry.0)
    }
}
